// What PyTorch lacks, in operators that it has.
#include <algorithm>
#include <cmath>

#include "reference/converters/common/constants.h"
#include "reference/converters/pytorch/emitter.h"
#include "specs/types/scalars.h"

namespace lockstep::torchscript {
namespace {

ValueId Stored(Rewriter& r, ValueId id) {
  const TensorType type = r.TypeOf(id);
  if (!type.quantization) return id;
  const Tensor* constant = r.ConstantOf(id);
  if (!constant) return r.Add(Op::kReinterpret, {id});
  const DType dtype = kPacked.contains(type.dtype) ? DType::kI8 : type.dtype;
  return r.Constant(MakeTensor({dtype, type.shape}, ReadScalars(*constant)));
}

ValueId ClampedToRange(Rewriter& r, ValueId id, Scalar low, Scalar high) {
  const DType dtype = r.TypeOf(id).dtype;
  return r.Add(Op::kClamp, {id, r.Number(dtype, low), r.Number(dtype, high)});
}

Values DequantizeInArithmetic(Rewriter& r) {
  const DType exact = r.x.dtype == DType::kI32 ? DType::kI64 : DType::kI32;
  const ValueId stored = r.Cast(Stored(r, r.operand(0)), exact);
  const ValueId steps = r.Add(Op::kSub, {stored, r.ZeroPoints(r.x, exact)});
  const ValueId real = r.Cast(steps, DType::kF32);
  return {r.Add(Op::kMul, {real, r.Scales(r.x)})};
}

// After the quotient, every step is exact in f64.
Values QuantizeInArithmetic(Rewriter& r) {
  const TensorType y = r.results[0];
  const ValueId scales = r.Scales(y);
  ValueId steps = r.Cast(r.Add(Op::kDiv, {r.operand(0), scales}), DType::kF64);
  if (r.attributes().Chosen<Ties>(Attr::kTies) == Ties::kAway) {
    const ValueId sign = r.Add(Op::kSign, {steps});
    const ValueId half = r.Add(Op::kMul, {sign, r.Number(DType::kF64, 0.5)});
    steps = r.Add(Op::kTrunc, {r.Add(Op::kAdd, {steps, half})});
  } else {
    steps = r.Add(Op::kRound, {steps});
  }
  const ValueId shifted = r.Add(Op::kAdd, {steps, r.ZeroPoints(y, DType::kF64)});
  const ValueId stored =
      r.Cast(ClampedToRange(r, shifted, LowestInteger(y.dtype), HighestInteger(y.dtype)), y.dtype);
  return {r.Add(Op::kReinterpret, {stored}, {{Attr::kQuantization, y.quantization}})};
}

Values SaturateInWideDType(Rewriter& r) {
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
  const ValueId number = r.Add(Op::kWhere, {is_nan, r.Number(DType::kF64, 0), real});
  if (BitsOf(to) < 64) return {r.Cast(ClampedToRange(r, number, low, high), to)};
  // f64 cannot hold the highest 64-bit integer.
  const auto beyond = static_cast<double>(high);
  const ValueId fitting = r.Cast(ClampedToRange(r, number, low, std::nextafter(beyond, 0)), to);
  const ValueId too_high = r.Add(Op::kGreaterEqual, {number, r.Number(DType::kF64, beyond)});
  return {r.Add(Op::kWhere, {too_high, r.Number(to, high), fitting})};
}

// Computing in i64 gives the same low bits. It also keeps the order of the values, except for u64.
Values UnsignedInI64(Rewriter& r) {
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
  Values operands = r.node.operands;
  for (ValueId& id : operands) {
    if (r.TypeOf(id).dtype == r.x.dtype) id = r.Wrap(Stored(r, id), DType::kI64);
  }
  Values results = r.Again(operands);
  for (auto [id, type] : std::views::zip(results, r.results)) {
    if (type.dtype == r.x.dtype) id = r.Wrap(id, type.dtype);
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
Values ResizeByGathering(Rewriter& r) {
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
          {{Op::kCast}, SaturateInWideDType},
          {{Op::kResizeLinear}, ResizeByGathering},
          {OpSet::All() - OpSet{Op::kCast, Op::kReinterpret} - Composites() - kDynamicOps,
           UnsignedInI64}};
}

}  // namespace lockstep::torchscript
