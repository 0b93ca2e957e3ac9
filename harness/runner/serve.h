// A worker's side of the messages.
#pragma once

#include <functional>
#include <string_view>

#include "harness/api/registry.h"

namespace lockstep {

// If this process was started as a worker, serves the target that `find` gives for its name, and
// exits. Otherwise returns. A program that starts workers must call this first in main().
void ServeIfWorker(int argc, char** argv,
                   const std::function<TargetEntry(std::string_view name)>& find);

}  // namespace lockstep
