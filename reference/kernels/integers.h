// Arithmetic on intervals of an integer dtype, which wraps.
#pragma once

#include <cstdint>
#include <functional>

#include "reference/kernels/corners.h"

namespace lockstep::reference {

template <class Real>
uint64_t TwosComplement(Real whole) {
  return whole < 0 ? static_cast<uint64_t>(static_cast<int64_t>(whole))
                   : static_cast<uint64_t>(whole);
}

// `f` on the bits of two points. Wider operands may give anything.
template <class Real>
Interval<Real> OnBits(const Interval<Real>& a, const Interval<Real>& b, DType dtype, auto f) {
  if (!a.IsPoint() || !b.IsPoint()) return Interval<Real>::Anything(dtype);
  return Interval<Real>::Of(WrapTo<Real>(f(TwosComplement(a.lo), TwosComplement(b.lo)), dtype));
}

// `f` is plus, minus or multiplies. Real holds the dtype's range and the next integer on either
// side, so a result that it had to round is rightly seen to be out of range.
template <class Real>
Interval<Real> Wrapping(const Interval<Real>& a, const Interval<Real>& b, DType dtype, auto f) {
  const bool points = a.lo == a.hi && b.lo == b.hi;
  const Interval<Real> unwrapped = points ? Interval<Real>::Of(f(a.lo, b.lo)) : Image(a, b, f);
  return unwrapped.Within(Interval<Real>::Anything(dtype)) ? unwrapped : OnBits(a, b, dtype, f);
}

template <class Real>
Interval<Real> Wrapped(const Interval<Real>& x, DType dtype) {
  return Wrapping(x, Interval<Real>::Of(0), dtype, std::plus());
}

}  // namespace lockstep::reference
