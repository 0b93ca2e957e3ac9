#pragma once

#include "reference/bounds.h"
#include "specs/contract.h"

namespace lockstep::reference {

// Adds zero if the interval holds a number that is smaller than `min_normal`.
template <class Real>
Interval<Real> OrFlushed(Interval<Real> x, auto min_normal) {
  if (x.HasNumbers() && x.hi > -min_normal && min_normal > x.lo) {
    if (x.lo >= 0) x.lo = -Real{0};
    if (x.hi <= 0) x.hi = Real{0};
  }
  return x;
}

// The last step of every float operator. A backend may round a result to its dtype, round it to f32
// first, or pass it on unrounded to a fused consumer, so the bounds take in all three. Only values
// of the dtype can be reported, so an output is still held to the rounded ones.
template <class Real>
void RoundResults(Intervals<Real>& results, DType dtype, const Accuracy& accuracy) {
  const bool through_f32 = kHalves.contains(dtype);
  const auto include_roundings = [&](Interval<Real>& x, Real end) {
    const Real rounded = RoundToFloat(end, dtype);
    if (rounded == end) return;
    x.Include({rounded, rounded});
    if (!through_f32) return;
    const Real single = RoundToFloat(end, DType::kF32);
    x.Include(single);
    x.Include(RoundToFloat(single, dtype));
  };
  for (Interval<Real>& x : results) {
    if (x.nan && accuracy.unspecified_nan) x = Interval<Real>::Anything(dtype);
    if (!x.HasNumbers()) continue;
    if (accuracy.absolute > 0) x = x.Widened(accuracy.absolute);
    const auto [lo, hi, nan] = x;
    include_roundings(x, lo);
    if (hi != lo) include_roundings(x, hi);
    if (accuracy.flush_subnormals) x = OrFlushed(x, FormatOf(dtype).min_normal);
    // The sign of a computed zero is not portable.
    if (x.lo == 0) x.lo = -Real{0};
    if (x.hi == 0) x.hi = Real{0};
  }
}

}  // namespace lockstep::reference
