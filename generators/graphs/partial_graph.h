#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <variant>
#include <vector>

#include "reference/intervals/bounds.h"
#include "specs/ir/graph.h"

namespace lockstep {

// An input or a constant that is not in the graph yet.
struct Leaf {
  Tensor tensor;
  bool constant;
};

using Operand = std::variant<ValueId, Leaf>;

// A node that may be added.
struct Proposal {
  Op op;
  std::vector<Operand> operands;
  Attributes attributes;
  // For a node that ends by quantising: chooses its quantisation, given the real values.
  std::function<Quantization(const Bounds& real)> fit;
};

// A case, and what the reference says of each of its values under no relaxations.
struct EvaluatedCase {
  Case test_case;
  std::vector<Bounds> bounds;
};

// A graph under construction, evaluated as it grows.
class PartialGraph {
 public:
  // A proposal with its results, to be looked at before it is added.
  struct Trial {
    Proposal proposal;
    std::vector<Bounds> leaves;
    std::vector<Bounds> results;
  };

  PartialGraph() = default;
  // Its outputs count as unused.
  explicit PartialGraph(EvaluatedCase start);

  const Graph& graph() const { return builder_.graph(); }
  const Bounds& BoundsOf(ValueId id) const { return bounds_[id]; }
  bool IsUsed(ValueId id) const { return used_[id]; }
  const TensorType& TypeOf(const Operand& operand) const;

  // Nothing if a result would have more than `most_elements`, or the operands may be outside the
  // operator's domain.
  std::optional<Trial> Try(Proposal proposal, int64_t most_elements) const;
  // A graph of nothing but the proposed node.
  Graph Alone(const Proposal& proposal) const;
  // Returns the node.
  const Node& Add(Trial trial);
  ValueId AddLeaf(Leaf leaf);

  EvaluatedCase Finish(std::vector<ValueId> outputs) &&;

 private:
  GraphBuilder builder_;
  std::vector<Tensor> inputs_;
  std::vector<Bounds> bounds_;
  std::vector<bool> used_;
};

}  // namespace lockstep
