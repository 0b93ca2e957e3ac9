#pragma once

#include <map>
#include <span>
#include <utility>

#include "reference/intervals/bounds.h"
#include "specs/ir/graph.h"

namespace lockstep {

// By operator and dtype, how far the outputs are from the true values at worst, in units in the
// last place. It covers finite float outputs that one node makes from leaves. `bounds` are by
// ValueId.
std::map<std::pair<Op, DType>, double> WorstUlpErrors(const Graph& graph,
                                                      std::span<const Bounds> bounds,
                                                      std::span<const Tensor> outputs);

}  // namespace lockstep
