// The effect of storing numbers as integers, or weights as 16-bit floats.
#pragma once

#include <span>
#include <vector>

#include "harness/diff/network.h"

namespace lockstep::diff {

// For each of these values, when it is computed from those that are given: the RMS error that is to
// be expected from all such roundings on the way.
std::vector<double> QuantizationErrors(const Network& network, std::span<const ValueId> ids,
                                       const Evaluation::Given& given);

// Marks the quantised and 16-bit weights that both models have. Those are then not moved.
void FindSharedWeights(Network& a, Network& b);

// Whether it holds real numbers as integers anywhere.
bool IsQuantized(const Network& network);

}  // namespace lockstep::diff
