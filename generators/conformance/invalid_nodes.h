#pragma once

#include <string>
#include <vector>

#include "specs/ops/op.h"

namespace lockstep {

// A node that breaks one rule of its operator.
struct InvalidNode {
  Op op;
  std::vector<TensorType> operands;
  Attributes attributes;
  std::string flaw;
};

// For each operator, a node that breaks each rule which follows from the operator table.
std::vector<InvalidNode> InvalidNodes(OpSet ops);

// Whether building a graph of the node gives an Error. No target is ever handed a graph that does.
bool IsRefused(const InvalidNode& node);

}  // namespace lockstep
