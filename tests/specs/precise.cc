#include "tests/specs/precise.h"

namespace lockstep {
namespace {

struct BinaryFormat {
  DType dtype;
  int digits;
  // Every finite value is below 2 to this power.
  int limit;
};

constexpr auto kFormats = std::to_array<BinaryFormat>({{DType::kF16, 11, 16},
                                                       {DType::kBF16, 8, 128},
                                                       {DType::kF32, 24, 128},
                                                       {DType::kF64, 53, 1024}});

}  // namespace

Precise::Precise(Scalar value) {
  mpfr_init2(value_, 192);
  mpfr_set_ld(value_, value, MPFR_RNDN);
}

Precise::Precise(const Precise& other) : Precise() { mpfr_set(value_, other.value_, MPFR_RNDN); }

Precise& Precise::operator=(Precise other) {
  mpfr_swap(value_, other.value_);
  return *this;
}

Precise::~Precise() { mpfr_clear(value_); }

Precise Precise::Apply(Unary function) const {
  Precise result;
  function(result.value_, value_, MPFR_RNDN);
  return result;
}

Precise Precise::Apply(Binary function, const Precise& right) const {
  Precise result;
  function(result.value_, value_, right.value_, MPFR_RNDN);
  return result;
}

Scalar Precise::ToScalar() const { return mpfr_get_ld(value_, MPFR_RNDN); }

Scalar Precise::RoundedTo(DType dtype) const {
  const BinaryFormat format = *std::ranges::find(kFormats, dtype, &BinaryFormat::dtype);
  Precise rounded = *this;
  const int direction = mpfr_prec_round(rounded.value_, format.digits, MPFR_RNDN);
  const mpfr_exp_t emin = mpfr_get_emin();
  const mpfr_exp_t emax = mpfr_get_emax();
  mpfr_set_emin(4 - format.limit - format.digits);
  mpfr_set_emax(format.limit);
  mpfr_subnormalize(rounded.value_, mpfr_check_range(rounded.value_, direction, MPFR_RNDN),
                    MPFR_RNDN);
  mpfr_set_emin(emin);
  mpfr_set_emax(emax);
  return rounded.ToScalar();
}

}  // namespace lockstep
