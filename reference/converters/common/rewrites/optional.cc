#include "reference/converters/common/rewrites/optional.h"

#include <algorithm>
#include <ranges>

#include "reference/converters/common/constants.h"
#include "specs/types/scalars.h"

namespace lockstep::rewrites {
namespace {

// Converts the data operands, repeats the node on them, and converts its results back.
Values Between(Rewriter& r, auto convert, auto convert_back) {
  Values operands = r.node.operands;
  const size_t end = IndexOperand(r.node.op).value_or(operands.size());
  for (size_t k = DataOperand(r.node.op); k < end; ++k) operands[k] = convert(operands[k]);
  Values results = r.Again(operands);
  for (auto [result, type] : std::views::zip(results, r.results)) {
    if (r.TypeOf(result) != type) result = convert_back(result);
  }
  return results;
}

}  // namespace

OpSet QuantizationPreservingOps() {
  OpSet ops;
  for (const OpSpec& spec : OpTable()) {
    if (spec.quantized == Quantized::kCarried) ops.Insert(spec.op);
  }
  return ops;
}

Values EmptyResultsAsConstants(Rewriter& r) {
  Values results;
  for (const TensorType& type : r.results) {
    if (type.element_count() > 0) return {};
    results.push_back(r.Constant(Tensor(type)));
  }
  return results;
}

Values OnStoredIntegers(Rewriter& r) {
  if (!r.x.quantization) return {};
  return Between(
      r, [&](ValueId id) { return r.Add(Op::kReinterpret, {id}); },
      [&](ValueId id) {
        return r.Add(Op::kReinterpret, {id}, {{Attr::kQuantization, r.x.quantization}});
      });
}

// The low bits of the wider result equal the narrow result after wrapping.
Values ThroughWiderIntegers(Rewriter& r) {
  constexpr DTypeSet kShort = kActivations | kBools;
  if (r.x.quantization || (!kShort.contains(r.x.dtype) && r.x.dtype != DType::kU32)) return {};
  const DType wide = r.x.dtype == DType::kU32 ? DType::kI64 : DType::kI32;
  const Overflow overflow = r.x.dtype == DType::kBool ? Overflow::kUnspecified : Overflow::kWrap;
  return Between(
      r, [&](ValueId id) { return r.Cast(id, wide); },
      [&](ValueId id) {
        return r.Add(Op::kCast, {id}, {{Attr::kTo, r.x.dtype}, {Attr::kOverflow, overflow}});
      });
}

// Floats would not do here. A kernel's vector loop and its tail may round differently, and so
// dequantise equal integers to different floats.
Values OnWiderStoredIntegers(Rewriter& r) {
  if (!r.x.quantization || !kActivations.contains(r.x.dtype)) return {};
  return Between(
      r, [&](ValueId id) { return r.Cast(r.Add(Op::kReinterpret, {id}), DType::kI32); },
      [&](ValueId id) {
        const ValueId stored = r.Wrap(id, r.x.dtype);
        return r.Add(Op::kReinterpret, {stored}, {{Attr::kQuantization, r.x.quantization}});
      });
}

Values NotAsXor(Rewriter& r) {
  if (!kSigned.contains(r.x.dtype) && BitsOf(r.x.dtype) == 64) return {};
  const double ones =
      kSigned.contains(r.x.dtype) ? -1 : static_cast<double>(HighestInteger(r.x.dtype));
  return {r.Add(Op::kXor, {r.operand(0), r.Number(ones)})};
}

Values SaturateByClamping(Rewriter& r) {
  const DType from = r.x.dtype;
  const DType to = r.results.front().dtype;
  if (r.attributes().Chosen<Overflow>(Attr::kOverflow) != Overflow::kSaturate ||
      !(kIntegers - kPacked).contains(from)) {
    return {};
  }
  const ValueId within = r.Add(
      Op::kClamp, {r.operand(0), r.Number(from, std::max(LowestInteger(from), LowestInteger(to))),
                   r.Number(from, std::min(HighestInteger(from), HighestInteger(to)))});
  return {r.Add(Op::kCast, {within}, {{Attr::kTo, to}})};
}

// f32 holds the difference of two 16-bit integers exactly.
Values DequantizeInFloats(Rewriter& r) {
  const Ints& zero_points = r.x.quantization->zero_points;
  if (BitsOf(r.x.dtype) > 16 && std::ranges::count(zero_points, 0) < std::ssize(zero_points))
    return {};
  const ValueId stored = r.Cast(r.Add(Op::kReinterpret, {r.operand(0)}), DType::kF32);
  const ValueId steps = r.Add(Op::kSub, {stored, r.ZeroPoints(r.x, DType::kF32)});
  return {r.Add(Op::kMul, {steps, r.Scales(r.x)})};
}

// `round` takes ties to even, so `quantize` sees only whole steps and meets no tie.
Values RoundBeforeQuantizing(Rewriter& r) {
  if (r.attributes().Chosen<Ties>(Attr::kTies) != Ties::kEven) return {};
  const TensorType& y = r.results.front();
  const ValueId scales = r.Scales(y);
  const ValueId steps = r.Add(Op::kRound, {r.Add(Op::kDiv, {r.operand(0), scales})});
  return {r.Add(
      Op::kQuantize, {r.Add(Op::kMul, {steps, scales})},
      {{Attr::kTo, y.dtype}, {Attr::kQuantization, y.quantization}, {Attr::kTies, Ties::kAway}})};
}

Values GatherFromRows(Rewriter& r) {
  const int64_t axis = r.attributes().Int(Attr::kAxis);
  const int64_t rank = r.x.rank();
  ValueId x = r.operand(0);
  for (const auto& [other, size] : std::views::enumerate(r.results.front().shape)) {
    if (other != axis) x = r.SliceAxis(x, other, 0, size);
  }
  const Ints order = MovingAxis(rank, axis, rank - 1);
  const Values picked =
      r.Again({r.Transpose(x, order), r.Transpose(r.operand(1), order)}, {{Attr::kAxis, rank - 1}});
  return {r.Transpose(picked.front(), MovingAxis(rank, rank - 1, axis))};
}

}  // namespace lockstep::rewrites
