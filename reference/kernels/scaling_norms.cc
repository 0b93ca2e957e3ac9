// The norms that multiply an element by a function of a sum of squares.
#include <algorithm>
#include <cmath>
#include <optional>

#include "reference/kernels/exact.h"
#include "reference/kernels/rows.h"

namespace lockstep::reference {
namespace {

// With the error of computing it. Nothing where a target may give anything: if a term is not finite
// or the sum may overflow.
template <class Real>
std::optional<Interval<Real>> SumOfSquares(std::span<const Interval<Real>> terms,
                                           const Arithmetic<Real>& arithmetic) {
  Interval<Real> sum = {0, 0};
  for (const Interval<Real>& x : terms) {
    if (!x.IsFinite()) return std::nullopt;
    const Interval<Real> square = Image(x, [](Real value) { return value * value; });
    sum = {sum.lo + square.lo, sum.hi + square.hi};
  }
  const auto n = std::ssize(terms);
  sum = sum.Widened(static_cast<Real>(n) * arithmetic.underflow, arithmetic.Gamma(n));
  if (sum.hi > arithmetic.max) return std::nullopt;
  return Interval<Real>{std::max<Real>(sum.lo, 0), sum.hi};
}

// offset + weight * sum, where each term meets this many roundings.
template <class Real>
Interval<Real> Affine(const Interval<Real>& sum, Real weight, Real offset, int roundings,
                      const Arithmetic<Real>& arithmetic) {
  const Interval<Real> result =
      Interval<Real>{offset + weight * sum.lo, offset + weight * sum.hi}.Widened(
          roundings * arithmetic.underflow, arithmetic.Gamma(roundings));
  return {std::max<Real>(result.lo, 0), result.hi};
}

// x * scale / divisor, in any order and perhaps through a reciprocal: three roundings.
template <class Real>
Interval<Real> Divided(const Interval<Real>& x, const Interval<Real>& scale,
                       const Interval<Real>& divisor, const Call<Real>& call) {
  const Arithmetic<Real>& arithmetic = call.arithmetic;
  const Real reach = Reach({x.Magnitude(), 1 / divisor.lo, scale.Magnitude()});
  if (!scale.IsFinite() || reach > arithmetic.max || divisor.hi > arithmetic.max) {
    return Interval<Real>::Anything(call.dtype);
  }
  return (x * scale / divisor).Widened(3 * arithmetic.underflow * reach, arithmetic.Gamma(3));
}

template <class Real>
Interval<Real> RoundedRoot(const Interval<Real>& x, const Arithmetic<Real>& arithmetic) {
  return Interval<Real>{std::sqrt(x.lo), std::sqrt(x.hi)}.Widened(
      0, arithmetic.Gamma(1) + arithmetic.RootError());
}

// `divisor_of` takes the row's sum of squares and its length.
template <class Real>
void DivideRows(Call<Real>& call, const Ints& axes, auto divisor_of) {
  ForEachRow(call, axes, [&](Intervals<Real>& row) {
    const auto sum = SumOfSquares<Real>(row, call.arithmetic);
    if (!sum) {
      const bool nan = std::ranges::any_of(row, &Interval<Real>::IsOnlyNaN);
      std::ranges::fill(row,
                        nan ? Interval<Real>{.nan = true} : Interval<Real>::Anything(call.dtype));
      return;
    }
    const Interval<Real> divisor = divisor_of(*sum, static_cast<Real>(row.size()));
    for (size_t i = 0; i < row.size(); ++i)
      row[i] = Divided(row[i], ParameterOr(call, 1, i, 1), divisor, call);
  });
}

template <class Real>
void RmsNorm(Call<Real>& call) {
  const Real epsilon = call.attributes.Real(Attr::kEpsilon);
  DivideRows(call, AxesFrom(call.attributes.Int(Attr::kAxis), call.x().shape),
             [&](const Interval<Real>& sum, Real n) {
               // 1 / n, the product and the sum are rounded.
               return RoundedRoot(Affine(sum, 1 / n, epsilon, 3, call.arithmetic), call.arithmetic);
             });
}

template <class Real>
void L2Norm(Call<Real>& call) {
  const Arithmetic<Real>& arithmetic = call.arithmetic;
  const auto epsilon =
      arithmetic.WithUlps(Interval<Real>::Of(call.attributes.Real(Attr::kEpsilon)), 0.5);
  DivideRows(call, {call.attributes.Int(Attr::kAxis)}, [&](const Interval<Real>& sum, Real /*n*/) {
    return Maximum(RoundedRoot(sum, arithmetic), epsilon);
  });
}

// A sum of squares that slides along a row.
template <class Real>
struct RunningSquares {
  // Each square so far has been added, and perhaps subtracted again. Each of those steps rounds a
  // partial sum that is no larger than the sum of them all.
  Real ErrorAfter(std::span<const Interval<Real>> seen, const Arithmetic<Real>& arithmetic) {
    for (; added < std::ssize(seen); ++added) {
      all +=
          seen[added].IsFinite() ? seen[added].Magnitude() * seen[added].Magnitude() : kInf<Real>;
    }
    return arithmetic.Gamma(2 * added) * all;
  }

  int64_t added = 0;
  Real all = 0;
};

template <class Real>
void LocalResponseNorm(Call<Real>& call) {
  const Arithmetic<Real>& arithmetic = call.arithmetic;
  const int64_t size = call.attributes.Int(Attr::kSize);
  const Real weight = call.attributes.Real(Attr::kAlpha) / static_cast<Real>(size);
  const Real bias = call.attributes.Real(Attr::kBias);
  const auto beta = Interval<Real>::Of(call.attributes.Real(Attr::kBeta)).Widened(0, arithmetic.u);
  ForEachRow(call, {1}, [&](Intervals<Real>& row) {
    const Intervals<Real> x = row;
    RunningSquares<Real> running;
    for (int64_t c = 0; c < std::ssize(x); ++c) {
      const int64_t first = std::max<int64_t>(c - size / 2, 0);
      const int64_t last = std::min(c + (size - 1) / 2, std::ssize(x) - 1);
      const auto sum = SumOfSquares(std::span(x).subspan(first, last - first + 1), arithmetic);
      row[c] = Interval<Real>::Anything(call.dtype);
      if (!sum) continue;
      // Alpha, its quotient, the product and the sum are rounded.
      Interval<Real> base = Affine(*sum, weight, bias, 4, arithmetic);
      if (call.accuracy.running_sum) {
        const Real error = running.ErrorAfter(std::span(x).first(last + 1), arithmetic);
        base = base.Widened(weight * error);
        const bool may_overflow =
            (running.all + error) * std::max<Real>(weight, 1) > arithmetic.max;
        if (may_overflow || base.lo <= 0) continue;
      }
      if (base.hi > arithmetic.max) continue;
      // Long double pow is several times as slow, and this errs far less than beta's rounding.
      const auto power = Image(Image(base, [](Real a) { return std::log(a); }), beta,
                               [](Real log, Real b) { return b == 0 ? 1 : std::exp(b * log); });
      row[c] =
          Divided(x[c], Interval<Real>::Of(1), arithmetic.WithUlps(power, arithmetic.ulps), call);
    }
  });
}

}  // namespace

std::span<const Kernel> ScalingNormKernels() {
  static constexpr auto kKernels = std::to_array<Kernel>({
      {Op::kRmsNorm, RmsNorm, RmsNorm},
      {Op::kL2Norm, L2Norm, L2Norm},
      {Op::kLocalResponseNorm, LocalResponseNorm, LocalResponseNorm},
  });
  return kKernels;
}

}  // namespace lockstep::reference
