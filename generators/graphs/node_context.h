#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "generators/graphs/partial_graph.h"
#include "generators/graphs/profile.h"
#include "generators/random/values.h"

namespace lockstep {

// What a pattern wants as a step's other operands.
enum class OtherOperand : uint8_t {
  kAny,
  kScalarConstant,
  // A constant that varies only along axis 1, or only along the last axis.
  kPerChannel,
  kPerColumn,
  // The value that the pattern began on.
  kPatternInput,
};

// What a rule needs to propose a node: its operator, its data operand, and helpers that draw its
// other operands.
struct NodeContext {
  Random& random;
  const Profile& profile;
  const Support& support;
  const PartialGraph& partial;
  Op op;
  // The data operand, which suits the operator's FormRule, and its type.
  Operand data;
  TensorType x;
  // Whether the node should do nothing, if it can: a transpose in order, a product with 1.
  bool identity = false;
  OtherOperand partner = OtherOperand::kAny;
  std::optional<ValueId> pattern_input;
  // Whether the node is a product that takes quantised weights beside its f32 data.
  bool dynamic_range = false;

  // Draws whether to give an attribute a value other than its default.
  bool Departs() const { return !identity && random.Chance(odds::kDeparture); }

  Leaf AsLeaf(Tensor tensor) const;
  // With the data's dtype and quantisation.
  Leaf NewLeaf(Shape shape, int64_t fan_in = 1) const;
  Leaf Filled(Shape shape, double value) const;
  // Indices that pick on axes of these lengths in turn.
  Leaf Indices(Shape shape, const Ints& lengths) const;

  // Sometimes a value of the graph whose type is acceptable.
  std::optional<ValueId> Existing(const std::function<bool(const TensorType&)>& accepts) const;
  // An existing value or a new leaf, with the data's dtype and quantisation.
  Operand OfShape(const Shape& shape, int64_t fan_in = 1) const;
  // An existing value or a new leaf, which broadcasts with `shape`.
  Operand BroadcastingWith(const Shape& shape, DType dtype) const;

  // The other operands of a matmul or a convolution, plain or quantised to suit the data.
  Operand Weights(const Shape& shape, int64_t fan_in) const;
  Operand Bias(int64_t filters, int64_t fan_in, const Operand& weights) const;

  // Has the result's quantisation fitted to its values.
  void FitResult(Proposal& proposal, DType dtype, std::optional<int64_t> axis = {}) const;
};

}  // namespace lockstep
