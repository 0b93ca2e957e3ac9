#pragma once

#include <span>
#include <vector>

#include "specs/ops/op.h"

namespace lockstep {

// An optional attribute that no shape depends on, and values to try beside its default.
struct AttributeChoices {
  OpSet ops;
  Attr attr;
  std::vector<AttributeValue> values;
};

std::span<const AttributeChoices> FreeAttributes();

}  // namespace lockstep
