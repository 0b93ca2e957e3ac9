// Builds a changed copy of a graph, node by node. Private to this folder.
#pragma once

#include <optional>
#include <vector>

#include "reference/converters/common/legalize.h"

namespace lockstep::passes {

class GraphCopy : public GraphBuilder {
 public:
  // Copies the inputs and constants. The source must outlive it.
  explicit GraphCopy(const Graph& source);

  // The copy's value for one of the source's.
  ValueId operator[](ValueId old) const { return ids_[old]; }
  // Also hands on its name, unless the value has one.
  void Define(ValueId old, ValueId id);
  void Copy(const Node& node);

  // By value, since adding a node moves the types.
  TensorType TypeOf(ValueId id) const { return graph().TypeOf(id); }
  std::optional<Tensor> ConstantOf(ValueId id) const { return graph().values()[id].constant; }

  // Without what the outputs do not need.
  Graph Finish() &&;

 private:
  const Graph& source_;
  std::vector<ValueId> ids_;
};

// The node that computes the value, if it is one of these.
const Node* ProducerOf(const Graph& graph, ValueId id, OpSet ops = OpSet::All());

// The value of a constant with one element, perhaps behind casts and reshapes.
std::optional<double> NumberOf(const Graph& graph, ValueId id);

// Whether the node is valid, and the format can hold it as it is or after rewrites.
bool CanHold(const Dialect& dialect, const Graph& graph, const Node& node);

}  // namespace lockstep::passes
