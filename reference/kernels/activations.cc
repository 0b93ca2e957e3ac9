#include <algorithm>
#include <cmath>
#include <numbers>

#include "reference/kernels/elementwise.h"
#include "reference/kernels/exact.h"
#include "reference/kernels/rounding.h"

namespace lockstep::reference {
namespace {

// For a function that is monotone on each side of its one turning point.
template <class Real>
Interval<Real> ImageAround(const Interval<Real>& x, Real turning_point, auto f) {
  Interval<Real> image = Image(x, f);
  if (x.Contains(turning_point)) image.Include(f(turning_point));
  return image;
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
    Interval<Real> gate = Sigmoid(value, call);
    // A small exponential is s + s * t * p, where p = (exp(t) - 1) / t is below 1.5 for the reduced
    // argument t. The product s * t may be flushed, and x scales what is lost.
    if (call.accuracy.flush_subnormals && gate.hi >= call.arithmetic.min_normal) {
      gate = call.arithmetic.WithUlps(gate, 1.5);
    }
    // x also scales the rounding error of a subnormal gate. That rounding at most doubles the gate.
    if (gate.hi < call.arithmetic.min_normal)
      gate.hi += std::min(gate.hi, call.arithmetic.underflow);
    return Interval<Real>::Of(value) * gate;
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

// A subnormal that counts as zero is not negative, so a rectifier may pass it on as it is.
template <class Real>
Interval<Real> OrPassedOn(Interval<Real> y, const Interval<Real>& x, const Call<Real>& call) {
  const Real min_normal = call.arithmetic.min_normal;
  if (call.accuracy.flush_subnormals && x.HasNumbers() && x.hi > -min_normal && x.lo < 0) {
    y.Include(std::max(x.lo, -min_normal));
  }
  return y;
}

template <class Real>
Interval<Real> LeakyRelu(const Interval<Real>& x, const Call<Real>& call) {
  const Real alpha = call.attributes.Real(Attr::kAlpha);
  return OrPassedOn(Image(x, [&](Real value) { return value > 0 ? value : alpha * value; }), x,
                    call);
}

template <class Real>
Interval<Real> Prelu(const Interval<Real>& x, const Interval<Real>& slope, const Call<Real>& call) {
  Interval<Real> y = Image(x, [&](Real value) {
    const auto point = Interval<Real>::Of(value);
    if (value > 0) return point;
    return value == 0 ? Hull(point, point * slope) : point * slope;
  });
  // max(x, 0) + slope * min(x, 0) multiplies the slope by zero.
  y.nan = y.nan || !slope.IsFinite();
  return OrPassedOn(y, x, call);
}

template <class Real>
Interval<Real> Elu(Real x, const Call<Real>& call) {
  if (x > 0) return Interval<Real>::Of(x);
  const Real alpha = call.attributes.Real(Attr::kAlpha);
  const Arithmetic<Real>& arithmetic = call.arithmetic;
  // exp(x) - 1 cancels, and leaves exp's error as an absolute one.
  const Real of_exp = 2 * arithmetic.u * arithmetic.ulps * std::exp(x);
  return Interval<Real>::Of(alpha * std::expm1(x)).Widened(std::abs(alpha) * of_exp);
}

template <class Real>
Interval<Real> Ramp(const Interval<Real>& x, Real alpha, Real beta,
                    const Arithmetic<Real>& arithmetic) {
  return Image(x, [&](Real value) {
    const Real slope = alpha * value;
    // Each term meets at most three roundings: of its coefficient, of a product and of the sum.
    const Real error =
        arithmetic.Gamma(3) * (std::abs(slope) + std::abs(beta)) + arithmetic.underflow;
    const auto line = Interval<Real>::Of(slope + beta).Widened(error);
    return Minimum(Maximum(line, Interval<Real>::Of(0)), Interval<Real>::Of(1));
  });
}

template <class Real>
Interval<Real> HardSigmoid(const Interval<Real>& x, const Call<Real>& call) {
  return Ramp<Real>(x, call.attributes.Real(Attr::kAlpha), call.attributes.Real(Attr::kBeta),
                    call.arithmetic);
}

template <class Real>
Interval<Real> HardSwish(const Interval<Real>& x, const Call<Real>& call) {
  const auto at = [&](Real value) -> Interval<Real> {
    if (value == -kInf<Real>) return {0, 0, true};
    // x * clamp(x + 3, 0, 6) may be formed before it is divided.
    if (value > call.arithmetic.max / 6) return {value, kInf<Real>};
    const auto point = Interval<Real>::Of(value);
    return point * Ramp<Real>(point, Real{1} / 6, 0.5, call.arithmetic);
  };
  // The ramp's own error moves the least result a little off -3 / 2, by far less than the budget.
  return ImageAround<Real>(x, -1.5, at);
}

template <class Real>
Interval<Real> Softplus(Real x, const Call<Real>& call) {
  const Real y = std::max<Real>(x, 0) + std::log1p(std::exp(-std::abs(x)));
  // The logarithm turns the rounding of 1 + exp(x) into an absolute error. Exp's own error is
  // scaled by sigmoid(x), which is below the result, and so is part of the budget.
  return Interval<Real>::Of(y).Widened(std::min(call.arithmetic.u, y));
}

}  // namespace

std::span<const Kernel> ActivationKernels() {
  // clang-format off
  static constexpr auto kKernels = std::to_array<Kernel>({
    Monotone(Op::kRelu, [](auto x) { return x < 0 ? 0 : x; }),
    OnIntervals(Op::kLeakyRelu, [](auto& x, auto& call) { return LeakyRelu(x, call); }),
    OnIntervals(Op::kSigmoid, [](auto& x, auto& call) {
      return Image(x, [&](auto value) { return Sigmoid(value, call); });
    }),
    OnIntervals(Op::kSilu, [](auto& x, auto& call) { return Silu(x, call); }),
    OnIntervals(Op::kGelu, [](auto& x, auto& call) { return Gelu(x, call); }),
    Pairwise(Op::kPrelu, [](auto& x, auto& slope, auto& call) { return Prelu(x, slope, call); }),
    OnIntervals(Op::kElu, [](auto& x, auto& call) {
      return Image(x, [&](auto value) { return Elu(value, call); });
    }),
    OnIntervals(Op::kHardSigmoid, [](auto& x, auto& call) { return HardSigmoid(x, call); }),
    OnIntervals(Op::kHardSwish, [](auto& x, auto& call) { return HardSwish(x, call); }),
    OnIntervals(Op::kSoftplus, [](auto& x, auto& call) {
      return Image(x, [&](auto value) { return Softplus(value, call); });
    }),
  });
  // clang-format on
  return kKernels;
}

}  // namespace lockstep::reference
