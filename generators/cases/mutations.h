// An optimiser must rewrite its pattern and leave alone what only looks like it. These edits make
// such near misses of any graph.
#pragma once

#include <optional>

#include "generators/random/random.h"
#include "specs/ir/graph.h"

namespace lockstep {

// The case with one constant, axis, attribute, rank, size, dtype, operand, operator or scale
// changed, or with one more node or user. Nothing if the edit that was drawn gives no valid graph.
// The graph must have a node, and no dynamic one.
std::optional<Case> Mutated(const Case& test_case, Random& random);

}  // namespace lockstep
