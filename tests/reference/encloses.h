#pragma once

#include <gtest/gtest.h>

#include "tests/reference/apply.h"
#include "tests/specs/precise.h"

namespace lockstep {

// The format whose errors a target may make on this dtype.
inline FloatFormat WorkingFormat(DType dtype) {
  return FormatOf(kHalves.contains(dtype) ? DType::kF32 : dtype);
}

// Whether a scalar's bounds admit the correctly rounded result and any error up to `least`, but no
// error above `most`.
inline testing::AssertionResult Encloses(const Bounds& bounds, int64_t index, const Precise& exact,
                                         Scalar least, Scalar most) {
  const DType dtype = bounds.type().dtype;
  const Interval<Scalar> actual = bounds.At(index);
  auto needed = Interval<Scalar>::Of(exact.RoundedTo(dtype));
  auto allowed = needed;
  if (std::isfinite(exact.ToScalar())) {
    // The reference has errors of its own, far below the last place of an f64.
    constexpr Scalar kMargin = 1.0L / 64;
    const Scalar outer = most * (1 + kMargin) + std::abs(exact.ToScalar()) * 0x1p-61L;
    for (Scalar sign : {-1, 1}) {
      needed.Include((exact + sign * least * (1 - kMargin)).RoundedTo(dtype));
      const Precise end = exact + sign * outer;
      allowed.Include(end.RoundedTo(dtype));
      if (kHalves.contains(dtype)) {
        allowed.Include(Precise(end.RoundedTo(DType::kF32)).RoundedTo(dtype));
      }
    }
  }
  const bool admitted = needed.nan || (Admits(bounds, needed.lo, index) &&  //
                                       Admits(bounds, needed.hi, index));
  if (admitted && actual.Within(allowed) && actual.nan == needed.nan) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure()
         << StrFormat("{} scalar {} is {}, but should hold {} and lie within {}", dtype, index,
                      ToString(actual, dtype), ToString(needed, dtype), ToString(allowed, dtype));
}

}  // namespace lockstep
