// From a model to the instance that runs on given inputs.
#pragma once

#include <span>

#include "reference/intervals/bounds.h"
#include "specs/ir/model.h"

namespace lockstep {

// Each throws Undecided (flatten.h), or an Error if a node does not take the sizes.

// A dynamic node's attributes, with the types that it gives on these operands.
Attributes Settled(Op op, std::span<const Bounds* const> operands, Attributes attributes);

// Its values have the ids that they have in `graph`.
Graph Specialize(const Graph& graph, std::span<const Tensor> inputs);

// With an instance for each distinct step. Also throws if the state that one step gives has other
// sizes than the next one takes.
Model ModelOf(const Graph& graph, const Steps& steps, std::span<const State> state);
inline Model ModelOf(const Case& test_case) {
  if (test_case.sequence.empty()) return test_case.graph;
  return ModelOf(test_case.graph, StepsOf(test_case), test_case.sequence.state);
}

}  // namespace lockstep
