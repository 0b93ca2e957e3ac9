#pragma once

#include <span>

#include "runtime_under_test/plan/passes.h"

namespace lockstep {

// Lockstep's runtime as an adapter for .lsir files. The arguments may name an instruction set.
// Returns the status for `main`.
int ServeRuntime(std::span<char* const> arguments, const runtime::Pipeline& pipeline);

}  // namespace lockstep
