#include "reference/converters/common/queries.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "reference/converters/common/constants.h"

namespace lockstep {

Ints AllAxes(int64_t rank) {
  Ints axes(rank);
  std::ranges::iota(axes, 0);
  return axes;
}

Ints ExtraUnitAxes(const Shape& longer, const Shape& shorter) {
  Ints extra;
  size_t matched = 0;
  for (int64_t axis = 0; axis < std::ssize(longer); ++axis) {
    if (matched < shorter.size() && shorter[matched] == longer[axis]) {
      ++matched;
    } else if (longer[axis] == 1) {
      extra.push_back(axis);
    } else {
      return {};
    }
  }
  return matched == shorter.size() ? extra : Ints();
}

std::optional<int64_t> ExtraUnitAxis(const Shape& longer, const Shape& shorter) {
  const Ints axes = ExtraUnitAxes(longer, shorter);
  return axes.size() == 1 ? std::optional(axes.front()) : std::nullopt;
}

Ints StepsOf(const NodeView& v) {
  const Ints& steps = v.attributes.List(Attr::kSteps);
  return steps.empty() ? Ints(v.x.rank(), 1) : steps;
}

bool HasUnitSteps(const NodeView& v) { return std::ranges::count(StepsOf(v), 1) == v.x.rank(); }

std::optional<int64_t> OnlyReversedAxis(const NodeView& v) {
  const Ints steps = StepsOf(v);
  const int64_t axis = std::ranges::find(steps, -1) - steps.begin();
  const bool only =
      v.x == v.y && axis < v.x.rank() && std::ranges::count(steps, 1) == v.x.rank() - 1;
  return only ? std::optional(axis) : std::nullopt;
}

Ints SliceSizes(const NodeView& v, const Ints& starts) {
  Ints sizes = v.y.shape;
  if (!v.Uses(Respelling::kImpliedSizes)) return sizes;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (starts[axis] + sizes[axis] == v.x.shape[axis]) sizes[axis] = -1;
  }
  return sizes;
}

Tensor PadPairsTensor(const Ints& pads) {
  return Transposed(IntegerTensor(pads, DType::kI32, Shape{2, std::ssize(pads) / 2}), {1, 0});
}

bool NearestIsExactInF32(int64_t from, int64_t to, Coordinates coordinates) {
  const bool aligns = coordinates == Coordinates::kAlignCorners;
  const int64_t p = aligns ? from - 1 : from;
  const int64_t q = aligns ? std::max<int64_t>(to - 1, 1) : to;
  const int64_t half_pixel = aligns || coordinates == Coordinates::kAsymmetric ? 0 : 1;
  const float scale = static_cast<float>(p) / static_cast<float>(q);
  for (int64_t i = 0; i < to; ++i) {
    const float at = static_cast<float>(2 * i + half_pixel) / 2 * scale;
    const int64_t exact = ((2 * i + half_pixel) * p + (aligns ? q : 0)) / (2 * q);
    if (static_cast<int64_t>(aligns ? std::round(at) : std::floor(at)) != exact) return false;
  }
  return true;
}

bool SumIsTooFine(const NodeView& v) {
  if (!v.x.quantization) return false;
  const auto scale = [](const TensorType& type) -> double {
    return type.quantization->scales.front();
  };
  const double room = v.x.dtype == DType::kI16 ? 0x1p15 : 0x1p20;
  return 2 * std::max(scale(v.x), scale(v.TypeOf(1))) >= room * scale(v.y);
}

UnsupportedReason CheckHasAxes(const NodeView& v) {
  return Unless(!v.attributes.List(Attr::kAxes).empty(), "it needs at least one axis");
}

UnsupportedReason CheckDropsAxis(const NodeView& v) {
  return Unless(!v.attributes.Flag(Attr::kKeepDims), "it cannot keep the axis");
}

UnsupportedReason CheckLastAxis(const NodeView& v) {
  return Unless(v.axis() == v.x.rank() - 1, "it works only on the last axis");
}

UnsupportedReason CheckRankFour(const NodeView& v) {
  return Unless(v.x.rank() == 4, "it takes rank 4");
}

UnsupportedReason CheckNoBroadcast(const NodeView& v) {
  const auto has_full_shape = [&](ValueId id) { return v.graph.TypeOf(id).shape == v.y.shape; };
  return Unless(std::ranges::all_of(v.node.operands, has_full_shape), "it does not broadcast");
}

UnsupportedReason CheckTiesAway(const NodeView& v) {
  return Unless(v.attributes.Chosen<Ties>(Attr::kTies) != Ties::kEven,
                "it rounds ties away from zero");
}

UnsupportedReason CheckNoSaturation(const NodeView& v) {
  return Unless(v.attributes.Chosen<Overflow>(Attr::kOverflow) != Overflow::kSaturate,
                "its casts do not saturate");
}

UnsupportedReason CheckUsualHardSigmoid(const NodeView& v) {
  return Unless(v.attributes.Real(Attr::kAlpha) == 1.0 / 6 && v.attributes.Real(Attr::kBeta) == 0.5,
                "its slope and offset are fixed");
}

}  // namespace lockstep
