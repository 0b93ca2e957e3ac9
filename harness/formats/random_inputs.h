#pragma once

#include <cstddef>

#include "specs/ir/graph.h"

namespace lockstep {

// Seeded values for input `k` of a user's model. One that indexes a table stays within it, and a
// mask lets everything through.
Tensor RandomInput(const Graph& graph, size_t k);

}  // namespace lockstep
