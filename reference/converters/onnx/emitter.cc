#include "reference/converters/onnx/emitter.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>

#include "reference/converters/common/constants.h"
#include "specs/types/scalars.h"

namespace lockstep::onnx_writer {
namespace {

// The input whose dtype the table of opsets speaks of.
size_t DataInput(std::string_view op_type) { return op_type == "Where" ? 1 : 0; }

}  // namespace

Emitter::Emitter(Program& program, const Graph& graph, const Node& original, Wires wires,
                 Spelling spelling)
    : node(original),
      attributes(original.attributes),
      x(graph.TypeOf(original.operands[DataOperand(original.op)])),
      y(graph.TypeOf(original.results.front())),
      operands(std::move(wires)),
      opset(program.opset),
      program_(program),
      graph_(graph),
      spelling_(spelling),
      data_(operands[DataOperand(original.op)]) {}

Wires Emitter::Append(std::string_view op_type, Wires inputs, Settings settings,
                      const std::vector<DType>& results) {
  const DType dtype =
      op_type == "QuantizeLinear" ? results[0] : program_.slots[inputs[DataInput(op_type)]].dtype;
  if (!Admits(opset, op_type, dtype)) {
    throw ExportError(StrFormat("opset {} has no {} for {}", opset, op_type, dtype));
  }
  while (inputs.back() == kNoWire) inputs.pop_back();
  Wires outputs;
  for (DType result : results) outputs.push_back(program_.Add({result}));
  program_.steps.push_back({op_type, std::move(inputs), outputs, std::move(settings), node.name});
  return outputs;
}

Wires Emitter::EmitMany(std::string_view op_type, Wires inputs, Settings settings,
                        const std::vector<std::optional<DType>>& results) {
  const DType dtype = program_.slots[inputs[DataInput(op_type)]].dtype;
  const bool widens = (kActivations | kPacked | kBools).contains(dtype) &&
                      !Admits(opset, op_type, dtype) && op_type != "DequantizeLinear";
  const DType working = widens ? DType::kI32 : dtype;
  for (Wire& input : inputs | std::views::drop(DataInput(op_type))) {
    if (input != kNoWire && program_.slots[input].dtype == dtype) input = Cast(input, working);
  }
  std::vector<DType> dtypes;
  dtypes.reserve(results.size());
  for (const std::optional<DType>& result : results) dtypes.push_back(result.value_or(working));
  Wires outputs = Append(op_type, std::move(inputs), std::move(settings), dtypes);
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i] = Cast(outputs[i], results[i].value_or(dtype));
  }
  return outputs;
}

Wire Emitter::Emit(std::string_view op_type, Wires inputs, Settings settings,
                   std::optional<DType> result) {
  return EmitMany(op_type, std::move(inputs), std::move(settings), {result}).front();
}

Wire Emitter::EmitWithAxes(std::string_view op_type, int64_t since, Wire data, const Ints& axes,
                           Settings settings) {
  if (opset < since) {
    settings.emplace_back("axes", axes);
    return Emit(op_type, {data}, std::move(settings));
  }
  const bool counted =
      Spells(Respelling::kComputedShapes) &&
      std::ranges::equal(axes, std::views::iota(axes.front(), axes.front() + std::ssize(axes)));
  const Wire list = counted
                        ? Emit("Range", {Scalar(axes.front()), Scalar(axes.back() + 1), Scalar(1)})
                        : List(axes);
  return Emit(op_type, {data, list}, std::move(settings));
}

void Emitter::Guard() {
  Step step = std::move(program_.steps.back());
  program_.steps.pop_back();
  Need(Admits(opset, "If", x.dtype), "If does not give this dtype");
  step.guard =
      Emit("Greater", {Emit("Size", {data_}, {}, DType::kI64), Scalar(16)}, {}, DType::kBool);
  step.expected = x.element_count() > 16;
  program_.steps.push_back(std::move(step));
}

Wire Emitter::Constant(Tensor tensor) {
  const DType dtype = tensor.dtype();
  return program_.Add({dtype, std::nullopt, std::move(tensor)});
}

Wire Emitter::Filled(DType dtype, const Shape& shape, double value) {
  const TensorType type = {dtype, shape};
  return Constant(MakeTensor(type, std::vector(type.scalar_count(), value)));
}

Wire Emitter::Scalar(int64_t value) {
  return Constant(IntegerTensor({value}, DType::kI64, Shape()));
}

Wire Emitter::List(const Ints& values) { return Constant(IntegerTensor(values, DType::kI64)); }

Wire Emitter::ComputedSize(int64_t size) {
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

Wire Emitter::Sizes(const Ints& sizes) {
  if (!Spells(Respelling::kComputedShapes) || sizes.empty()) return List(sizes);
  Wires pieces;
  for (int64_t size : sizes) pieces.push_back(ComputedSize(size));
  return Emit("Concat", pieces, {{"axis", 0}});
}

Wire Emitter::Cast(Wire wire, DType dtype) {
  if (program_.slots[wire].dtype == dtype) return wire;
  Need(Admits(opset, "Cast", dtype), "Cast does not give this dtype");
  return Append("Cast", {wire}, {{"to", dtype}}, {dtype}).front();
}

Wire Emitter::Reshape(Wire wire, const Shape& shape) {
  if (!std::ranges::contains(shape, 0)) return Emit("Reshape", {wire, Sizes(shape)});
  Need(opset >= 14, "before opset 14, a size of 0 means the operand's");
  return Emit("Reshape", {wire, Sizes(shape)}, {{"allowzero", 1}});
}

Wire Emitter::Reverse(Wire wire, int64_t axis) {
  return Emit("Slice", {wire, List({-1}), List({std::numeric_limits<int64_t>::min()}),
                        List({Axis(axis)}), List({-1})});
}

int64_t Emitter::Axis(int64_t axis) const {
  return Spells(Respelling::kNegativeAxes) ? axis - x.rank() : axis;
}

Ints Emitter::Axes(Ints axes) const {
  for (int64_t& axis : axes) axis = Axis(axis);
  return axes;
}

float Emitter::Real(Attr attr) const {
  const double value = attributes.Real(attr);
  const auto rounded = static_cast<float>(value);
  Need(rounded == value || (x.dtype != DType::kF64 && std::isnormal(rounded)),
       "its attributes have only the precision of f32");
  return rounded;
}

}  // namespace lockstep::onnx_writer
