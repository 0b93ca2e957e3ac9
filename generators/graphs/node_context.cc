#include "generators/graphs/node_context.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "generators/random/scales.h"
#include "generators/random/shapes.h"
#include "specs/ops/operand_types.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

// The shape of a constant other operand, if the pattern asks for one and the data has that axis. On
// an axis of length 1 it may stretch the data, which a rewrite must not overlook.
std::optional<Shape> ConstantShape(Random& random, OtherOperand partner, const Shape& shape) {
  const auto length = [&](int64_t own) {
    return own == 1 && random.Chance(odds::kStretchedAxis) ? random.Between(2, 4) : own;
  };
  if (partner == OtherOperand::kScalarConstant) return Shape{};
  if (partner == OtherOperand::kPerColumn && !shape.empty()) return Shape{length(shape.back())};
  if (partner != OtherOperand::kPerChannel || shape.size() < 2) return std::nullopt;
  Shape per_channel(shape.size() - 1, 1);
  per_channel.front() = length(shape[1]);
  return per_channel;
}

bool IsPerTensor(const TensorType& type) { return type.quantization && !type.quantization->axis; }

ScaleStyle WeightScales(const NodeContext& context, int64_t rank, int64_t fan_in,
                        double symmetric_chance) {
  ScaleStyle style = {context.profile.mode, 4 / std::sqrt(static_cast<double>(fan_in) + 1),
                      symmetric_chance};
  if (context.random.Chance(odds::kPerAxis)) style.axis = FilterAxis(context.op, rank);
  return style;
}

Leaf DynamicRangeWeights(const NodeContext& context, const Shape& shape, int64_t fan_in) {
  Random& random = context.random;
  TensorType type = {RandomWeightDType(random, kDynamicRangeWeights & context.support.dtypes()),
                     shape};
  type.quantization =
      RandomQuantization(random, type, WeightScales(context, type.rank(), fan_in, 1));
  std::vector<Scalar> stored =
      ReadScalars(RandomTensor(random, type, {.mode = context.profile.mode}));
  // TFLite's specification forbids a weight of -128, and its kernels for x86 rely on that.
  std::ranges::replace(stored, Scalar{-128}, Scalar{-127});
  if (random.Chance(odds::kPrunedWeights)) {
    const double kept = odds::kWeightsLeftInFilter / static_cast<double>(fan_in + 1);
    for (Scalar& weight : stored) weight = random.Chance(kept) ? weight : 0;
  }
  return {MakeTensor(type, stored), random.Chance(odds::kConstantDynamicRangeWeights)};
}

}  // namespace

Leaf NodeContext::AsLeaf(Tensor tensor) const {
  return {std::move(tensor), random.Chance(profile.share_of_constants)};
}

Leaf NodeContext::NewLeaf(Shape shape, int64_t fan_in) const {
  return AsLeaf(RandomTensor(random, x.WithShape(std::move(shape)),
                             {.mode = profile.mode, .fan_in = fan_in}));
}

Leaf NodeContext::Filled(Shape shape, double value) const {
  const TensorType type = x.WithShape(std::move(shape));
  if (x.quantization) value = StoredInteger(x, value);
  return {MakeTensor(type, std::vector<double>(type.scalar_count(), value)), true};
}

Leaf NodeContext::Indices(Shape shape, const Ints& lengths) const {
  const TensorType type = {random.Pick({DType::kI32, DType::kI64}), std::move(shape)};
  const bool negative = Departs();
  std::vector<double> indices(type.element_count());
  for (size_t i = 0; i < indices.size(); ++i) {
    const int64_t length = lengths[i % lengths.size()];
    indices[i] = static_cast<double>(random.Between(negative ? -length : 0, length - 1));
  }
  return AsLeaf(MakeTensor(type, indices));
}

std::optional<ValueId> NodeContext::Existing(
    const std::function<bool(const TensorType&)>& accepts) const {
  if (!random.Chance(odds::kExistingOtherOperand)) return std::nullopt;
  // Looking only so far back keeps the time for each node the same in a large graph.
  constexpr size_t kReach = 32;
  const size_t count = partial.graph().values().size();
  std::vector<ValueId> candidates;
  for (ValueId id = count - std::min(count, kReach); id < count; ++id) {
    if (accepts(partial.graph().TypeOf(id))) candidates.push_back(id);
  }
  if (candidates.empty()) return std::nullopt;
  return random.Pick(candidates);
}

