#pragma once

#include "harness/api/registry.h"

namespace lockstep {

// The whole command line; returns the exit status. A program that adds targets of its own to the
// registry and calls this is a `lockstep` that can test them.
int Main(int argc, char** argv, const TargetRegistry& registry);

}  // namespace lockstep
