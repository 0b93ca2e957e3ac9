// A model is what a runtime loads once and runs many times. A graph has static shapes, so it is
// only one *instance* of a model: the model as it runs on inputs of certain sizes.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "specs/ir/graph.h"

namespace lockstep {

// By input and then by axis: the name of a size that may change, and else "". Sizes of one name
// are equal. It is empty for a model that has no such size.
using DimensionNames = std::vector<std::vector<std::string>>;

struct Model {
  // Of static shapes, and with no state.
  Model(Graph graph) { instances.push_back(std::move(graph)); }

  const Graph& graph() const { return instances.front(); }

  // At least one. They have the same nodes and values, and differ in sizes. A file that is written
  // of the model is right for each.
  std::vector<Graph> instances;
  DimensionNames dimensions;
  std::vector<State> state;
  // For each State, what its input holds in the first step.
  std::vector<Tensor> initial_state;
};

// Puts one step's outputs into the next one's inputs. One of the wrong type is left out.
void FeedState(std::span<const State> state, std::span<const Tensor> outputs,
               std::vector<Tensor>& inputs);

// In the attribute `follows`.
inline constexpr int64_t kFixedSize = -1;
inline constexpr int64_t kRemainingSize = -2;

// Names each size that differs between these lists of inputs.
DimensionNames NameDimensions(std::span<const TensorTypes> steps);

// A node's attributes, once its operands have other sizes. See docs/models.md#other-sizes.
Attributes AttributesFor(Op op, Attributes attributes, std::span<const TensorType> before,
                         std::span<const TensorType> after);

// The same for control flow, whose regions say what its operands were.
Attributes WithRegionsFor(Op op, Attributes attributes, std::span<const TensorType> operands);

// The instance for inputs of other sizes. Its values have the same ids. Throws if a node does not
// take those sizes. Dynamic nodes are taken to decide as they did; Specialize does not assume that.
Graph Resized(const Graph& graph, std::span<const TensorType> inputs);

// Throws unless the inputs differ from the graph's only in named sizes, and agree on those.
void CheckDimensions(const Graph& graph, const DimensionNames& names,
                     std::span<const TensorType> inputs);

}  // namespace lockstep
