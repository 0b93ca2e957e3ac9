#include "reference/converters/onnx/emitter.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>

#include "reference/converters/common/constants.h"
#include "specs/ops/composite.h"
#include "specs/types/scalars.h"

namespace lockstep::onnx_writer {

Emitter::Emitter(const NodeEmitter& base, Model& model)
    : NodeEmitter(base),
      opset(model.opset),
      model_(model),
      data_(In(std::min(DataOperand(node.op), operands.size() - 1))) {}

bool Emitter::Require(bool holds, std::string_view reason) {
  if (!holds && !unsupported_) unsupported_ = reason;
  return holds;
}

Tensors Emitter::Append(std::string_view op_type, Tensors inputs, OnnxAttributes attrs,
                        const std::vector<DType>& results) {
  const DType dtype =
      op_type == "QuantizeLinear" ? results[0] : model_.tensors[inputs[DataInput(op_type)]].dtype;
  if (!OpsetHas(opset, op_type, dtype)) {
    Require(false, StrFormat("opset {} has no {} for {}", opset, op_type, dtype));
  }
  while (inputs.back() == kNoTensor) inputs.pop_back();
  Tensors outputs;
  for (DType result : results) outputs.push_back(model_.Add({result}));
  model_.operators.push_back({op_type, std::move(inputs), outputs, std::move(attrs), node.name});
  return outputs;
}

Tensors Emitter::EmitMany(std::string_view op_type, Tensors inputs, OnnxAttributes attrs,
                          const std::vector<std::optional<DType>>& results) {
  const DType dtype = model_.tensors[inputs[DataInput(op_type)]].dtype;
  const bool widens = (kActivations | kPacked | kMinifloats | kBools).contains(dtype) &&
                      !OpsetHas(opset, op_type, dtype) && op_type != "DequantizeLinear";
  const DType wide = kMinifloats.contains(dtype) ? DType::kF32 : DType::kI32;
  const DType working = widens ? wide : dtype;
  for (TensorIndex& input : inputs | std::views::drop(DataInput(op_type))) {
    if (input != kNoTensor && model_.tensors[input].dtype == dtype) input = Cast(input, working);
  }
  std::vector<DType> dtypes;
  dtypes.reserve(results.size());
  for (const std::optional<DType>& result : results) dtypes.push_back(result.value_or(working));
  Tensors outputs = Append(op_type, std::move(inputs), std::move(attrs), dtypes);
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i] = Cast(outputs[i], results[i].value_or(dtype));
  }
  return outputs;
}

TensorIndex Emitter::Emit(std::string_view op_type, Tensors inputs, OnnxAttributes attrs,
                          std::optional<DType> result) {
  return EmitMany(op_type, std::move(inputs), std::move(attrs), {result}).front();
}

TensorIndex Emitter::EmitWithAxes(std::string_view op_type, int64_t since, TensorIndex data,
                                  const Ints& axes, OnnxAttributes attrs) {
  if (opset < since) {
    attrs.emplace_back("axes", axes);
    return Emit(op_type, {data}, std::move(attrs));
  }
  const bool counted =
      Uses(Respelling::kComputedShapes) &&
      std::ranges::equal(axes, std::views::iota(axes.front(), axes.front() + std::ssize(axes)));
  const TensorIndex list =
      counted ? Emit("Range", {Scalar(axes.front()), Scalar(axes.back() + 1), Scalar(1)})
              : List(axes);
  return Emit(op_type, {data, list}, std::move(attrs));
}

Subgraph Emitter::Lowered(std::string_view attribute, const Graph& region) try {
  return {attribute, std::make_shared<Model>(Lower(region, opset, options))};
} catch (const ExportError& error) {
  Require(false, error.what());
  return {attribute, std::make_shared<Model>()};
}

Tensors Emitter::EmitWithSubgraphs(std::string_view op_type, Tensors inputs, OnnxAttributes attrs,
                                   std::vector<Subgraph> subgraphs, Tensors captured) {
  Require(OpsetHas(opset, "If", x.dtype), "control flow does not give this dtype");
  Tensors outputs;
  for (const TensorType& type : ResultTypes()) outputs.push_back(model_.Add({type.dtype}));
  model_.operators.push_back({.op_type = op_type,
                              .inputs = std::move(inputs),
                              .outputs = outputs,
                              .attrs = std::move(attrs),
                              .name = node.name,
                              .subgraphs = std::move(subgraphs),
                              .captured = std::move(captured)});
  return outputs;
}

