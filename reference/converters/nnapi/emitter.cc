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

OperandSpec ScalarOf(const Tensor& constant) {
  const DType dtype = constant.dtype();
  if (!kFloats.contains(dtype)) return Int(static_cast<int64_t>(ReadScalars<double>(constant)[0]));
  return Parameter(Real(0, dtype).type, Tensor({dtype}, constant.bytes()));
}

OperandSpec List(const Ints& values) {
  return Parameter(OperandCode::kTensorInt32, IntegerTensor(values, DType::kI32));
}

OperandSpec PadPairs(const Ints& pads) {
  const Tensor sides = IntegerTensor(pads, DType::kI32, Shape{2, std::ssize(pads) / 2});
  return Parameter(OperandCode::kTensorInt32, lockstep::Transposed(sides, {1, 0}));
}

OperandSpec OmittedList() { return List({}); }

Shape Lifted(Shape shape) { return shape.empty() ? Shape{1} : std::move(shape); }

std::vector<TensorIndex> Emitter::EmitMany(OperationCode code, Arguments arguments,
                                           std::span<const TensorType> results) {
  std::vector<TensorIndex> tensors;
  for (const Argument& argument : arguments) {
    if (const auto* index = std::get_if<TensorIndex>(&argument)) tensors.push_back(*index);
  }
  draft_.details.push_back({code, std::move(arguments)});
  // An operation may give rank 0 where the graph has [1], and nothing is added to mend that.
  std::vector<TensorType> lifted(std::from_range, results);
  for (TensorType& type : lifted) type.shape = Lifted(std::move(type.shape));
  return draft_.listing.AddStep(draft_.details.size() - 1, std::move(tensors), lifted);
}

TensorIndex Emitter::Emit(OperationCode code, Arguments arguments, const TensorType& result) {
  return EmitMany(code, std::move(arguments), std::span(&result, 1)).front();
}

TensorIndex Emitter::Reshaped(TensorIndex index, const Shape& shape) {
  const TensorType type = TypeAt(index);
  if (Lifted(type.shape) == Lifted(shape)) return index;
  return Emit(OperationCode::kReshape, {index, List(Lifted(shape))}, type.WithShape(shape));
}

TensorIndex Emitter::Transposed(TensorIndex index, const Ints& permutation) {
  return draft_.listing.Transposed(index, permutation);
}

TensorIndex Emitter::AddTranspose(TensorIndex index, const Ints& permutation) {
  return draft_.listing.AddTranspose(index, permutation);
}

int64_t Emitter::Axis(int64_t axis) const {
  return Spells(Respelling::kNegativeAxes) ? axis - x.rank() : axis;
}

OperandSpec Emitter::Fuse() {
  has_fused_ = activation_ && y.dtype != DType::kI32;
  // In the order of FusedActivation.
  constexpr std::array kCodes = {FuseCode::kRelu, FuseCode::kRelu1, FuseCode::kRelu6};
  return Int(
      std::to_underlying(has_fused_ ? kCodes[std::to_underlying(*activation_)] : FuseCode::kNone));
}

TensorIndex Emitter::InLayout(TensorIndex image) {
  return Spells(Respelling::kOtherLayout) ? image : Transposed(image, ToChannelsLast(4));
}

TensorIndex Emitter::EmitImage(OperationCode code, Arguments arguments) {
  if (Spells(Respelling::kOtherLayout)) return Emit(code, std::move(arguments), y);
  const TensorType result = lockstep::Transposed(y, ToChannelsLast(4));
  return Transposed(Emit(code, std::move(arguments), result), ToChannelsFirst(4));
}

bool Emitter::OmitsLayout() const {
  return Spells(Respelling::kOlderVersion) && !Spells(Respelling::kOtherLayout);
}

}  // namespace lockstep::nnapi::client
