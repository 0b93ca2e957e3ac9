// Turns the nodes of a legal graph into MindSpore Lite's operators.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "reference/converters/common/constants.h"
#include "reference/converters/mslite/container.h"

namespace lockstep::mslite {

using Tensors = std::vector<TensorIndex>;

inline constexpr Spelling kDeferredShapes = {Respelling::kOpenShapes, Respelling::kComputedShapes};

// A node in its graph.
struct Site {
  Site(const Graph& whole, const Node& one);

  const Graph& graph;
  const Node& node;
  const Attributes& attributes;
  // The types of its data operand and of its first result.
  const TensorType& x;
  const TensorType& y;

  size_t operand_count() const { return node.operands.size(); }
  const TensorType& TypeOf(size_t i) const { return graph.TypeOf(node.operands[i]); }
  // Null unless the operand is a constant.
  const Tensor* ConstantOf(size_t i) const;
  // Null unless the operand is a dequantised i8 constant.
  const Tensor* DequantizedConstantOf(size_t i) const;
  // Whether every operand after the first is.
  bool HasConstantParameters() const;
  // The number in a constant of one element.
  std::optional<double> ScalarOf(size_t i) const;
  // Null unless the operand is a result of that operator.
  const Node* ProducerOf(size_t i, Op op) const;
  float Real(Attr attr) const { return static_cast<float>(attributes.Real(attr)); }
};

// The file under construction.
struct Draft {
  ListingBuilder listing;
  Spelling spelling;
  flatbuffers::FlatBufferBuilder file;
  std::vector<Primitive> primitives;

  Tensors Add(const Primitive& primitive, Tensors inputs, std::span<const TensorType> results);
};

class Emitter : public Site {
 public:
  // `fusion` is the activation that the node may take in.
  Emitter(const Site& site, Draft& draft, std::optional<FusedActivation> fusion);

  flatbuffers::FlatBufferBuilder& file;
  ListingBuilder& listing;

  bool Uses(Respelling respelling) const { return draft_.spelling.contains(respelling); }
  // Which of an operator's synonyms to write: 0 for the plainest, or up to 3.
  int Synonym() const;
  // Whether a kernel may have to be prepared before its shapes are known. ScaleFusion's cannot.
  bool DefersShapes() const { return !(draft_.spelling & kDeferredShapes).empty(); }
  bool IsForBefore(int major, int minor) const;
  // Negative, if the spelling says so.
  int64_t Axis(int64_t axis, int64_t rank) const;
  int64_t Axis() const { return Axis(attributes.Int(Attr::kAxis), x.rank()); }
  // For a field of an operator that can fuse one. The activation's own node is then left out.
  msl::ActivationType FuseActivation();
  bool fused() const { return fused_; }

  TensorIndex Operand(size_t i) const { return listing.Of(node.operands[i]); }
  Tensors Operands() const;
  TensorIndex Integers(const Ints& values, std::optional<Shape> shape = {});
  TensorIndex Floats(const std::vector<double>& values, Shape shape);
  // An operand with its axes permuted. Dequantised constants stay quantised if they are so per
  // tensor or along `channel_axis` of the result, which is where the runtime will look.
  TensorIndex Weights(size_t i, const Ints& permutation, int64_t channel_axis);
  // The data, the weights, and the node's bias if it has one.
  Tensors WithBias(TensorIndex data, TensorIndex weights);

  // Without a type, the result has that of the node's.
  TensorIndex Add(const Primitive& primitive, Tensors inputs, std::optional<TensorType> type = {});
  Tensors AddSeveral(const Primitive& primitive, Tensors inputs, std::span<const TensorType> types);
  // For a kernel that keeps channels last: the first input and the result are transposed.
  TensorIndex AddChannelsLast(const Primitive& primitive, Tensors inputs);
  TensorIndex Cast(TensorIndex index, DType dtype);

 private:
  Draft& draft_;
  std::optional<FusedActivation> fusion_;
  bool fused_ = false;
};

}  // namespace lockstep::mslite
