#include "reference/converters/mslite/emitter.h"

#include <algorithm>
#include <limits>

#include <utility>

#include "specs/types/scalars.h"

namespace lockstep::mslite {
namespace {

// The weights as a model that was saved in half precision has them, if that loses nothing.
std::optional<Tensor> InHalfPrecision(const Tensor& weights) {
  const Tensor half = MakeTensor({DType::kF16, weights.shape()}, ReadScalars<double>(weights));
  return MakeTensor(weights.type(), ReadScalars<double>(half)) == weights ? std::optional(half)
                                                                          : std::nullopt;
}

}  // namespace

const Tensor* DequantizedConstantOf(const NodeView& v, size_t k) {
  const Node* dequantize = v.ProducerOf(k, Op::kDequantize);
  const Tensor* stored = dequantize ? NodeView(v.graph, *dequantize).ConstantOf(0) : nullptr;
  return stored && stored->dtype() == DType::kI8 ? stored : nullptr;
}

bool Emitter::AvoidsScaleFusion() const {
  return Avoids(Workaround::kLateShapes) && !(options.spelling & kDeferredShapes).empty();
}

bool Emitter::IsForBefore(int major, int minor) const {
  return ReleaseFor(options.spelling) < std::pair(major, minor);
}

msl::ActivationType Emitter::FuseActivation() const {
  const std::optional<FusedActivation> fused =
      FuseIf(next_activation != FusedActivation::kUnitClamp &&
             (y.dtype == DType::kF32 || node.op == Op::kConv));
  if (!fused) return msl::ActivationType::None;
  return fused == FusedActivation::kRelu ? msl::ActivationType::Relu : msl::ActivationType::Relu6;
}

TensorIndex Emitter::Floats(const std::vector<double>& values, Shape shape) const {
  return Constant(MakeTensor({DType::kF32, std::move(shape)}, values));
}

// Kernels repack constant weights in place, so each user has a copy of its own.
TensorIndex Emitter::Weights(size_t k, const Ints& permutation, int64_t channel_axis) const {
  if (const Tensor* stored = DequantizedConstantOf(*this, k)) {
    Tensor weights = Transposed(*stored, permutation);
    if (weights.type().quantization->axis.value_or(channel_axis) == channel_axis) {
      return Constant(std::move(weights));
    }
  }
  if (!ConstantOf(k)) return model.Transposed(In(k), permutation);
  const Tensor weights = Transposed(*ConstantOf(k), permutation);
  const bool halves = Uses(Respelling::kOtherStorage) && weights.dtype() == DType::kF32;
  return Constant(halves ? InHalfPrecision(weights).value_or(weights) : weights);
}

Tensors Emitter::WithBias(TensorIndex data, TensorIndex weights) const {
  if (operand_count() == 2) return {data, weights};
  if (!x.quantization) return {data, weights, In(2)};
  Quantization steps = *TypeOf(1).quantization;
  for (float& scale : steps.scales) {
    scale = std::clamp(scale * x.quantization->scales.front(), std::numeric_limits<float>::min(),
                       std::numeric_limits<float>::max());
  }
  std::ranges::fill(steps.zero_points, 0);
  if (steps.axis) steps.axis = 0;
  return {data, weights,
          Constant(Tensor({DType::kI32, TypeOf(2).shape, steps}, ConstantOf(2)->bytes()))};
}

TensorIndex Emitter::Add(const Primitive& primitive, Tensors inputs,
                         std::optional<TensorType> type) const {
  return AddSeveral(primitive, std::move(inputs), std::array{std::move(type).value_or(y)}).front();
}

Tensors Emitter::AddSeveral(const Primitive& primitive, Tensors inputs,
                            std::span<const TensorType> types) const {
  primitives.push_back(primitive);
  return model.AddOperator(primitives.size() - 1, std::move(inputs), types);
}

TensorIndex Emitter::AddChannelsLast(const Primitive& primitive, Tensors inputs) const {
  inputs[0] = model.Transposed(inputs[0], ToChannelsLast(x.rank()));
  const TensorIndex result =
      Add(primitive, std::move(inputs), Transposed(y, ToChannelsLast(x.rank())));
  return model.Transposed(result, ToChannelsFirst(x.rank()));
}

TensorIndex Emitter::Cast(TensorIndex index, DType dtype) const {
  const TensorType type = {dtype, model[index].type.shape};
  return Add(msl::Operator::Cast, {index, Integers({std::to_underlying(TypeIdOf(dtype))})}, type);
}

}  // namespace lockstep::mslite
