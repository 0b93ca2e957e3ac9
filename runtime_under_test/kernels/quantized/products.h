#pragma once

#include "runtime_under_test/kernels/matmul.h"

namespace lockstep::runtime {

// The weights of a quantised matmul or convolution less their zero points, in the dtype of its
// sums. Its kernel takes these as well as the stored ones.
PackedWeights CentreWeights(const Operation& operation, const std::byte* weights,
                            const InstructionSet& isa);

}  // namespace lockstep::runtime
