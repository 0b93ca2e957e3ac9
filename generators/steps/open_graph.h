// What a generated graph needs in order to run on inputs of other sizes.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "specs/ir/graph.h"

namespace lockstep {

class OpenGraph {
 public:
  // The graph must outlive it.
  explicit OpenGraph(const Graph& graph) : graph_(graph) {}

  // The type of every value if these leaves have these shapes, and the other leaves follow as they
  // must. Nothing if the nodes do not take them.
  std::optional<TensorTypes> TypesFor(const std::map<ValueId, Shape>& given);

  // The constants whose shapes have had to change so far.
  const std::set<ValueId>& changed_constants() const { return changed_constants_; }

  // With the same ids. Those constants are inputs, and each reshape says how its sizes follow.
  Case Opened(std::span<const Tensor> inputs) const;

 private:
  const Graph& graph_;
  std::map<NodeId, Ints> follows_;
  std::set<ValueId> changed_constants_;
};

}  // namespace lockstep
