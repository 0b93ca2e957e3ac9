#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "harness/api/target.h"

namespace lockstep {

// Any shared library with the ABI of NNAPI, which claims to be as `info` says. It runs on the
// named device; without a name, the choice must be clear.
std::unique_ptr<Target> CreateNnapiTarget(const std::filesystem::path& library, TargetInfo info,
                                          const std::optional<std::string>& device = {});

// Someone else's, whose support is probed.
std::unique_ptr<Target> CreateForeignNnapiTarget(const std::filesystem::path& library,
                                                 const std::optional<std::string>& device);

}  // namespace lockstep
