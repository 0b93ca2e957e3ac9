#pragma once

#include <optional>
#include <vector>

#include "reference/converters/common/write_options.h"

namespace lockstep {

// A node as every writer sees it: with its graph, its types and the options of the write.
struct NodeView {
  NodeView(const Graph& whole, const Node& one, const WriteOptions& given = {});

  const Graph& graph;
  const Node& node;
  const Attributes& attributes;
  // The types of the data operand and of the first result.
  const TensorType& x;
  const TensorType& y;
  WriteOptions options;

  size_t operand_count() const { return node.operands.size(); }
  const TensorType& TypeOf(size_t k) const { return graph.TypeOf(node.operands[k]); }
  std::vector<TensorType> ResultTypes() const;
  // Null unless operand k is a constant.
  const Tensor* ConstantOf(size_t k) const;
  // The stored value of operand k, if it is a constant with one element.
  std::optional<double> ScalarOf(size_t k) const;
  // The node that computes operand k. Null unless that is an `op`.
  const Node* ProducerOf(size_t k, Op op) const;
  int64_t axis() const { return attributes.Int(Attr::kAxis); }

  bool Uses(Respelling respelling) const { return options.spelling.contains(respelling); }
  bool Avoids(Workaround workaround) const { return options.workarounds.contains(workaround); }
  // Which of several equivalent operators to write, from 0 for the usual one to 3.
  size_t synonym() const;
  // An axis as it is written: counted from the end under Respelling::kNegativeAxes. The rank is the
  // data operand's, unless one is given.
  int64_t Axis(int64_t index, int64_t rank) const;
  int64_t Axis(int64_t index) const { return Axis(index, x.rank()); }
  Ints Axes(Ints axes) const;
};

}  // namespace lockstep
