#pragma once

#include <span>
#include <vector>

#include "reference/intervals/bounds.h"
#include "specs/ir/graph.h"
#include "specs/ops/contract.h"

namespace lockstep {

// What each of the graph's outputs may be, given the others that the same run gave. The values of
// an unsorted top_k must come in the order of its indices. `bounds` are by ValueId.
std::vector<Bounds> AllowedOutputs(const Graph& graph, std::span<const Bounds> bounds,
                                   std::span<const Tensor> outputs, const Contract& contract);

// The graph of a native node is one way to compute it, and the format prescribes none. This widens
// an output's bounds to what other ways give in f32. See docs/cases.md#native-nodes.
Bounds ForAnyKernel(const Graph& graph, std::span<const Bounds> bounds, const Bounds& output);

}  // namespace lockstep
