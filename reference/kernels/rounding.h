#pragma once

#include "reference/intervals/bounds.h"
#include "specs/ops/contract.h"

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

// Adds an infinity on each side where the interval reaches the limit.
template <class Real>
Interval<Real> OrOverflowed(Interval<Real> x, std::optional<double> limit) {
  if (!limit || !x.HasNumbers()) return x;
  if (x.hi >= *limit) x.hi = kInf<Real>;
  if (x.lo <= -*limit) x.lo = -kInf<Real>;
  return x;
}

template <class Real>
bool MayExceed(const Interval<Real>& x, auto max) {
  return x.HasNumbers() && x.Magnitude() > max;
}

// A backend may round a result to its dtype, round it to f32 first, or pass it on unrounded to a
// fused consumer, so the bounds take in all three. Only values of the dtype can be reported, so an
// output is still held to the rounded ones.
template <DType kDType, class Real>
void IncludeRoundings(Intervals<Real>& results) {
  const auto roundings = [] [[gnu::always_inline]] (Real end) {
    const Real rounded = RoundToFloat(end, kDType);
    if constexpr (kHalves.contains(kDType)) {
      const Real single = RoundToFloat(end, DType::kF32);
      const Real twice = single == end ? rounded : RoundToFloat(single, kDType);
      return Interval<Real>{std::min({end, rounded, single, twice}),
                            std::max({end, rounded, single, twice})};
    }
    return Interval<Real>{std::min(end, rounded), std::max(end, rounded)};
  };
  for (Interval<Real>& x : results) {
    if (!x.HasNumbers()) continue;
    // The sign of a computed zero is not portable. Adding 0 turns -0 into +0 and nothing else.
    const Interval<Real> low = roundings(x.lo);
    x = {-(-low.lo + 0), (x.lo == x.hi ? low : roundings(x.hi)).hi + 0, x.nan};
  }
}

template <class Real>
void ApplyGeneralRelaxations(Intervals<Real>& results, DType dtype, const Accuracy& accuracy) {
  // f16 and bf16 operators work in f32.
  const auto max = static_cast<Real>(FormatOf(kHalves.contains(dtype) ? DType::kF32 : dtype).max);
  for (Interval<Real>& x : results) {
    x = OrOverflowed(x, accuracy.overflows_from);
    if (MayExceed(x, max)) {
      if (accuracy.clamped_infinity) x = {std::min(x.lo, max), std::max(x.hi, -max), x.nan};
      x.nan = x.nan || accuracy.unspecified_infinity;
    }
    if (x.nan && accuracy.unspecified_nan) x = Interval<Real>::Anything(dtype);
    x = x.Widened(accuracy.absolute);
    if (accuracy.flush_subnormals) x = OrFlushed(x, FormatOf(dtype).min_normal);
  }
}

// The last step of every float operator: the contract's general relaxations, and the rounding.
template <class Real>
void RoundResults(Intervals<Real>& results, DType dtype, const Accuracy& accuracy) {
  if (accuracy.unspecified_nan || accuracy.absolute > 0 || accuracy.flush_subnormals ||
      accuracy.clamped_infinity || accuracy.overflows_from) {
    ApplyGeneralRelaxations(results, dtype, accuracy);
  }
  // The rounding is compiled for each float dtype, since this is the reference's hottest loop.
  [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    const auto include_if_it_is = [&]<DType kDType> {
      if constexpr (kFloats.contains(kDType)) {
        if (dtype == kDType) IncludeRoundings<kDType>(results);
      }
    };
    (include_if_it_is.template operator()<static_cast<DType>(kIndex)>(), ...);
  }(std::make_index_sequence<kDTypeCount>());
}

}  // namespace lockstep::reference
