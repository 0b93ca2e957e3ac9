#include "reference/converters/tflite/emitter.h"

#include <utility>

namespace lockstep::tflite {

Tensors Emitter::AddMany(Operator op, Tensors inputs, std::span<const TensorType> results) const {
  operators.push_back(std::move(op));
  return model.AddOperator(operators.size() - 1, std::move(inputs), results);
}

TensorIndex Emitter::Add(Operator op, Tensors inputs, const TensorType& result) const {
  return AddMany(std::move(op), std::move(inputs), {&result, 1}).front();
}

Tensors Emitter::Emit(Tensors inputs, Options table, int32_t least_version) const {
  return AddMany({code, std::move(table), least_version}, std::move(inputs), ResultTypes());
}

Tensors Emitter::EmitChannelsLast(Tensors inputs, Options table, int32_t least_version,
                                  size_t position) const {
  const Ints order = ToChannelsLast(x.rank());
  inputs[position] = model.Transposed(inputs[position], order);
  const TensorIndex result =
      Add({code, std::move(table), least_version}, std::move(inputs), Transposed(y, order));
  return {model.Transposed(result, ToChannelsFirst(x.rank()))};
}

TensorIndex Emitter::Relabel(TensorIndex index, const TensorType& type) const {
  if (const std::optional<Tensor>& known = model[index].constant) {
    return model.AddConstant(Tensor(type, known->bytes()));
  }
  return Add({Code::RESHAPE}, {index, Integers(type.shape)}, type);
}

TensorIndex Emitter::Reshape(TensorIndex index, const Shape& shape) const {
  return TypeAt(index).shape == shape ? index : Relabel(index, TypeAt(index).WithShape(shape));
}

TensorIndex Emitter::Cast(TensorIndex index, DType dtype) const {
  const TensorType from = TypeAt(index);
  const TensorType to = {dtype, from.shape};
  const Options table =
      OptionsOf(wire::CreateCastOptions, variant.TypeFor(from.dtype), variant.TypeFor(dtype));
  // Either dtype may be the newer.
  return Add({Code::CAST, table, VersionFor(Code::CAST, std::array{&to})}, {index}, to);
}

TensorIndex Emitter::ShapeOf(TensorIndex index) const {
  return Add({Code::SHAPE, OptionsOf(wire::CreateShapeOptions, wire::TensorType::INT32)}, {index},
             {DType::kI32, {TypeAt(index).rank()}});
}

TensorIndex Emitter::Weights(TensorIndex index) const {
  const FlatTensor dense = model[index];
  if (!Uses(Respelling::kOtherStorage) || !Uses(Respelling::kRareSynonyms) || !dense.constant ||
      dense.type.dtype != DType::kF32 || !variant.Has(Code::DENSIFY, options.workarounds)) {
    return index;
  }
  return Add({Code::DENSIFY}, {Constant(*dense.constant)}, dense.type);
}

Tensors WithoutOptions(const Emitter& e) { return e.Emit(e.operands); }

std::optional<wire::Padding> PaddingOf(const Window& window, Spelling spelling) {
  const bool same = HasSamePadding(window);
  if (same && spelling.contains(Respelling::kOtherPadding)) return wire::Padding::SAME;
  if (HasValidPadding(window)) return wire::Padding::VALID;
  return same ? std::optional(wire::Padding::SAME) : std::nullopt;
}

}  // namespace lockstep::tflite
