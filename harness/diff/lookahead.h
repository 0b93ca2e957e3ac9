#pragma once

#include <set>
#include <vector>

#include "harness/diff/network.h"

namespace lockstep::diff {

// The values that are computed next from one value of a model, to try other tensors in its place.
class Lookahead {
 public:
  // `settled` has the values so far, and must outlive this.
  Lookahead(const Network& network, const Evaluation& settled, ValueId start);

  // Those that could end a layer, in order.
  const std::vector<ValueId>& values() const { return values_; }

  // With `start` for the start, and `tensor` for the value `at`: the start, or one after it.
  Evaluation With(ValueId at, const Tensor& tensor, const Tensor& start);

 private:
  const Network& network_;
  ValueId start_;
  Evaluation others_;
  std::set<ValueId> affected_;
  std::vector<ValueId> values_;
};

}  // namespace lockstep::diff
