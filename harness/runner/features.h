// Describes a graph in words and without numbers, such as "bias" or "rank above 4".
#pragma once

#include "reports/model/support_record.h"
#include "specs/ir/graph.h"

namespace lockstep {

// Its attributes that are not at their defaults, its optional operands, and the like. Findings' ids
// are hashed from these words, so they must never change.
Features NodeFeatures(const Graph& graph);

// Classes of rank and size, and whether it is quantised.
Features TensorFeatures(const Graph& graph);

}  // namespace lockstep
