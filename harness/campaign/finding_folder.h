#pragma once

#include <filesystem>
#include <span>

#include "reports/model/report.h"

namespace lockstep {

// Writes the finding's folder. If its target takes files, that also has the very file that it was
// given: `original`, unless this is empty.
void SaveFinding(const std::filesystem::path& out, const Finding& finding, const Config& config,
                 std::span<const std::byte> original = {});

}  // namespace lockstep
