#pragma once

#include "runtime_under_test/kernels/aligned_bytes.h"

namespace lockstep::runtime {

struct PackedWeights {
  TensorType type;
  AlignedBytes bytes;
};

// A matmul's second operand, of rank 2, in the layout and the dtype that its kernel computes in.
PackedWeights PackWeights(const TensorType& type, const std::byte* weights,
                          const InstructionSet& isa);

}  // namespace lockstep::runtime
