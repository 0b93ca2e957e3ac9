#pragma once

#include <cmath>
#include <cstdint>

#include "reference/kernels/arithmetic.h"
#include "reference/kernels/exact.h"

namespace lockstep::reference {

// A float sum that a target may add up in any order.
template <class Real>
struct Sum {
  Interval<Real> exact = Interval<Real>::Of(0);
  // The sum of the terms' magnitudes, over their finite ends.
  Real magnitude = 0;
  // Adding zero is exact, so zeros are not counted.
  int64_t terms = 0;
  bool whole_numbers = true;
  // Whether each term is a product, which costs a rounding of its own and may underflow.
  bool products = false;
  // Whether a term may be finite and yet of any size.
  bool unbounded = false;

  void Add(const Interval<Real>& term) {
    if (term.IsPoint() && term.lo == 0) return;
    ++terms;
    whole_numbers = whole_numbers && term.IsWholeNumber();
    if (term.IsFinite() && exact.IsFinite()) {
      exact = {exact.lo + term.lo, exact.hi + term.hi};
      magnitude += term.Magnitude();
      return;
    }
    const auto finite_size = [](Real end) { return std::isfinite(end) ? std::abs(end) : 0; };
    exact = exact + term;
    unbounded = unbounded || (term.lo < term.hi && std::isinf(term.Magnitude()));
    magnitude += std::max(finite_size(term.lo), finite_size(term.hi));
  }

  Interval<Real> Bound(const Arithmetic<Real>& arithmetic) const {
    if (exact.IsOnlyNaN() || (magnitude == 0 && !unbounded)) return exact;
    if (whole_numbers && arithmetic.SumsExactly(magnitude)) return exact;
    const int64_t roundings = products ? terms : terms - 1;
    const Real error = arithmetic.Gamma(roundings) * magnitude +
                       static_cast<Real>(roundings) * arithmetic.underflow;
    // Some order of adding may overflow, even to infinities of both signs.
    if (magnitude + error > arithmetic.max || (unbounded && roundings > 0)) {
      return {-kInf<Real>, kInf<Real>, true};
    }
    return exact.Widened(error);
  }

  // The sum divided by `count`, or multiplied by its rounded reciprocal: two more roundings.
  Interval<Real> MeanBound(int64_t count, const Arithmetic<Real>& arithmetic) const {
    const auto divisor = Interval<Real>::Of(static_cast<Real>(count));
    const Interval<Real> mean = arithmetic.WithUlps(Bound(arithmetic) / divisor, 1);
    if (!arithmetic.divided_terms || terms < 2) return mean;
    // Those two roundings then apply to each term, which may also underflow.
    const Real error = arithmetic.Gamma(terms + 1) * magnitude / divisor.lo +
                       static_cast<Real>(2 * terms) * arithmetic.underflow;
    return Hull(mean, (exact / divisor).Widened(error));
  }
};

}  // namespace lockstep::reference
