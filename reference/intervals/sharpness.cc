#include "reference/intervals/sharpness.h"

namespace lockstep {
namespace {

// Squares of f64 values need the range of Real, which is wider than the dtype's.
template <class Real>
Real RootMeanSquare(const Intervals<Real>& intervals, DType dtype) {
  Real squares = 0;
  int64_t count = 0;
  for (const Interval<Real>& unrounded : intervals) {
    const Interval<Real> x = OnValuesOf(dtype, unrounded);
    if (!std::isfinite(x.lo) || !std::isfinite(x.hi)) continue;
    squares += x.Middle() * x.Middle();
    ++count;
  }
  return count == 0 ? 0 : std::sqrt(squares / static_cast<Real>(count));
}

template <class Real>
Sharpness Measure(const Intervals<Real>& intervals, DType dtype) {
  Sharpness sharpness = {.scalars = std::ssize(intervals), .constant = intervals.size() > 1};
  const auto anything = Interval<Real>::Anything(dtype);
  const Real smallest = HasFloatScalars(dtype) ? FormatOf(dtype).min_normal : 0;
  const Real largest = HasFloatScalars(dtype) ? FormatOf(dtype).max : kInf<Real>;
  std::optional<Real> rms;
  for (const Interval<Real>& unrounded : intervals) {
    sharpness.constant &= unrounded.lo == intervals[0].lo && unrounded.hi == intervals[0].hi;
    if (unrounded.IsOnlyNaN()) ++sharpness.only_nan;
    if (unrounded.lo >= unrounded.hi) continue;
    // Most are so narrow that no rounding could make them vacuous.
    const Real size = unrounded.Magnitude();
    if (4 * (unrounded.hi - unrounded.lo) < size && size > smallest && size < largest) continue;
    const Interval<Real> x = OnValuesOf(dtype, unrounded);
    if (x.lo == x.hi) continue;
    const Real width = x.hi - x.lo;
    if (std::isinf(width) || anything.Within(x)) {
      ++sharpness.vacuous;
    } else if (width > std::abs(x.Middle())) {
      if (!rms) rms = RootMeanSquare(intervals, dtype);
      if (width > *rms) ++sharpness.vacuous;
    }
  }
  return sharpness;
}

}  // namespace

Sharpness MeasureSharpness(const Bounds& bounds) {
  return bounds.Visit(
      [&](const auto& intervals) { return Measure(intervals, bounds.type().dtype); });
}

}  // namespace lockstep
