// Activations that a mobile format can apply inside the operator before them.
#pragma once

#include <optional>
#include <vector>

#include "specs/ir/graph.h"

namespace lockstep {

// kUnitClamp clamps to [-1, 1].
enum class FusedActivation : uint8_t { kRelu, kUnitClamp, kRelu6 };

struct Fusion {
  FusedActivation activation;
  // The activation's own node.
  NodeId node;
};

// Which activation a node is. Nothing if it is none, or if it changes the quantisation.
std::optional<FusedActivation> AsActivation(const Graph& graph, const Node& node);

// By NodeId: the activation that is the only user of the node's result, unless that is an output.
std::vector<std::optional<Fusion>> PossibleFusions(const Graph& graph);

}  // namespace lockstep
