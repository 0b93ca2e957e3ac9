#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "generators/shrink/editable_case.h"

namespace lockstep {

// The contents of a node's result, for when that node is cut away.
using ValueSource = std::function<Tensor(ValueId)>;

ValueSource ReferenceValues(const Case& test_case);

// The kept nodes alone. What they read from the others becomes an input, and what the others read
// from them becomes an output. Gives nothing if no output is left.
std::optional<TracedCase> Subgraph(const TracedCase& source, const std::vector<bool>& keep,
                                   const ValueSource& value_of);

// The case without the nodes that have these origins, in the same spelling. `bounds`, by ValueId,
// give what those nodes computed.
std::optional<TracedCase> WithoutNodes(const TracedCase& source, std::span<const NodeId> origins,
                                       std::span<const Bounds> bounds);

// The groups of nodes that share no tensor with one another, each as a `keep`.
std::vector<std::vector<bool>> UnconnectedParts(const Graph& graph);

// The same graph with every node's results as its outputs, in order. It must have a node.
Graph WithEveryResultExposed(const Graph& graph);

}  // namespace lockstep
