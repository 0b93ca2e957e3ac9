// Measures the error of each pair, and the part of it that its own layer makes.
#pragma once

#include <span>
#include <vector>

#include "harness/diff/network.h"
#include "harness/diff/pair.h"
#include "specs/ops/contract.h"

namespace lockstep::diff {

// One for each pair but those of inputs, less those inside an operator of a file that are right.
// The contract is that of the runtime which gave the converted model's values.
std::vector<DiffLayer> MeasureLayers(const Network& original, std::span<const Tensor> inputs,
                                     const Network& converted, Evaluation& converted_values,
                                     std::span<const Pair> pairs, const Contract& contract);

}  // namespace lockstep::diff
