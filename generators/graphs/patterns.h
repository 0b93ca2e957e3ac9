#pragma once

#include <span>
#include <vector>

#include "generators/graphs/node_context.h"

namespace lockstep {

struct PatternStep {
  // One of these is drawn.
  OpSet ops;
  OtherOperand partner = OtherOperand::kAny;
};

// A chain in which each step takes the result of the one before.
using Pattern = std::vector<PatternStep>;

// The chains that optimisers commonly fuse, fold or cancel.
std::span<const Pattern> Patterns();

}  // namespace lockstep
