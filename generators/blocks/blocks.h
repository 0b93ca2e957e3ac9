// A block is a part of a network as an exporter writes it: a norm in nine nodes, or a whole layer
// of attention. Optimisers search for exactly these graphs, and chance never draws one.
#pragma once

#include "generators/random/odds.h"
#include "specs/ir/graph.h"

namespace lockstep {

// In this float dtype, and in a spelling that an exporter might have chosen.
Case RandomBlock(Random& random, DType dtype, InputMode mode);

// One of reference/converters/common/formulas.h, in a spelling that writes it as one operator. It
// is in f32 if it does not take the dtype.
Case RandomFormula(Random& random, DType dtype, InputMode mode);

}  // namespace lockstep
