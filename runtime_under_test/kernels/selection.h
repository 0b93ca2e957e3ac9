// The operators whose results' sizes depend on values. They allocate, so no plan holds them.
#pragma once

#include <span>
#include <vector>

#include "specs/ops/op.h"
#include "specs/types/tensor.h"

namespace lockstep::runtime {

std::vector<Tensor> Select(Op op, std::span<const Tensor> operands, const Attributes& attributes);

// Without that axis. The dtype must not be packed.
Tensor SliceAt(const Tensor& x, int64_t axis, int64_t place);

// What the readers need of these, whose formats have more kinds of them.

// In row-major order. NaN counts, and -0 does not.
Ints PlacesOfNonZero(const Tensor& x);

struct Distinct {
  // Of the slices along the first axis: the first place of each distinct one, and how often it
  // occurs.
  Ints firsts;
  Ints counts;
  // For each slice, its position among those.
  Ints inverse;
};
Distinct DistinctSlices(const Tensor& x, bool sorted);

struct Suppression {
  int64_t most;
  double overlap;
  double least_score;
  bool centred;
};
// Rows of batch, class and box. A score must be above the least, and a tie goes to the earlier box.
Ints Suppress(const Tensor& scores, const Tensor& boxes, const Suppression& rule);

}  // namespace lockstep::runtime
