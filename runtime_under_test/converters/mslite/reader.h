#pragma once

#include <cstddef>
#include <span>

#include "runtime_under_test/converters/common/model.h"

namespace lockstep::runtime {

// Reads a MindSpore Lite model, MSL2 or MSL1. Throws an Error that names the cause.
Model ReadMindSporeLite(std::span<const std::byte> file, const ReadOptions& options = {});

}  // namespace lockstep::runtime
