// Draws the operands of any composite from its row.
#pragma once

#include <optional>

#include "generators/graphs/node_context.h"
#include "specs/ops/composite.h"

namespace lockstep {

// A composite node before it has operands.
struct Draft {
  const NodeContext& context;
  Random& random = context.random;
  const Shape& shape = context.x.shape;
  Attributes attributes;
  // Letters that neither these nor the data give a size get a small one.
  Sizes sizes;
  // If set, the codes are constants of this dtype, which a target need not take as a tensor.
  std::optional<DType> constant_codes;
  // For the operands that are numbers like the data.
  int64_t fan_in = 1;
  // Whether those of them that have no batch axis are constants.
  bool constant_weights = false;
};

// With each of the operator's flags drawn.
Draft NewDraft(const NodeContext& context);

Proposal WithOperands(Draft draft);

// One of these. Those that the campaign has are preferred.
DType PickDType(const NodeContext& context, DTypeSet dtypes);

}  // namespace lockstep
