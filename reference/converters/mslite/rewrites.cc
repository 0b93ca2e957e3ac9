#include <ranges>

#include "reference/converters/common/rewrites/optional.h"
#include "reference/converters/mslite/operators.h"
#include "specs/ops/operand_types.h"
#include "specs/types/scalars.h"

namespace lockstep::mslite {
namespace {

// The format has only i8 weights, so others are stored as i8 with the same real values.
Values WeightsAsI8(Rewriter& r) {
  const size_t i = r.node.op == Op::kDequantize ? 0 : 1;
  const Tensor* weights = r.ConstantOf(r.operand(i));
  if (weights == nullptr || !weights->type().quantization ||
      !(kQuantizedWeights - kQuantized).contains(weights->dtype())) {
    return {};
  }
  const int offset = weights->dtype() == DType::kU8 ? 128 : 0;
  TensorType type = weights->type();
  type.dtype = DType::kI8;
  for (int64_t& zero_point : type.quantization->zero_points) zero_point -= offset;
  std::vector<double> stored = ReadScalars<double>(*weights);
  for (double& q : stored) q -= offset;
  Values operands = r.node.operands;
  operands[i] = r.Constant(MakeTensor(type, stored));
  return r.Again(operands);
}

Values DequantizedNow(Rewriter& r) {
  const Tensor* stored = r.ConstantOf(r.operand(0));
  if (!stored || r.results[0].dtype != DType::kF32) return {};
  return {r.Constant(RealValues(*stored))};
}

// Nearly all of the format's casts are to or from f32. That is exact if either dtype is narrow.
Values CastThroughF32(Rewriter& r) {
  const bool always_fits = (kBools | kByte).contains(r.x.dtype);
  if (r.x.dtype == DType::kF32 || r.results[0].dtype == DType::kF32 ||
      std::min(BitsOf(r.x.dtype), BitsOf(r.results[0].dtype)) > 16 ||
      (!always_fits &&
       r.attributes().Chosen<Overflow>(Attr::kOverflow) != Overflow::kUnspecified)) {
    return {};
  }
  return {r.Cast(r.Cast(r.operand(0), DType::kF32), r.results[0].dtype)};
}

Values BytesInF32(Rewriter& r) {
  if (r.x.quantization || !(kBools | kByte).contains(r.x.dtype)) return {};
  Values operands = r.node.operands;
  for (ValueId& id : operands | std::views::drop(DataOperand(r.node.op))) {
    if (r.TypeOf(id).dtype == r.x.dtype) id = r.Cast(id, DType::kF32);
  }
  Values results = r.Again(operands);
  for (auto [id, type] : std::views::zip(results, r.results)) id = r.Cast(id, type.dtype);
  return results;
}

}  // namespace

Tensor RealValues(const Tensor& stored) {
  const auto& [scales, zero_points, axis] = *stored.type().quantization;
  const int64_t run = axis ? ElementCount(std::span(stored.shape()).subspan(*axis + 1)) : 1;
  std::vector<double> reals = ReadScalars<double>(stored);
  for (auto [i, real] : std::views::enumerate(reals)) {
    const size_t channel = i / run % scales.size();
    real = (real - static_cast<double>(zero_points[channel])) * scales[channel];
  }
  return MakeTensor({DType::kF32, stored.shape()}, reals);
}

std::vector<Rewrite> OwnRewrites() {
  return {{kWeightedOps | OpSet{Op::kDequantize}, WeightsAsI8},
          {{Op::kDequantize}, DequantizedNow},
          {{Op::kQuantize}, rewrites::RoundBeforeQuantizing},
          {{Op::kCast}, CastThroughF32},
          {rewrites::QuantizationPreservingOps(), BytesInF32}};
}

}  // namespace lockstep::mslite
