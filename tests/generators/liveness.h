#pragma once

#include <algorithm>
#include <ranges>
#include <vector>

#include "specs/ir/graph.h"

namespace lockstep {

// Whether some output depends on each node.
inline bool AllNodesAreLive(const Graph& graph) {
  std::vector<ValueId> needed(std::from_range, graph.outputs());
  for (const Node& node : graph.nodes() | std::views::reverse) {
    if (std::ranges::find_first_of(needed, node.results) == needed.end()) return false;
    needed.append_range(node.operands);
  }
  return true;
}

}  // namespace lockstep
