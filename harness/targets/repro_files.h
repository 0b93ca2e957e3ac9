// How a finding's repro.py reaches a target that a file describes.
#pragma once

#include <string_view>

#include "harness/api/registry.h"
#include "harness/process/spawn.h"

namespace lockstep {

// Through the runtime's own Python package, if there is a shipped loader for it.
std::optional<ReproFiles> ReproThroughPackage(std::string_view runtime, std::string_view variant);

// Through the adapter. A shipped one is copied, and runs on the Python that runs repro.py.
std::optional<ReproFiles> ReproThroughAdapter(const Command& command);

}  // namespace lockstep
