#pragma once

#include <cstdint>
#include <span>

#include "specs/ops/op.h"

namespace lockstep {

// Throws unless the operands' dtypes and quantisation suit the operator. There must be enough.
void CheckOperandTypes(const OpSpec& spec, std::span<const TensorType> operands,
                       const Attributes& attributes);

// Their second operand is the weights, and their optional third the bias. With quantised data, the
// bias is a plain integer that counts in steps of the data's scale times the weights'.
inline constexpr OpSet kWeightedOps = {Op::kMatMul, Op::kConv, Op::kConvTranspose};

// Dynamic-range quantisation: f32 data meets quantised weights, and may be rounded to 8 bits first.
bool IsDynamicRange(const Attributes& attributes);
inline constexpr DTypeSet kDynamicRangeWeights = {DType::kI4, DType::kI8};

// The attributes of the same product on dequantised weights.
Attributes WithoutDynamicRange(Attributes attributes);

// The axis of the weights along which their quantisation may vary.
constexpr int64_t FilterAxis(Op op, int64_t weights_rank) {
  return op == Op::kMatMul ? weights_rank - 1 : 0;
}

}  // namespace lockstep
