#pragma once

#include "harness/api/registry.h"

namespace lockstep {

// If this process was started as a worker, serves its target and exits. Otherwise returns. A
// program that starts workers must call this first in main(), as Main does.
void ServeIfWorker(int argc, char** argv, const TargetRegistry& registry);

}  // namespace lockstep
