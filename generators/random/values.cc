#include "generators/random/values.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <vector>

#include "generators/random/edges.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

double RandomSign(Random& random) { return random.Chance(0.5) ? 1 : -1; }

// Close to a standard normal distribution. It calls no library function, so it is the same on every
// platform.
double Bell(Random& random) {
  double sum = 0;
  for (int i = 0; i < 3; ++i) sum += random.Fraction();
  return 2 * sum - 3;
}

double WithExponentBetween(Random& random, int64_t lowest, int64_t highest) {
  const double fraction = 1 + random.Fraction();
  const double size = std::ldexp(fraction, static_cast<int>(random.Between(lowest, highest)));
  return size * RandomSign(random);
}

double FloatEdge(Random& random, DType dtype) {
  double size = 0;
  if (random.Chance(0.3)) {
    const int exponent = random.Pick(kEdgeExponents);
    size = random.Pick(FloatsAround(exponent, dtype));
  } else {
    size = random.Pick(SpecialFloats(dtype));
  }
  return size * RandomSign(random);
}

double RandomFloat(Random& random, DType dtype, Distribution distribution, double scale) {
  const FloatFormat format = FormatOf(dtype);
  const int highest = std::ilogb(format.max) - 1;
  // clang-format off
  switch (distribution) {
    case Distribution::kBell: return Bell(random) * scale;
    case Distribution::kSmallIntegers: return static_cast<double>(random.Between(-4, 4));
    case Distribution::kTies: return static_cast<double>(random.Between(-9, 9)) / 2;
    case Distribution::kAnyMagnitude: return WithExponentBetween(random, -14, std::min(highest, 40));
    case Distribution::kAnyBits:
      return WithExponentBetween(random, std::ilogb(format.min_subnormal), highest);
  }
  // clang-format on
  std::unreachable();
}

Int128 IntegerEdge(Random& random, DType dtype) {
  const Int128 power = Int128{1} << random.Pick(kEdgeExponents);
  const auto edge =
      random.Pick<Int128>({LowestInteger(dtype), HighestInteger(dtype), 0, power, -power});
  return edge + random.Pick({-1, 0, 0, 1});
}

Int128 RandomInteger(Random& random, DType dtype, Distribution distribution) {
  if (distribution == Distribution::kSmallIntegers) {
    return kSigned.contains(dtype) ? random.Between(-4, 4) : random.Between(0, 6);
  }
  const uint64_t bits = random.Bits();
  if (distribution == Distribution::kAnyBits) return bits;
  const Int128 size = bits >> (64 - random.Between(1, BitsOf(dtype)));
  return kSigned.contains(dtype) && random.Chance(0.5) ? -size : size;
}

double EdgeShare(Random& random, InputMode mode) {
  return mode == InputMode::kExtreme ? random.PickWeighted(odds::kShareOfEdgeValues) : 0;
}

Distribution FloatSpread(Random& random, InputMode mode) {
  if (mode == InputMode::kExact) return Distribution::kSmallIntegers;
  if (mode == InputMode::kExtreme) return random.PickWeighted(odds::kExtremeFloats);
  return random.PickWeighted(odds::kOrdinaryFloats);
}

Tensor RandomFloats(Random& random, const TensorType& type, const ValueStyle& style) {
  const Distribution distribution = FloatSpread(random, style.mode);
  const double edge_share = EdgeShare(random, style.mode);
  int64_t exponent = random.Chance(odds::kRescaledBell) ? random.Between(-8, 6) : 0;
  exponent -= std::bit_width(static_cast<uint64_t>(style.fan_in)) / 2;
  const double scale = std::ldexp(1.0, static_cast<int>(exponent));
  std::vector<double> scalars(type.scalar_count());
  for (double& scalar : scalars) {
    scalar = random.Chance(edge_share) ? FloatEdge(random, type.dtype)
                                       : RandomFloat(random, type.dtype, distribution, scale);
    if (style.non_negative || type.dtype == DType::kF8E8M0) scalar = std::abs(scalar);
  }
  return MakeTensor(type, scalars);
}

