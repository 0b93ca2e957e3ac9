// The ways to write a node as operators of the file.
#pragma once

#include <span>
#include <vector>

#include "reference/converters/common/constants.h"
#include "reference/converters/tflite/serialize.h"

namespace lockstep::tflite {

using Tensors = std::vector<TensorIndex>;

// A node in its graph.
struct Site {
  const Variant& variant;
  const Graph& graph;
  const Node& node;

  const TensorType& operand(size_t k) const { return graph.TypeOf(node.operands[k]); }
  const TensorType& x() const { return operand(DataOperand(node.op)); }
  const TensorType& y() const { return graph.TypeOf(node.results.front()); }
  const Attributes& attributes() const { return node.attributes; }
  int64_t axis() const { return node.attributes.Int(Attr::kAxis); }
  const std::optional<Tensor>& constant(size_t k) const {
    return graph.values()[node.operands[k]].constant;
  }
  // Whether the operand is a constant of one element, which stores this.
  bool Is(size_t k, double stored) const;
};

// A node while it is being written.
struct Emitter : Site {
  ListingBuilder& listing;
  std::vector<Operator>& operators;
  Spelling spelling;
  // The operator that its lowering names, and the activation to fuse into that.
  Code code;
  wire::Activation activation;

  bool Spells(Respelling respelling) const { return spelling.contains(respelling); }
  TensorIndex In(size_t k) const { return listing.Of(node.operands[k]); }
  Tensors Inputs() const;
  // By value, since adding a tensor moves the types.
  TensorType TypeOf(TensorIndex index) const { return listing[index].type; }

  TensorIndex List(const Ints& values, std::optional<Shape> shape = {}) const;
  TensorIndex Int(int64_t value) const { return List({value}, Shape()); }
  // An axis of the data, counted from the end if the spelling says so.
  int64_t Spelled(int64_t data_axis) const;

  Tensors AddMany(Operator op, Tensors inputs, std::span<const TensorType> results) const;
  TensorIndex Add(Operator op, Tensors inputs, const TensorType& result) const;
  // The lowering's own operator, which gives the node's results.
  Tensors Own(Tensors inputs, Options options = {}, int32_t least_version = 1) const;
  // The same between transposes, with the data at `position` and the result channels last.
  Tensors OwnChannelsLast(Tensors inputs, Options options, int32_t least_version = 1,
                          size_t position = 0) const;

  // The same bytes as another type. RESHAPE copies them whatever the scales are.
  TensorIndex Relabel(TensorIndex index, const TensorType& type) const;
  TensorIndex Reshape(TensorIndex index, const Shape& shape) const;
  TensorIndex Cast(TensorIndex index, DType dtype) const;
  TensorIndex ShapeOf(TensorIndex index) const;
};

struct Lowering {
  Op op;
  // Its kernel must take the node's data.
  Code code;
  Tensors (*write)(const Emitter& e);
  // Null if the kernel asks nothing more.
  UnsupportedReason (*objection)(const Site& site) = nullptr;
  // It is used only under this.
  std::optional<Respelling> respelling;
};

// The node's operands, and no options.
Tensors Plainly(const Emitter& e);
// A quantised probability spans its dtype's range, and i16's upper half.
UnsupportedReason ProbabilityScale(const Site& site);

// Of an operator's lowerings the first that applies is used.
std::span<const Lowering> ElementwiseLowerings();
std::span<const Lowering> IndexingLowerings();
std::span<const Lowering> MovementLowerings();
std::span<const Lowering> ProductLowerings();
std::span<const Lowering> ReductionLowerings();
std::span<const Lowering> SpatialLowerings();

// For a convolution or a pool: SAME or VALID, if either places the node's windows.
std::optional<wire::Padding> PaddingOf(const Window& window, Spelling spelling = {});

// The rewrites that only these formats need.
std::vector<Rewrite> OwnRewrites();

}  // namespace lockstep::tflite
