#include "reference/converters/tflite/lowering.h"

#include <utility>

#include "specs/types/scalars.h"

namespace lockstep::tflite {

bool Site::Is(size_t k, double stored) const {
  return constant(k) && operand(k).element_count() == 1 &&
         ReadScalars<double>(*constant(k)) == std::vector{stored};
}

Tensors Emitter::Inputs() const {
  Tensors inputs;
  for (ValueId id : node.operands) inputs.push_back(listing.Of(id));
  return inputs;
}

TensorIndex Emitter::List(const Ints& values, std::optional<Shape> shape) const {
  return listing.AddConstant(IntegerTensor(values, DType::kI32, std::move(shape)));
}

int64_t Emitter::Spelled(int64_t data_axis) const {
  return Spells(Respelling::kNegativeAxes) ? data_axis - x().rank() : data_axis;
}

Tensors Emitter::AddMany(Operator op, Tensors inputs, std::span<const TensorType> results) const {
  operators.push_back(std::move(op));
  return listing.AddStep(operators.size() - 1, std::move(inputs), results);
}

TensorIndex Emitter::Add(Operator op, Tensors inputs, const TensorType& result) const {
  return AddMany(std::move(op), std::move(inputs), {&result, 1}).front();
}

Tensors Emitter::Own(Tensors inputs, Options options, int32_t least_version) const {
  std::vector<TensorType> results;
  results.reserve(node.results.size());
  for (ValueId id : node.results) results.push_back(graph.TypeOf(id));
  return AddMany({code, std::move(options), least_version}, std::move(inputs), results);
}

Tensors Emitter::OwnChannelsLast(Tensors inputs, Options options, int32_t least_version,
                                 size_t position) const {
  const Ints order = ToChannelsLast(x().rank());
  inputs[position] = listing.Transposed(inputs[position], order);
  const TensorIndex result =
      Add({code, std::move(options), least_version}, std::move(inputs), Transposed(y(), order));
  return {listing.Transposed(result, ToChannelsFirst(x().rank()))};
}

TensorIndex Emitter::Relabel(TensorIndex index, const TensorType& type) const {
  if (const std::optional<Tensor>& known = listing[index].constant) {
    return listing.AddConstant(Tensor(type, known->bytes()));
  }
  return Add({Code::RESHAPE}, {index, List(type.shape)}, type);
}

TensorIndex Emitter::Reshape(TensorIndex index, const Shape& shape) const {
  return TypeOf(index).shape == shape ? index : Relabel(index, TypeOf(index).WithShape(shape));
}

TensorIndex Emitter::Cast(TensorIndex index, DType dtype) const {
  const TensorType from = TypeOf(index);
  const TensorType to = {dtype, from.shape};
  const Options options =
      OptionsOf(wire::CreateCastOptions, variant.TypeFor(from.dtype), variant.TypeFor(dtype));
  // Either dtype may be the newer.
  return Add({Code::CAST, options, VersionFor(Code::CAST, std::array{&to})}, {index}, to);
}

TensorIndex Emitter::ShapeOf(TensorIndex index) const {
  return Add({Code::SHAPE, OptionsOf(wire::CreateShapeOptions, wire::TensorType::INT32)}, {index},
             {DType::kI32, {TypeOf(index).rank()}});
}

Tensors Plainly(const Emitter& e) { return e.Own(e.Inputs()); }

std::optional<wire::Padding> PaddingOf(const Window& window, Spelling spelling) {
  const bool same = HasSamePadding(window);
  if (same && spelling.contains(Respelling::kOtherPadding)) return wire::Padding::SAME;
  if (HasValidPadding(window)) return wire::Padding::VALID;
  return same ? std::optional(wire::Padding::SAME) : std::nullopt;
}

}  // namespace lockstep::tflite
