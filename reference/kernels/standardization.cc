// The norms that subtract a mean and divide by a standard deviation.
#include <algorithm>
#include <cmath>
#include <optional>

#include "reference/kernels/exact.h"
#include "reference/kernels/rows.h"

namespace lockstep::reference {
namespace {

// A row's x - mean and 1 / sqrt(variance + epsilon), each with the error of computing it.
template <class Real>
struct Standardized {
  Intervals<Real> deviations;
  Interval<Real> inverse_deviation;
  // The greatest magnitude of an element or of the mean.
  Real largest = 0;
};

// Nothing where a target may give anything: if the row is not finite, if its squares may overflow,
// or if its variance may come out so negative that no root is left.
template <class Real>
std::optional<Standardized<Real>> Standardize(const Intervals<Real>& row, Real epsilon,
                                              const Call<Real>& call) {
  const Arithmetic<Real>& arithmetic = call.arithmetic;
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
  Interval<Real> spread = {std::max<Real>(variance.lo - variance_error, 0) + epsilon,
                           variance.hi + variance_error + epsilon};
  if (call.accuracy.variance_from_squares) {
    // In E[x^2] - E[x]^2 + epsilon, a square meets its own rounding, n - 1 sums, and two for the
    // division by n. The mean's error enters its square twice. That square's rounding and the two
    // last sums are each of at most E[x^2], beside epsilon.
    const Real mean = (others[0] + row[0]).Magnitude() / n;
    const Real error = arithmetic.Gamma(std::ssize(row) + 5) * mean_square +
                       (2 * mean + mean_error) * mean_error + 2 * u * epsilon +
                       (n + 2) * arithmetic.underflow;
    spread.Include({variance.lo - error + epsilon, variance.hi + error + epsilon});
    if (spread.lo <= 0) return std::nullopt;
  }
  // Epsilon is rounded and added, each at half weight under the root; then come sqrt and 1 / x.
  result.inverse_deviation =
      Interval<Real>{1 / std::sqrt(spread.hi), 1 / std::sqrt(spread.lo)}.Widened(
          0, 3 * u + arithmetic.RootError());
  // x * r - mean * r is as common as (x - mean) * r, and rounds each product before they cancel.
  for (size_t i = 0; i < row.size(); ++i) {
    Interval<Real>& d = result.deviations[i];
    d = d.Widened(mean_error + 2 * u * (row[i].Magnitude() + mean_size));
  }
  return result;
}

// With one scale and bias for many elements, bias - mean * factor is commonly formed first.
enum class BiasForm : uint8_t { kAddedLast, kFoldedWithMean };

// `parameter` says which scale and bias an element of the row has.
template <class Real>
void NormalizeRow(Intervals<Real>& row, const Call<Real>& call, BiasForm form, auto parameter) {
  const auto poisons = [](const Interval<Real>& x) { return x.lo >= x.hi && !std::isfinite(x.lo); };
  if (std::ranges::any_of(row, poisons)) {
    std::ranges::fill(row, Interval<Real>{.nan = true});
    return;
  }
  const Arithmetic<Real>& arithmetic = call.arithmetic;
  const auto standardized = Standardize<Real>(row, call.attributes.Real(Attr::kEpsilon), call);
  std::ranges::fill(row, Interval<Real>::Anything(call.dtype));
  if (!standardized) return;

  const auto& [deviations, inverse_deviation, largest] = *standardized;
  for (size_t i = 0; i < row.size(); ++i) {
    const Interval<Real> scale = ParameterOr(call, 1, parameter(i), 1);
    Interval<Real> bias = ParameterOr(call, 2, parameter(i), 0);
    if (form == BiasForm::kFoldedWithMean) bias = bias.Widened(0, arithmetic.u);
    const Interval<Real> scaled = deviations[i] * inverse_deviation * scale;
    const Real reach = Reach({2 * largest, inverse_deviation.hi, scale.Magnitude()});
    // A folded bias may overflow with the mean's term, before the element's term cancels that.
    const bool may_be_finite = bias.lo < bias.hi || std::isfinite(bias.lo);
    const Real beside = form == BiasForm::kFoldedWithMean && may_be_finite ? bias.Magnitude() : 0;
    if (scale.HasNumbers() && reach + beside > arithmetic.max) continue;
    // Two products, and then the addition, whose rounding is the result's own.
    row[i] = scaled.Widened(2 * arithmetic.underflow * reach, arithmetic.Gamma(2)) + bias;
  }
}

template <class Real>
void LayerNorm(Call<Real>& call) {
  ForEachRow(call, AxesFrom(call.attributes.Int(Attr::kAxis), call.x().shape),
             [&](Intervals<Real>& row) {
               NormalizeRow(row, call, BiasForm::kAddedLast, [](size_t i) { return i; });
             });
}

template <class Real>
void GroupNorm(Call<Real>& call) {
  const Shape& shape = call.x().shape;
  const int64_t groups =
      call.attributes.Find(Attr::kGroups) ? call.attributes.Int(Attr::kGroups) : shape[1];
  const int64_t channel_size = StridesOf(shape)[1];
  const int64_t length = shape[1] / groups * channel_size;
  for (int64_t start = 0; start < std::ssize(call.x().values); start += length) {
    Intervals<Real> row(std::from_range, call.x().values.subspan(start, length));
    NormalizeRow(row, call, BiasForm::kFoldedWithMean,
                 [&](size_t i) { return (start + i) / channel_size % shape[1]; });
    std::ranges::copy(row, call.y().values.begin() + start);
  }
}

// It is commonly folded into x * factor + (bias - mean * factor).
template <class Real>
void BatchNorm(Call<Real>& call) {
  const Arithmetic<Real>& arithmetic = call.arithmetic;
  const auto epsilon = static_cast<Real>(call.attributes.Real(Attr::kEpsilon));
  const auto [starts, members] = GroupsAlong(call.x().shape, {1});
  std::ranges::fill(call.y().values, Interval<Real>::Anything(call.dtype));
  for (size_t c = 0; c < members.size(); ++c) {
    const Interval<Real>& scale = call.operands[1].values[c];
    const Interval<Real>& bias = call.operands[2].values[c];
    const Interval<Real>& mean = call.operands[3].values[c];
    const Interval<Real>& variance = call.operands[4].values[c];
    // Epsilon is rounded, and so is the sum.
    const Interval<Real> spread =
        (variance + Interval<Real>::Of(epsilon))
            .Widened(arithmetic.u * epsilon + arithmetic.underflow, arithmetic.u);
    if (!scale.IsFinite() || !bias.IsFinite() || !mean.IsFinite() || !spread.IsFinite() ||
        spread.lo <= 0 || spread.hi > arithmetic.max)
      continue;
    const Interval<Real> inverse = {1 / std::sqrt(spread.hi), 1 / std::sqrt(spread.lo)};
    const Interval<Real> factor = inverse * scale;
    for (int64_t start : starts) {
      const Interval<Real>& x = call.x().values[start + members[c]];
      Interval<Real>& y = call.y().values[start + members[c]];
      if (x.IsOnlyNaN()) y = x;
      const Real size = x.Magnitude() + mean.Magnitude();
      const Real reach = Reach({size, inverse.hi, scale.Magnitude()});
      if (!x.IsFinite() || 2 * (reach + bias.Magnitude()) > arithmetic.max) continue;
      // A term meets the roundings of sqrt, 1 / x, two products and two sums.
      const Real error =
          (arithmetic.Gamma(6) + arithmetic.RootError()) * size * factor.Magnitude() +
          arithmetic.Gamma(2) * bias.Magnitude() + 3 * arithmetic.underflow * reach;
      y = ((x - mean) * factor + bias).Widened(error);
    }
  }
}

}  // namespace

std::span<const Kernel> StandardizationKernels() {
  static constexpr auto kKernels = std::to_array<Kernel>({
      {Op::kLayerNorm, LayerNorm, LayerNorm},
      {Op::kGroupNorm, GroupNorm, GroupNorm},
      {Op::kInstanceNorm, GroupNorm, GroupNorm},
      {Op::kBatchNorm, BatchNorm, BatchNorm},
  });
  return kKernels;
}

}  // namespace lockstep::reference
