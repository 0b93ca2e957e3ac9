// What the lowerings to ONNX work with.
//
// Whether ONNX can express a node depends on the opset of every operator that its lowering emits.
// So a node is checked by writing it to a scratch model, and the emitter keeps the first reason
// why that failed.
#pragma once

#include <span>

#include "reference/converters/common/queries.h"
#include "reference/converters/onnx/model.h"
#include "specs/ops/window.h"

namespace lockstep::onnx_writer {

class Emitter : public NodeEmitter {
 public:
  Emitter(const NodeEmitter& base, Model& model);

  const int64_t opset;

  // Returns `holds`. If that is false, the node is unsupported, and its operators are discarded.
  bool Require(bool holds, std::string_view reason);
  const UnsupportedReason& unsupported() const { return unsupported_; }

  // A composite's operand, by its name in the row, or kNoTensor.
  TensorIndex operator[](std::string_view name) const;

  bool synonyms() const { return Uses(Respelling::kSynonyms); }
  bool rare() const { return Uses(Respelling::kRareSynonyms); }
  bool implied() const { return Uses(Respelling::kImpliedSizes); }

  // A result has the data's dtype unless one is given. A dtype that is too narrow for the
  // operator goes through i32 or f32.
  TensorIndex Emit(std::string_view op_type, Tensors inputs, OnnxAttributes attrs = {},
                   std::optional<DType> result = {});
  Tensors EmitMany(std::string_view op_type, Tensors inputs, OnnxAttributes attrs,
                   const std::vector<std::optional<DType>>& results);
  // For an operator whose axes were an attribute before opset `since`, and are an input from then
  // on.
  TensorIndex EmitWithAxes(std::string_view op_type, int64_t since, TensorIndex data,
                           const Ints& axes, OnnxAttributes attrs = {});
  // A region, in the same opset.
  Subgraph Lowered(std::string_view attribute, const Graph& region);
  // It gives the node's results.
  Tensors EmitWithSubgraphs(std::string_view op_type, Tensors inputs, OnnxAttributes attrs,
                            std::vector<Subgraph> subgraphs, Tensors captured);
  // Leaves these optional results of the last operator without names.
  void OmitResults(size_t first, size_t count);
  void RequireSizes(TensorIndex index) { model_.tensors[index].needs_sizes = true; }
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

std::span<const Row> CompositeLowerings();
std::span<const Row> DynamicLowerings();
std::span<const Row> ElementwiseLowerings();
std::span<const Row> MovementLowerings();
std::span<const Row> QuantizedLowerings();
std::span<const Row> RecurrentLowerings();
std::span<const Row> ReductionLowerings();
std::span<const Row> WindowLowerings();
// To ONNX Runtime's own operators.
std::span<const Row> RuntimeLowerings();
std::span<const Row> RuntimeQuantizedLowerings();

bool HasOperatorFor(int64_t opset, const Graph& graph, const FormulaUse& use);
// The emitter is as for ModelBuilder::AddFormula.
TensorIndex WriteFormula(Emitter& e, const FormulaUse& use);

// The attributes that place the node's windows.
OnnxAttributes ConvolutionAttributes(Emitter& e);
OnnxAttributes PoolAttributes(Emitter& e, const Window& window);

// The operands that describe a quantised type.
TensorIndex Scales(Emitter& e, const TensorType& type);
TensorIndex ZeroPoints(Emitter& e, const TensorType& type);
// QuantizeLinear to `type`, or DequantizeLinear from it.
TensorIndex Linear(Emitter& e, std::string_view op_type, TensorIndex x, const TensorType& type);

// From [B, heads, S, D], the shape given, to [B, S, heads * D], and back.
TensorIndex MergeHeads(Emitter& e, TensorIndex x, const Shape& shape);
TensorIndex SplitHeads(Emitter& e, TensorIndex x, const Shape& shape);
// DynamicQuantizeLinear of the data: the codes, their scale and their zero point.
Tensors QuantizeDynamically(Emitter& e);

std::vector<Rewrite> OwnRewrites();

}  // namespace lockstep::onnx_writer
