// The operators on images, whose kernels are NHWC.
#include <algorithm>
#include <array>

#include "reference/converters/mslite/operators.h"

namespace lockstep::mslite {
namespace {

using msl::Operator;
constexpr msl::Layout kNhwc = msl::Layout::NHWC;

// A window's attributes. Pads are [top, bottom, left, right].
struct WindowLists {
  explicit WindowLists(const Window& window)
      : kernel(Each(window, &WindowAxis::kernel)),
        strides(Each(window, &WindowAxis::stride)),
        dilations(Each(window, &WindowAxis::dilation)),
        pads{window[0].pad_start, window[0].pad_end, window[1].pad_start, window[1].pad_end} {}

  void Imply(msl::WindowPadding mode) {
    padding = mode;
    std::ranges::fill(pads, 0);
  }

  Ints kernel;
  Ints strides;
  Ints dilations;
  Ints pads;
  msl::WindowPadding padding = msl::WindowPadding::Explicit;
};

WindowLists SpelledWindow(const Emitter& e, const Window& window) {
  WindowLists lists(window);
  if (e.Uses(Respelling::kOtherPadding)) {
    if (HasSamePadding(window)) lists.Imply(msl::WindowPadding::Same);
    if (HasValidPadding(window)) lists.Imply(msl::WindowPadding::Valid);
  }
  return lists;
}

Tensors WriteConv(const Emitter& e) {
  const WindowLists w = SpelledWindow(e, WindowOf(e.graph, e.node));
  const auto table = msl::CreateConvDirect(e.file, kNhwc, &w.kernel, &w.strides, &w.dilations,
                                           w.padding, &w.pads, e.attributes.Int(Attr::kGroups),
                                           e.x.shape[1], e.y.shape[1], e.FuseActivation());
  return {e.AddChannelsLast({Operator::Conv2DFusion, table, kNhwc},
                            e.WithBias(e.In(0), e.Weights(1, ToChannelsLast(4), 0)))};
}

bool IsDepthwise(const NodeView& v) {
  return v.attributes.Int(Attr::kGroups) == v.x.shape[1] && v.x.shape[1] == v.y.shape[1];
}

UnsupportedReason CheckConv(const NodeView& v) {
  if (UnsupportedReason reason = CheckRankFour(v)) return reason;
  return Unless(v.attributes.Int(Attr::kGroups) == 1 || IsDepthwise(v) ||
                    v.ConstantOf(1) != nullptr || DequantizedConstantOf(v, 1) != nullptr,
                "the weights of its groups are constant");
}

UnsupportedReason CheckConvTranspose(const NodeView& v) {
  if (v.x.quantization && v.TypeOf(1).quantization->axis) return "its weights have one scale";
  if (UnsupportedReason reason = CheckRankFour(v)) return reason;
  if (!IsDepthwise(v))
    return Unless(v.attributes.Int(Attr::kGroups) == 1,
                  "it has one group, or one for each channel");
  return Unless(WindowLists(WindowOf(v.graph, v.node)).dilations == Ints{1, 1},
                "it is depthwise or dilated, but not both");
}

Tensors WriteConvTranspose(const Emitter& e) {
  const Window window = WindowOf(e.graph, e.node);
  WindowLists w(window);
  const auto is_same = [](const WindowAxis& axis) {
    const int64_t cut = axis.extent() - axis.stride;
    return axis.overhang == 0 && axis.pad_start == cut / 2 && axis.pad_end == cut - cut / 2;
  };
  const auto is_valid = [](const WindowAxis& axis) {
    return axis.pad_start + axis.pad_end == 0 && axis.dilation == 1;
  };
  if (e.Uses(Respelling::kOtherPadding)) {
    if (std::ranges::all_of(window, is_same)) w.Imply(msl::WindowPadding::Same);
    if (std::ranges::all_of(window, is_valid)) w.Imply(msl::WindowPadding::Valid);
  }
  const Ints added = Each(window, &WindowAxis::overhang);
  const auto table = msl::CreateConvTransposeDirect(
      e.file, kNhwc, &w.kernel, &w.strides, &w.dilations, w.padding, &w.pads,
      e.attributes.Int(Attr::kGroups), e.x.shape[1], e.y.shape[1], e.FuseActivation(), &added);
  const TensorIndex weights = IsDepthwise(e)
                                  ? e.Weights(1, ToChannelsLast(4), 0)
                                  : e.Weights(1, {1, 2, 3, 0}, e.IsForBefore(1, 8) ? 0 : 3);
  return {e.AddChannelsLast({Operator::Conv2dTransposeFusion, table, kNhwc},
                            e.WithBias(e.In(0), weights))};
}

UnsupportedReason CheckPool(const NodeView& v) {
  if (UnsupportedReason reason = CheckRankFour(v)) return reason;
  const WindowLists w(WindowOf(v.graph, v.node));
  if (w.dilations != Ints{1, 1}) return "it has no dilated pooling";
  return Unless(v.node.op == Op::kMaxPool || !v.attributes.Flag(Attr::kCountPadding) ||
                    std::ranges::max(w.pads) == 0,
                "its mean never counts padding");
}

Tensors WritePool(const Emitter& e) {
  Window window = WindowOf(e.graph, e.node);
  // The format's ceil mode keeps a last window that holds no element. Where that would happen, more
  // padding is written instead.
  const bool ceils =
      e.attributes.Flag(Attr::kCeilMode) && std::ranges::all_of(window, [](const WindowAxis& axis) {
        return (axis.padded() + axis.overhang - axis.kernel) % axis.stride == 0;
      });
  for (WindowAxis& axis : window) axis.pad_end += ceils ? 0 : std::exchange(axis.overhang, 0);
  WindowLists w = ceils ? WindowLists(window) : SpelledWindow(e, window);
  const bool global = e.Uses(Respelling::kImpliedSizes) && HasValidPadding(window) &&
                      w.kernel == Each(window, &WindowAxis::input);
  if (global) w = WindowLists(Window(2));
  const auto table = msl::CreatePoolDirect(e.file, &w.kernel, &w.strides, &w.pads, w.padding,
                                           ceils ? msl::RoundMode::Ceil : msl::RoundMode::Floor,
                                           kNhwc, global, e.FuseActivation());
  const Operator tag =
      e.node.op == Op::kMaxPool ? Operator::MaxPoolFusion : Operator::AvgPoolFusion;
  return {e.AddChannelsLast({tag, table, kNhwc}, e.operands)};
}

bool KeepsAxis(const NodeView& v, int64_t axis) { return v.x.shape[axis] == v.y.shape[axis]; }

// The format's coordinate mode that samples at the same places as the node's, if there is one.
std::optional<msl::CoordinateMode> CoordinatesOf(const NodeView& v) {
  const auto mode = v.attributes.Chosen<Coordinates>(Attr::kCoordinates);
  if (mode == Coordinates::kAsymmetric) return msl::CoordinateMode::Asymmetric;
  const int64_t height = KeepsAxis(v, 1) ? 2 : 1;
  const bool has_single = v.y.shape[height] == 1 || v.y.shape[height + 1] == 1;
  if (mode == Coordinates::kAlignCorners) {
    // Release 2.0 divides by the result's size minus one.
    return has_single && v.Avoids(Workaround::kAlignCornersToOne)
               ? std::nullopt
               : std::optional(msl::CoordinateMode::AlignCorners);
  }
  if (mode == Coordinates::kPyTorchHalfPixel && has_single) return std::nullopt;
  return msl::CoordinateMode::HalfPixel;
}

UnsupportedReason CheckResize(const NodeView& v) {
  if (v.x.rank() != 4 || !KeepsAxis(v, 0) || !(KeepsAxis(v, 1) || KeepsAxis(v, 3))) {
    return "it resizes the height and width of images";
  }
  const std::optional<msl::CoordinateMode> mode = CoordinatesOf(v);
  if (!mode || !v.attributes.List(Attr::kScales).empty()) return "it has no such coordinates";
  const Rounding rounding =
      mode == msl::CoordinateMode::AlignCorners ? Rounding::kHalfUp : Rounding::kFloor;
  return Unless(
      v.node.op == Op::kResizeLinear || v.attributes.Chosen<Rounding>(Attr::kRounding) == rounding,
      "its coordinates decide its rounding");
}

Tensors WriteResize(const Emitter& e) {
  const bool channels_first = KeepsAxis(e, 1);
  const int64_t height = channels_first ? 2 : 1;
  const Ints sizes = {e.y.shape[height], e.y.shape[height + 1]};
  const auto factor = [&](int64_t axis) {
    return static_cast<double>(e.y.shape[axis]) / static_cast<double>(e.x.shape[axis]);
  };
  Tensors inputs = e.operands;
  if (e.synonym() == 1) inputs.push_back(e.Integers(sizes));
  if (e.synonym() == 2) inputs.push_back(e.Floats({1, factor(height), factor(height + 1), 1}, {4}));
  const bool stated = inputs.size() == 1;
  const auto table = msl::CreateResize(
      e.file, kNhwc,
      e.node.op == Op::kResizeLinear ? msl::ResizeMethod::Linear : msl::ResizeMethod::Nearest,
      stated ? sizes[0] : 0, stated ? sizes[1] : 0, *CoordinatesOf(e));
  const Primitive resize(Operator::Resize, table, kNhwc);
  return {channels_first ? e.AddChannelsLast(resize, inputs) : e.Add(resize, inputs)};
}

UnsupportedReason CheckDepthMove(const NodeView& v) {
  const Ints& block = v.attributes.List(Attr::kBlock);
  if (block.size() != 2 || block[0] != block[1] || block[0] == 1)
    return "its blocks are square, and larger than 1";
  return Unless(v.attributes.Flag(Attr::kBlocksFirst) ||
                    (v.node.op == Op::kDepthToSpace && !v.x.quantization),
                "its channels are ordered by place in the block");
}

Tensors WriteDepthMove(const Emitter& e) {
  const char* mode = e.attributes.Flag(Attr::kBlocksFirst) ? nullptr : "CRD";
  const auto table =
      msl::CreateDepthToSpaceDirect(e.file, e.attributes.List(Attr::kBlock).front(), kNhwc, mode);
  const Operator tag =
      e.node.op == Op::kDepthToSpace ? Operator::DepthToSpace : Operator::SpaceToDepth;
  return {e.AddChannelsLast({tag, table, kNhwc}, e.operands)};
}

Tensors WriteBatchMove(const Emitter& e) {
  const Ints none = {0, 0};
  const std::vector rows(2, msl::CreateRowDirect(e.file, &none));
  const Ints& block = e.attributes.List(Attr::kBlock);
  const auto table = msl::CreateBlocksDirect(e.file, &block, msl::CreateRowsDirect(e.file, &rows));
  Operator tag = Operator::BatchToSpace;
  Tensors inputs = e.operands;
  if (e.node.op == Op::kSpaceToBatch) {
    tag = e.synonym() == 0 ? Operator::SpaceToBatch : Operator::SpaceToBatchND;
    if (e.synonym() == 2)
      inputs.append_range(Tensors{e.Integers(block), e.Integers(Ints(4), Shape{2, 2})});
  }
  return {e.AddChannelsLast({tag, table, kNhwc}, inputs)};
}

}  // namespace

std::span<const Row> SpatialLowerings() {
  using enum Op;
  static constexpr auto kLowerings = std::to_array<Row>({
      {{kConv}, kFloat | kQuantized, WriteConv, CheckConv},
      {{kConvTranspose}, kFloat | kQuantized, WriteConvTranspose, CheckConvTranspose},
      {{kMaxPool, kAvgPool}, kFloat | kQuantized, WritePool, CheckPool},
      {{kResizeNearest, kResizeLinear}, kFloat | kQuantized, WriteResize, CheckResize},
      {{kDepthToSpace}, kFloat | kQuantized, WriteDepthMove, CheckDepthMove},
      {{kSpaceToDepth}, kFloat, WriteDepthMove, CheckDepthMove},
      {{kSpaceToBatch, kBatchToSpace}, kFloat, WriteBatchMove, CheckRankFour},
  });
  return kLowerings;
}

}  // namespace lockstep::mslite
