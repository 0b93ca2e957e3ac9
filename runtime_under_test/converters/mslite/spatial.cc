// The operators on images, which are NHWC whatever their attributes say.
#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "runtime_under_test/converters/mslite/operators.h"

namespace lockstep::runtime::mslite {
namespace {

// Lists are [height, width], and pads are [top, bottom, left, right].
struct WindowOptions {
  Ints kernel;
  Ints strides;
  Ints dilations;
  msl::WindowPadding padding;
  Ints pads;
  msl::ActivationType activation;
};

// The runtime reads the first entries of a list and ignores the rest.
Ints Leading(Ints list, size_t count, std::string_view name) {
  const auto in_range = [](int64_t n) { return n >= 0 && n <= kMaxElements; };
  if (list.size() < count || !std::ranges::all_of(list, in_range)) Fail("bad {} {}", name, list);
  list.resize(count);
  return list;
}

Shape SpatialSizes(const Importer& to, ValueId channels_first) {
  const Shape shape = to.ShapeOf(channels_first);
  return {shape.begin() + 2, shape.end()};
}

// Stated pads count under VALID too.
Ints WindowPads(const WindowOptions& window, const Shape& input, const Ints& kernel) {
  using enum msl::WindowPadding;
  if (window.padding == Same) return SamePads(input, kernel, window.strides, window.dilations);
  if (window.padding != Explicit && window.padding != Valid) {
    Fail("the pad mode {} is not supported", int{std::to_underlying(window.padding)});
  }
  return window.pads.empty() ? Ints(4) : PadsFromPairs(Leading(window.pads, 4, "pads"));
}

WindowOptions ConvolutionWindow(const auto& conv) {
  return {ListOf(conv.kernel()),
          Leading(ListOf(conv.strides()), 2, "strides"),
          Leading(ListOf(conv.dilations()), 2, "dilations"),
          conv.padding(),
          ListOf(conv.pads()),
          conv.activation()};
}

// The weights decide. A stated size of -1 leaves it to them.
Ints CheckedKernel(const Importer& to, ValueId weights, const Ints& stated) {
  const Shape kernel = SpatialSizes(to, weights);
  for (const auto& [size, stated_size] : std::views::zip(kernel, stated)) {
    if (stated_size != size && stated_size != -1) {
      Fail("the kernel is stated as {}, but the weights' is {}", stated, kernel);
    }
  }
  return kernel;
}

// With 0 groups, each filter is one.
Values ReadConv(Call& call) {
  Importer& to = call.to;
  const auto& conv = call.Get<msl::Conv>();
  const WindowOptions window = ConvolutionWindow(conv);
  const ValueId x = call.Image(0);
  const ValueId weights = call.Image(1);
  const Ints kernel = CheckedKernel(to, weights, window.kernel);
  const ValueId result = call.Weighted(
      Op::kConv, x, weights,
      {{Attr::kStrides, window.strides},
       {Attr::kDilations, window.dilations},
       {Attr::kPads, WindowPads(window, SpatialSizes(to, x), kernel)},
       {Attr::kGroups, conv.groups() == 0 ? to.ShapeOf(weights).front() : conv.groups()}});
  return {ChannelsLast(to, call.Activated(result, window.activation))};
}

// The mode fixes the result's size and what is cut from its start; the rest follows.
void PlaceTransposedWindow(WindowAxis& axis, msl::WindowPadding padding) {
  int64_t output = axis.transposed_output();
  if (padding != msl::WindowPadding::Explicit) {
    const bool same = padding == msl::WindowPadding::Same;
    const int64_t reach = (axis.input - 1) * axis.stride;
    output = reach + (same ? axis.stride : axis.kernel) + axis.overhang;
    axis.pad_start = same ? (reach + axis.extent() - output) / 2 : 0;
  }
  axis.pad_end = axis.overhang = 0;
  const int64_t surplus = axis.transposed_output() - output;
  (surplus > 0 ? axis.pad_end : axis.overhang) = std::abs(surplus);
}

// The weights are [I, H, W, O], or [C, H, W, 1] if it is depthwise.
Values ReadConvTranspose(Call& call) {
  Importer& to = call.to;
  const auto& conv = call.Get<msl::ConvTranspose>();
  const ValueId x = call.Image(0);
  const bool by_input = call.IsFromBefore(1, 8) || (conv.groups() == conv.in_channels() &&
                                                    conv.groups() == conv.out_channels());
  ValueId weights = Transpose(to, call.Operand(1, by_input ? 0 : -1), {3, 0, 1, 2});
  const Shape filters = to.ShapeOf(weights);
  const int64_t groups = conv.groups() == 0 ? filters[1] : conv.groups();
  if (groups != 1) {
    if (groups != filters[1] || filters[0] != 1) Fail("it is grouped, and not depthwise");
    weights = MoveAxis(to, weights, 0, 1);
  }

  WindowOptions stated = ConvolutionWindow(conv);
  const Shape input = SpatialSizes(to, x);
  const Ints kernel = CheckedKernel(to, weights, stated.kernel);
  const Ints pads = WindowPads(stated, input, kernel);
  const Ints added =
      conv.output_padding() ? Leading(ListOf(conv.output_padding()), 2, "output padding") : Ints(2);
  Window window;
  for (size_t i = 0; i < 2; ++i) {
    PlaceTransposedWindow(window.emplace_back(input[i], kernel[i], stated.strides[i],
                                              stated.dilations[i], pads[i], pads[2 + i], added[i]),
                          stated.padding);
  }
  Ints cut = Each(window, &WindowAxis::pad_start);
  cut.append_range(Each(window, &WindowAxis::pad_end));
  const ValueId result = call.Weighted(Op::kConvTranspose, x, weights,
                                       {{Attr::kStrides, stated.strides},
                                        {Attr::kDilations, stated.dilations},
                                        {Attr::kPads, cut},
                                        {Attr::kOutputPadding, Each(window, &WindowAxis::overhang)},
                                        {Attr::kGroups, groups}});
  return {ChannelsLast(to, call.Activated(result, stated.activation))};
}

Values ReadPool(Call& call) {
  const auto& pool = call.Get<msl::Pool>();
  WindowOptions window = {ListOf(pool.kernel()), ListOf(pool.strides()), {},
                          pool.padding(),        ListOf(pool.pads()),    pool.activation()};
  const ValueId x = call.Image(0);
  const Shape input = SpatialSizes(call.to, x);
  const Ints kernel = pool.global() ? input : Leading(window.kernel, 2, "kernel");
  window.strides = Leading(window.strides, 2, "strides");
  std::ranges::replace(window.strides, 0, 1);
  if (pool.global()) window.pads.clear();
  Ints pads = WindowPads(window, input, kernel);
  // Unlike the graph's ceil mode, this one drops no window. Padding never counts, so extra padding
  // has the same effect.
  if (pool.round_mode() == msl::RoundMode::Ceil && window.padding != msl::WindowPadding::Same) {
    for (size_t i = 0; i < 2; ++i) {
      const int64_t stride = window.strides[i];
      pads[2 + i] += (stride - (pads[i] + input[i] + pads[2 + i] - kernel[i]) % stride) % stride;
    }
  }
  ValueId result = call.Compute(
      call.op, {x},
      {{Attr::kKernel, kernel}, {Attr::kStrides, window.strides}, {Attr::kPads, pads}});
  // A pool ignores any other activation.
  if (window.activation == msl::ActivationType::Relu ||
      window.activation == msl::ActivationType::Relu6) {
    result = call.Activated(result, window.activation);
  }
  return {ChannelsLast(call.to, result)};
}

// The second input has two or four sizes or factors, or Caffe's zoom.
Ints ResizedSizes(Call& call, const Shape& input) {
  const ValueId given = call.Operand(1);
  std::vector<double> numbers = call.to.KnownReals(given);
  const bool are_factors = kFloats.contains(call.to.DTypeOf(given));
  const bool zooms = numbers.size() == 1 && !are_factors;
  if (zooms) numbers.push_back(numbers.front());
  if (numbers.size() == 4) numbers = {numbers[1], numbers[2]};
  if (numbers.size() != 2) Fail("it has {} sizes", numbers.size());
  Ints sizes;
  for (auto [number, old] : std::views::zip(numbers, input)) {
    if (are_factors) number = std::round(static_cast<float>(number) * static_cast<float>(old));
    if (zooms) number = static_cast<double>(old - 1) * number + 1;
    sizes.push_back(std::llround(number));
  }
  return sizes;
}

// The runtime ignores `nearest_mode`, and computes its scales from the sizes alone.
Values ReadResize(Call& call) {
  constexpr std::array kByMode = {Coordinates::kAsymmetric, Coordinates::kAlignCorners,
                                  Coordinates::kHalfPixel};
  const auto& resize = call.Get<msl::Resize>();
  const auto mode = static_cast<uint8_t>(resize.coordinates());
  if (mode >= kByMode.size()) Fail("the coordinate mode {} is not supported", mode);
  const ValueId x = call.Image(0);
  Shape shape = call.to.ShapeOf(x);
  std::ranges::copy(call.operand_count() == 2 ? ResizedSizes(call, SpatialSizes(call.to, x))
                                              : Ints{resize.height(), resize.width()},
                    shape.begin() + 2);
  Attributes attributes = {{Attr::kShape, shape}, {Attr::kCoordinates, kByMode[mode]}};
  if (resize.method() == msl::ResizeMethod::Linear) {
    return {ChannelsLast(call.to, call.Compute(Op::kResizeLinear, {x}, attributes))};
  }
  if (resize.method() != msl::ResizeMethod::Nearest) Fail("cubic resizing is not supported");
  attributes.Set(Attr::kRounding, kByMode[mode] == Coordinates::kAlignCorners ? Rounding::kHalfUp
                                                                              : Rounding::kFloor);
  return {ChannelsLast(call.to, call.Compute(Op::kResizeNearest, {x}, attributes))};
}

Values ReadDepthMove(Call& call) {
  const auto& move = call.Get<msl::DepthToSpace>();
  const bool blocks_first = flatbuffers::GetStringView(move.mode()) != "CRD";
  return {ChannelsLast(call.to, call.Compute(call.op, {call.Image(0)},
                                             {{Attr::kBlock, Ints(2, move.block())},
                                              {Attr::kBlocksFirst, blocks_first}}))};
}

// The block and the margins are attributes, or inputs.
Values ReadBatchMove(Call& call) {
  Importer& to = call.to;
  const auto& move = call.Get<msl::Blocks>();
  const bool as_inputs = call.operand_count() > 1;
  Ints margins = as_inputs ? call.Integers(2) : Ints{};
  if (!as_inputs && move.margins() && move.margins()->data()) {
    for (const msl::Row* row : *move.margins()->data() | std::views::take(2)) {
      margins.append_range(ListOf(row->data()));
    }
  }
  margins = Leading(margins, 4, "margins");
  const Attributes block = {{Attr::kBlock, as_inputs ? call.Integers(1) : ListOf(move.block())}};
  ValueId x = call.Image(0);
  if (call.op == Op::kSpaceToBatch) {
    margins.insert(margins.begin(), 4, 0);
    x = to.Add(Op::kPad, {x, ScalarLike(to, x, 0)}, {{Attr::kPads, PadsFromPairs(margins)}});
    return {ChannelsLast(to, to.Add(call.op, {x}, block))};
  }
  x = to.Add(call.op, {x}, block);
  const Shape full = to.ShapeOf(x);
  const Ints sizes = {full[0], full[1], full[2] - margins[0] - margins[1],
                      full[3] - margins[2] - margins[3]};
  x = to.Add(Op::kSlice, {x},
             {{Attr::kStarts, Ints{0, 0, margins[0], margins[2]}}, {Attr::kSizes, sizes}});
  return {ChannelsLast(to, x)};
}

}  // namespace

OperatorTable SpatialOperators() {
  using enum msl::Operator;
  static constexpr auto kTable = std::to_array<OperatorReader>({
      {Conv2DFusion, 2, 3, ReadConv},
      {Conv2dTransposeFusion, 2, 3, ReadConvTranspose},
      {AvgPoolFusion, 1, 1, ReadPool, Op::kAvgPool},
      {MaxPoolFusion, 1, 1, ReadPool, Op::kMaxPool},
      {Resize, 1, 2, ReadResize},
      {DepthToSpace, 1, 1, ReadDepthMove, Op::kDepthToSpace},
      {SpaceToDepth, 1, 1, ReadDepthMove, Op::kSpaceToDepth},
      {BatchToSpace, 1, 3, ReadBatchMove, Op::kBatchToSpace},
      {BatchToSpaceND, 1, 3, ReadBatchMove, Op::kBatchToSpace},
      {SpaceToBatch, 1, 3, ReadBatchMove, Op::kSpaceToBatch},
      {SpaceToBatchND, 1, 3, ReadBatchMove, Op::kSpaceToBatch},
  });
  return kTable;
}

}  // namespace lockstep::runtime::mslite
