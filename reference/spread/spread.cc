// A correct target's distance from the true values, over the spread of n runs, is largest when the
// errors have one degree of freedom, as for a single output. If its errors are as large as the
// runs', the ratio then follows Student's t with n degrees of freedom. The limits come from that.
#include "reference/spread/spread.h"

#include <algorithm>
#include <cmath>

#include "specs/types/scalars.h"

namespace lockstep {
namespace {

// P(|t| > 8) is 6e-7 with 16 runs, and P(|t| > 100) is 6e-8 with 4.
constexpr double kLimit = 8;
constexpr double kLimitOfFewRuns = 100;
// If the distances of all 16 runs are within a factor of 2, the errors have many degrees of
// freedom: with one, that has a chance below 1e-7. The target's distance varies as little.
constexpr double kSteadyFactor = 2;
constexpr double kLimitOfSteadyRuns = 4;
// A result at kLimit is this close only if a run strays by over 5 standard deviations.
constexpr double kClose = 1.5;

constexpr double kOutlierFactor = 1024;

// Of the magnitudes that are finite and not 0, in a sample.
double MedianMagnitude(std::span<const double> values) {
  constexpr size_t kSampleSize = 255;
  constexpr size_t kPrimeStride = 1'000'003;
  std::vector<double> sample;
  for (size_t i = 0; i < std::min(values.size(), kSampleSize); ++i) {
    const double x = values[i * kPrimeStride % values.size()];
    if (std::isfinite(x) && x != 0) sample.push_back(std::abs(x));
  }
  if (sample.empty()) return HUGE_VAL;
  const auto median = sample.begin() + (std::ssize(sample) - 1) / 2;
  std::ranges::nth_element(sample, median);
  return *median;
}

// Infinite unless both are finite, or the same infinity.
double Gap(double a, double b) {
  const double gap = std::abs(a - b);
  if (!std::isnan(gap)) return gap;
  return a == b ? 0 : HUGE_VAL;
}

double RatioOf(double part, double whole) { return part == 0 ? 0 : part / whole; }

// Squares of f64 values need the range of Scalar.
double RootOfMean(Scalar squares, size_t count) {
  return count == 0 ? 0 : static_cast<double>(std::sqrt(squares / static_cast<Scalar>(count)));
}

}  // namespace

std::string Describe(const Deviation& deviation) {
  if (std::isinf(deviation.spreads)) return "not what any correct run gives";
  return StrFormat("{:.3g}% off, which is {:.0f} times the spread of correct runs",
                   100 * deviation.relative, deviation.spreads);
}

Spread::Spread(TensorType type, reference::Numbers truth, bool categorical, bool may_jump)
    : type_(std::move(type)),
      truth_(std::move(truth)),
      categorical_(categorical),
      may_jump_(may_jump),
      outliers_from_(HasFloatScalars(type_.dtype) ? kOutlierFactor * MedianMagnitude(*truth_)
                                                  : HUGE_VAL),
      reach_(truth_->size()) {}

double Spread::WeightOf(size_t i) const {
  const double size = std::abs((*truth_)[i]);
  return size > outliers_from_ && std::isfinite(size) ? outliers_from_ / size : 1;
}

void Spread::AddRun(std::span<const double> run) {
  Scalar squares = 0;
  size_t count = 0;
  for (size_t i = 0; i < run.size(); ++i) {
    const double gap = Gap(run[i], (*truth_)[i]) * WeightOf(i);
    reach_[i] = std::max(reach_[i], gap);
    if (std::isinf(reach_[i])) continue;
    squares += Scalar{gap} * gap;
    ++count;
  }
  distances_.push_back(RootOfMean(squares, count));
}

double Spread::Rms() const {
  Scalar squares = 0;
  for (double distance : distances_) squares += Scalar{distance} * distance;
  return RootOfMean(squares, distances_.size());
}

double Spread::Limit() const {
  if (runs() < kStages.back()) return kLimit;
  const auto [least, most] = std::ranges::minmax(distances_);
  return most < kSteadyFactor * least ? kLimitOfSteadyRuns : kLimit;
}

Deviation Spread::Of(const Tensor& actual) const {
  return Measure(ReadScalars<double>(actual), *truth_, 1);
}

Deviation Spread::Between(const Tensor& a, const Tensor& b) const {
  return Measure(ReadScalars<double>(a), ReadScalars<double>(b), 2);
}

// `sources` is how many of the two have errors.
Deviation Spread::Measure(std::span<const double> a, std::span<const double> b,
                          double sources) const {
  Scalar error_squares = 0;
  Scalar true_squares = 0;
  double largest_error = 0;
  double largest_reach = 0;
  size_t judged = 0;
  size_t certain = 0;
  bool is_other_choice = false;
  for (size_t i = 0; i < a.size(); ++i) {
    if (std::isinf(reach_[i])) continue;
    const double weight = WeightOf(i);
    const double error = Gap(a[i], b[i]) * weight;
    const double truth = std::isfinite((*truth_)[i]) ? (*truth_)[i] * weight : 0;
    // x87 arithmetic on infinities is very slow.
    if (std::isfinite(error)) error_squares += Scalar{error} * error;
    true_squares += Scalar{truth} * truth;
    largest_error = std::max(largest_error, error);
    largest_reach = std::max(largest_reach, reach_[i]);
    is_other_choice |= error > sources * reach_[i];
    ++judged;
    certain += reach_[i] == 0 ? 1 : 0;
  }
  const double error = std::isinf(largest_error) ? HUGE_VAL : RootOfMean(error_squares, judged);
  const double size = RootOfMean(true_squares, judged);
  const double spread = Rms() * std::sqrt(sources);

  Deviation deviation = {.relative = RatioOf(error, size)};
  if (categorical_) {
    deviation.spreads = is_other_choice ? HUGE_VAL : 0;
  } else {
    // One wrong element among millions does not show in the RMS.
    deviation.spreads = std::max(RatioOf(error, spread),
                                 RatioOf(largest_error, largest_reach * std::sqrt(sources)) / 2);
  }
  deviation.is_close = deviation.spreads <= kClose;
  deviation.limit = Limit();
  deviation.is_beyond = deviation.spreads > deviation.limit;
  deviation.is_settled =
      deviation.is_close || runs() >= kStages.back() ||
      (runs() >= kStages[1] && deviation.spreads > kLimitOfFewRuns && !may_jump_ && spread > 0);
  const double limit = deviation.is_close ? kLimitOfSteadyRuns : Limit();
  deviation.could_fail =
      categorical_ ? 2 * certain >= a.size() : 2 * judged >= a.size() && limit * spread <= size;
  return deviation;
}

double Spread::Relative() const {
  Scalar squares = 0;
  for (size_t i = 0; i < reach_.size(); ++i) {
    const double truth = (*truth_)[i] * WeightOf(i);
    if (std::isfinite(truth)) squares += Scalar{truth} * truth;
  }
  return RatioOf(Rms(), RootOfMean(squares, reach_.size()));
}

// A tensor whose RMS error is beyond the limit has elements beyond this, unless its errors
// are far more even than the runs'.
double Spread::Margin() const {
  double largest_reach = 0;
  for (double reach : reach_)
    largest_reach = std::max(largest_reach, std::isinf(reach) ? 0 : reach);
  return std::max(Limit() * Rms(), 2 * largest_reach);
}

Bounds Spread::Range() const {
  const double margin = Margin();
  const auto anything = Interval<double>::Anything(type_.dtype);
  Intervals<double> intervals(reach_.size(), anything);
  for (size_t i = 0; i < reach_.size(); ++i) {
    if (std::isinf(reach_[i])) continue;
    const double own = categorical_ ? reach_[i] : margin / WeightOf(i);
    const auto x = Interval<double>::Of((*truth_)[i])
                       .Widened(HasFloatScalars(type_.dtype) ? own : std::floor(own));
    intervals[i] = {std::max(x.lo, anything.lo), std::min(x.hi, anything.hi), x.nan};
  }
  return {type_, std::move(intervals)};
}

}  // namespace lockstep
