// What a target may give if it joins nodes in ways that change their arithmetic.
#pragma once

#include <span>
#include <vector>

#include "reference/intervals/bounds.h"
#include "specs/ir/graph.h"
#include "specs/ops/contract.h"

namespace lockstep {

// Widens the propagated bounds of every value, which must be under the contract, to allow for
// fusion:
// - a float matmul or convolution may absorb the additions, constant factors and batch norms beside
//   it;
// - a written-out activation or norm may run as its fused kernel;
// - an operator between dequantize and quantize may run as the quantised operator;
// - the contract may allow merged_quantization and rounded_weights.
// Each matmul or convolution that absorbs a node is evaluated again.
std::vector<Bounds> AllowForFusion(const Graph& graph, std::span<const Bounds> propagated,
                                   const Contract& contract);

}  // namespace lockstep
