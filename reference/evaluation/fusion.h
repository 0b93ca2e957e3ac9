// What a target may give if it joins nodes in ways that change their arithmetic.
#pragma once

#include <span>
#include <vector>

#include "reference/intervals/bounds.h"
#include "specs/ir/graph.h"
#include "specs/ops/contract.h"

namespace lockstep {

// Widens `carried`, the bounds of every value under the contract, for two kinds of fusion:
//  - a product of floats takes in the sums, constant factors and batch norms beside it;
//  - an operator between dequantize and quantize runs as the quantised operator;
// and for those that the contract names: merged_quantization and rounded_weights.
// Each product that is taken in costs another evaluation.
std::vector<Bounds> AllowForFusion(const Graph& graph, std::span<const Bounds> carried,
                                   const Contract& contract);

}  // namespace lockstep
