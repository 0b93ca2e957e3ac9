#pragma once

#include <filesystem>
#include <span>

#include "reports/model/report.h"

namespace lockstep {

// Adds the reproducer to a finding's folder as the very file that its target was given, if the
// target takes one. That is `original` unless this is empty.
void WriteFindingModel(const std::filesystem::path& out, const Finding& finding,
                       const Config& config, std::span<const std::byte> original = {});

}  // namespace lockstep
