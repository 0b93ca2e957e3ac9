#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "specs/types/number_format.h"

namespace lockstep {

template <class Real>
inline constexpr Real kInf = std::numeric_limits<Real>::infinity();
template <class Real>
inline constexpr Real kNaN = std::numeric_limits<Real>::quiet_NaN();

// The values that one scalar may have: the numbers from lo to hi, and NaN if `nan` is set. It holds
// no number when lo > hi, so "certainly NaN" has a state of its own. Integers and bools use it too.
// A zero of unknown sign is [-0, +0].
template <class Real>
struct Interval {
  Real lo = kInf<Real>;
  Real hi = -kInf<Real>;
  bool nan = false;

  static Interval Of(Real x) { return std::isnan(x) ? Interval{.nan = true} : Interval{x, x}; }
  static Interval Anything(DType dtype) {
    if (HasFloatScalars(dtype)) return {-kInf<Real>, kInf<Real>, true};
    return {static_cast<Real>(LowestInteger(dtype)), static_cast<Real>(HighestInteger(dtype))};
  }

  bool HasNumbers() const { return lo <= hi; }
  bool IsOnlyNaN() const { return nan && !HasNumbers(); }
  // Exactly one number.
  bool IsPoint() const { return lo == hi && !nan; }
  // Exactly one number, or only NaN.
  bool IsCertain() const { return nan ? !HasNumbers() : lo == hi; }
  bool IsFinite() const { return !nan && std::isfinite(lo) && std::isfinite(hi); }
  bool IsWholeNumber() const { return IsPoint() && std::isfinite(lo) && std::rint(lo) == lo; }
  bool Contains(Real x) const { return std::isnan(x) ? nan : lo <= x && x <= hi; }
  bool Within(const Interval& other) const { return other.lo <= lo && hi <= other.hi; }

  Real Magnitude() const { return std::max(std::abs(lo), std::abs(hi)); }
  Real Middle() const { return lo == hi ? hi : lo / 2 + hi / 2; }

  void Include(const Interval& other) {
    lo = std::min(lo, other.lo);
    hi = std::max(hi, other.hi);
    nan = nan || other.nan;
  }
  void Include(Real x) { Include(Of(x)); }

  Interval operator-() const { return {-hi, -lo, nan}; }

  // Moves each finite end outwards.
  Interval Widened(Real absolute, Real relative = 0) const {
    const auto margin = [&](Real end) {
      return std::isfinite(end) ? absolute + relative * std::abs(end) : 0;
    };
    return {lo - margin(lo), hi + margin(hi), nan};
  }
};

template <class Real>
Interval<Real> Hull(Interval<Real> a, const Interval<Real>& b) {
  a.Include(b);
  return a;
}

// Rounds outwards when To is the narrower type.
template <class To, class From>
Interval<To> ConvertInterval(const Interval<From>& x) {
  Interval<To> result = {static_cast<To>(x.lo), static_cast<To>(x.hi), x.nan};
  if (result.lo > x.lo) result.lo = std::nextafter(result.lo, -kInf<To>);
  if (result.hi < x.hi) result.hi = std::nextafter(result.hi, kInf<To>);
  return result;
}

}  // namespace lockstep
