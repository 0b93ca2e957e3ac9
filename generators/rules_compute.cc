#include <algorithm>
#include <utility>

#include "generators/form_rules.h"
#include "generators/shapes.h"
#include "specs/signature.h"

namespace lockstep {
namespace {

// Mostly one that is longer than 1, where the operator has work to do.
int64_t BusyAxis(const Site& site) {
  int64_t axis = RandomAxis(site.random, site.x.rank());
  for (int tries = 0; tries < 3 && site.x.shape[axis] == 1; ++tries) {
    axis = RandomAxis(site.random, site.x.rank());
  }
  return axis;
}

Proposal OverAxes(const Site& site) {
  Ints axes;
  if (site.x.rank() > 0 && !site.identity) {
    const int64_t first = BusyAxis(site);
    const double more = site.Departs() ? 0.5 : 0;
    for (int64_t axis = 0; axis < site.x.rank(); ++axis) {
      if (axis == first || site.random.Chance(more)) axes.push_back(axis);
    }
  }
  return {
      site.op, {site.anchor}, {{Attr::kAxes, axes}, {Attr::kKeepDims, site.random.Chance(0.5)}}};
}

Proposal ArgExtremum(const Site& site) {
  return {
      site.op, {site.anchor}, {{Attr::kAxis, BusyAxis(site)}, {Attr::kKeepDims, site.Departs()}}};
}

Proposal TopK(const Site& site) {
  const int64_t axis = BusyAxis(site);
  constexpr int64_t kMostPicks = 70;
  const int64_t most = std::min(site.x.shape[axis], kMostPicks);
  const int64_t k =
      most == 0 || site.random.Chance(odds::kEmpty) ? 0 : site.random.Between(1, most);
  return {site.op, {site.anchor}, {{Attr::kAxis, axis}, {Attr::kK, k}}};
}

Proposal AlongAxis(const Site& site) {
  return {site.op, {site.anchor}, {{Attr::kAxis, BusyAxis(site)}}};
}

void AddScaleAndBias(const Site& site, const Shape& shape, Proposal& proposal) {
  while (proposal.operands.size() < MostOperands(SpecOf(site.op).form) &&
         site.random.Chance(odds::kOptionalOperand)) {
    proposal.operands.push_back(site.OfShape(shape));
  }
}

Proposal LayerNorm(const Site& site) {
  const int64_t axis = BusyAxis(site);
  Proposal proposal = {site.op, {site.anchor}, {{Attr::kAxis, axis}}};
  AddScaleAndBias(site, Shape(site.x.shape.begin() + axis, site.x.shape.end()), proposal);
  return proposal;
}

Proposal GroupNorm(const Site& site) {
  const int64_t channels = site.x.shape[1];
  Proposal proposal = {site.op, {site.anchor}};
  if (site.op == Op::kGroupNorm)
    proposal.attributes.Set(Attr::kGroups, RandomDivisor(site.random, channels));
  AddScaleAndBias(site, {channels}, proposal);
  return proposal;
}

Proposal BatchNorm(const Site& site) {
  const Shape channels = {site.x.shape[1]};
  Proposal proposal = {site.op, {site.anchor}};
  for (int i = 0; i < 3; ++i) proposal.operands.push_back(site.OfShape(channels));
  proposal.operands.emplace_back(site.AsLeaf(RandomTensor(
      site.random, site.x.WithShape(channels), {.mood = site.profile.mood, .non_negative = true})));
  return proposal;
}

Proposal LocalResponseNorm(const Site& site) {
  return {site.op, {site.anchor}, {{Attr::kSize, site.random.Pick({1, 2, 3, 3, 4, 5, 5, 9})}}};
}

Proposal MatMul(const Site& site) {
  Random& random = site.random;
  const Shape& x = site.x.shape;
  const bool on_the_right = !site.dynamic_range && random.Chance(odds::kSwappedOperands);
  const int64_t depth = on_the_right ? x[x.size() - 2] : x.back();
  const int64_t elements = std::max<int64_t>(site.x.element_count(), 1);
  const int64_t most_elements = site.profile.MostElements();
  const int64_t length =
      random.Chance(odds::kEmpty)
          ? 0
          : DimensionUpTo(random, std::min({site.profile.MostWork() / elements,
                                            most_elements * std::max<int64_t>(depth, 1) / elements,
                                            most_elements / std::max<int64_t>(depth, 1)}));
  Shape other;
  if (site.Departs()) other = Shape(x.begin(), x.end() - 2);
  if (other.size() < kMaxRank - 2 && site.Departs()) other = RandomBroadcastPartner(random, other);
  // A partner that is shorter than the batch may still have grown an axis that must match it.
  if (!BroadcastShapes(other, std::span(x).first(x.size() - 2))) other.clear();
  // A batch must not multiply the partner past the size that bounds a case's memory.
  if (ElementCount(other) * depth * length > most_elements) other.clear();
  other.append_range(on_the_right ? Shape{length, depth} : Shape{depth, length});
  Proposal proposal = {
      site.op,
      {site.anchor, on_the_right ? site.OfShape(other, depth) : site.Weights(other, depth)}};
  if (site.dynamic_range)
    proposal.attributes.Set(Attr::kAsymmetric, random.Chance(odds::kAsymmetric));
  if (on_the_right) std::swap(proposal.operands[0], proposal.operands[1]);
  if (site.Departs()) {
    proposal.operands.push_back(
        site.Bias(on_the_right ? x.back() : length, depth, proposal.operands[1]));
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
