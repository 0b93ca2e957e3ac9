// The nodes that an optimiser removes before it looks for a fusion.
#pragma once

#include <optional>

#include "specs/ir/graph.h"

namespace lockstep::reference {

// The operand whose numbers the node hands on, perhaps repeated or in another dtype.
std::optional<ValueId> UnchangedOperand(const Graph& graph, const Node& node);

// The earliest value of the same type that only such nodes lead from. It may be the value itself.
ValueId BeforeNoOps(const Graph& graph, ValueId id);

}  // namespace lockstep::reference
