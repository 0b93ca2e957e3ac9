// The same operator on another dtype, and a composite as its decomposition.
#include <ranges>

#include "reference/converters/common/rewrites/rewrites.h"
#include "specs/ops/operand_types.h"
#include "specs/types/scalars.h"

namespace lockstep::rewrites {
namespace {

Values HalvesInF32(Rewriter& r) {
  if (!kHalves.contains(r.x.dtype)) return {};
  Values operands = r.node.operands;
  for (ValueId& id : operands) {
    if (r.TypeOf(id).dtype == r.x.dtype) id = r.Cast(id, DType::kF32);
  }
  Values results = r.Again(operands);
  for (auto [id, type] : std::views::zip(results, r.results)) id = r.Cast(id, type.dtype);
  return results;
}

ValueId BiasInF32(Rewriter& r) {
  std::vector<double> steps;
  for (float scale : r.TypeOf(r.operand(1)).quantization->scales) {
    steps.push_back(double{scale} * r.x.quantization->scales.front());
  }
  const Tensor* constant = r.ConstantOf(r.operand(2));
  if (!constant) {
    const ValueId step = r.Constant(MakeTensor({DType::kF32, {std::ssize(steps)}}, steps));
    return r.Add(Op::kMul, {r.Cast(r.operand(2), DType::kF32), step});
  }
  std::vector<double> bias = ReadScalars<double>(*constant);
  for (size_t i = 0; i < bias.size(); ++i) bias[i] *= steps[i % steps.size()];
  return r.Constant(MakeTensor({DType::kF32, constant->shape()}, bias));
}

// This also suits an operator that preserves its quantisation, since f32 holds 16 bits exactly.
Values QuantizedInF32(Rewriter& r) {
  if (!r.x.quantization || !kActivations.contains(r.x.dtype)) return {};
  Values operands = r.node.operands;
  for (ValueId& id : operands) {
    if (r.TypeOf(id).quantization) id = r.Add(Op::kDequantize, {id});
  }
  if (kWeightedOps.contains(r.node.op) && operands.size() == 3) operands[2] = BiasInF32(r);
  Attributes changes;
  if (r.attributes().Find(Attr::kQuantization)) {
    changes.Set(Attr::kQuantization, std::optional<Quantization>());
  }
  Values results = r.node.op == Op::kRequantize ? operands : r.Again(operands, changes);
  const AttributeValue* ties = r.attributes().Find(Attr::kTies);
  for (auto [id, type] : std::views::zip(results, r.results)) {
    if (!type.quantization) continue;
    id = r.Add(Op::kQuantize, {id},
               {{Attr::kTo, type.dtype},
                {Attr::kQuantization, type.quantization},
                {Attr::kTies, ties ? *ties : Ties::kUnspecified}});
  }
  return results;
}

Values NeedlessConversion(Rewriter& r) {
  // A saturating cast takes away the infinities.
  return r.results[0] == r.x && r.x.dtype != DType::kF8E5M2 ? Values{r.operand(0)} : Values();
}

// For a format that lacks the dtype in which weights are stored. f32 holds each of them.
Values DecodedConstant(Rewriter& r) {
  const Tensor* constant = r.ConstantOf(r.operand(0));
  if (constant == nullptr || !(kPacked | kMinifloats).contains(r.x.dtype) ||
      r.results[0].dtype != DType::kF32)
    return {};
  return {r.Constant(MakeTensor(r.results[0], ReadScalars<double>(*constant)))};
}

Values ByDefinition(Rewriter& r) { return r.Decomposed(); }

Values CastAsComparison(Rewriter& r) {
  if (r.results[0].dtype != DType::kBool || r.x.dtype == DType::kBool) return {};
  return {r.Add(Op::kNotEqual, {r.operand(0), r.Number(0)})};
}

Values CastAsChoice(Rewriter& r) {
  if (r.x.dtype != DType::kBool || (kComplexes | kMinifloats).contains(r.results[0].dtype))
    return {};
  const DType to = r.results[0].dtype;
  return {r.Add(Op::kWhere, {r.operand(0), r.Number(to, 1), r.Number(to, 0)})};
}

// The dtype in between holds every value of the operand's dtype.
Values CastInTwoSteps(Rewriter& r) {
  const DType between = HasFloatScalars(r.x.dtype) ? DType::kF32 : DType::kI32;
  if (BitsOf(r.x.dtype) > 16 || r.results[0].dtype == between) return {};
  return r.Again({r.Add(Op::kCast, {r.operand(0)}, {{Attr::kTo, between}})});
}

}  // namespace

std::span<const Rewrite> OfDTypes() {
  using enum Op;
  const OpSet arithmetic =
      OpSet::All() - OpSet{kCast, kReinterpret, kDequantize} - Composites() - kDynamicOps;
  static const auto kTable = std::to_array<Rewrite>({
      {Composites(), ByDefinition, true},
      {{kCast, kReinterpret}, NeedlessConversion},
      {{kCast}, DecodedConstant},
      {{kCast}, CastInTwoSteps},
      {{kCast}, CastAsComparison},
      {{kCast}, CastAsChoice},
      {arithmetic, HalvesInF32},
      {arithmetic, QuantizedInF32},
  });
  return kTable;
}

}  // namespace lockstep::rewrites
