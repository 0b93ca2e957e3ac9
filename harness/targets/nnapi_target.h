#pragma once

#include <filesystem>
#include <memory>

#include "harness/api/target.h"

namespace lockstep {

// Any shared library with the ABI of NNAPI, which claims to be as `info` says.
std::unique_ptr<Target> CreateNnapiTarget(const std::filesystem::path& library, TargetInfo info);

// Someone else's, whose support is probed.
std::unique_ptr<Target> CreateForeignNnapiTarget(const std::filesystem::path& library);

}  // namespace lockstep
