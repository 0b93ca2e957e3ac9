#include "reference/evaluation/requantization.h"

#include <algorithm>
#include <cmath>

namespace lockstep::reference {

// Let c be the value, clamped to the range that the two share. Quantising it twice stays within
// half of each step from c. One quantisation of that range has a step no larger than either, and
// stays within half of that.
double StepsOfMerging(const Quantization& first, const Quantization& second) {
  // One scale along an axis of length 1 is as good as one for the tensor.
  if (first == second || first.scales.size() != 1 || second.scales.size() != 1) return 0;
  const double a = first.scales.front();
  const double b = second.scales.front();
  return std::ceil((a + b + std::min(a, b)) / (2 * b));
}

// The range takes in 0, so that a zero point exists. Weights that are all 0 have a step of 1.
std::optional<double> StepOfEightBits(const Bounds& weights) {
  Interval<double> range = {0, 0};
  weights.Visit([&](const auto& intervals) {
    for (const auto& x : intervals) range.Include(ConvertInterval<double>(x));
  });
  if (!range.IsFinite()) return std::nullopt;
  return range.IsPoint() ? 1 : (range.hi - range.lo) / 255;
}

// The step, the quotient by it, its integer as an f32 and the product are each rounded too.
Bounds WithinHalfAStep(const Bounds& floats, double step) {
  const double roundings = 4 * FormatOf(floats.type().dtype).unit_roundoff;
  return floats.Visit([&]<class Real>(Intervals<Real> intervals) {
    for (Interval<Real>& x : intervals) x = x.Widened(step / 2).Widened(0, roundings);
    return Bounds(floats.type(), std::move(intervals));
  });
}

}  // namespace lockstep::reference
