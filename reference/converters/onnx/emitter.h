// What the lowerings to ONNX work with.
//
// Whether ONNX can express a node depends on the opset of every operator that its lowering emits.
// So a node is checked by writing it to a scratch model, and the emitter keeps the first reason
// why that failed.
#pragma once

#include <span>

#include "reference/converters/common/queries.h"
#include "reference/converters/onnx/model.h"

namespace lockstep::onnx_writer {

class Emitter : public NodeEmitter {
 public:
  Emitter(const NodeEmitter& base, Model& model);

  const int64_t opset;

  // Returns `holds`. If that is false, the node is unsupported, and its operators are discarded.
  bool Require(bool holds, std::string_view reason);
  const UnsupportedReason& unsupported() const { return unsupported_; }

  bool synonyms() const { return Uses(Respelling::kSynonyms); }
  bool rare() const { return Uses(Respelling::kRareSynonyms); }
  bool implied() const { return Uses(Respelling::kImpliedSizes); }

  // A result has the data's dtype unless one is given. Integers that are too narrow for the
  // operator go through i32.
  TensorIndex Emit(std::string_view op_type, Tensors inputs, OnnxAttributes attrs = {},
                   std::optional<DType> result = {});
  Tensors EmitMany(std::string_view op_type, Tensors inputs, OnnxAttributes attrs,
                   const std::vector<std::optional<DType>>& results);
  // For an operator whose axes were an attribute before opset `since`, and are an input from then
  // on.
  TensorIndex EmitWithAxes(std::string_view op_type, int64_t since, TensorIndex data,
                           const Ints& axes, OnnxAttributes attrs = {});
  // Wraps the last operator in an If. Its result must have the type of its first input.
  void WrapInIf();

  TensorIndex Constant(Tensor tensor);
  TensorIndex Filled(DType dtype, const Shape& shape, double value);
  TensorIndex Scalar(int64_t value);
  TensorIndex List(const Ints& values);
  // Computed from the data operand's shape, if the spelling says so.
  TensorIndex Sizes(const Ints& sizes);

  TensorIndex Cast(TensorIndex index, DType dtype);
  TensorIndex Reshape(TensorIndex index, const Shape& shape);
  TensorIndex Reverse(TensorIndex index, int64_t axis);

  // ONNX's attributes are f32.
  float Real(Attr attr);

 private:
  Tensors Append(std::string_view op_type, Tensors inputs, OnnxAttributes attrs,
                 const std::vector<DType>& results);
  TensorIndex ComputedSize(int64_t size);

  Model& model_;
  UnsupportedReason unsupported_;
  // The data operand as it was given, since a lowering may change `operands`.
  TensorIndex data_;
};

// The second column is passed to the function. It is the ONNX operator, or a mode of it.
using Row = Lowering<std::string_view, Tensors(Emitter&, std::string_view)>;

std::span<const Row> ElementwiseLowerings();
std::span<const Row> MovementLowerings();
std::span<const Row> QuantizedLowerings();
std::span<const Row> ReductionLowerings();
std::span<const Row> WindowLowerings();

// The attributes that place a convolution's windows.
OnnxAttributes ConvolutionAttributes(Emitter& e);

std::vector<Rewrite> OwnRewrites();

}  // namespace lockstep::onnx_writer
