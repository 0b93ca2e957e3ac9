// Composites as graphs of primitives.
#pragma once

#include "specs/ir/graph.h"
#include "specs/ops/decomposition.h"

namespace lockstep {

Tensor ConstantOf(const Decomposition::Value& constant);

// Each value of the decomposition has the same id in the graph.
Graph GraphOf(const Decomposition& decomposition);

// Adds the primitives of a composite node whose operands are values of the builder. They take its
// name. Returns their results.
std::vector<ValueId> AddDecomposed(GraphBuilder& builder, const Node& node);

bool HasComposite(const Graph& graph);

// The same outputs from the same inputs, with no composite. If given, `origins` gets the node that
// each new one comes from.
Graph WithoutComposites(const Graph& graph, std::vector<NodeId>* origins = nullptr);

}  // namespace lockstep
