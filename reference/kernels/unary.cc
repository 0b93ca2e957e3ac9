#include <algorithm>
#include <cmath>
#include <numbers>

#include "reference/kernels/exact.h"
#include "reference/kernels/integers.h"
#include "reference/kernels/kernel.h"
#include "reference/kernels/rounding.h"

namespace lockstep::reference {
namespace {

// `Function` maps an interval and the call to the exact image; the operator's budget is added here.
template <class Function, class Real>
void MapIntervals(Call<Real>& call) {
  const Arithmetic<Real>& arithmetic = call.arithmetic;
  std::ranges::transform(call.x().values, call.y().values.begin(), [&](const Interval<Real>& x) {
    const Interval<Real> y = Function()(x, call);
    return arithmetic.ulps > 0 ? arithmetic.WithUlps(y, arithmetic.ulps) : y;
  });
}

template <class Function>
constexpr Kernel OnIntervals(Op op, Function /*stateless*/) {
  return {op, MapIntervals<Function>, MapIntervals<Function>};
}

// For a function of a number that is monotone on each side of zero.
template <class Function>
constexpr Kernel Monotone(Op op, Function /*stateless*/) {
  return OnIntervals(op, [](const auto& x, const auto& /*call*/) { return Image(x, Function()); });
}

// For a function that is monotone on each side of its one turning point.
template <class Real>
Interval<Real> ImageAround(const Interval<Real>& x, Real turning_point, auto f) {
  Interval<Real> image = Image(x, f);
  if (x.Contains(turning_point)) image.Include(f(turning_point));
  return image;
}

// For sin and cos: less than half a period holds an extreme just if the slope changes sign.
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

constexpr auto kSin = [](auto x) { return std::sin(x); };
constexpr auto kCos = [](auto x) { return std::cos(x); };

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

// Kept above zero for finite x, so that a budget applies however far the result underflows.
template <class Real>
Real Exp(Real x) {
  return std::isfinite(x) ? std::max(std::exp(x), std::numeric_limits<Real>::min()) : std::exp(x);
}

// Where exp(-x) overflows, the plain formula gives 0.
template <class Real>
Interval<Real> Sigmoid(Real x, const Call<Real>& call) {
  return OrFlushed(Interval<Real>::Of(1 / (1 + std::exp(-x))), call.arithmetic.min_normal);
}

template <class Real>
Interval<Real> Silu(const Interval<Real>& x, const Call<Real>& call) {
  constexpr Real kMinimumAt = -1.2784645427610738;
  return ImageAround(x, kMinimumAt, [&](Real value) -> Interval<Real> {
    if (value == -kInf<Real>) return {0, 0, true};
    return Interval<Real>::Of(value) * Sigmoid(value, call);
  });
}

template <class Real>
Interval<Real> Gelu(const Interval<Real>& x, const Call<Real>& call) {
  using namespace std::numbers;
  const bool tanh_form =
      call.attributes.template Chosen<Approximation>(Attr::kApproximation) == Approximation::kTanh;
  const Real minimum_at = tanh_form ? -0.7524614220710163 : -0.7517915246935645;
  const Interval<Real> exact = ImageAround(x, minimum_at, [&](Real v) -> Interval<Real> {
    if (std::isinf(v)) return {std::max<Real>(v, 0), std::max<Real>(v, 0), true};
    const Real cubic = v + static_cast<Real>(0.044715L) * v * v * v;
    // Written so that the negative tail does not cancel: (1 + tanh(t)) / 2 is sigmoid(2t).
    const Real y = tanh_form ? v / (1 + std::exp(-2 * sqrt2_v<Real> * inv_sqrtpi_v<Real> * cubic))
                             : v * std::erfc(-v / sqrt2_v<Real>) / 2;
    // x * (1 + erf) may be formed before it is halved.
    return v > call.arithmetic.max / 2 ? Interval<Real>{y, kInf<Real>} : Interval<Real>::Of(y);
  });
  // A target's 1 + erf does cancel. Its absolute error, at most 16u, is scaled by x / 2. From 8 on,
  // erf has reached its limit.
  return exact.Widened(8 * call.arithmetic.u * std::min<Real>(x.Magnitude(), 8));
}

template <class Real>
Interval<Real> LeakyRelu(const Interval<Real>& x, const Call<Real>& call) {
  const Real alpha = call.attributes.Real(Attr::kAlpha);
  return Image(x, [&](Real value) { return value > 0 ? value : alpha * value; });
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
    Monotone(Op::kRound, [](auto x) { return std::rint(x); }),
    Monotone(Op::kFloor, [](auto x) { return std::floor(x); }),
    Monotone(Op::kCeil, [](auto x) { return std::ceil(x); }),
    Monotone(Op::kTrunc, [](auto x) { return std::trunc(x); }),
    Monotone(Op::kReciprocal, [](auto x) { return Enclose(1 / x); }),
    Monotone(Op::kSqrt, [](auto x) { return Enclose(std::sqrt(x)); }),
    Monotone(Op::kRsqrt, [](auto x) { return 1 / std::sqrt(x); }),
    Monotone(Op::kExp, [](auto x) { return Exp(x); }),
    Monotone(Op::kLog, [](auto x) { return std::log(x); }),
    Monotone(Op::kTanh, [](auto x) { return std::tanh(x); }),
    Monotone(Op::kErf, [](auto x) { return std::erf(x); }),
    Monotone(Op::kRelu, [](auto x) { return x < 0 ? 0 : x; }),
    OnIntervals(Op::kSin, [](auto& x, auto&) { return Wave(x, kSin, kCos); }),
    OnIntervals(Op::kCos, [](auto& x, auto&) { return Wave(x, kCos, [](auto v) { return -kSin(v); }); }),
    OnIntervals(Op::kLeakyRelu, [](auto& x, auto& call) { return LeakyRelu(x, call); }),
    OnIntervals(Op::kSigmoid, [](auto& x, auto& call) {
      return Image(x, [&](auto value) { return Sigmoid(value, call); });
    }),
    OnIntervals(Op::kSilu, [](auto& x, auto& call) { return Silu(x, call); }),
    OnIntervals(Op::kGelu, [](auto& x, auto& call) { return Gelu(x, call); }),
  });
  // clang-format on
  return kKernels;
}

}  // namespace lockstep::reference
