// Graphs and tensors as text for people. Names are quoted and escaped, so they stay on their line.
#pragma once

#include <cstddef>
#include <string>

#include "specs/ir/graph.h"

namespace lockstep {

// For example `node 3 (conv)` or `node 3 "stem" (conv)`.
std::string NodeLabel(const Node& node, NodeId id);

// The first `limit` elements in row-major order, as in "[1, 2.5, ... 6 more]".
std::string ElementsToString(const Tensor& tensor, size_t limit = 8);

// One line for each input, constant and node, then the outputs.
std::string ToString(const Graph& graph);

}  // namespace lockstep
