#include <algorithm>
#include <bit>
#include <utility>

#include "generators/form_rules.h"
#include "generators/shapes.h"
#include "specs/window.h"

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

// A dimension from 1 to about `most`.
int64_t DimensionUpTo(Random& random, int64_t most) {
  const int64_t bits = std::bit_width(static_cast<uint64_t>(std::max<int64_t>(most, 1))) - 1;
  return RandomDimension(random, random.Between(0, bits));
}

Proposal Reduction(const Site& site) {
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
  return {site.op,
          {site.anchor},
          {{Attr::kAxis, axis}, {Attr::kK, k}, {Attr::kSmallest, site.Departs()}}};
}

Proposal Softmax(const Site& site) {
  return {site.op, {site.anchor}, {{Attr::kAxis, BusyAxis(site)}}};
}

Proposal LayerNorm(const Site& site) {
  const int64_t axis = BusyAxis(site);
  Proposal proposal = {site.op, {site.anchor}, {{Attr::kAxis, axis}}};
  if (site.Departs())
    proposal.attributes.Set(Attr::kEpsilon, site.random.Pick({0., 1e-12, 1e-3, .5}));
  const Shape normalised(site.x.shape.begin() + axis, site.x.shape.end());
  while (proposal.operands.size() < 3 && site.random.Chance(odds::kOptionalOperand)) {
    proposal.operands.push_back(site.OfShape(normalised));
  }
  return proposal;
}

Proposal MatMul(const Site& site) {
  Random& random = site.random;
  const Shape& x = site.x.shape;
  const bool on_the_right = random.Chance(odds::kSwappedOperands);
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
  other.append_range(on_the_right ? Shape{length, depth} : Shape{depth, length});
  Proposal proposal = {site.op, {site.anchor, site.OfShape(other, depth)}};
  if (on_the_right) std::swap(proposal.operands[0], proposal.operands[1]);
  return proposal;
}

// A window that fits, with at most `most_taps` taps. In a pool, each position holds an element.
Window RandomWindow(const Site& site, int64_t most_taps) {
  Random& random = site.random;
  const bool pool = site.op != Op::kConv;
  const bool strided = site.Departs();
  const bool dilated = site.op != Op::kAvgPool && site.Departs();
  const bool padded = !site.identity && random.Chance(0.5);
  const bool lopsided = site.Departs();
  const bool whole_input = pool && site.Departs() && site.Departs();
  Window window;
  for (int64_t input : std::span(site.x.shape).subspan(2)) {
    WindowAxis axis = {.input = input};
    if (!site.identity) axis.kernel = whole_input ? input : random.PickWeighted(odds::kKernelSizes);
    axis.kernel = std::min(axis.kernel, std::max<int64_t>(most_taps, 1));
    if (strided) axis.stride = random.Between(1, 3);
    if (dilated) axis.dilation = random.Between(1, pool ? std::min<int64_t>(input, 3) : 3);
    if (!padded) axis.kernel = std::clamp<int64_t>((input - 1) / axis.dilation + 1, 1, axis.kernel);
    const int64_t most_pad = pool ? axis.extent() - 1 : axis.extent();
    if (padded) {
      axis.pad_start = random.Chance(0.5) ? axis.extent() / 2 : random.Between(0, most_pad);
      axis.pad_end = lopsided ? random.Between(0, most_pad) : axis.pad_start;
    }
    axis.pad_end += std::max<int64_t>(axis.extent() - axis.padded(), 0);
    most_taps /= axis.kernel;
    window.push_back(axis);
  }
  return window;
}

Attributes WindowAttributes(const Window& window) {
  Attributes attributes;
  const auto set_unless_neutral = [&](Attr attr, Ints values, int64_t neutral) {
    if (values != Ints(values.size(), neutral)) attributes.Set(attr, std::move(values));
  };
  Ints pads = Each(window, &WindowAxis::pad_start);
  pads.append_range(Each(window, &WindowAxis::pad_end));
  set_unless_neutral(Attr::kPads, std::move(pads), 0);
  set_unless_neutral(Attr::kStrides, Each(window, &WindowAxis::stride), 1);
  set_unless_neutral(Attr::kDilations, Each(window, &WindowAxis::dilation), 1);
  return attributes;
}

int64_t WorkPerElement(const Site& site) {
  return site.profile.MostWork() / std::max<int64_t>(site.x.element_count(), 1);
}

int64_t RandomDivisor(Random& random, int64_t number) {
  Ints divisors = {1};
  for (int64_t divisor = 2; divisor <= number; ++divisor) {
    if (number % divisor == 0) divisors.push_back(divisor);
  }
  return random.Chance(0.5) ? divisors.back() : random.Pick(divisors);
}

Proposal Conv(const Site& site) {
  const Window window = RandomWindow(site, WorkPerElement(site) / 2);
  const Ints kernel = Each(window, &WindowAxis::kernel);
  const int64_t channels = site.x.shape[1];
  const int64_t groups = site.Departs() ? RandomDivisor(site.random, channels) : 1;
  const int64_t fan_in = channels / groups * ElementCount(kernel);
  int64_t positions = site.x.shape[0];
  for (const WindowAxis& axis : window) positions *= axis.output();
  const int64_t most_filters =
      std::min(site.profile.MostWork() / std::max<int64_t>(positions * fan_in, 1),
               site.profile.MostElements() / std::max<int64_t>({positions, fan_in, 1}));
  const int64_t filters = groups * DimensionUpTo(site.random, most_filters / groups);

  Shape weights = {filters, channels / groups};
  weights.append_range(kernel);
  Proposal proposal = {
      site.op, {site.anchor, site.OfShape(weights, fan_in)}, WindowAttributes(window)};
  proposal.attributes.Set(Attr::kGroups, groups);
  if (site.random.Chance(0.5)) proposal.operands.push_back(site.OfShape({filters}));
  return proposal;
}

Proposal Pool(const Site& site) {
  const Window window = RandomWindow(site, WorkPerElement(site));
  Proposal proposal = {site.op, {site.anchor}, WindowAttributes(window)};
  proposal.attributes.Set(Attr::kKernel, Each(window, &WindowAxis::kernel));
  if (site.op == Op::kAvgPool)
    proposal.attributes.Set(Attr::kCountPadding, site.random.Chance(0.5));
  return proposal;
}

}  // namespace

std::span<const FormRule> ComputeRules() {
  static constexpr auto kRules = std::to_array<FormRule>({
      {Form::kAccumulation, Reduction},
      {.form = Form::kExtremum, .propose = Reduction, .needs_elements = true},
      {.form = Form::kArgExtremum, .propose = ArgExtremum, .min_rank = 1, .needs_elements = true},
      {.form = Form::kTopK, .propose = TopK, .min_rank = 1},
      {.form = Form::kSoftmax, .propose = Softmax, .min_rank = 1},
      {.form = Form::kLayerNorm, .propose = LayerNorm, .min_rank = 1},
      {.form = Form::kMatMul, .propose = MatMul, .min_rank = 2},
      {.form = Form::kConv, .propose = Conv, .min_rank = 3, .max_rank = 5},
      {.form = Form::kPool, .propose = Pool, .min_rank = 3, .max_rank = 5, .needs_elements = true},
  });
  return kRules;
}

}  // namespace lockstep
