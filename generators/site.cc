#include "generators/site.h"

#include <utility>

#include "generators/shapes.h"
#include "specs/scalars.h"

namespace lockstep {
namespace {

// The shape of a constant partner, where the pattern asks for one and the anchor has that axis.
std::optional<Shape> ConstantShape(Partner partner, const Shape& shape) {
  if (partner == Partner::kScalarConstant) return Shape{};
  if (partner == Partner::kPerColumn && !shape.empty()) return Shape{shape.back()};
  if (partner != Partner::kPerChannel || shape.size() < 2) return std::nullopt;
  Shape per_channel(shape.size() - 1, 1);
  per_channel.front() = shape[1];
  return per_channel;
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
  return {MakeTensor(type, std::vector<double>(type.scalar_count(), value)), true};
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
  const auto suits = [&](const TensorType& type) {
    return type.dtype == dtype && !type.quantization && BroadcastShapes(type.shape, shape);
  };
  const auto new_tensor = [&](Shape own) {
    return RandomTensor(random, {dtype, std::move(own)}, {.mood = profile.mood});
  };
  if (partner == Partner::kPatternInput && pattern_input && suits(draft.TypeOf(*pattern_input))) {
    return *pattern_input;
  }
  if (std::optional<Shape> constant = ConstantShape(partner, shape)) {
    return Leaf{new_tensor(*std::move(constant)), true};
  }
  if (std::optional<ValueId> id = Existing(suits)) return *id;
  return AsLeaf(
      new_tensor(random.Chance(odds::kBroadcast) ? RandomBroadcastPartner(random, shape) : shape));
}

}  // namespace lockstep
