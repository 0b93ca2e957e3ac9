#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "generators/sketch.h"
#include "reference/bounds.h"
#include "reports/model/finding.h"

namespace lockstep {

// A tensor with values outside their bounds.
struct WrongValues {
  Bounds allowed;
  Tensor actual;
  std::vector<int64_t> positions;
};

// One way in which one run went wrong.
struct Fault {
  FindingKind kind;
  std::string message;
  // What the target printed, if it gave no tensors.
  std::string output;
  // The wrong tensor, if it gave one.
  std::optional<ValueId> value;
  std::optional<WrongValues> wrong;
};

// A case that fails the whole-graph verdict, which is sound for every target. Each finding is one.
struct FailingCase {
  TracedCase traced;
  Fault fault;
};

// Compares the dtype, then the shape, then the values.
std::optional<Fault> Compare(ValueId value, const Bounds& allowed, const Tensor& actual);

}  // namespace lockstep
