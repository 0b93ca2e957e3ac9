#pragma once

#include "runtime_under_test/kernels/kernel.h"

namespace lockstep::runtime {

// The standard kernel, run on copies of its buffers that each end at an unmapped page, so that it
// crashes if it overruns one. Results and scratch memory start as NaN bits, not as helpful zeros.
Kernel GuardedKernel(const Operation& operation, const InstructionSet& isa);

}  // namespace lockstep::runtime
