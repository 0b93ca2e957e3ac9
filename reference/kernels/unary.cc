#include <algorithm>
#include <cmath>

#include "reference/kernels/elementwise.h"
#include "reference/kernels/exact.h"
#include "reference/kernels/integers.h"
#include "reference/kernels/kernel.h"

namespace lockstep::reference {
namespace {

// For sin and cos. An interval shorter than half a period holds an extreme only if the slope
// changes sign in it.
template <class Real>
Interval<Real> Wave(const Interval<Real>& x, auto f, auto slope) {
  Interval<Real> image = Image(x, f);
  if (x.lo >= x.hi) return image;
  if (x.hi - x.lo > 3) return {-1, 1, image.nan};
  const Real first = slope(x.lo);
  const Real last = slope(x.hi);
  if (first >= 0 && last <= 0) image.Include(Real{1});
  if (first <= 0 && last >= 0) image.Include(Real{-1});
  return image;
}

// A short reduction subtracts n * high and n * low, for n turns and 2 pi = high + low. Within its
// limit the first product is exact. low is under 2^-9, so rounding it costs n * 2^-34 and rounding
// its product n * 2^-33. With n = x / 2 pi, that moves the operand by less than |x| * 2^-34.
template <class Real>
Interval<Real> ReducedWave(const Interval<Real>& x, const Call<Real>& call, auto f, auto slope) {
  const std::optional<double> limit = call.accuracy.reduces_up_to;
  if (!limit || !x.HasNumbers()) return Wave(x, f, slope);
  if (x.Magnitude() > *limit) return Interval<Real>::Anything(call.dtype);
  return Wave(x.Widened(0, 0x1p-34), f, slope);
}

constexpr auto kSin = [](auto x) { return std::sin(x); };
constexpr auto kCos = [](auto x) { return std::cos(x); };
constexpr auto kMinusSin = [](auto x) { return -std::sin(x); };

template <class Real>
Interval<Real> Negate(const Interval<Real>& x, DType dtype) {
  if (HasFloatScalars(dtype)) return -x;
  return Wrapping(Interval<Real>::Of(0), x, dtype, std::minus());
}

template <class Real>
Interval<Real> Abs(const Interval<Real>& x, DType dtype) {
  const Interval<Real> size = Image(x, [](Real value) { return std::abs(value); });
  return HasFloatScalars(dtype) ? size : Wrapped(size, dtype);
}

template <class Real>
Interval<Real> Sign(Real x) {
  if (std::isnan(x)) return {0, 0, true};
  return Interval<Real>::Of(x == 0 ? 0 : std::copysign(Real{1}, x));
}

template <class Real>
Interval<Real> Round(const Interval<Real>& x, const Call<Real>& call) {
  if (call.attributes.Flag(Attr::kNearest)) {
    return Image(x, [](Real value) { return std::rint(value); });
  }
  return Image(x.Widened(call.accuracy.steps), [](Real value) {
    if (std::isnan(value)) return Interval<Real>::Of(value);
    const Real down = std::floor(value);
    // For a negative number, rounding towards 0 is rounding up.
    return Interval<Real>{down, value < 0 || 2 * (value - down) >= 1 ? std::ceil(value) : down};
  });
}

// Kept above zero for finite x, so that a budget applies however far the result underflows.
template <class Real>
Real Exp(Real x) {
  return std::isfinite(x) ? std::max(std::exp(x), std::numeric_limits<Real>::min()) : std::exp(x);
}

template <class Real>
Interval<Real> Not(const Interval<Real>& x, DType dtype) {
  const auto range = Interval<Real>::Anything(dtype);
  const Real all_ones = range.lo + range.hi;
  return {all_ones - x.hi, all_ones - x.lo};
}

}  // namespace

std::span<const Kernel> UnaryKernels() {
  // clang-format off
  static constexpr auto kKernels = std::to_array<Kernel>({
    OnIntervals(Op::kNeg, [](auto& x, auto& call) { return Negate(x, call.dtype); }),
    OnIntervals(Op::kAbs, [](auto& x, auto& call) { return Abs(x, call.dtype); }),
    OnIntervals(Op::kNot, [](auto& x, auto& call) { return Not(x, call.dtype); }),
    Monotone(Op::kSign, [](auto x) { return Sign(x); }),
    Monotone(Op::kIsNan, []<class Real>(Real x) -> Real { return std::isnan(x) ? 1 : 0; }),
    OnIntervals(Op::kRound, [](auto& x, auto& call) { return Round(x, call); }),
    Monotone(Op::kFloor, [](auto x) { return std::floor(x); }),
    Monotone(Op::kCeil, [](auto x) { return std::ceil(x); }),
    Monotone(Op::kTrunc, [](auto x) { return std::trunc(x); }),
    Monotone(Op::kReciprocal, [](auto x) { return Enclose(1 / x); }),
    Monotone(Op::kSqrt, [](auto x) { return Enclose(std::sqrt(x)); }),
    Monotone(Op::kRsqrt, [](auto x) { return 1 / std::sqrt(x); }),
    Monotone(Op::kExp, [](auto x) { return Exp(x); }),
    Monotone(Op::kLog, [](auto x) { return std::log(x); }),
    Monotone(Op::kAtan, [](auto x) { return std::atan(x); }),
    Monotone(Op::kTanh, [](auto x) { return std::tanh(x); }),
    Monotone(Op::kErf, [](auto x) { return std::erf(x); }),
    OnIntervals(Op::kSin, [](auto& x, auto& call) { return ReducedWave(x, call, kSin, kCos); }),
    OnIntervals(Op::kCos, [](auto& x, auto& call) { return ReducedWave(x, call, kCos, kMinusSin); }),
  });
  // clang-format on
  return kKernels;
}

}  // namespace lockstep::reference
