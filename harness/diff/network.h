// One of the two models that are compared, and the evaluation of any part of it on `simd`.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "specs/ir/graph.h"

namespace lockstep::diff {

// They hold their operand's numbers in another dtype or with other steps.
bool ChangesRepresentation(const Graph& graph, const Node& node);
// The same, or in another layout.
bool IsView(const Graph& graph, const Node& node);

class Network {
 public:
  // If its file names every tensor, a value with no name is one that the reader made.
  // `input_types` are the inputs' real types.
  Network(Graph graph, std::span<const TensorType> input_types, bool names_every_tensor);

  const Graph& graph() const { return graph_; }
  size_t size() const { return graph_.values().size(); }
  // Null for an input or a constant.
  const Node* ProducerOf(ValueId id) const;
  std::span<const NodeId> UsersOf(ValueId id) const { return users_[id]; }

  // Whether it is the same for all inputs, as weights are.
  bool IsFixed(ValueId id) const { return fixed_[id]; }
  const Tensor& FixedValue(ValueId id) const;

  // The value that it is a view of, through any number of views; or itself.
  ValueId SourceOf(ValueId id) const { return sources_[id]; }
  // Whether a layer may end in it. A value that is only quantised or cast next does not count: that
  // rounding is part of its layer. Nor does one that is only transposed into a tensor of the file.
  bool EndsLayer(ValueId id) const;

  // Its type, with the scale that a plain integer had when it was last quantised.
  const TensorType& RealType(ValueId id) const { return real_types_[id]; }
  bool HoldsReals(ValueId id) const;
  // The type under which it, or a value that it is a view of, was last stored as integers.
  const TensorType* QuantizedType(ValueId id) const;
  // The bytes of a tensor under the real type, or back under the graph's.
  Tensor AsReal(ValueId id, const Tensor& tensor) const;
  Tensor AsStored(ValueId id, const Tensor& tensor) const;

  // Whether the other model has the same stored numbers, so that their rounding is no difference.
  bool IsShared(ValueId weight) const { return shared_.contains(weight); }
  void Share(ValueId weight) { shared_.insert(weight); }

  // False for a value that a reader made on the way to one of the file's tensors.
  bool IsInFile(ValueId id) const;
  // The name of that tensor of the file; for a weight, of the constant that it comes from. With no
  // name, it is as `show` prints it: %12.
  std::string NameOf(ValueId id) const;

 private:
  Graph graph_;
  std::vector<std::vector<NodeId>> users_;
  std::vector<bool> fixed_;
  std::vector<ValueId> sources_;
  std::vector<TensorType> real_types_;
  bool has_names_ = false;
  std::set<ValueId> shared_;
  mutable std::map<ValueId, Tensor> fixed_values_;
};

// Computes each value when it is first asked for, from the nearest values that are given.
class Evaluation {
 public:
  // It must give the inputs, unless they are set.
  using Given = std::function<std::optional<Tensor>(ValueId)>;
  // Changes a constant or a result before anything reads it.
  using Alteration = std::function<void(ValueId, Tensor&)>;

  explicit Evaluation(const Network& network, Given given = {}, Alteration alter = {});

  const Tensor& operator[](ValueId id);
  Tensor Real(ValueId id) { return network_.AsReal(id, (*this)[id]); }
  void Set(ValueId id, Tensor tensor) { values_.insert_or_assign(id, std::move(tensor).Shared()); }
  // Only if it is already there.
  std::optional<Tensor> Find(ValueId id) const;
  // Frees the operands that no later node reads.
  void Release(NodeId id);

  // Those that it has run, in that order.
  const std::vector<NodeId>& nodes() const { return nodes_; }

 private:
  bool Fetch(ValueId id);
  void Compute(const Node& node);

  const Network& network_;
  Given given_;
  Alteration alter_;
  std::map<ValueId, Tensor> values_;
  std::vector<NodeId> nodes_;
};

}  // namespace lockstep::diff