Tensor RandomIntegers(Random& random, const TensorType& type, InputMode mode) {
  const Distribution distribution = mode == InputMode::kExact
                                        ? Distribution::kSmallIntegers
                                        : random.PickWeighted(odds::kIntegerSpreads);
  const double edge_share = EdgeShare(random, mode);
  std::vector<Scalar> scalars(type.scalar_count());
  for (Scalar& scalar : scalars) {
    const Int128 value = random.Chance(edge_share)
                             ? IntegerEdge(random, type.dtype)
                             : RandomInteger(random, type.dtype, distribution);
    scalar = WrapTo<Scalar>(static_cast<uint64_t>(value), type.dtype);
  }
  return MakeTensor(type, scalars);
}

// Over the whole range, in a bell around the zero point, close to it, or at the limits.
Tensor RandomQuantized(Random& random, const TensorType& type, InputMode mode) {
  const auto lowest = static_cast<double>(LowestInteger(type.dtype));
  const auto highest = static_cast<double>(HighestInteger(type.dtype));
  const Ints& zero_points = type.quantization->zero_points;
  const double zero = zero_points.empty() ? 0 : static_cast<double>(zero_points[0]);
  const Distribution distribution = random.PickWeighted(odds::kQuantizedSpreads);
  const double limit_share = EdgeShare(random, mode);
  const double deviation = distribution == Distribution::kBell ? (highest - lowest) / 6 : 3;
  std::vector<double> scalars(type.scalar_count());
  for (double& scalar : scalars) {
    if (random.Chance(limit_share)) {
      scalar = random.Pick({lowest, highest, highest});
    } else if (distribution == Distribution::kAnyBits) {
      scalar = WrapTo<double>(random.Bits(), type.dtype);
    } else {
      scalar = std::clamp(std::round(zero + Bell(random) * deviation), lowest, highest);
    }
  }
  return MakeTensor(type, scalars);
}

std::vector<Scalar> LimitsOf(DType dtype) {
  std::vector<Scalar> limits = {0, 1};
  if (HasFloatScalars(dtype)) {
    const FloatFormat format = FormatOf(dtype);
    limits.append_range(std::array{-0.0, -1.0, 0.5, 2.0, HUGE_VAL, -HUGE_VAL, std::nan(""),
                                   format.max, -format.max, format.min_subnormal});
  } else {
    limits.push_back(LowestInteger(dtype));
    limits.push_back(HighestInteger(dtype));
    limits.push_back(WrapTo<Scalar>(~uint64_t{0}, dtype));
  }
  return limits;
}

Tensor RandomLimits(Random& random, const TensorType& type, InputMode mode) {
  std::vector<Scalar> limits = LimitsOf(type.dtype);
  if (mode == InputMode::kUniform) limits = {random.Pick(limits)};
  std::vector<Scalar> scalars(type.scalar_count());
  for (Scalar& scalar : scalars) scalar = random.Pick(limits);
  return MakeTensor(type, scalars);
}

Tensor RandomBools(Random& random, const TensorType& type) {
  Tensor tensor(type);
  const double share = random.Pick({0.1, 0.5, 0.5, 0.9});
  for (uint8_t& byte : tensor.As<uint8_t>()) byte = random.Chance(share) ? 1 : 0;
  return tensor;
}

}  // namespace

Tensor RandomTensor(Random& random, const TensorType& type, const ValueStyle& style) {
  if (type.dtype == DType::kBool) return RandomBools(random, type);
  if (style.mode >= InputMode::kLimits) return RandomLimits(random, type, style.mode);
  if (HasFloatScalars(type.dtype)) return RandomFloats(random, type, style);
  if (type.quantization && kQuantizable.contains(type.dtype))
    return RandomQuantized(random, type, style.mode);
  return RandomIntegers(random, type, style.mode);
}

}  // namespace lockstep
