// Measures the error of each pair, and the part of it that its own layer makes.
#pragma once

#include <span>
#include <vector>

#include "harness/diff/network.h"
#include "harness/diff/pair.h"
#include "specs/ops/contract.h"

namespace lockstep::diff {

// One for each pair, less those of inputs that are the same, and those inside an operator of a file
// that are right. Pairs whose differences cancel later on are removed. The contract is that of the
// runtime which gave the converted model's values.
std::vector<DiffLayer> MeasureLayers(const Network& original, std::span<const Tensor> inputs,
                                     const Network& converted, Evaluation& converted_values,
                                     std::vector<Pair>& pairs, const Contract& contract);

}  // namespace lockstep::diff
