#include <ranges>

#include "reference/converters/mslite/operators.h"
#include "specs/ops/operand_types.h"
#include "specs/types/scalars.h"

namespace lockstep::mslite {
namespace {

using Values = std::vector<ValueId>;

// The same real numbers as i8, which is the one dtype of weights.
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

// Its quantiser takes ties away from zero, so it is given whole steps.
Values RoundedFirst(Rewriter& r) {
  const Quantization& quantization = *r.results[0].quantization;
  if (r.attributes().Chosen<Ties>(Attr::kTies) != Ties::kEven || quantization.axis) return {};
  const ValueId step = r.Number(quantization.scales.front());
  const ValueId steps = r.Add(Op::kRound, {r.Add(Op::kDiv, {r.operand(0), step})});
  return r.Again({r.Add(Op::kMul, {steps, step})}, {{Attr::kTies, Ties::kAway}});
}

// Nearly every cast that it has is to or from f32, which holds any value that both ends do.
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

// Those that only move, choose or compare elements.
OpSet OpsThatCarry() {
  OpSet ops;
  for (const OpSpec& spec : OpTable()) {
    if (spec.quantized == Quantized::kCarried) ops.Insert(spec.op);
  }
  return ops;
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
          {{Op::kQuantize}, RoundedFirst},
          {{Op::kCast}, CastThroughF32},
          {OpsThatCarry(), BytesInF32}};
}

}  // namespace lockstep::mslite
