#include "reference/converters/mslite/emitter.h"

#include <algorithm>
#include <limits>
#include <ranges>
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

Site::Site(const Graph& whole, const Node& one)
    : graph(whole),
      node(one),
      attributes(one.attributes),
      x(whole.TypeOf(one.operands[DataOperand(one.op)])),
      y(whole.TypeOf(one.results.front())) {}

const Tensor* Site::ConstantOf(size_t i) const {
  const std::optional<Tensor>& constant = graph.values()[node.operands[i]].constant;
  return constant ? &*constant : nullptr;
}

bool Site::HasConstantParameters() const {
  return std::ranges::all_of(std::views::iota(size_t{1}, operand_count()),
                             [&](size_t i) { return ConstantOf(i) != nullptr; });
}

std::optional<double> Site::ScalarOf(size_t i) const {
  if (!ConstantOf(i) || TypeOf(i).element_count() != 1) return std::nullopt;
  return ReadScalars<double>(*ConstantOf(i)).front();
}

const Node* Site::ProducerOf(size_t i, Op op) const {
  const std::optional<NodeId> producer = graph.values()[node.operands[i]].producer;
  return producer && graph.nodes()[*producer].op == op ? &graph.nodes()[*producer] : nullptr;
}

const Tensor* Site::DequantizedConstantOf(size_t i) const {
  const Node* dequantize = ProducerOf(i, Op::kDequantize);
  const Tensor* stored = dequantize ? Site(graph, *dequantize).ConstantOf(0) : nullptr;
  return stored && stored->dtype() == DType::kI8 ? stored : nullptr;
}

Tensors Draft::Add(const Primitive& primitive, Tensors inputs,
                   std::span<const TensorType> results) {
  primitives.push_back(primitive);
  return listing.AddStep(primitives.size() - 1, std::move(inputs), results);
}

Emitter::Emitter(const Site& site, Draft& draft, std::optional<FusedActivation> fusion)
    : Site(site), file(draft.file), listing(draft.listing), draft_(draft), fusion_(fusion) {}

int Emitter::Synonym() const {
  return (Uses(Respelling::kSynonyms) ? 1 : 0) + (Uses(Respelling::kRareSynonyms) ? 2 : 0);
}

bool Emitter::IsForBefore(int major, int minor) const {
  return ReleaseFor(draft_.spelling) < std::pair(major, minor);
}

int64_t Emitter::Axis(int64_t axis, int64_t rank) const {
  return Uses(Respelling::kNegativeAxes) ? axis - rank : axis;
}

msl::ActivationType Emitter::FuseActivation() {
  fused_ = Uses(Respelling::kFusedActivations) && fusion_ &&
           fusion_ != FusedActivation::kUnitClamp &&
           (y.dtype == DType::kF32 || node.op == Op::kConv);
  if (!fused_) return msl::ActivationType::None;
  return fusion_ == FusedActivation::kRelu ? msl::ActivationType::Relu : msl::ActivationType::Relu6;
}

Tensors Emitter::Operands() const {
  return {std::from_range,
          node.operands | std::views::transform([&](ValueId id) { return listing.Of(id); })};
}

TensorIndex Emitter::Integers(const Ints& values, std::optional<Shape> shape) {
  return listing.AddConstant(IntegerTensor(values, DType::kI32, std::move(shape)));
}

TensorIndex Emitter::Floats(const std::vector<double>& values, Shape shape) {
  return listing.AddConstant(MakeTensor({DType::kF32, std::move(shape)}, values));
}

// Kernels repack constant weights in place, so each user has a copy of its own.
TensorIndex Emitter::Weights(size_t i, const Ints& permutation, int64_t channel_axis) {
  if (const Tensor* stored = DequantizedConstantOf(i)) {
    Tensor weights = Transposed(*stored, permutation);
    if (weights.type().quantization->axis.value_or(channel_axis) == channel_axis) {
      return listing.AddConstant(std::move(weights));
    }
  }
  if (!ConstantOf(i)) return listing.Transposed(Operand(i), permutation);
  const Tensor weights = Transposed(*ConstantOf(i), permutation);
  const bool halves = Uses(Respelling::kOtherStorage) && weights.dtype() == DType::kF32;
  return listing.AddConstant(halves ? InHalfPrecision(weights).value_or(weights) : weights);
}

Tensors Emitter::WithBias(TensorIndex data, TensorIndex weights) {
  if (operand_count() == 2) return {data, weights};
  if (!x.quantization) return {data, weights, Operand(2)};
  Quantization steps = *TypeOf(1).quantization;
  for (float& scale : steps.scales) {
    scale = std::clamp(scale * x.quantization->scales.front(), std::numeric_limits<float>::min(),
                       std::numeric_limits<float>::max());
  }
  std::ranges::fill(steps.zero_points, 0);
  if (steps.axis) steps.axis = 0;
  return {
      data, weights,
      listing.AddConstant(Tensor({DType::kI32, TypeOf(2).shape, steps}, ConstantOf(2)->bytes()))};
}

TensorIndex Emitter::Add(const Primitive& primitive, Tensors inputs,
                         std::optional<TensorType> type) {
  return AddSeveral(primitive, std::move(inputs), std::array{std::move(type).value_or(y)}).front();
}

Tensors Emitter::AddSeveral(const Primitive& primitive, Tensors inputs,
                            std::span<const TensorType> types) {
  return draft_.Add(primitive, std::move(inputs), types);
}

TensorIndex Emitter::AddChannelsLast(const Primitive& primitive, Tensors inputs) {
  inputs[0] = listing.Transposed(inputs[0], ToChannelsLast(x.rank()));
  const TensorIndex result =
      Add(primitive, std::move(inputs), Transposed(y, ToChannelsLast(x.rank())));
  return listing.Transposed(result, ToChannelsFirst(x.rank()));
}

TensorIndex Emitter::Cast(TensorIndex index, DType dtype) {
  const TensorType type = {dtype, listing[index].type.shape};
  return Add(msl::Operator::Cast, {index, Integers({std::to_underlying(TypeIdOf(dtype))})}, type);
}

}  // namespace lockstep::mslite
