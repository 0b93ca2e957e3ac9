#include <algorithm>
#include <cmath>

#include "reference/kernels/exact.h"
#include "reference/kernels/integers.h"
#include "reference/kernels/kernel.h"

namespace lockstep::reference {
namespace {

template <class Real>
Interval<Real> ToInteger(const Interval<Real>& x, DType from, DType to, const Interval<Real>& range,
                         Overflow overflow) {
  if (!HasFloatScalars(from) && x.Within(range)) return x;
  if (overflow == Overflow::kWrap) return Wrapped(x, to);
  return Image(x, [&](Real value) {
    const Real whole = std::trunc(value);
    if (range.Contains(whole)) return Interval<Real>::Of(whole);
    if (overflow == Overflow::kUnspecified) return range;
    return Interval<Real>::Of(std::isnan(whole) ? 0 : std::clamp(whole, range.lo, range.hi));
  });
}

// It may be infinite, or past the dtype's range.
template <class Real>
Real ToPowerOfTwo(Real x, Rounding rounding) {
  if (x == 0 || !std::isfinite(x)) return x;
  const Real below = std::ldexp(Real{1}, std::ilogb(x));
  const bool up =
      rounding == Rounding::kCeil ? x > below : rounding == Rounding::kHalfUp && 2 * x >= 3 * below;
  return up ? 2 * below : below;
}

// ONNX's text tests the range before rounding, and its own code after. Either is allowed.
template <class Real>
Interval<Real> ToE8M0(Real x, bool saturates, Rounding rounding) {
  if (std::isnan(x)) return {.nan = true};
  if (x < 0 || (x == 0 && std::signbit(x))) return Interval<Real>::Anything(DType::kF8E8M0);
  const FloatFormat format = FormatOf(DType::kF8E8M0);
  const Real power = ToPowerOfTwo(x, rounding);
  const Real inside = std::clamp<Real>(power, format.min_normal, format.max);
  if (!saturates && power > format.max) return {.nan = true};
  return {inside, inside, !saturates && (x < format.min_normal || x > format.max)};
}

template <class Real>
Interval<Real> ToMinifloat(const Interval<Real>& x, DType to, const Attributes& attributes) {
  const Specials specials = kDTypeTable[to].specials;
  const auto convert = [&](Real value, bool saturates) {
    if (to == DType::kF8E8M0) {
      return ToE8M0(value, saturates, attributes.Chosen<Rounding>(Attr::kRounding));
    }
    const Real max = FormatOf(to).max;
    // ONNX's text gives 6, and its tests -0.
    if (std::isnan(value) && specials == Specials::kNone) return Interval<Real>{-max, max};
    const Real rounded = RoundToFormat(value, FormatOf(to));
    if (saturates || specials == Specials::kNone)
      return Interval<Real>::Of(std::clamp(rounded, -max, max));
    return Interval<Real>::Of(std::isinf(rounded) && specials != Specials::kIeee ? kNaN<Real>
                                                                                 : rounded);
  };
  const bool saturates = attributes.Chosen<Overflow>(Attr::kOverflow) == Overflow::kSaturate;
  // It may pass through f32. An interval whose end overflows also holds the largest number.
  return Image(x, [&](Real value) {
    Interval<Real> y = convert(value, saturates);
    y.Include(convert(RoundToFloat(value, DType::kF32), saturates));
    if (x.lo < x.hi) y.Include(convert(value, true));
    return y;
  });
}

template <class Real>
Interval<Real> IsNotZero(const Interval<Real>& x) {
  return Image(x, [](Real value) -> Real { return value != 0 ? 1 : 0; });
}

template <class Real>
void Cast(Call<Real>& call) {
  const DType to = call.y().dtype;
  const auto overflow = call.attributes.template Chosen<Overflow>(Attr::kOverflow);
  const auto range = Interval<Real>::Anything(to);
  const auto x = call.x().values;
  const size_t parts = ScalarsPerElement(call.dtype);
  Intervals<Real>& y = call.y().values;
  for (size_t i = 0; i < x.size() / parts; ++i) {
    const Interval<Real> real = x[i * parts];
    const Interval<Real> imaginary = parts == 2 ? x[2 * i + 1] : Interval<Real>::Of(0);
    if (to == DType::kBool) {
      y[i] = Maximum(IsNotZero(real), IsNotZero(imaginary));
    } else if (kIntegers.contains(to)) {
      y[i] = ToInteger(real, call.dtype, to, range, overflow);
    } else if (kMinifloats.contains(to)) {
      y[i] = ToMinifloat(real, to, call.attributes);
    } else if (kFloats.contains(to)) {
      y[i] = real;
    } else {
      y[2 * i] = real;
      y[2 * i + 1] = imaginary;
    }
  }
}

template <size_t kPart, class Real>
void ComplexPart(Call<Real>& call) {
  Intervals<Real>& y = call.y().values;
  for (size_t i = 0; i < y.size(); ++i) y[i] = call.x().values[2 * i + kPart];
}

}  // namespace

std::span<const Kernel> CastKernels() {
  static constexpr auto kKernels = std::to_array<Kernel>({
      {Op::kCast, Cast, Cast},
      {Op::kReal, ComplexPart<0>, ComplexPart<0>},
      {Op::kImag, ComplexPart<1>, ComplexPart<1>},
  });
  return kKernels;
}

}  // namespace lockstep::reference
