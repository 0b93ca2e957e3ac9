#include <algorithm>
#include <utility>

#include "generators/graphs/form_rules.h"
#include "generators/random/shapes.h"
#include "specs/ops/signature.h"

namespace lockstep {
namespace {

// Mostly one that is longer than 1, where the operator has work to do.
int64_t BusyAxis(const NodeContext& context) {
  int64_t axis = RandomAxis(context.random, context.x.rank());
  for (int tries = 0; tries < 3 && context.x.shape[axis] == 1; ++tries) {
    axis = RandomAxis(context.random, context.x.rank());
  }
  return axis;
}

Proposal OverAxes(const NodeContext& context) {
  Ints axes;
  if (context.x.rank() > 0 && !context.identity) {
    const int64_t first = BusyAxis(context);
    const double more = context.Departs() ? 0.5 : 0;
    for (int64_t axis = 0; axis < context.x.rank(); ++axis) {
      if (axis == first || context.random.Chance(more)) axes.push_back(axis);
    }
  }
  return {context.op,
          {context.data},
          {{Attr::kAxes, axes}, {Attr::kKeepDims, context.random.Chance(0.5)}}};
}

Proposal ArgExtremum(const NodeContext& context) {
  return {context.op,
          {context.data},
          {{Attr::kAxis, BusyAxis(context)}, {Attr::kKeepDims, context.Departs()}}};
}

Proposal TopK(const NodeContext& context) {
  const int64_t axis = BusyAxis(context);
  constexpr int64_t kMostPicks = 70;
  const int64_t most = std::min(context.x.shape[axis], kMostPicks);
  const int64_t k =
      most == 0 || context.random.Chance(odds::kEmpty) ? 0 : context.random.Between(1, most);
  return {context.op, {context.data}, {{Attr::kAxis, axis}, {Attr::kK, k}}};
}

Proposal AlongAxis(const NodeContext& context) {
  return {context.op, {context.data}, {{Attr::kAxis, BusyAxis(context)}}};
}

void AddScaleAndBias(const NodeContext& context, const Shape& shape, Proposal& proposal) {
  while (proposal.operands.size() < MostOperands(SpecOf(context.op).form) &&
         context.random.Chance(odds::kOptionalOperand)) {
    proposal.operands.push_back(context.OfShape(shape));
  }
}

Proposal LayerNorm(const NodeContext& context) {
  const int64_t axis = BusyAxis(context);
  Proposal proposal = {context.op, {context.data}, {{Attr::kAxis, axis}}};
  AddScaleAndBias(context, Shape(context.x.shape.begin() + axis, context.x.shape.end()), proposal);
  return proposal;
}

Proposal GroupNorm(const NodeContext& context) {
  const int64_t channels = context.x.shape[1];
  Proposal proposal = {context.op, {context.data}};
  if (context.op == Op::kGroupNorm)
    proposal.attributes.Set(Attr::kGroups, RandomDivisor(context.random, channels));
  AddScaleAndBias(context, {channels}, proposal);
  return proposal;
}

Proposal BatchNorm(const NodeContext& context) {
  const Shape channels = {context.x.shape[1]};
  Proposal proposal = {context.op, {context.data}};
  for (int i = 0; i < 3; ++i) proposal.operands.push_back(context.OfShape(channels));
  proposal.operands.emplace_back(
      context.AsLeaf(RandomTensor(context.random, context.x.WithShape(channels),
                                  {.mode = context.profile.mode, .non_negative = true})));
  return proposal;
}

Proposal LocalResponseNorm(const NodeContext& context) {
  return {
      context.op, {context.data}, {{Attr::kSize, context.random.Pick({1, 2, 3, 3, 4, 5, 5, 9})}}};
}

Proposal MatMul(const NodeContext& context) {
  Random& random = context.random;
  const Shape& x = context.x.shape;
  const bool on_the_right = !context.dynamic_range && random.Chance(odds::kSwappedOperands);
  const int64_t depth = on_the_right ? x[x.size() - 2] : x.back();
  const int64_t elements = std::max<int64_t>(context.x.element_count(), 1);
  const int64_t most_elements = context.profile.MostElements();
  const int64_t length =
      random.Chance(odds::kEmpty)
          ? 0
          : DimensionUpTo(random, std::min({context.profile.MostWork() / elements,
                                            most_elements * std::max<int64_t>(depth, 1) / elements,
                                            most_elements / std::max<int64_t>(depth, 1)}));
  Shape other;
  if (context.Departs()) other = Shape(x.begin(), x.end() - 2);
  if (other.size() < kMaxRank - 2 && context.Departs())
    other = RandomBroadcastableShape(random, other);
  // The other operand may have fewer axes than the batch, and still have gained one that does not
  // broadcast with it.
  if (!BroadcastShapes(other, std::span(x).first(x.size() - 2))) other.clear();
  // The batch axes must not take the other operand past the size that bounds a case's memory.
  if (ElementCount(other) * depth * length > most_elements) other.clear();
  other.append_range(on_the_right ? Shape{length, depth} : Shape{depth, length});
  Proposal proposal = {
      context.op,
      {context.data, on_the_right ? context.OfShape(other, depth) : context.Weights(other, depth)}};
  if (context.dynamic_range)
    proposal.attributes.Set(Attr::kAsymmetric, random.Chance(odds::kAsymmetric));
  if (on_the_right) std::swap(proposal.operands[0], proposal.operands[1]);
  if (context.Departs()) {
    proposal.operands.push_back(
        context.Bias(on_the_right ? x.back() : length, depth, proposal.operands[1]));
  }
  return proposal;
}

}  // namespace

std::span<const FormRule> ComputeRules() {
  static constexpr auto kRules = std::to_array<FormRule>({
      {Form::kAccumulation, OverAxes},
      {.form = Form::kExtremum, .propose = OverAxes, .needs_elements = true},
      {.form = Form::kArgExtremum, .propose = ArgExtremum, .min_rank = 1, .needs_elements = true},
      {.form = Form::kTopK, .propose = TopK, .min_rank = 1},
      {.form = Form::kAlongAxis, .propose = AlongAxis, .min_rank = 1},
      {.form = Form::kLayerNorm, .propose = LayerNorm, .min_rank = 1},
      {.form = Form::kRmsNorm, .propose = LayerNorm, .min_rank = 1},
      {.form = Form::kGroupNorm, .propose = GroupNorm, .min_rank = 2},
      {.form = Form::kBatchNorm, .propose = BatchNorm, .min_rank = 2},
      {.form = Form::kLocalResponseNorm, .propose = LocalResponseNorm, .min_rank = 2},
      {.form = Form::kMatMul, .propose = MatMul, .min_rank = 2},
  });
  return kRules;
}

}  // namespace lockstep
