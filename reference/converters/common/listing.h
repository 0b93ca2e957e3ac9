// A model as mobile formats store it: a list of tensors, and a list of operators that refer to them
// by index. Those formats keep channels last, so a writer transposes around each spatial operator.
// Here transposes of constants are done at once, and those that undo each other vanish.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "specs/ir/graph.h"

namespace lockstep {

// A position in Listing::tensors.
using TensorIndex = int32_t;
// An optional operand that is left out.
inline constexpr TensorIndex kNoTensor = -1;

struct Listing {
  struct Entry {
    TensorType type;
    std::optional<Tensor> constant;
    // No two are the same.
    std::string name;
  };
  struct Step {
    // The writer's own number for all else that it knows of the operator; none for a transpose.
    std::optional<size_t> detail;
    std::vector<TensorIndex> inputs;
    std::vector<TensorIndex> outputs;
    // A transpose has one input and this.
    Ints permutation;
  };

  std::vector<Entry> tensors;
  std::vector<Step> steps;
  std::vector<TensorIndex> inputs;
  std::vector<TensorIndex> outputs;
};

class ListingBuilder {
 public:
  // Lists the graph's inputs and constants. The graph must outlive it.
  explicit ListingBuilder(const Graph& graph);

  // The tensor that holds a leaf, or a result that has been defined.
  TensorIndex Of(ValueId id) const { return indices_[id]; }
  void Define(ValueId id, TensorIndex index);
  // Good until the next tensor is added.
  const Listing::Entry& operator[](TensorIndex index) const { return listing_.tensors[index]; }

  TensorIndex AddConstant(Tensor tensor);
  // Adds an operator, and a tensor for each of its results.
  std::vector<TensorIndex> AddStep(size_t detail, std::vector<TensorIndex> inputs,
                                   std::span<const TensorType> results);
  TensorIndex Transposed(TensorIndex index, const Ints& permutation);
  // Stays even if it changes nothing: the graph's own transposes are there to be tested.
  TensorIndex AddTranspose(TensorIndex index, const Ints& permutation);

  // Without the steps and constants that these outputs do not need; so indices change.
  Listing Finish(std::vector<TensorIndex> outputs) &&;

 private:
  TensorIndex AddTensor(Listing::Entry entry, std::optional<size_t> producer);

  const Graph& graph_;
  Listing listing_;
  // By ValueId.
  std::vector<TensorIndex> indices_;
  // By TensorIndex, the position of its step.
  std::vector<std::optional<size_t>> producers_;
};

// The activations that all mobile formats can fuse, but for kUnitClamp, [-1, 1], in some.
enum class FusedActivation : uint8_t { kRelu, kUnitClamp, kRelu6 };

struct Fusion {
  FusedActivation activation;
  // The node that the activation stands for.
  NodeId node;
};

// Which activation a node is, if it keeps its operand's type.
std::optional<FusedActivation> AsActivation(const Graph& graph, const Node& node);

// By NodeId: the activation that is the only user of a node's result, where that is no output.
std::vector<std::optional<Fusion>> PossibleFusions(const Graph& graph);

}  // namespace lockstep
