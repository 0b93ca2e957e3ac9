// Control flow in the forms that several formats share.
#pragma once

#include "reference/converters/common/node_view.h"
#include "reference/converters/common/rewriter.h"

namespace lockstep {

// A loop's or a scan's body, with the sizes that it has in the trip that is being written.
Graph BodyToWrite(const NodeView& v);

// A loop for a format that has only WHILE, whose condition and body both take all its values. Those
// are the trip's number, the node's operands, and then the stacked results. Each of those starts
// with one spare row, since few kernels take an empty tensor.
struct WhileLoop {
  explicit WhileLoop(const NodeView& v);

  Graph condition;
  Graph body;
  // What the values hold at first, beside the operands.
  Tensor first_trip;
  std::vector<Tensor> first_rows;
  // Of all the values at the end.
  TensorTypes results;
};

// The rewrite for a format that has only loops.
Values ScanAsLoop(Rewriter& r);

}  // namespace lockstep
