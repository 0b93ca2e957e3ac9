#include "runtime_under_test/converters/onnx/scaling.h"

#include <cmath>
#include <ranges>

namespace lockstep::runtime::onnx_reader {

Term Along(Importer& to, ValueId parameter, int64_t axis) {
  const int64_t count = to.TypeOf(parameter).element_count();
  if (count == 1) return {to, Reshape(to, parameter, {})};
  if (to.RankOf(parameter) != 1) return {to, parameter};
  Shape shape(-axis, 1);
  shape.front() = count;
  return {to, Reshape(to, parameter, shape)};
}

ValueId Centred(Call& call, size_t input, size_t zero, int64_t axis) {
  Importer& to = call.to;
  const Term x(to, call[input]);
  if (!kBytes.contains(x.dtype())) Fail("it does not take {}", x.dtype());
  if (!call.Has(zero)) return x.As(DType::kI32).id;
  const Term zeros = Along(to, call[zero], axis).As(DType::kI32);
  if (BroadcastShapes(to.ShapeOf(x.id), to.ShapeOf(zeros.id)) != to.ShapeOf(x.id)) {
    Fail("the zero point {} does not suit {}", to.TypeOf(call[zero]), to.TypeOf(x.id));
  }
  return (x.As(DType::kI32) - zeros).id;
}

ValueId ToMinifloat(Call& call, ValueId x, DType dtype) {
  const bool saturates = call.Flag("saturate", true);
  constexpr std::array kRoundings = {Rounding::kCeil, Rounding::kFloor, Rounding::kHalfUp};
  const Rounding rounding =
      kRoundings[call.Choose<size_t>("round_mode", {"up", "down", "nearest"})];
  // Before opset 24, an infinity saturates to NaN in the dtypes that have one zero.
  if (saturates && call.opset < 24 && kDTypeTable[dtype].specials == Specials::kMinusZeroIsNaN) {
    Term real(call.to, x);
    if (!kFloats.contains(real.dtype())) real = real.As(DType::kF32);
    x = Select(Apply(Op::kEqual, Apply(Op::kAbs, real), HUGE_VAL), real.Number(NAN), real).id;
  }
  return call.to.Add(Op::kCast, {x},
                     {{Attr::kTo, dtype},
                      {Attr::kOverflow, saturates ? Overflow::kSaturate : Overflow::kUnspecified},
                      {Attr::kRounding, dtype == DType::kF8E8M0 ? rounding : Rounding::kCeil}});
}

Scaling::Scaling(Call& call, size_t first, Shape shape, DType dtype, int64_t axis, int64_t block)
    : to_(call.to),
      shape_(std::move(shape)),
      scale_(call[first]),
      zero_(call.Has(first + 1)
                ? call[first + 1]
                : BroadcastTo(to_, IntsConstant(to_, {0}, {}, dtype), to_.ShapeOf(scale_))),
      axis_(axis),
      block_(block) {
  const TensorType zeros = to_.TypeOf(zero_);
  if (zeros.dtype != dtype || zeros.element_count() != to_.TypeOf(scale_).element_count()) {
    Fail("the zero point {} does not suit {} and the scale {}", zeros, dtype, to_.TypeOf(scale_));
  }
}

ValueId Scaling::Dequantize(ValueId x) const {
  if (const std::optional<Quantization> fixed = Fixed()) {
    return to_.Add(Op::kDequantize, {Reinterpret(to_, x, fixed)});
  }
  const DType exact = kIntegers.contains(to_.DTypeOf(x)) ? DType::kI32 : DType::kF32;
  const Term steps = Term(to_, x).As(exact) - Spread(zero_, exact);
  return (steps.As(DType::kF32) * Spread(scale_, DType::kF32)).id;
}

Term Scaling::Quotient(ValueId x, DType precision) const {
  return Term(to_, x).As(precision) / Spread(scale_, precision);
}

ValueId Scaling::Quantize(ValueId x, DType precision) const {
  std::optional<Quantization> fixed = precision == DType::kF32 ? Fixed() : std::nullopt;
  Term real = Term(to_, x).As(precision);
  if (!fixed) {
    real = Apply(Op::kRound, Quotient(real.id, precision)).As(DType::kF32) +
           Spread(zero_, DType::kF32);
    fixed = Quantization{{1}, {0}};
  }
  const Attributes attributes = {{Attr::kTo, to_.DTypeOf(zero_)}, {Attr::kQuantization, fixed}};
  return Reinterpret(to_, to_.Add(Op::kQuantize, {real.id}, attributes), std::nullopt);
}

std::optional<Quantization> Scaling::Fixed() const {
  if (block_ != 0 || !to_.IsFixed(scale_) || !to_.IsFixed(zero_) ||
      !kIntegers.contains(to_.DTypeOf(zero_))) {
    return std::nullopt;
  }
  Quantization fixed = {{std::from_range, to_.KnownReals(scale_)}, to_.KnownInts(zero_)};
  if (fixed.scales.size() != 1) fixed.axis = PositiveAxis(axis_, std::ssize(shape_));
  const auto usable = [](float scale) { return std::isfinite(scale) && scale > 0; };
  return std::ranges::all_of(fixed.scales, usable) ? std::optional(fixed) : std::nullopt;
}

Term Scaling::Spread(ValueId parameter, DType dtype) const {
  parameter = Cast(to_, parameter, dtype);
  if (to_.TypeOf(parameter).element_count() == 1) return Along(to_, parameter, -1);
  const int64_t axis = PositiveAxis(axis_, std::ssize(shape_));
  if (block_ == 0) {
    return {to_, BroadcastTo(to_, Along(to_, parameter, axis - std::ssize(shape_)).id, shape_)};
  }
  Shape blocks = shape_;
  if (block_ > 0) blocks[axis] = (shape_[axis] - 1) / block_ + std::min<int64_t>(shape_[axis], 1);
  if (block_ < 0 || to_.ShapeOf(parameter) != blocks) {
    Fail("{} does not suit blocks of {} in {}", to_.TypeOf(parameter), block_, shape_);
  }
  const Term places =
      Apply(Op::kTruncDiv, Term(to_, Iota(to_, shape_[axis])), static_cast<double>(block_));
  return {to_, to_.Add(Op::kGather, {parameter, places.id}, {{Attr::kAxis, axis}})};
}

}  // namespace lockstep::runtime::onnx_reader
