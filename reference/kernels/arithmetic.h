#pragma once

#include <algorithm>
#include <cstdint>

#include "reference/intervals/interval.h"
#include "specs/ops/contract.h"

namespace lockstep::reference {

// The float arithmetic that a target is assumed to compute in, and the errors that it may make
// there. f16 and bf16 operators are computed in f32 and rounded once.
template <class Real>
struct Arithmetic {
  Arithmetic(DType dtype, const Accuracy& accuracy)
      : ulps(accuracy.ulps), divided_terms(accuracy.divided_terms) {
    const bool native =
        dtype == DType::kF64 || (accuracy.narrow_accumulator && kHalves.contains(dtype));
    const FloatFormat format = FormatOf(native ? dtype : DType::kF32);
    u = format.unit_roundoff;
    max = format.max;
    min_normal = format.min_normal;
    underflow = accuracy.flush_subnormals ? format.min_normal : format.min_subnormal;
  }

  // The operator's budget.
  Real ulps;
  bool divided_terms;
  // The relative error of one rounding.
  Real u;
  Real max;
  Real min_normal;
  // The absolute error of one rounding below min_normal.
  Real underflow;

  // Allows for `budget` units of 2u|x|, or of the underflow error. That never changes a sign.
  Interval<Real> WithUlps(const Interval<Real>& x, Real budget) const {
    Interval<Real> wide = x.Widened(budget * underflow, budget * 2 * u);
    if (x.lo >= 0) wide.lo = std::max<Real>(wide.lo, 0);
    if (x.hi <= 0) wide.hi = std::min<Real>(wide.hi, 0);
    return wide;
  }

  // A sum whose terms each pass through at most n roundings, in any order, is off by at most n * u
  // times the sum of their magnitudes (Jeannerod and Rump's form of gamma_n, which needs no
  // higher-order term). The reference's own sum is allowed for in the same way.
  Real Gamma(int64_t roundings) const {
    return static_cast<Real>(roundings) * (u + 4 * std::numeric_limits<Real>::epsilon());
  }

  // The relative error of a norm's root, beyond its rounding.
  Real RootError() const { return 2 * u * ulps; }

  // Every partial sum of whole numbers whose magnitudes add up to this much is exact.
  bool SumsExactly(Real magnitude) const { return magnitude <= 1 / u; }
};

}  // namespace lockstep::reference
