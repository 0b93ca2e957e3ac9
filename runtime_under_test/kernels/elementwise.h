#pragma once

#include <array>
#include <optional>

#include "runtime_under_test/kernels/instruction_set.h"
#include "specs/op.h"

namespace lockstep::runtime {

// The routine of an element-wise operator, with its attributes bound.
class ElementFunction {
 public:
  ElementFunction(Op op, const Attributes& attributes, DType dtype, const InstructionSet& isa);

  void operator()(simd::Streams operands, void* result, int64_t count) const {
    if (alpha_) operands[1] = {alpha_->data(), true};
    routine_(operands, result, count);
  }

 private:
  simd::MapRoutine* routine_;
  // As one element of the dtype, which the routine takes for a second operand.
  alignas(double) std::optional<std::array<std::byte, sizeof(double)>> alpha_;
};

}  // namespace lockstep::runtime
