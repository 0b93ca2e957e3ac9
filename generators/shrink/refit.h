#pragma once

#include <vector>

#include "specs/ops/op.h"

namespace lockstep {

// A node whose operands or attributes have been edited.
struct Fitting {
  Op op;
  Attributes attributes;
  std::vector<TensorType> types;
  // Which operands may still be given other dimensions. Ranks never change.
  std::vector<bool> free;
};

// Changes the free operands and the attributes as little as it can to make the node valid again. A
// valid node stays as it is. The result may still be invalid.
void Refit(Fitting& node);

}  // namespace lockstep
