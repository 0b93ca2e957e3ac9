#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "specs/ir/support.h"

namespace lockstep {

// One way of using an operator that a runtime is likely to have code of its own for.
struct NodeClass {
  std::string name;
  // The attributes are complete.
  std::function<bool(std::span<const TensorType> operands, const Attributes& attributes)> holds;
};

// For this kind of data operand: all defaults; each optional attribute and each choice; each
// optional operand; each dtype of result or weights that is among `dtypes`.
std::vector<NodeClass> ClassesOf(Op op, DType dtype, bool quantized, DTypeSet dtypes);

}  // namespace lockstep
