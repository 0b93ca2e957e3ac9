// An edit changes a case's own step. This gives the edited case the other steps too.
#pragma once

#include <span>
#include <vector>

#include "specs/ir/graph.h"

namespace lockstep {

class OtherSteps {
 public:
  explicit OtherSteps(Case source) : source_(std::move(source)) {}

  // `inputs` and `outputs` are those of the edited case, by their ids in the source. An id past the
  // source's is a new leaf. Throws if a step cannot follow the edit.
  Sequence For(const Case& edited, std::span<const ValueId> inputs,
               std::span<const ValueId> outputs);

 private:
  Tensor ValueIn(size_t step, ValueId id);

  Case source_;
  // By step and ValueId. Evaluated when a graph is first cut.
  std::vector<std::vector<Tensor>> values_;
};

}  // namespace lockstep
