#include "reference/converters/nnapi/emitter.h"

#include <utility>

#include "reference/converters/common/constants.h"
#include "specs/types/scalars.h"

namespace lockstep::nnapi::client {
namespace {

OperandSpec Parameter(OperandCode type, const Tensor& value) {
  return {.type = type,
          .dimensions = {std::from_range, value.shape()},
          .value = Bytes(std::from_range, value.bytes())};
}

}  // namespace

OperandSpec Int(int64_t value) {
  return Parameter(OperandCode::kInt32, IntegerTensor({value}, DType::kI32, Shape{}));
}

OperandSpec Flag(bool value) {
  return Parameter(OperandCode::kBool, IntegerTensor({value ? 1 : 0}, DType::kBool, Shape{}));
}

OperandSpec Real(double value, DType dtype) {
  const bool half = dtype == DType::kF16;
  return Parameter(half ? OperandCode::kFloat16 : OperandCode::kFloat32,
                   MakeTensor({half ? dtype : DType::kF32}, std::vector{value}));
}

OperandSpec ScalarParameter(const Tensor& constant) {
  const DType dtype = constant.dtype();
  if (!kFloats.contains(dtype)) return Int(static_cast<int64_t>(ReadScalars<double>(constant)[0]));
  return Parameter(Real(0, dtype).type, Tensor({dtype}, constant.bytes()));
}

OperandSpec List(const Ints& values) {
  return Parameter(OperandCode::kTensorInt32, IntegerTensor(values, DType::kI32));
}

OperandSpec PadPairs(const Ints& pads) {
  return Parameter(OperandCode::kTensorInt32, PadPairsTensor(pads));
}

OperandSpec OmittedList() { return List({}); }

Shape AtLeastRankOne(Shape shape) { return shape.empty() ? Shape{1} : std::move(shape); }

Tensors Emitter::EmitMany(OperationCode code, Arguments arguments,
                          std::span<const TensorType> results) const {
  Tensors inputs;
  for (const Argument& argument : arguments) {
    if (const auto* index = std::get_if<TensorIndex>(&argument)) inputs.push_back(*index);
  }
  details.push_back({code, std::move(arguments)});
  // Rank 0 and the shape [1] count as the same, so no reshape is ever added between them.
  std::vector<TensorType> types(std::from_range, results);
  for (TensorType& type : types) type.shape = AtLeastRankOne(std::move(type.shape));
  return model.AddOperator(details.size() - 1, std::move(inputs), types);
}

TensorIndex Emitter::Emit(OperationCode code, Arguments arguments, const TensorType& result) const {
  return EmitMany(code, std::move(arguments), std::span(&result, 1)).front();
}

TensorIndex Emitter::Reshaped(TensorIndex index, const Shape& shape) const {
  const TensorType type = TypeAt(index);
  if (AtLeastRankOne(type.shape) == AtLeastRankOne(shape)) return index;
  return Emit(OperationCode::kReshape, {index, List(AtLeastRankOne(shape))}, type.WithShape(shape));
}

OperandSpec Emitter::Fuse() const {
  const std::optional<FusedActivation> fused = FuseIf(y.dtype != DType::kI32);
  // In the order of FusedActivation.
  constexpr std::array kCodes = {FuseCode::kRelu, FuseCode::kRelu1, FuseCode::kRelu6};
  return Int(std::to_underlying(fused ? kCodes[std::to_underlying(*fused)] : FuseCode::kNone));
}

TensorIndex Emitter::InLayout(TensorIndex image) const {
  return Uses(Respelling::kOtherLayout) ? image : model.Transposed(image, ToChannelsLast(4));
}

TensorIndex Emitter::EmitImage(OperationCode code, Arguments arguments) const {
  if (Uses(Respelling::kOtherLayout)) return Emit(code, std::move(arguments), y);
  const TensorType result = Transposed(y, ToChannelsLast(4));
  return model.Transposed(Emit(code, std::move(arguments), result), ToChannelsFirst(4));
}

bool Emitter::OmitsLayout() const {
  return Uses(Respelling::kOlderVersion) && !Uses(Respelling::kOtherLayout);
}

}  // namespace lockstep::nnapi::client
