#include <algorithm>
#include <utility>

#include "generators/graphs/form_rules.h"
#include "generators/random/shapes.h"
#include "specs/ops/window.h"

namespace lockstep {
namespace {

void DrawPads(Random& random, int64_t most, bool lopsided, WindowAxis& axis) {
  axis.pad_start = random.Chance(0.5) ? std::min(axis.extent() / 2, most) : random.Between(0, most);
  axis.pad_end = lopsided ? random.Between(0, most) : axis.pad_start;
}

// A window that fits, with at most `most_taps` taps. In a pool, each position holds an element.
Window RandomWindow(const NodeContext& context, int64_t most_taps) {
  Random& random = context.random;
  const bool pool = context.op != Op::kConv;
  const bool strided = context.Departs();
  const bool dilated = context.op != Op::kAvgPool && context.Departs();
  const bool padded = !context.identity && random.Chance(0.5);
  const bool lopsided = context.Departs();
  const bool whole_input = pool && context.Departs() && context.Departs();
  const bool square = random.Chance(odds::kSquareKernel);
  int64_t size = 0;
  Window window;
  for (int64_t input : std::span(context.x.shape).subspan(2)) {
    WindowAxis axis = {.input = input};
    if (window.empty() || !square) size = random.PickWeighted(odds::kKernelSizes);
    if (!context.identity) axis.kernel = whole_input ? input : size;
    axis.kernel = std::min(axis.kernel, std::max<int64_t>(most_taps, 1));
    if (strided) axis.stride = random.Between(1, 3);
    if (dilated) axis.dilation = random.Between(1, pool ? std::min<int64_t>(input, 3) : 3);
    if (padded) {
      DrawPads(random, pool ? axis.extent() - 1 : axis.extent(), lopsided, axis);
    } else {
      axis.kernel = std::clamp<int64_t>((input - 1) / axis.dilation + 1, 1, axis.kernel);
    }
    axis.pad_end += std::max<int64_t>(axis.extent() - axis.padded(), 0);
    most_taps /= axis.kernel;
    window.push_back(axis);
  }
  return window;
}

// The same on each axis, and padded to keep the size.
Window UsualWindow(const NodeContext& context, int64_t most_taps) {
  const int64_t kernel = context.random.PickWeighted(odds::kUsualKernelSizes);
  const int64_t stride = context.random.PickWeighted(odds::kUsualStrides);
  if (context.x.rank() != 4 || context.x.element_count() == 0 || kernel * kernel > most_taps) {
    return RandomWindow(context, most_taps);
  }
  Window window;
  for (int64_t input : std::span(context.x.shape).subspan(2)) {
    WindowAxis& axis = window.emplace_back(input, kernel, stride);
    axis.pad_start = axis.pad_end = kernel / 2;
  }
  return window;
}

Window RandomTransposedWindow(const NodeContext& context, int64_t most_taps) {
  Random& random = context.random;
  const bool strided = !context.identity && !context.Departs();
  const bool dilated = context.Departs();
  const bool padded = !context.identity && random.Chance(0.5);
  const bool lopsided = context.Departs();
  const bool lengthened = context.Departs();
  Window window;
  for (int64_t input : std::span(context.x.shape).subspan(2)) {
    WindowAxis axis = {.input = input};
    if (strided) axis.stride = random.Pick({1, 2, 2, 3});
    most_taps /= axis.stride;
    if (!context.identity)
      axis.kernel =
          std::min(random.PickWeighted(odds::kKernelSizes), std::max<int64_t>(most_taps, 1));
    most_taps /= axis.kernel;
    if (dilated) axis.dilation = random.Between(1, 3);
    if (lengthened)
      axis.overhang = random.Between(0, context.Departs() ? axis.stride : axis.stride - 1);
    const int64_t most_pad = std::min(axis.extent(), (axis.transposed_output() - 1) / 2);
    if (padded) DrawPads(random, most_pad, lopsided, axis);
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
  set_unless_neutral(Attr::kOutputPadding, Each(window, &WindowAxis::overhang), 0);
  return attributes;
}

int64_t WorkPerElement(const NodeContext& context) {
  return context.profile.MostWork() / std::max<int64_t>(context.x.element_count(), 1);
}

Proposal Conv(const NodeContext& context) {
  const bool transposed = context.op == Op::kConvTranspose;
  const auto forward =
      context.profile.size.is_network() && !context.Departs() ? UsualWindow : RandomWindow;
  const Window window =
      (transposed ? RandomTransposedWindow : forward)(context, WorkPerElement(context) / 2);
  const Ints kernel = Each(window, &WindowAxis::kernel);
  const int64_t channels = context.x.shape[1];
  const int64_t groups = context.Departs() ? RandomDivisor(context.random, channels) : 1;
  const int64_t fan_in = channels / groups * ElementCount(kernel);
  int64_t positions = context.x.shape[0];
  for (const WindowAxis& axis : window)
    positions *= transposed ? axis.transposed_output() : axis.output();
  const int64_t most_filters =
      std::min(context.profile.MostWork() / std::max<int64_t>(positions * fan_in, 1),
               context.profile.MostElements() / std::max<int64_t>({positions, fan_in, 1}));
  const int64_t filters = groups * DimensionUpTo(context.random, most_filters / groups);

  Shape weights = {filters, channels / groups};
  weights.append_range(kernel);
  Proposal proposal = {
      context.op, {context.data, context.Weights(weights, fan_in)}, WindowAttributes(window)};
  proposal.attributes.Set(Attr::kGroups, groups);
  if (context.random.Chance(0.5))
    proposal.operands.push_back(context.Bias(filters, fan_in, proposal.operands[1]));
  return proposal;
}

Proposal Pool(const NodeContext& context) {
  const Window window = RandomWindow(context, WorkPerElement(context));
  Proposal proposal = {context.op, {context.data}, WindowAttributes(window)};
  proposal.attributes.Set(Attr::kKernel, Each(window, &WindowAxis::kernel));

  return proposal;
}

Proposal Resize(const NodeContext& context) {
  Random& random = context.random;
  const int64_t rank = context.x.rank();
  const bool given_scales = context.Departs();
  Shape shape = context.x.shape;
  Ints scales(2 * rank, 1);
  // The spatial axes, as in an image, or else any one or two.
  const bool image = rank >= 3 && rank <= 5 && !context.Departs();
  const int64_t first = image ? 2 : random.Below(rank);
  const int64_t end = image ? rank : std::min(first + random.Between(1, 2), rank);
  for (int64_t axis = first; axis < end && !context.identity; ++axis) {
    const int64_t length = shape[axis];
    auto [p, q] = random.Pick<std::pair<int64_t, int64_t>>(
        {{2, 1}, {2, 1}, {3, 1}, {1, 2}, {3, 2}, {3, 5}, {7, 3}, {9, 8}});
    if (!given_scales && length > 0 && random.Chance(0.5)) {
      p = random.Between(1, 2 * length + 1);
      q = length;
    }
    shape[axis] = length == 0 ? 0 : std::max<int64_t>(length * p / q, 1);
    scales[axis] = p;
    scales[rank + axis] = q;
  }
  return {context.op,
          {context.data},
          {{Attr::kShape, shape}, {Attr::kScales, given_scales ? scales : Ints()}}};
}

// Mostly the least that is above 1.
int64_t BlockSide(const NodeContext& context, int64_t length) {
  if (context.identity || context.Departs())
    return context.identity ? 1 : RandomDivisor(context.random, length);
  for (int64_t side = 2; side <= length; ++side) {
    if (length % side == 0) return side;
  }
  return 1;
}

Proposal FromSpace(const NodeContext& context) {
  Ints block;
  for (int64_t length : std::span(context.x.shape).subspan(2))
    block.push_back(BlockSide(context, length));
  return {context.op, {context.data}, {{Attr::kBlock, block}}};
}

Proposal ToSpace(const NodeContext& context) {
  int64_t left = context.x.shape[context.op == Op::kDepthToSpace ? 1 : 0];
  Ints block(context.x.rank() - 2);
  for (int64_t& side : block) {
    side = BlockSide(context, left);
    left /= side;
  }
  context.random.Shuffle(block);
  return {context.op, {context.data}, {{Attr::kBlock, block}}};
}

}  // namespace

std::span<const FormRule> SpatialRules() {
  static constexpr auto kRules = std::to_array<FormRule>({
      {Form::kConv, Conv, 3, 5},
      {Form::kConvTranspose, Conv, 3, 5, true},
      {Form::kPool, Pool, 3, 5, true},
      {Form::kResize, Resize, 1},
      {Form::kSpaceToDepth, FromSpace, 3, 5},
      {Form::kSpaceToBatch, FromSpace, 3, 5},
      {Form::kDepthToSpace, ToSpace, 3, 5},
      {Form::kBatchToSpace, ToSpace, 3, 5},
  });
  return kRules;
}

}  // namespace lockstep
