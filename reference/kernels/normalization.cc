#include <algorithm>
#include <cmath>
#include <optional>

#include "reference/kernels/exact.h"
#include "reference/kernels/kernel.h"
#include "reference/kernels/offsets.h"
#include "reference/kernels/rounding.h"

namespace lockstep::reference {
namespace {

// Replaces each row along the axes by what `normalize` makes of it.
template <class Real>
void ForEachRow(Call<Real>& call, const Ints& axes, auto normalize) {
  const auto [starts, members] = GroupsAlong(call.x().shape, axes);
  Intervals<Real> row(members.size());
  for (int64_t start : starts) {
    for (size_t i = 0; i < row.size(); ++i) row[i] = call.x().values[start + members[i]];
    normalize(row);
    for (size_t i = 0; i < row.size(); ++i) call.y().values[start + members[i]] = row[i];
  }
}

// For each term, the sum of all the others. Subtracting it from the total would cancel.
template <class Real>
Intervals<Real> SumsOfOthers(const Intervals<Real>& terms) {
  Intervals<Real> others(terms.size());
  Interval<Real> before = {0, 0};
  for (size_t i = 0; i < terms.size(); ++i) {
    others[i] = before;
    before = {before.lo + terms[i].lo, before.hi + terms[i].hi};
  }
  Interval<Real> after = {0, 0};
  for (size_t i = terms.size(); i-- > 0;) {
    others[i] = {others[i].lo + after.lo, others[i].hi + after.hi};
    after = {after.lo + terms[i].lo, after.hi + terms[i].hi};
  }
  return others;
}

// An element's share grows with the element and falls with each of the others.
template <bool kLogarithm, class Real>
void SoftmaxRow(Intervals<Real>& row, const Arithmetic<Real>& arithmetic) {
  Interval<Real> max = row.front();
  for (const Interval<Real>& x : row) max = Maximum(max, x);
  // An infinite maximum makes x - max NaN.
  if (max.IsOnlyNaN() || (max.lo == max.hi && std::isinf(max.lo))) {
    std::ranges::fill(row, Interval<Real>{.nan = true});
    return;
  }
  const Real u = arithmetic.u;
  const auto n = static_cast<Real>(row.size());
  const Real function_error = 2 * u * arithmetic.ulps;
  // The sum has its terms' error from exp, and its own. Rounding x - max puts a further
  // u * (max - x) into a term, and the mean of that over the shares is at most u * ln n.
  const Real sum_error = function_error + arithmetic.Gamma(std::ssize(row)) + u * std::log(n);
  const Interval<Real> range = kLogarithm ? Interval<Real>{-kInf<Real>, 0} : Interval<Real>{0, 1};

  Intervals<Real> terms(row.size());
  std::ranges::transform(row, terms.begin(), [&](const Interval<Real>& x) {
    const Real lo = std::exp(x.lo - max.hi);
    return Interval<Real>{lo, x.lo == x.hi ? lo : std::exp(x.hi - max.hi)};
  });
  const Intervals<Real> others = SumsOfOthers(terms);
  for (size_t i = 0; i < row.size(); ++i) {
    const Interval<Real> x = row[i];
    const Real sum_for_lo = terms[i].lo + others[i].hi;
    const Real sum_for_hi = terms[i].hi + others[i].lo;
    // Bounds so wide that the sums underflow in Real say no more than the range does.
    const bool informative = std::isnormal(sum_for_lo) && std::isnormal(sum_for_hi);
    Interval<Real> y = range;
    if constexpr (kLogarithm) {
      if (informative) {
        y = {x.lo - max.hi - std::log(sum_for_lo), x.hi - max.hi - std::log(sum_for_hi)};
      }
      // log turns the sum's relative error into an absolute one. The result is at least as large
      // as both x - max and the logarithm, so their errors are relative to it.
      y = y.Widened(sum_error, 2 * u + function_error);
    } else {
      if (informative) y = {terms[i].lo / sum_for_lo, terms[i].hi / sum_for_hi};
      // Further below the maximum than this, the share is 0 even in Real.
      const Real distance = std::min<Real>(max.hi - x.lo, 12'000);
      const Real relative = u * distance + function_error + sum_error + 2 * u;
      y = OrFlushed(y.Widened(0, relative), arithmetic.min_normal);
      y.hi += x.hi > -kInf<Real> ? (arithmetic.ulps + 1) * arithmetic.underflow : 0;
    }
    row[i] = {y.lo, y.hi, !max.IsFinite()};
  }
}

template <bool kLogarithm, class Real>
void Softmax(Call<Real>& call) {
  ForEachRow(call, {call.attributes.Int(Attr::kAxis)},
             [&](Intervals<Real>& row) { SoftmaxRow<kLogarithm>(row, call.arithmetic); });
}

// A row's x - mean and 1 / sqrt(variance + epsilon), each with the error of computing it.
template <class Real>
struct Standardized {
  Intervals<Real> deviations;
  Interval<Real> inverse_deviation;
  // The greatest magnitude of an element or of the mean.
  Real largest = 0;
};

// Nothing if the row is not finite or its squares may overflow, when a target may give anything.
template <class Real>
std::optional<Standardized<Real>> Standardize(const Intervals<Real>& row, Real epsilon,
                                              const Arithmetic<Real>& arithmetic) {
  if (!std::ranges::all_of(row, &Interval<Real>::IsFinite)) return std::nullopt;
  const auto n = static_cast<Real>(row.size());
  const Intervals<Real> others = SumsOfOthers(row);
  Standardized<Real> result;
  Real mean_size = 0;
  Real mean_square = 0;
  Interval<Real> variance = {0, 0};
  for (size_t i = 0; i < row.size(); ++i) {
    const Interval<Real> d = {(row[i].lo * (n - 1) - others[i].hi) / n,
                              (row[i].hi * (n - 1) - others[i].lo) / n};
    const Interval<Real> square = Image(d, [](Real value) { return value * value; });
    variance = {variance.lo + square.lo / n, variance.hi + square.hi / n};
    mean_size += row[i].Magnitude() / n;
    mean_square += row[i].Magnitude() * row[i].Magnitude() / n;
    result.largest = std::max(result.largest, row[i].Magnitude());
    result.deviations.push_back(d);
  }
  // Deviations, and the differences that a running variance squares, reach twice the elements.
  if (4 * n * mean_square > arithmetic.max) return std::nullopt;

  const Real u = arithmetic.u;
  const Real mean_error =
      arithmetic.Gamma(std::ssize(row) + 1) * mean_size + n * arithmetic.underflow;
  // A running (Welford) variance is off by gamma_n times its condition number, which is
  // sqrt(mean_square / variance). Two passes do better, but add the square of the mean's error.
  const Real variance_error =
      arithmetic.Gamma(std::ssize(row) + 3) * std::sqrt(variance.hi) * std::sqrt(mean_square) +
      mean_error * mean_error + n * arithmetic.underflow;
  const Interval<Real> spread = {std::max<Real>(variance.lo - variance_error, 0) + epsilon,
                                 variance.hi + variance_error + epsilon};
  // Epsilon is rounded and added, each at half weight under the root; then come sqrt and 1 / x.
  result.inverse_deviation =
      Interval<Real>{1 / std::sqrt(spread.hi), 1 / std::sqrt(spread.lo)}.Widened(0, 3 * u);
  // x * r - mean * r is as common as (x - mean) * r, and rounds each product before they cancel.
  for (size_t i = 0; i < row.size(); ++i) {
    Interval<Real>& d = result.deviations[i];
    d = d.Widened(mean_error + 2 * u * (row[i].Magnitude() + mean_size));
  }
  return result;
}

template <class Real>
void LayerNormRow(Intervals<Real>& row, const Call<Real>& call) {
  const auto poisons = [](const Interval<Real>& x) { return x.lo >= x.hi && !std::isfinite(x.lo); };
  if (std::ranges::any_of(row, poisons)) {
    std::ranges::fill(row, Interval<Real>{.nan = true});
    return;
  }
  const Arithmetic<Real>& arithmetic = call.arithmetic;
  const auto standardized =
      Standardize<Real>(row, call.attributes.Real(Attr::kEpsilon), arithmetic);
  std::ranges::fill(row, Interval<Real>::Anything(call.dtype));
  if (!standardized) return;

  const auto& [deviations, inverse_deviation, largest] = *standardized;
  const auto affine = [&](size_t operand, size_t i, Real neutral) {
    return operand < call.operands.size() ? call.operands[operand].values[i]
                                          : Interval<Real>::Of(neutral);
  };
  for (size_t i = 0; i < row.size(); ++i) {
    const Interval<Real> scale = affine(1, i, 1);
    const Interval<Real> bias = affine(2, i, 0);
    const Interval<Real> scaled = deviations[i] * inverse_deviation * scale;
    // The three factors may be multiplied in any order.
    const Real reach = std::max<Real>(2 * largest, 1) * std::max<Real>(inverse_deviation.hi, 1) *
                       std::max<Real>(scale.Magnitude(), 1);
    if (scale.HasNumbers() && reach > arithmetic.max) continue;
    // Two products, and then the addition, whose rounding is the result's own.
    row[i] = scaled.Widened(2 * arithmetic.underflow * reach, arithmetic.Gamma(2)) + bias;
  }
}

template <class Real>
void LayerNorm(Call<Real>& call) {
  const int64_t axis = call.attributes.Int(Attr::kAxis);
  ForEachRow(call, Steps(axis, std::ssize(call.x().shape) - axis, 1),
             [&](Intervals<Real>& row) { LayerNormRow(row, call); });
}

}  // namespace

std::span<const Kernel> NormalizationKernels() {
  static constexpr auto kKernels = std::to_array<Kernel>({
      {Op::kSoftmax, Softmax<false>, Softmax<false>},
      {Op::kLogSoftmax, Softmax<true>, Softmax<true>},
      {Op::kLayerNorm, LayerNorm, LayerNorm},
  });
  return kKernels;
}

}  // namespace lockstep::reference
