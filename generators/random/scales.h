// Scales and zero points.
#pragma once

#include <optional>

#include "generators/random/odds.h"
#include "reference/intervals/bounds.h"

namespace lockstep {

struct ScaleStyle {
  InputMode mode = InputMode::kOrdinary;
  // About the distance between the least and the greatest value.
  double span = 4;
  double symmetric_chance = odds::kSymmetricData;
  std::optional<int64_t> axis;
};

// For a tensor of this integer type whose values are yet to be drawn.
Quantization RandomQuantization(Random& random, const TensorType& type, const ScaleStyle& style);

// For storing these real values in the dtype: mostly so that they neither saturate nor collapse.
Quantization FittedQuantization(Random& random, const Bounds& real, DType dtype, Fit fit,
                                const ScaleStyle& style);

// The distance between the least and the greatest value of a type that is quantised per tensor.
double SpanOf(const TensorType& type);

// The integer that such a type stores for a real value: the nearest, saturated.
double StoredInteger(const TensorType& type, double real);

}  // namespace lockstep
