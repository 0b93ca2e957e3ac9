#pragma once

#include <optional>
#include <span>
#include <vector>

#include "specs/ir/graph.h"
#include "specs/types/number_format.h"

namespace lockstep {

using Values = std::vector<ValueId>;

// Builds the replacement for one node, in a new graph that starts with the node's operands.
class Rewriter {
 public:
  Rewriter(const Graph& graph, const Node& original);

  // Its operands are values of the new graph.
  Node node;
  // The type of its data operand, and those of its results.
  TensorType x;
  std::vector<TensorType> results;

  ValueId operand(size_t i) const { return node.operands[i]; }
  const Attributes& attributes() const { return node.attributes; }
  // By value, since adding a node moves the types.
  TensorType TypeOf(ValueId id) const { return builder_.graph().TypeOf(id); }
  // Null unless it is a constant. The pointer is valid until the next value is added.
  const Tensor* ConstantOf(ValueId id) const;

  ValueId Add(Op op, std::vector<ValueId> operands, Attributes attributes = {});
  std::vector<ValueId> AddNode(Op op, std::vector<ValueId> operands, Attributes attributes = {});
  // The node's operator on other operands, with some of its attributes changed.
  std::vector<ValueId> Again(std::vector<ValueId> operands, const Attributes& changes = {});

  // The primitives of a composite.
  std::vector<ValueId> Decomposed();

  ValueId Constant(Tensor tensor);
  // Of rank 0, with the data operand's dtype and quantisation; for an integer, the stored value.
  ValueId Number(double value);
  ValueId Number(DType dtype, Scalar value);
  // The f32 scales or the zero points of a quantised type, in a shape that broadcasts with it.
  ValueId Scales(const TensorType& type);
  ValueId ZeroPoints(const TensorType& type, DType dtype);
  // A cast of integers that keeps the low bits.
  ValueId Wrap(ValueId id, DType dtype);

  // These add no node that would change nothing. Most give a constant for a constant.
  ValueId Reshape(ValueId id, const Shape& shape);
  ValueId Transpose(ValueId id, const Ints& permutation);
  ValueId Broadcast(ValueId id, const Shape& shape);
  ValueId Cast(ValueId id, DType dtype);
  ValueId SliceAxis(ValueId id, int64_t axis, int64_t start, int64_t size, int64_t step = 1);

  // Its inputs are the node's operands that are not constants, in order.
  Graph Finish(std::vector<ValueId> outputs) &&;

 private:
  GraphBuilder builder_;
};

// Another way to compute some operators, which stays within their bounds.
struct Rewrite {
  OpSet ops;
  // Gives a value for each of the node's results, or none if it does not apply to this node.
  std::vector<ValueId> (*apply)(Rewriter& r);
  // Whether real converters often decompose the operator like this. See Respelling::kDecomposed.
  bool decomposes = false;
};

// The replacement for a node, if the rewrite applies to it and gives a valid graph.
std::optional<Graph> ApplyRewrite(const Rewrite& rewrite, const Graph& graph, const Node& node);

// In the order in which they are tried.
std::span<const Rewrite> CommonRewrites();

}  // namespace lockstep
