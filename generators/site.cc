#include "generators/site.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "generators/scales.h"
#include "generators/shapes.h"
#include "specs/operand_types.h"
#include "specs/scalars.h"

namespace lockstep {
namespace {

// The shape of a constant partner, where the pattern asks for one and the anchor has that axis.
// On an axis of length 1 it may stretch the anchor, which a rewrite must not overlook.
std::optional<Shape> ConstantShape(Random& random, Partner partner, const Shape& shape) {
  const auto length = [&](int64_t own) {
    return own == 1 && random.Chance(odds::kStretchedAxis) ? random.Between(2, 4) : own;
  };
  if (partner == Partner::kScalarConstant) return Shape{};
  if (partner == Partner::kPerColumn && !shape.empty()) return Shape{length(shape.back())};
  if (partner != Partner::kPerChannel || shape.size() < 2) return std::nullopt;
  Shape per_channel(shape.size() - 1, 1);
  per_channel.front() = length(shape[1]);
  return per_channel;
}

bool IsPerTensor(const TensorType& type) { return type.quantization && !type.quantization->axis; }

ScaleStyle WeightScales(const Site& site, int64_t rank, int64_t fan_in, double symmetric_chance) {
  ScaleStyle style = {site.profile.mood, 4 / std::sqrt(static_cast<double>(fan_in) + 1),
                      symmetric_chance};
  if (site.random.Chance(odds::kPerAxis)) style.axis = FilterAxis(site.op, rank);
  return style;
}

Leaf DynamicRangeWeights(const Site& site, const Shape& shape, int64_t fan_in) {
  Random& random = site.random;
  TensorType type = {RandomWeightDType(random, kDynamicRangeWeights & site.support.dtypes()),
                     shape};
  type.quantization = RandomQuantization(random, type, WeightScales(site, type.rank(), fan_in, 1));
  std::vector<Scalar> stored = ReadScalars(RandomTensor(random, type, {.mood = site.profile.mood}));
  // TFLite's specification keeps weights from -128, and its kernels for x86 rely on that.
  std::ranges::replace(stored, Scalar{-128}, Scalar{-127});
  if (random.Chance(odds::kPrunedWeights)) {
    const double kept = odds::kWeightsLeftInFilter / static_cast<double>(fan_in + 1);
    for (Scalar& weight : stored) weight = random.Chance(kept) ? weight : 0;
  }
  return {MakeTensor(type, stored), random.Chance(odds::kConstantDynamicRangeWeights)};
}

}  // namespace

Leaf Site::AsLeaf(Tensor tensor) const {
  return {std::move(tensor), random.Chance(profile.share_of_constants)};
}

Leaf Site::NewLeaf(Shape shape, int64_t fan_in) const {
  return AsLeaf(RandomTensor(random, x.WithShape(std::move(shape)),
                             {.mood = profile.mood, .fan_in = fan_in}));
}

Leaf Site::Filled(Shape shape, double value) const {
  const TensorType type = x.WithShape(std::move(shape));
  if (x.quantization) value = StoredInteger(x, value);
  return {MakeTensor(type, std::vector<double>(type.scalar_count(), value)), true};
}

Leaf Site::Indices(Shape shape, const Ints& lengths) const {
  const TensorType type = {random.Pick({DType::kI32, DType::kI64}), std::move(shape)};
  const bool negative = Departs();
  std::vector<double> indices(type.element_count());
  for (size_t i = 0; i < indices.size(); ++i) {
    const int64_t length = lengths[i % lengths.size()];
    indices[i] = static_cast<double>(random.Between(negative ? -length : 0, length - 1));
  }
  return AsLeaf(MakeTensor(type, indices));
}

std::optional<ValueId> Site::Existing(const std::function<bool(const TensorType&)>& accepts) const {
  if (!random.Chance(odds::kExistingPartner)) return std::nullopt;
  // Looking only so far back keeps the time for each node the same in a large graph.
  constexpr size_t kReach = 32;
  const size_t count = draft.graph().values().size();
  std::vector<ValueId> candidates;
  for (ValueId id = count - std::min(count, kReach); id < count; ++id) {
    if (accepts(draft.graph().TypeOf(id))) candidates.push_back(id);
  }
  if (candidates.empty()) return std::nullopt;
  return random.Pick(candidates);
}

Operand Site::OfShape(const Shape& shape, int64_t fan_in) const {
  const TensorType wanted = x.WithShape(shape);
  if (auto id = Existing([&](const TensorType& type) { return type == wanted; })) return *id;
  return NewLeaf(shape, fan_in);
}

Operand Site::BroadcastingWith(const Shape& shape, DType dtype) const {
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
      type.quantization = RandomQuantization(random, type, {profile.mood, SpanOf(x)});
    return RandomTensor(random, type, {.mood = profile.mood});
  };
  if (partner == Partner::kPatternInput && pattern_input && suits(draft.TypeOf(*pattern_input))) {
    return *pattern_input;
  }
  if (std::optional<Shape> constant = ConstantShape(random, partner, shape)) {
    return Leaf{new_tensor(*std::move(constant)), true};
  }
  if (std::optional<ValueId> id = Existing(suits)) return *id;
  return AsLeaf(
      new_tensor(random.Chance(odds::kBroadcast) ? RandomBroadcastPartner(random, shape) : shape));
}

Operand Site::Weights(const Shape& shape, int64_t fan_in) const {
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
  return AsLeaf(RandomTensor(random, type, {.mood = profile.mood}));
}

Operand Site::Bias(int64_t filters, int64_t fan_in, const Operand& weights) const {
  if (!x.quantization) return OfShape({filters});
  const bool wide = BitsOf(x.dtype) == 16 && !Departs();
  // About the size of the sum that it is added to.
  const int bits = BitsOf(x.dtype) + BitsOf(draft.TypeOf(weights).dtype) - 4 +
                   std::bit_width(static_cast<uint64_t>(fan_in)) / 2;
  const int64_t most = int64_t{1} << (wide ? bits : std::min(bits, 30));
  std::vector<double> steps(filters);
  for (double& step : steps) step = static_cast<double>(random.Between(-most, most));
  return AsLeaf(MakeTensor({wide ? DType::kI64 : DType::kI32, {filters}}, steps));
}

void Site::FitResult(Proposal& proposal, DType dtype, std::optional<int64_t> axis) const {
  const Fit fit = identity ? Fit::kOperands : random.PickWeighted(odds::kFits);
  if (fit == Fit::kOperands && dtype == x.dtype) {
    proposal.attributes.Set(Attr::kQuantization, x.quantization);
    return;
  }
  proposal.fit = [this, dtype, axis, fit](const Bounds& real) {
    return FittedQuantization(random, real, dtype, fit, {.mood = profile.mood, .axis = axis});
  };
}

}  // namespace lockstep
