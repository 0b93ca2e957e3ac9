// Which numbers each dtype holds. The runtime under test has its own conversions and must not use
// these: a mistake that it shared with the reference would be invisible.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "specs/types/dtype.h"

namespace lockstep {

__extension__ using Int128 = __int128;

// Holds every scalar of every dtype exactly.
using Scalar = long double;
static_assert(std::numeric_limits<Scalar>::digits >= 64, "long double must hold 64-bit integers");

// For bool and the integer dtypes.
constexpr int64_t LowestInteger(DType dtype) {
  return kSigned.contains(dtype) ? std::numeric_limits<int64_t>::min() >> (64 - BitsOf(dtype)) : 0;
}
constexpr uint64_t HighestInteger(DType dtype) {
  if (dtype == DType::kBool) return 1;
  return ~uint64_t{0} >> (64 - BitsOf(dtype) + (kSigned.contains(dtype) ? 1 : 0));
}

// The value of the integer dtype that equals `bits` modulo its size.
template <class Number>
constexpr Number WrapTo(uint64_t bits, DType dtype) {
  const int unused = 64 - BitsOf(dtype);
  const uint64_t top = bits << unused;
  return kSigned.contains(dtype) ? static_cast<Number>(static_cast<int64_t>(top) >> unused)
                                 : static_cast<Number>(top >> unused);
}

struct FloatFormat {
  double unit_roundoff;  // Half the gap between 1 and the next value.
  double min_subnormal;
  double min_normal;
  double max;
};

consteval FloatFormat DeriveFloatFormat(DType dtype) {
  const auto power_of_two = [](int exponent) {
    double power = 1;
    for (; exponent > 0; --exponent) power *= 2;
    for (; exponent < 0; ++exponent) power /= 2;
    return power;
  };
  const int exponent_bits = kDTypeTable[dtype].exponent_bits;
  const Specials specials = kDTypeTable[dtype].specials;
  const int bias = (1 << (exponent_bits - 1)) - (specials == Specials::kMinusZeroIsNaN ? 0 : 1);
  // It has no sign, no fraction and no zero.
  if (dtype == DType::kF8E8M0) {
    return {0.5, power_of_two(-bias), power_of_two(-bias), power_of_two(bias)};
  }
  const int fraction_bits = BitsOf(ScalarDType(dtype)) - exponent_bits - 1;
  const int max_exponent = (1 << exponent_bits) - (specials == Specials::kIeee ? 2 : 1) - bias;
  const double last_step = power_of_two(-fraction_bits);
  return {last_step / 2, last_step * power_of_two(1 - bias), power_of_two(1 - bias),
          (2 - (specials == Specials::kTopIsNaN ? 2 : 1) * last_step) * power_of_two(max_exponent)};
}

// For the dtypes that have float scalars.
constexpr FloatFormat FormatOf(DType dtype) {
  static constexpr auto kFormats = [] consteval {
    std::array<FloatFormat, kDTypeCount> formats = {};
    for (size_t i = 0; i < kDTypeCount; ++i) {
      if (HasFloatScalars(static_cast<DType>(i)))
        formats[i] = DeriveFloatFormat(static_cast<DType>(i));
    }
    return formats;
  }();
  return kFormats[static_cast<size_t>(dtype)];
}

// The nearest number with the format's precision, ties to even, or infinity if that is past its
// range. Real is double or wider.
template <class Real>
[[gnu::always_inline]] inline Real RoundToFormat(Real x, const FloatFormat& format) {
  constexpr Real kInfinity = std::numeric_limits<Real>::infinity();
  const Real size = std::abs(x);
  if (size > 2 * format.max) return std::copysign(kInfinity, x);
  // Adding a power of two whose last bit is worth one step of the format rounds to that step.
  constexpr uint64_t kExponentBits = 0x7ff0'0000'0000'0000;
  const auto binade =
      std::bit_cast<double>(std::bit_cast<uint64_t>(static_cast<double>(size)) & kExponentBits);
  const Real step = std::max(binade, format.min_normal) * 2 * format.unit_roundoff;
  const Real shifter = step / std::numeric_limits<Real>::epsilon();
  const Real rounded = (size + shifter) - shifter;
  return std::copysign(rounded > format.max ? kInfinity : rounded, x);
}

// The nearest value of a float dtype, ties to even; infinite on overflow, if it has infinities.
template <class Real>
[[gnu::always_inline]] inline Real RoundToFloat(Real x, DType dtype) {
  if (dtype == DType::kF32) return static_cast<float>(x);
  if (dtype == DType::kF64) return static_cast<double>(x);
  const FloatFormat format = FormatOf(dtype);
  if (kDTypeTable[dtype].specials != Specials::kIeee) {
    x = std::clamp<Real>(x, dtype == DType::kF8E8M0 ? format.min_normal : -format.max, format.max);
  }
  return RoundToFormat(x, format);
}

}  // namespace lockstep
