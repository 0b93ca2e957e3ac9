#include <array>

#include "harness/targets/pytorch/operators.h"
#include "specs/types/number_format.h"

namespace lockstep::pytorch {
namespace {

// The result in i64, or as the bits of a u64.
at::Tensor SaturateFloats(const at::Tensor& x, DType to) {
  const at::Tensor wide = x.to(at::kDouble);
  const at::Tensor too_high = wide.ge(static_cast<double>(Int128{HighestInteger(to)} + 1));
  const at::Tensor fitting = wide.clamp_min(static_cast<double>(LowestInteger(to)))
                                 .masked_fill(too_high.logical_or(wide.isnan()), 0);
  return ToInt64(fitting.to(to == DType::kU64 ? at::kUInt64 : at::kLong))
      .masked_fill(too_high, static_cast<int64_t>(HighestInteger(to)));
}

at::Tensor SaturateIntegers(const at::Tensor& x, DType from, DType to) {
  const at::Tensor wide = ToInt64(x);
  const auto highest = static_cast<int64_t>(HighestInteger(to == DType::kU64 ? DType::kI64 : to));
  at::Tensor clamped = wide.clamp(LowestInteger(to), highest);
  if (from != DType::kU64) return clamped;
  return to == DType::kU64 ? wide : clamped.masked_fill(wide.lt(0), highest);
}

}  // namespace

at::ScalarType ScalarTypeOf(DType dtype) {
  static constexpr ByDType<at::ScalarType> kTypes = {{DType::kBool, at::kBool},
                                                     {DType::kI4, at::kChar},
                                                     {DType::kI8, at::kChar},
                                                     {DType::kI16, at::kShort},
                                                     {DType::kI32, at::kInt},
                                                     {DType::kI64, at::kLong},
                                                     {DType::kU4, at::kByte},
                                                     {DType::kU8, at::kByte},
                                                     {DType::kU16, at::kUInt16},
                                                     {DType::kU32, at::kUInt32},
                                                     {DType::kU64, at::kUInt64},
                                                     {DType::kF16, at::kHalf},
                                                     {DType::kBF16, at::kBFloat16},
                                                     {DType::kF32, at::kFloat},
                                                     {DType::kF64, at::kDouble},
                                                     {DType::kC64, at::kComplexFloat},
                                                     {DType::kC128, at::kComplexDouble},
                                                     {DType::kI2, at::kChar},
                                                     {DType::kU2, at::kByte},
                                                     {DType::kF4E2M1, at::kFloat8_e4m3fn},
                                                     {DType::kF8E4M3FN, at::kFloat8_e4m3fn},
                                                     {DType::kF8E4M3FNUZ, at::kFloat8_e4m3fnuz},
                                                     {DType::kF8E5M2, at::kFloat8_e5m2},
                                                     {DType::kF8E5M2FNUZ, at::kFloat8_e5m2fnuz},
                                                     {DType::kF8E8M0, at::kFloat8_e8m0fnu}};
  return kTypes[dtype];
}

at::Tensor ToInt64(const at::Tensor& x) {
  return x.scalar_type() == at::kUInt64 ? x.view(at::kLong) : x.to(at::kLong);
}

at::Tensor FromInt64(const at::Tensor& x, at::ScalarType type) {
  return type == at::kUInt64 ? x.view(type) : x.to(type);
}

// PyTorch's own cast serves within the range of an 8-bit float that has a fraction. The others are
// composed.
at::Tensor ToMinifloat(const at::Tensor& x, DType to, bool saturate, Rounding rounding) {
  const double max = FormatOf(to).max;
  const at::ScalarType type = ScalarTypeOf(to);
  if (to == DType::kF4E2M1) {
    const at::Tensor inside = x.nan_to_num(max).clamp(-max, max);
    const at::Tensor step = inside.abs().clamp_min(1).log2().floor().exp2().div(2);
    return inside.div(step).round().mul(step).to(type);
  }
  if (to == DType::kF8E8M0) {
    const at::Tensor inside = x.to(at::kDouble).clamp(1 / max, max);
    const auto [fraction, exponent] = inside.frexp();
    const double threshold = rounding == Rounding::kFloor ? 1 : 0.75;
    const at::Tensor up = rounding == Rounding::kCeil ? fraction.gt(0.5) : fraction.ge(threshold);
    const at::Tensor is_nan = saturate ? x.isnan() : inside.ne(x);
    return exponent.add(126).add(up).masked_fill(is_nan, 0xff).to(at::kByte).view(type);
  }
  if (saturate) return x.clamp(-max, max).to(type);
  // Its cast to f8e4m3fn saturates. Half a step past the largest number still rounds down to that.
  constexpr double kLastTie = 464;
  return (to == DType::kF8E4M3FN ? x.masked_fill(x.abs().gt(kLastTie), NAN) : x).to(type);
}

// PyTorch's own casts wrap. It has no saturating ones and no packed types; those are composed.
at::Tensor Cast(const Call& call) {
  const auto& [op, operands, attributes, from] = call;
  const at::Tensor x = kMinifloats.contains(from) ? operands[0].to(at::kFloat) : operands[0];
  const DType to = attributes.Type(Attr::kTo);
  const at::ScalarType type = ScalarTypeOf(to);
  const bool saturate = attributes.Chosen<Overflow>(Attr::kOverflow) == Overflow::kSaturate;
  if (kMinifloats.contains(to)) {
    return ToMinifloat(x.to(at::kFloat), to, saturate,
                       attributes.Chosen<Rounding>(Attr::kRounding));
  }
  if (saturate) {
    return FromInt64(HasFloatScalars(from) ? SaturateFloats(x, to) : SaturateIntegers(x, from, to),
                     type);
  }
  at::Tensor converted = x.to(type);
  if (!kPacked.contains(to)) return converted;
  return converted.bitwise_left_shift(8 - BitsOf(to)).bitwise_right_shift(8 - BitsOf(to));
}

}  // namespace lockstep::pytorch
