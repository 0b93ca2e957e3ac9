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

template <class Real>
Real FromTwosComplement(uint64_t bits, DType dtype) {
  const Int128 value = WrapInteger(bits, dtype);
  return value < 0 ? static_cast<Real>(static_cast<int64_t>(value))
                   : static_cast<Real>(static_cast<uint64_t>(value));
}

// `f` on the bits of two points. Wider operands may give anything.
template <class Real>
Interval<Real> OnBits(const Interval<Real>& a, const Interval<Real>& b, DType dtype, auto f) {
  if (!a.IsPoint() || !b.IsPoint()) return Interval<Real>::Anything(dtype);
  return Interval<Real>::Of(
      FromTwosComplement<Real>(f(TwosComplement(a.lo), TwosComplement(b.lo)), dtype));
}

// `f` is plus, minus or multiplies. Real holds the dtype's range and the next integer on either
// side, so a result that it had to round is rightly seen to be out of range.
template <class Real>
Interval<Real> Wrapping(const Interval<Real>& a, const Interval<Real>& b, DType dtype, auto f) {
  const Interval<Real> unwrapped = Image(a, b, f);
  return unwrapped.Within(Interval<Real>::Anything(dtype)) ? unwrapped : OnBits(a, b, dtype, f);
}

template <class Real>
Interval<Real> Wrapped(const Interval<Real>& x, DType dtype) {
  return Wrapping(x, Interval<Real>::Of(0), dtype, std::plus());
}

}  // namespace lockstep::reference
