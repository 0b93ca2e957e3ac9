#pragma once

#include <optional>
#include <vector>

#include "specs/ops/op.h"

namespace lockstep::runtime {

struct Example {
  std::vector<Shape> operands;
  Attributes attributes;
};

// Shapes and attributes that reach each path of the operator's kernel. None for the element-wise
// operators, casts and conversions.
std::optional<std::vector<Example>> ExamplesOf(const OpSpec& spec);

}  // namespace lockstep::runtime
