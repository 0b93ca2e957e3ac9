#pragma once

#include <mpfr.h>

#include "specs/types/number_format.h"

namespace lockstep {

// A real number to 192 bits, by MPFR, which shares no arithmetic with the code under test.
class Precise {
 public:
  using Unary = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
  using Binary = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);

  Precise(Scalar value = 0);
  Precise(const Precise& other);
  Precise& operator=(Precise other);
  ~Precise();

  Precise Apply(Unary function) const;
  Precise Apply(Binary function, const Precise& right) const;

  Scalar ToScalar() const;
  // Correctly rounded, with the dtype's subnormals and overflow.
  Scalar RoundedTo(DType dtype) const;

 private:
  mpfr_t value_;
};

inline Precise operator+(const Precise& a, const Precise& b) { return a.Apply(mpfr_add, b); }
inline Precise operator-(const Precise& a, const Precise& b) { return a.Apply(mpfr_sub, b); }
inline Precise operator*(const Precise& a, const Precise& b) { return a.Apply(mpfr_mul, b); }
inline Precise operator/(const Precise& a, const Precise& b) { return a.Apply(mpfr_div, b); }

}  // namespace lockstep
