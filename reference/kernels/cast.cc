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