Operand NodeContext::OfShape(const Shape& shape, int64_t fan_in) const {
  const TensorType wanted = x.WithShape(shape);
  if (auto id = Existing([&](const TensorType& type) { return type == wanted; })) return *id;
  return NewLeaf(shape, fan_in);
}

Operand NodeContext::BroadcastingWith(const Shape& shape, DType dtype) const {
  const bool own_scale = x.quantization && SpecOf(op).quantized == Quantized::kRescaled;
  const TensorType like = dtype == x.dtype ? x : TensorType{dtype};
  const auto suits = [&](const TensorType& type) {
    return type.dtype == dtype &&
           (own_scale ? IsPerTensor(type) : type.quantization == like.quantization) &&
           BroadcastShapes(type.shape, shape);
  };
  const auto new_tensor = [&](Shape own) {
    TensorType type = like.WithShape(std::move(own));
    if (own_scale && random.Chance(odds::kOwnScale))
      type.quantization = RandomQuantization(random, type, {profile.mode, SpanOf(x)});
    return RandomTensor(random, type, {.mode = profile.mode});
  };
  if (partner == OtherOperand::kPatternInput && pattern_input &&
      suits(partial.TypeOf(*pattern_input))) {
    return *pattern_input;
  }
  if (std::optional<Shape> constant = ConstantShape(random, partner, shape)) {
    return Leaf{new_tensor(*std::move(constant)), true};
  }
  if (std::optional<ValueId> id = Existing(suits)) return *id;
  return AsLeaf(new_tensor(random.Chance(odds::kBroadcast) ? RandomBroadcastableShape(random, shape)
                                                           : shape));
}

Operand NodeContext::Weights(const Shape& shape, int64_t fan_in) const {
  if (dynamic_range) return DynamicRangeWeights(*this, shape, fan_in);
  if (!x.quantization) return OfShape(shape, fan_in);
  const auto suits = [&](const TensorType& type) {
    return type.dtype == x.dtype && type.shape == shape && IsPerTensor(type);
  };
  if (std::optional<ValueId> id = Existing(suits)) return *id;
  const DTypeSet admitted = (kQuantizedWeights & support.dtypes()) | DTypeSet{x.dtype};
  // Older models have u8 on both sides.
  const bool alike = x.dtype == DType::kU8 && random.Chance(0.5);
  TensorType type = {alike ? x.dtype : RandomWeightDType(random, admitted), shape};
  type.quantization = RandomQuantization(
      random, type, WeightScales(*this, type.rank(), fan_in, odds::kSymmetricWeights));
  return AsLeaf(RandomTensor(random, type, {.mode = profile.mode}));
}

Operand NodeContext::Bias(int64_t filters, int64_t fan_in, const Operand& weights) const {
  if (!x.quantization) return OfShape({filters});
  const bool wide = BitsOf(x.dtype) == 16 && !Departs();
  // About the size of the sum that it is added to.
  const int bits = BitsOf(x.dtype) + BitsOf(partial.TypeOf(weights).dtype) - 4 +
                   std::bit_width(static_cast<uint64_t>(fan_in)) / 2;
  const int64_t most = int64_t{1} << (wide ? bits : std::min(bits, 30));
  std::vector<double> steps(filters);
  for (double& step : steps) step = static_cast<double>(random.Between(-most, most));
  return AsLeaf(MakeTensor({wide ? DType::kI64 : DType::kI32, {filters}}, steps));
}

void NodeContext::FitResult(Proposal& proposal, DType dtype, std::optional<int64_t> axis) const {
  const Fit fit = identity ? Fit::kOperands : random.PickWeighted(odds::kFits);
  if (fit == Fit::kOperands && dtype == x.dtype) {
    proposal.attributes.Set(Attr::kQuantization, x.quantization);
    return;
  }
  proposal.fit = [this, dtype, axis, fit](const Bounds& real) {
    return FittedQuantization(random, real, dtype, fit, {.mode = profile.mode, .axis = axis});
  };
}

}  // namespace lockstep
