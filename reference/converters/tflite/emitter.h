// What the lowerings to TFLite and Circle work with.
#pragma once

#include <span>
#include <vector>

#include "reference/converters/common/constants.h"
#include "reference/converters/common/queries.h"
#include "reference/converters/tflite/serialize.h"

namespace lockstep::tflite {

struct Emitter : FlatEmitter {
  const Variant& variant;
  std::vector<Operator>& operators;
  // The operator in the lowering's row, and the activation to fuse into it.
  Code code;
  wire::Activation activation;

  TensorIndex Int(int64_t value) const { return Integers({value}, Shape()); }

  Tensors AddMany(Operator op, Tensors inputs, std::span<const TensorType> results) const;
  TensorIndex Add(Operator op, Tensors inputs, const TensorType& result) const;
  // Adds the operator `code`, with the node's result types.
  Tensors Emit(Tensors inputs, Options table = {}, int32_t least_version = 1) const;
  // The same, but the input at `position` and the result are transposed to channels last.
  Tensors EmitChannelsLast(Tensors inputs, Options table, int32_t least_version = 1,
                           size_t position = 0) const;

  // Gives the tensor's bytes another type. RESHAPE copies them whatever the scales are.
  TensorIndex Relabel(TensorIndex index, const TensorType& type) const;
  TensorIndex Reshape(TensorIndex index, const Shape& shape) const;
  TensorIndex Cast(TensorIndex index, DType dtype) const;
  TensorIndex ShapeOf(TensorIndex index) const;
  // Weights, which some spellings store as a sparse tensor.
  TensorIndex Weights(TensorIndex index) const;
};

using Row = Lowering<Code, Tensors(const Emitter&)>;

// Writes the row's operator on the node's operands.
Tensors WithoutOptions(const Emitter& e);
// A quantised probability must map [0, 1] to its dtype's whole range, or for i16 to the upper half.
UnsupportedReason ProbabilityScale(const NodeView& v);

Dialect DialectOf(const Variant& variant, const WriteOptions& options);
// Why the regions of a node, if it has any, cannot be written.
UnsupportedReason CheckControlFlow(const Variant& variant, const NodeView& v);

// Converters let a WHILE's body hand on an input in its own place, and copy any other.
enum class Outputs : uint8_t { kCopied, kMayPassThrough };

// The graph as a subgraph of a file.
Subgraph Lower(const Graph& graph, const Variant& variant, const WriteOptions& options,
               Outputs outputs = Outputs::kCopied);

// The first row that applies to a node is used.
std::span<const Row> CompositeLowerings();
std::span<const Row> DynamicLowerings();
std::span<const Row> ElementwiseLowerings();
std::span<const Row> IndexingLowerings();
std::span<const Row> MovementLowerings();
std::span<const Row> ProductLowerings();
std::span<const Row> RecurrentLowerings();
std::span<const Row> ReductionLowerings();
std::span<const Row> SpatialLowerings();

// For a convolution or a pool: SAME or VALID, if either places the node's windows.
std::optional<wire::Padding> PaddingOf(const Window& window, Spelling spelling = {});

}  // namespace lockstep::tflite
