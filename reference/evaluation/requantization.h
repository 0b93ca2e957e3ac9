// The errors of optimisers that quantise a model's values in other steps than the model says.
#pragma once

#include <optional>

#include "reference/intervals/bounds.h"

namespace lockstep::reference {

// How many steps of `second` a value may move if the two quantisations become one.
double StepsOfMerging(const Quantization& first, const Quantization& second);

// The largest step of these weights in 8 bits, with one scale. Nothing if they are not finite.
std::optional<double> StepOfEightBits(const Bounds& weights);

// Floats, before or after they are rounded to multiples of `step`.
Bounds WithinHalfAStep(const Bounds& floats, double step);

}  // namespace lockstep::reference
