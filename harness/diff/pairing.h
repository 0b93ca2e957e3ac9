// Pairs the values of two models. docs/diff.md describes the method.
#pragma once

#include <span>
#include <vector>

#include "harness/diff/network.h"
#include "harness/diff/pair.h"

namespace lockstep::diff {

// The converted model's value, as the original's.
Tensor AsOriginal(const Network& original, const Pair& pair, Evaluation& converted_values);

// `ends` has the pairs of inputs and of outputs. The result has those too, and is in the order of
// the original's values. A value of the converted model may be in several pairs.
std::vector<Pair> PairValues(const Network& original, std::span<const Tensor> inputs,
                             const Network& converted, Evaluation& converted_values,
                             std::span<const Pair> ends);

}  // namespace lockstep::diff
