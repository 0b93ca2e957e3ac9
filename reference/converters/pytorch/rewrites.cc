// What PyTorch lacks, in operators that it has.
#include <algorithm>
#include <cmath>

#include "reference/converters/common/constants.h"
#include "reference/converters/pytorch/emitter.h"
#include "specs/types/scalars.h"

namespace lockstep::torchscript {
namespace {

using ValueIds = std::vector<ValueId>;

ValueId NumberOf(Rewriter& r, DType dtype, Scalar value) {
  return r.Constant(MakeTensor({dtype}, std::vector{value}));
}

ValueId Stored(Rewriter& r, ValueId id) {
  const TensorType type = r.TypeOf(id);
  if (!type.quantization) return id;
  const Tensor* constant = r.ConstantOf(id);
  if (!constant) return r.Add(Op::kReinterpret, {id});
  const DType dtype = kPacked.contains(type.dtype) ? DType::kI8 : type.dtype;
  return r.Constant(MakeTensor({dtype, type.shape}, ReadScalars(*constant)));
}

// The scales or zero points of a type, in a shape that broadcasts with it.
ValueId PerChannel(Rewriter& r, const TensorType& type, const auto& numbers, DType dtype) {
  Shape shape;
  if (const std::optional<int64_t> axis = type.quantization->axis) {
    shape = {type.shape[*axis]};
    shape.resize(type.rank() - *axis, 1);
  }
  return r.Constant(
      MakeTensor({dtype, shape}, std::vector<Scalar>(numbers.begin(), numbers.end())));
}

ValueId ClampedToRange(Rewriter& r, ValueId id, Scalar low, Scalar high) {
  const DType dtype = r.TypeOf(id).dtype;
  return r.Add(Op::kClamp, {id, NumberOf(r, dtype, low), NumberOf(r, dtype, high)});
}

ValueIds DequantizeInArithmetic(Rewriter& r) {
  const DType exact = r.x.dtype == DType::kI32 ? DType::kI64 : DType::kI32;
  const ValueId stored = r.Cast(Stored(r, r.operand(0)), exact);
  const ValueId steps =
      r.Add(Op::kSub, {stored, PerChannel(r, r.x, r.x.quantization->zero_points, exact)});
  const ValueId real = r.Cast(steps, DType::kF32);
  return {r.Add(Op::kMul, {real, PerChannel(r, r.x, r.x.quantization->scales, DType::kF32)})};
}

// After the quotient, every step is exact in f64.
ValueIds QuantizeInArithmetic(Rewriter& r) {
  const TensorType y = r.results[0];
  const ValueId scales = PerChannel(r, y, y.quantization->scales, DType::kF32);
  ValueId steps = r.Cast(r.Add(Op::kDiv, {r.operand(0), scales}), DType::kF64);
  if (r.attributes().Chosen<Ties>(Attr::kTies) == Ties::kAway) {
    const ValueId sign = r.Add(Op::kSign, {steps});
    const ValueId half = r.Add(Op::kMul, {sign, NumberOf(r, DType::kF64, 0.5)});
    steps = r.Add(Op::kTrunc, {r.Add(Op::kAdd, {steps, half})});
  } else {
    steps = r.Add(Op::kRound, {steps});
  }
  const ValueId shifted =
      r.Add(Op::kAdd, {steps, PerChannel(r, y, y.quantization->zero_points, DType::kF64)});
  const ValueId stored =
      r.Cast(ClampedToRange(r, shifted, LowestInteger(y.dtype), HighestInteger(y.dtype)), y.dtype);
  return {r.Add(Op::kReinterpret, {stored}, {{Attr::kQuantization, y.quantization}})};
}

ValueIds SaturateByClamping(Rewriter& r) {
  const DType to = r.results[0].dtype;
  if (r.attributes().Chosen<Overflow>(Attr::kOverflow) != Overflow::kSaturate ||
      r.x.dtype == DType::kU64)
    return {};
  const Scalar low = LowestInteger(to);
  const Scalar high = HighestInteger(to);
  if (!HasFloatScalars(r.x.dtype)) {
    const ValueId wide = r.Cast(r.operand(0), DType::kI64);
    return {r.Cast(
        ClampedToRange(r, wide, low, std::min<Scalar>(high, HighestInteger(DType::kI64))), to)};
  }
  const ValueId real =
      r.Cast(kComplexes.contains(r.x.dtype) ? r.Add(Op::kReal, {r.operand(0)}) : r.operand(0),
             DType::kF64);
  const ValueId is_nan = r.Add(Op::kIsNan, {real});
  const ValueId number = r.Add(Op::kWhere, {is_nan, NumberOf(r, DType::kF64, 0), real});
  if (BitsOf(to) < 64) return {r.Cast(ClampedToRange(r, number, low, high), to)};
  // No f64 is the highest integer of 64 bits.
  const auto beyond = static_cast<double>(high);
  const ValueId fitting = r.Cast(ClampedToRange(r, number, low, std::nextafter(beyond, 0)), to);
  const ValueId too_high = r.Add(Op::kGreaterEqual, {number, NumberOf(r, DType::kF64, beyond)});
  return {r.Add(Op::kWhere, {too_high, NumberOf(r, to, high), fitting})};
}

// In i64 the low bits come out the same, and so does the order of any but u64.
ValueIds UnsignedInI64(Rewriter& r) {
  using enum Op;
  constexpr OpSet kBlindToSign = {kNeg,       kAdd,   kSub,       kMul,        kNot,
                                  kAnd,       kOr,    kXor,       kShiftLeft,  kEqual,
                                  kNotEqual,  kWhere, kReduceSum, kReduceProd, kCumSum,
                                  kBroadcast, kSlice, kPad,       kGather,     kGatherElements,
                                  kGatherNd};
  const bool fits = r.x.dtype == DType::kU16 || r.x.dtype == DType::kU32 ||
                    (r.x.dtype == DType::kU64 && kBlindToSign.contains(r.node.op));
  if (!fits || ComputesQuantized(r.node) || !SpecOf(r.node.op).dtypes.contains(DType::kI64))
    return {};
  const auto wrapped = [&](ValueId id, DType dtype) {
    return r.Add(kCast, {id}, {{Attr::kTo, dtype}, {Attr::kOverflow, Overflow::kWrap}});
  };
  ValueIds operands = r.node.operands;
  for (ValueId& id : operands) {
    if (r.TypeOf(id).dtype == r.x.dtype) id = wrapped(Stored(r, id), DType::kI64);
  }
  ValueIds results = r.Again(operands);
  for (auto [id, type] : std::views::zip(results, r.results)) {
    if (type.dtype == r.x.dtype) id = wrapped(id, type.dtype);
    if (type.quantization)
      id = r.Add(kReinterpret, {id}, {{Attr::kQuantization, type.quantization}});
  }
  return results;
}

Scalar SourceCoordinate(const Rewriter& r, int64_t axis, Scalar i) {
  const Ints& scales = r.attributes().List(Attr::kScales);
  const Scalar n = r.x.shape[axis];
  const Scalar m = r.results[0].shape[axis];
  const Scalar step =
      scales.empty() ? n / m : static_cast<Scalar>(scales[r.x.rank() + axis]) / scales[axis];
  // clang-format off
  switch (r.attributes().Chosen<Coordinates>(Attr::kCoordinates)) {
    case Coordinates::kPyTorchHalfPixel: if (m == 1) return 0; [[fallthrough]];
    case Coordinates::kHalfPixel: return (i + 0.5L) * step - 0.5L;
    case Coordinates::kHalfPixelSymmetric: return (i + 0.5L - m / 2) * step + (n - 1) / 2;
    case Coordinates::kAlignCorners: return m == 1 ? 0 : i * (n - 1) / (m - 1);
    case Coordinates::kAsymmetric: return i * step;
  }
  // clang-format on
  std::unreachable();
}

// On each axis that changes, a + t * (b - a) of the two neighbours.
ValueIds ResizeByGathering(Rewriter& r) {
  if (kHalves.contains(r.x.dtype)) return {};
  ValueId x = r.operand(0);
  for (const auto& [axis, m] : std::views::enumerate(r.results[0].shape)) {
    const int64_t last = r.x.shape[axis] - 1;
    Ints left;
    Ints right;
    std::vector<Scalar> weights;
    for (int64_t i = 0; i < m; ++i) {
      const Scalar at = std::clamp<Scalar>(SourceCoordinate(r, axis, i), 0, last);
      left.push_back(static_cast<int64_t>(at));
      right.push_back(static_cast<int64_t>(std::ceil(at)));
      weights.push_back(at - left.back());
    }
    if (left == right && std::ranges::equal(left, std::views::iota(int64_t{0}, last + 1))) continue;
    const auto gathered = [&](const Ints& indices) {
      return r.Add(Op::kGather, {x, r.Constant(IntegerTensor(indices, DType::kI64))},
                   {{Attr::kAxis, axis}});
    };
    Shape shape(r.x.rank() - axis, 1);
    shape.front() = m;
    const ValueId a = gathered(left);
    const ValueId rise = r.Add(Op::kSub, {gathered(right), a});
    x = r.Add(Op::kAdd,
              {a, r.Add(Op::kMul, {rise, r.Constant(MakeTensor(r.x.WithShape(shape), weights))})});
  }
  return {x};
}

}  // namespace

std::vector<Rewrite> OwnRewrites() {
  return {{{Op::kDequantize}, DequantizeInArithmetic},
          {{Op::kQuantize}, QuantizeInArithmetic},
          {{Op::kCast}, SaturateByClamping},
          {{Op::kResizeLinear}, ResizeByGathering},
          {OpSet::All() - OpSet{Op::kCast, Op::kReinterpret}, UnsignedInI64}};
}

}  // namespace lockstep::torchscript