void Emitter::OmitResults(size_t first, size_t count) {
  std::ranges::fill(std::span(model_.operators.back().outputs).subspan(first, count), kNoTensor);
}

TensorIndex Emitter::operator[](std::string_view name) const {
  return FindOperand(node.op, attributes, name)
      .transform([&](size_t k) { return operands[k]; })
      .value_or(kNoTensor);
}

void Emitter::WrapInIf() {
  Operator op = std::move(model_.operators.back());
  model_.operators.pop_back();
  Require(OpsetHas(opset, "If", x.dtype), "If does not give this dtype");
  op.guard =
      Emit("Greater", {Emit("Size", {data_}, {}, DType::kI64), Scalar(16)}, {}, DType::kBool);
  op.expected = x.element_count() > 16;
  model_.operators.push_back(std::move(op));
}

TensorIndex Emitter::Constant(Tensor tensor) {
  const DType dtype = tensor.dtype();
  return model_.Add({dtype, std::nullopt, std::move(tensor)});
}

TensorIndex Emitter::Filled(DType dtype, const Shape& shape, double value) {
  const TensorType type = {dtype, shape};
  return Constant(MakeTensor(type, std::vector(type.scalar_count(), value)));
}

TensorIndex Emitter::Scalar(int64_t value) {
  return Constant(IntegerTensor({value}, DType::kI64, Shape()));
}

TensorIndex Emitter::List(const Ints& values) {
  return Constant(IntegerTensor(values, DType::kI64));
}

TensorIndex Emitter::ComputedSize(int64_t size) {
  const int64_t axis = std::ranges::find(x.shape, size) - x.shape.begin();
  if (axis == x.rank()) {
    if (size != x.element_count()) return List({size});
    return EmitWithAxes("Unsqueeze", 13, Emit("Size", {data_}, {}, DType::kI64), {0});
  }
  if (opset >= 15 && implied()) {
    return Emit("Shape", {data_}, {{"start", Axis(axis)}, {"end", axis + 1}}, DType::kI64);
  }
  return Emit("Gather", {Emit("Shape", {data_}, {}, DType::kI64), List({Axis(axis)})});
}

TensorIndex Emitter::Sizes(const Ints& sizes) {
  if (!Uses(Respelling::kComputedShapes) || sizes.empty()) return List(sizes);
  Tensors pieces;
  for (int64_t size : sizes) pieces.push_back(ComputedSize(size));
  return Emit("Concat", pieces, {{"axis", 0}});
}

TensorIndex Emitter::Cast(TensorIndex index, DType dtype) {
  if (index == kNoTensor || model_.tensors[index].dtype == dtype) return index;
  Require(OpsetHas(opset, "Cast", dtype), "Cast does not give this dtype");
  OnnxAttributes attrs = {{"to", dtype}};
  // Saturation would take away an infinity.
  if (dtype == DType::kF8E5M2) attrs.emplace_back("saturate", 0);
  return Append("Cast", {index}, std::move(attrs), {dtype}).front();
}

TensorIndex Emitter::Reshape(TensorIndex index, const Shape& shape) {
  const bool may_be_empty = std::ranges::contains(shape, 0) || (options.is_open && opset >= 14);
  if (!may_be_empty) return Emit("Reshape", {index, Sizes(shape)});
  Require(opset >= 14, "before opset 14, a size of 0 means the operand's");
  return Emit("Reshape", {index, Sizes(shape)}, {{"allowzero", 1}});
}

TensorIndex Emitter::Reverse(TensorIndex index, int64_t axis) {
  return Emit("Slice", {index, List({-1}), List({std::numeric_limits<int64_t>::min()}),
                        List({Axis(axis)}), List({-1})});
}

float Emitter::Real(Attr attr) {
  const double value = attributes.Real(attr);
  const auto rounded = static_cast<float>(value);
  Require(rounded == value || (x.dtype != DType::kF64 && std::isnormal(rounded)),
          "its attributes have only the precision of f32");
  return rounded;
}

}  // namespace lockstep::onnx_writer
