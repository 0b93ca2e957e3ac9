#include "specs/ir/support.h"

#include "specs/ir/regions.h"

namespace lockstep {

// NOLINTNEXTLINE(misc-no-recursion): kMaxNesting bounds it.
bool Support::Covers(const Graph& graph, const Node& node) const {
  for (const Graph* region : RegionsOf(node.attributes)) {
    for (const Node& inner : region->nodes()) {
      if (!Covers(*region, inner)) return false;
    }
  }
  return (*this)[node.op].contains(graph.DTypeOf(node));
}

}  // namespace lockstep
