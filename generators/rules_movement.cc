#include <algorithm>
#include <numeric>
#include <utility>

#include "generators/form_rules.h"
#include "generators/shapes.h"
#include "specs/signature.h"

namespace lockstep {
namespace {

Proposal Reshape(const Site& site) {
  const Shape shape = site.identity ? site.x.shape : RandomReshape(site.random, site.x.shape);
  return {site.op, {site.anchor}, {{Attr::kShape, shape}}};
}

Proposal Transpose(const Site& site) {
  Ints permutation(site.x.rank());
  std::ranges::iota(permutation, 0);
  if (site.x.rank() >= 2 && site.Departs()) {
    std::swap(permutation.back(), permutation[permutation.size() - 2]);
  } else if (!site.identity) {
    site.random.Shuffle(permutation);
  }
  return {site.op, {site.anchor}, {{Attr::kPermutation, permutation}}};
}

Proposal Broadcast(const Site& site) {
  Shape shape = site.x.shape;
  if (!site.identity) {
    if (shape.size() < kMaxRank && site.random.Chance(0.5)) shape.insert(shape.begin(), 1);
    for (int64_t& dim : shape) {
      if (dim != 1 || site.Departs()) continue;
      dim = site.random.Chance(odds::kEmpty) ? 0 : site.random.Pick({2, 2, 3, 4, 9, 17});
    }
  }
  return {site.op, {site.anchor}, {{Attr::kShape, shape}}};
}

Proposal Slice(const Site& site) {
  Random& random = site.random;
  Ints starts(site.x.rank(), 0);
  Ints sizes = site.x.shape;
  Ints steps(site.x.rank(), 1);
  const int64_t sure_axis = RandomAxis(random, site.x.rank());
  for (int64_t axis = 0; axis < site.x.rank() && !site.identity; ++axis) {
    const int64_t length = site.x.shape[axis];
    if (length == 0 || (axis != sure_axis && !site.Departs())) continue;
    if (site.Departs()) steps[axis] = random.Pick({2, 3, -1, -1, -2});
    const int64_t stride = std::abs(steps[axis]);
    const int64_t most = (length - 1) / stride + 1;
    sizes[axis] = random.Between((most + 1) / 2, most);
    const int64_t span = (sizes[axis] - 1) * stride;
    starts[axis] = random.Between(0, length - 1 - span) + (steps[axis] < 0 ? span : 0);
    if (random.Chance(odds::kEmpty)) sizes[axis] = 0;
  }
  if (steps == Ints(steps.size(), 1)) steps.clear();
  return {site.op,
          {site.anchor},
          {{Attr::kStarts, starts}, {Attr::kSizes, sizes}, {Attr::kSteps, steps}}};
}

Proposal Concat(const Site& site) {
  Random& random = site.random;
  const int64_t axis = RandomAxis(random, site.x.rank());
  const auto with_length = [&](int64_t length) {
    TensorType type = site.x;
    type.shape[axis] = length;
    return type;
  };
  const auto joins = [&](const TensorType& type) {
    return type.rank() == site.x.rank() && type == with_length(type.shape[axis]);
  };
  Proposal proposal = {site.op, {site.anchor}, {{Attr::kAxis, axis}}};
  for (int64_t more = site.identity ? 0 : random.Pick({1, 1, 1, 2, 2, 4}); more > 0; --more) {
    if (std::optional<ValueId> id = site.Existing(joins)) {
      proposal.operands.emplace_back(*id);
    } else {
      const int64_t length = random.Between(site.Departs() ? 0 : 1, site.x.shape[axis] + 1);
      proposal.operands.emplace_back(site.NewLeaf(with_length(length).shape));
    }
  }
  random.Shuffle(proposal.operands);
  return proposal;
}

Proposal Split(const Site& site) {
  const int64_t axis = RandomAxis(site.random, site.x.rank());
  int64_t left = site.x.shape[axis];
  Ints sizes;
  for (int64_t cuts = site.identity ? 0 : site.random.Pick({1, 1, 2}); cuts > 0; --cuts) {
    const int64_t margin = left >= 2 && !site.random.Chance(odds::kEmpty) ? 1 : 0;
    if (left < 2 && !site.Departs()) break;
    sizes.push_back(site.random.Between(margin, left - margin));
    left -= sizes.back();
  }
  sizes.push_back(left);
  return {site.op, {site.anchor}, {{Attr::kAxis, axis}, {Attr::kSizes, sizes}}};
}

Proposal Pad(const Site& site) {
  Random& random = site.random;
  const PadMode mode =
      random.Pick({PadMode::kConstant, PadMode::kConstant, PadMode::kConstant, PadMode::kReflect,
                   PadMode::kEdge, PadMode::kSymmetric, PadMode::kWrap});
  const int64_t rank = site.x.rank();
  // Padding only the spatial axes is what optimisers fold into a convolution or a pool.
  const int64_t first_axis = rank > 2 && !site.Departs() ? 2 : 0;
  Ints pads(2 * rank, 0);
  for (int64_t i = 0; i < 2 * rank && !site.identity; ++i) {
    const int64_t length = site.x.shape[i % rank];
    const int64_t most = std::min<int64_t>(LongestPad(mode, length), 3);
    if (i % rank >= first_axis && random.Chance(0.6)) pads[i] = random.Between(0, most);
  }
  Proposal proposal = {site.op, {site.anchor}, {{Attr::kPads, pads}, {Attr::kMode, mode}}};
  if (mode == PadMode::kConstant) {
    proposal.operands.push_back(random.Chance(0.5) ? site.Filled({}, 0) : site.OfShape({}));
  }
  return proposal;
}

}  // namespace

std::span<const FormRule> MovementRules() {
  static constexpr auto kRules = std::to_array<FormRule>({
      {Form::kReshape, Reshape},
      {Form::kTranspose, Transpose},
      {Form::kBroadcast, Broadcast},
      {.form = Form::kSlice, .propose = Slice, .min_rank = 1},
      {.form = Form::kConcat, .propose = Concat, .min_rank = 1},
      {.form = Form::kSplit, .propose = Split, .min_rank = 1},
      {Form::kPad, Pad},

  });
  return kRules;
}

}  // namespace lockstep
