// Which numbers each dtype holds. The runtime under test has its own conversions and must not use
// these: a mistake that it shared with the reference would be invisible.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "specs/dtype.h"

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

// For the float and complex dtypes.
constexpr FloatFormat FormatOf(DType dtype) {
  static constexpr std::array<FloatFormat, 4> kFormats = {{
      {0x1p-11, 0x1p-24, 0x1p-14, 0x1.ffcp15},
      {0x1p-8, 0x1p-133, 0x1p-126, 0x1.fep127},
      {0x1p-24, 0x1p-149, 0x1p-126, 0x1.fffffep127},
      {0x1p-53, 0x1p-1074, 0x1p-1022, 0x1.fffffffffffffp1023},
  }};
  return kFormats[static_cast<size_t>(ScalarDType(dtype)) - static_cast<size_t>(DType::kF16)];
}

// The nearest value of a float dtype, ties to even; infinite on overflow. Real is double or wider.
template <class Real>
[[gnu::always_inline]] inline Real RoundToFloat(Real x, DType dtype) {
  if (dtype == DType::kF32) return static_cast<float>(x);
  if (dtype == DType::kF64) return static_cast<double>(x);
  constexpr Real kInfinity = std::numeric_limits<Real>::infinity();
  const FloatFormat format = FormatOf(dtype);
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

}  // namespace lockstep
