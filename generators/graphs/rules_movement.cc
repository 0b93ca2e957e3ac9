#include <algorithm>
#include <numeric>
#include <utility>

#include "generators/graphs/form_rules.h"
#include "generators/random/shapes.h"
#include "specs/ops/signature.h"

namespace lockstep {
namespace {

Proposal Reshape(const NodeContext& context) {
  const Shape shape =
      context.identity ? context.x.shape : RandomReshape(context.random, context.x.shape);
  return {context.op, {context.data}, {{Attr::kShape, shape}}};
}

Proposal Transpose(const NodeContext& context) {
  Ints permutation(context.x.rank());
  std::ranges::iota(permutation, 0);
  if (context.x.rank() >= 2 && context.Departs()) {
    std::swap(permutation.back(), permutation[permutation.size() - 2]);
  } else if (!context.identity) {
    context.random.Shuffle(permutation);
  }
  return {context.op, {context.data}, {{Attr::kPermutation, permutation}}};
}

Proposal Broadcast(const NodeContext& context) {
  Shape shape = context.x.shape;
  if (!context.identity) {
    if (shape.size() < kMaxRank && context.random.Chance(0.5)) shape.insert(shape.begin(), 1);
    for (int64_t& dim : shape) {
      if (dim != 1 || context.Departs()) continue;
      dim = context.random.Chance(odds::kEmpty) ? 0 : context.random.Pick({2, 2, 3, 4, 9, 17});
    }
  }
  return {context.op, {context.data}, {{Attr::kShape, shape}}};
}

Proposal Slice(const NodeContext& context) {
  Random& random = context.random;
  Ints starts(context.x.rank(), 0);
  Ints sizes = context.x.shape;
  Ints steps(context.x.rank(), 1);
  const int64_t sure_axis = RandomAxis(random, context.x.rank());
  for (int64_t axis = 0; axis < context.x.rank() && !context.identity; ++axis) {
    const int64_t length = context.x.shape[axis];
    if (length == 0 || (axis != sure_axis && !context.Departs())) continue;
    if (context.Departs()) steps[axis] = random.Pick({2, 3, -1, -1, -2});
    const int64_t stride = std::abs(steps[axis]);
    const int64_t most = (length - 1) / stride + 1;
    sizes[axis] = random.Between((most + 1) / 2, most);
    const int64_t span = (sizes[axis] - 1) * stride;
    starts[axis] = random.Between(0, length - 1 - span) + (steps[axis] < 0 ? span : 0);
    if (random.Chance(odds::kEmpty)) sizes[axis] = 0;
  }
  if (steps == Ints(steps.size(), 1)) steps.clear();
  return {context.op,
          {context.data},
          {{Attr::kStarts, starts}, {Attr::kSizes, sizes}, {Attr::kSteps, steps}}};
}

Proposal Concat(const NodeContext& context) {
  Random& random = context.random;
  const int64_t axis = RandomAxis(random, context.x.rank());
  const auto with_length = [&](int64_t length) {
    TensorType type = context.x;
    type.shape[axis] = length;
    return type;
  };
  const auto joins = [&](const TensorType& type) {
    return type.rank() == context.x.rank() && type == with_length(type.shape[axis]);
  };
  Proposal proposal = {context.op, {context.data}, {{Attr::kAxis, axis}}};
  for (int64_t more = context.identity ? 0 : random.Pick({1, 1, 1, 2, 2, 4}); more > 0; --more) {
    if (std::optional<ValueId> id = context.Existing(joins)) {
      proposal.operands.emplace_back(*id);
    } else {
      const int64_t length = random.Between(context.Departs() ? 0 : 1, context.x.shape[axis] + 1);
      proposal.operands.emplace_back(context.NewLeaf(with_length(length).shape));
    }
  }
  random.Shuffle(proposal.operands);
  return proposal;
}

Proposal Split(const NodeContext& context) {
  const int64_t axis = RandomAxis(context.random, context.x.rank());
  int64_t left = context.x.shape[axis];
  Ints sizes;
  for (int64_t cuts = context.identity ? 0 : context.random.Pick({1, 1, 2}); cuts > 0; --cuts) {
    const int64_t margin = left >= 2 && !context.random.Chance(odds::kEmpty) ? 1 : 0;
    if (left < 2 && !context.Departs()) break;
    sizes.push_back(context.random.Between(margin, left - margin));
    left -= sizes.back();
  }
  sizes.push_back(left);
  return {context.op, {context.data}, {{Attr::kAxis, axis}, {Attr::kSizes, sizes}}};
}

Proposal Pad(const NodeContext& context) {
  Random& random = context.random;
  const PadMode mode =
      random.Pick({PadMode::kConstant, PadMode::kConstant, PadMode::kConstant, PadMode::kReflect,
                   PadMode::kEdge, PadMode::kSymmetric, PadMode::kWrap});
  const int64_t rank = context.x.rank();
  // Padding only the spatial axes is what optimisers fold into a convolution or a pool.
  const int64_t first_axis = rank > 2 && !context.Departs() ? 2 : 0;
  Ints pads(2 * rank, 0);
  for (int64_t i = 0; i < 2 * rank && !context.identity; ++i) {
    const int64_t length = context.x.shape[i % rank];
    const int64_t most = std::min<int64_t>(LongestPad(mode, length), 3);
    if (i % rank >= first_axis && random.Chance(0.6)) pads[i] = random.Between(0, most);
  }
  Proposal proposal = {context.op, {context.data}, {{Attr::kPads, pads}, {Attr::kMode, mode}}};
  if (mode == PadMode::kConstant) {
    proposal.operands.push_back(random.Chance(0.5) ? context.Filled({}, 0) : context.OfShape({}));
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
