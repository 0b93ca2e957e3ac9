#include "generators/random/scales.h"

#include <algorithm>
#include <cmath>

namespace lockstep {
namespace {

// Wider dtypes use this many steps, so that their zero points stay small.
double StepsOf(DType dtype) { return std::ldexp(1.0, std::min(BitsOf(dtype), 24)) - 1; }

int64_t LowestZeroPoint(DType dtype) {
  return kSigned.contains(dtype) ? -static_cast<int64_t>(StepsOf(dtype) + 1) / 2 : 0;
}

int64_t MiddleZeroPoint(DType dtype) {
  return LowestZeroPoint(dtype) + static_cast<int64_t>(StepsOf(dtype) + 1) / 2;
}

bool WantsPowersOfTwo(Random& random, InputMode mode) {
  return mode == InputMode::kExact || random.Chance(odds::kPowerOfTwoScale);
}

// The limits keep the product of two scales well inside f32.
float AsScale(double scale, bool power_of_two) {
  scale = std::clamp(scale, 0x1p-40, 0x1p40);
  return static_cast<float>(power_of_two ? std::ldexp(2.0, std::ilogb(scale)) : scale);
}

// From 1/2^bits to 2^bits.
double RandomFactor(Random& random, int bits) {
  const double fraction = 1 + random.Fraction();
  return std::ldexp(fraction, static_cast<int>(random.Between(-bits, bits - 1)));
}

int64_t PairCount(const Shape& shape, const ScaleStyle& style) {
  return style.axis ? shape[*style.axis] : 1;
}

}  // namespace

Quantization RandomQuantization(Random& random, const TensorType& type, const ScaleStyle& style) {
  const bool powers_of_two = WantsPowersOfTwo(random, style.mode);
  const bool symmetric = random.Chance(style.symmetric_chance);
  const int64_t lowest = LowestZeroPoint(type.dtype);
  const int64_t highest = lowest + static_cast<int64_t>(StepsOf(type.dtype));
  Quantization quantization = {.axis = style.axis};
  for (int64_t i = 0; i < PairCount(type.shape, style); ++i) {
    const double span = style.span * RandomFactor(random, 2);
    quantization.scales.push_back(AsScale(span / StepsOf(type.dtype), powers_of_two));
    const int64_t any = random.Between(lowest, highest);
    quantization.zero_points.push_back(
        symmetric ? MiddleZeroPoint(type.dtype)
                  : random.Pick({any, any, any, any, lowest, lowest, highest}));
  }
  return quantization;
}

Quantization FittedQuantization(Random& random, const Bounds& real, DType dtype, Fit fit,
                                const ScaleStyle& style) {
  // Zero must be in the range, since the zero point is a value of the dtype.
  auto range = Interval<double>::Of(0);
  for (const Interval<double>& x : *real.StoredAs<double>()) {
    if (x.IsFinite()) range.Include(x);
  }
  if (range.lo == range.hi) return RandomQuantization(random, {dtype, real.type().shape}, style);
  if (random.Chance(style.symmetric_chance)) range = {-range.Magnitude(), range.Magnitude()};
  double span = range.hi - range.lo;
  const auto zero_point = LowestZeroPoint(dtype) + std::llround(-range.lo / span * StepsOf(dtype));
  if (fit == Fit::kSaturating) span /= random.Pick({2, 3, 8});
  if (fit == Fit::kCoarse) span *= random.Pick({4, 12});
  const bool powers_of_two = WantsPowersOfTwo(random, style.mode);
  Quantization quantization = {.axis = style.axis};
  for (int64_t i = 0; i < PairCount(real.type().shape, style); ++i) {
    const double margin = 1 + random.Fraction() / 4;
    quantization.scales.push_back(AsScale(span * margin / StepsOf(dtype), powers_of_two));
    // Vary the later zero points, so that a target which uses only the first gives wrong results.
    quantization.zero_points.push_back(zero_point +
                                       (i % 2) * (zero_point < MiddleZeroPoint(dtype) ? 1 : -1));
  }
  return quantization;
}

double SpanOf(const TensorType& type) { return type.quantization->scales[0] * StepsOf(type.dtype); }

double StoredInteger(const TensorType& type, double real) {
  const auto range = Interval<double>::Anything(type.dtype);
  const auto zero = static_cast<double>(type.quantization->zero_points[0]);
  return std::clamp(std::round(real / type.quantization->scales[0]) + zero, range.lo, range.hi);
}

}  // namespace lockstep
