// The operators on images that have no weights: pools, resizes and the moves of blocks.
#include "reference/converters/nnapi/windows.h"

#include <algorithm>

#include <ranges>
#include <utility>

#include "reference/converters/common/constants.h"
#include "reference/converters/nnapi/operators.h"

namespace lockstep::nnapi::client {
namespace {

TensorIndex EmitWithLayout(const Emitter& e, OperationCode code, Arguments arguments) {
  if (!e.OmitsLayout()) arguments.emplace_back(e.Layout());
  return e.EmitImage(code, std::move(arguments));
}

template <OperationCode kCode>
Tensors WritePool(const Emitter& e) {
  const Window window = WindowOf(e.graph, e.node);
  Arguments arguments = {e.Image()};
  arguments.append_range(Padding(e, window));
  arguments.append_range(WidthAndHeight(window, &WindowAxis::stride));
  arguments.append_range(WidthAndHeight(window, &WindowAxis::kernel));
  arguments.emplace_back(e.Fuse());
  return {EmitWithLayout(e, kCode, std::move(arguments))};
}

UnsupportedReason CheckPool(const NodeView& v) {
  const Window window = WindowOf(v.graph, v.node);
  if (IsDilated(window)) return "it has no dilated pooling";
  if (!PadsWithinWindow(window)) return "its padding is shorter than its window";
  const auto is_padded = [](const WindowAxis& axis) { return axis.padded() > axis.input; };
  if (v.node.op == Op::kAvgPool && v.attributes.Flag(Attr::kCountPadding) &&
      std::ranges::any_of(window, is_padded)) {
    return "its mean leaves out the padding";
  }
  return CheckRescaling(v);
}

// The first of two neighbouring axes that hold all the changes, if there are such.
std::optional<int64_t> FirstResizedAxis(const NodeView& v) {
  Ints changed;
  for (int64_t axis = 0; axis < v.x.rank(); ++axis) {
    if (v.x.shape[axis] != v.y.shape[axis]) changed.push_back(axis);
  }
  const int64_t first =
      std::max<int64_t>((changed.empty() ? v.x.rank() - 1 : changed.back()) - 1, 0);
  return changed.empty() || changed.front() >= first ? std::optional(first) : std::nullopt;
}

// With the resized axes as height and width.
Shape AsImage(Shape shape, int64_t first) {
  if (shape.size() == 1) shape.push_back(1);
  return {ElementCount(std::span(shape).first(first)), shape[first], shape[first + 1],
          ElementCount(std::span(shape).subspan(first + 2))};
}

template <OperationCode kCode>
Tensors WriteResize(const Emitter& e) {
  const int64_t first = *FirstResizedAxis(e);
  const bool has_layout = e.x.rank() == 4 && first == 2;
  const Shape from = AsImage(e.x.shape, first);
  const Shape to = AsImage(e.y.shape, first);
  Arguments arguments = {has_layout ? e.Image() : e.Reshaped(e.In(0), from)};
  // The factor aims half an element above the size, so that rounding it to f32 cannot change a size
  // below 2^20.
  const bool by_factors = e.Uses(Respelling::kImpliedSizes) && e.x.dtype != DType::kF16 &&
                          std::ranges::max(to) < (1 << 20);
  for (size_t axis : {2, 1}) {
    const double factor = (static_cast<double>(to[axis]) + 0.5) / static_cast<double>(from[axis]);
    arguments.emplace_back(by_factors ? Real(factor, e.x.dtype) : Int(to[axis]));
  }
  arguments.emplace_back(has_layout ? e.Layout() : Flag(false));
  const auto coordinates = e.attributes.Chosen<Coordinates>(Attr::kCoordinates);
  if (coordinates != Coordinates::kAsymmetric || !e.Uses(Respelling::kOlderVersion)) {
    const bool aligns = coordinates == Coordinates::kAlignCorners;
    arguments.emplace_back(Flag(aligns));
    arguments.emplace_back(Flag(!aligns && coordinates != Coordinates::kAsymmetric));
  }
  if (has_layout) return {e.EmitImage(kCode, std::move(arguments))};
  return {e.Reshaped(e.Emit(kCode, std::move(arguments), e.y.WithShape(to)), e.y.shape)};
}

UnsupportedReason CheckResize(const NodeView& v) {
  if (!v.attributes.List(Attr::kScales).empty()) return "its scales follow from its sizes";
  if (!FirstResizedAxis(v)) return "it resizes two neighbouring axes";
  const auto coordinates = v.attributes.Chosen<Coordinates>(Attr::kCoordinates);
  const bool nearest = v.node.op == Op::kResizeNearest;
  for (const auto& [n, m] : std::views::zip(v.x.shape, v.y.shape)) {
    if (coordinates == Coordinates::kPyTorchHalfPixel && m == 1 && n > 1) {
      return "it has no such coordinates";
    }
    if (nearest && !NearestIsExactInF32(n, m, coordinates)) return "its coordinates are inexact";
  }
  const Rounding expected =
      coordinates == Coordinates::kAsymmetric ? Rounding::kFloor : Rounding::kHalfUp;
  return Unless(!nearest || v.attributes.Chosen<Rounding>(Attr::kRounding) == expected,
                "it rounds coordinates another way");
}

// NNAPI has the place in the block before the channel. A shuffle gives the other order.
TensorIndex Shuffled(const Emitter& e, TensorIndex image, int64_t groups) {
  if (e.attributes.Flag(Attr::kBlocksFirst)) return image;
  return e.Emit(OperationCode::kChannelShuffle, {image, Int(groups), Int(e.Axis(1))},
                e.TypeAt(image));
}

Tensors WriteSpaceToDepth(const Emitter& e) {
  const int64_t block = e.attributes.List(Attr::kBlock).front();
  const TensorIndex y = EmitWithLayout(e, OperationCode::kSpaceToDepth, {e.Image(), Int(block)});
  return {Shuffled(e, y, block * block)};
}

Tensors WriteDepthToSpace(const Emitter& e) {
  const TensorIndex x = e.InLayout(Shuffled(e, e.In(0), e.y.shape[1]));
  const int64_t block = e.attributes.List(Attr::kBlock).front();
  return {EmitWithLayout(e, OperationCode::kDepthToSpace, {x, Int(block)})};
}

UnsupportedReason CheckDepthMove(const NodeView& v) {
  const Ints& block = v.attributes.List(Attr::kBlock);
  return Unless(block[0] == block[1], "its blocks are square");
}

Tensors WriteSpaceToBatch(const Emitter& e) {
  return {EmitWithLayout(e, OperationCode::kSpaceToBatchNd,
                         {e.Image(), List(e.attributes.List(Attr::kBlock)), PadPairs(Ints(4))})};
}

Tensors WriteBatchToSpace(const Emitter& e) {
  return {EmitWithLayout(e, OperationCode::kBatchToSpaceNd,
                         {e.Image(), List(e.attributes.List(Attr::kBlock))})};
}

}  // namespace

Arguments WidthAndHeight(const Window& window, int64_t WindowAxis::* field) {
  return {Int(window[1].*field), Int(window[0].*field)};
}

Arguments PaddingAmounts(const Window& window, int64_t overhang_sign) {
  Arguments amounts;
  for (const WindowAxis& axis : window | std::views::reverse) {
    amounts.emplace_back(Int(axis.pad_start));
    amounts.emplace_back(Int(axis.pad_end + overhang_sign * axis.overhang));
  }
  return amounts;
}

Arguments Padding(const Emitter& e, const Window& window) {
  if (e.Uses(Respelling::kOtherPadding)) {
    if (HasValidPadding(window)) return {Int(std::to_underlying(PaddingCode::kValid))};
    if (HasSamePadding(window)) return {Int(std::to_underlying(PaddingCode::kSame))};
  }
  return PaddingAmounts(window, 1);
}

bool IsDilated(const Window& window) {
  return std::ranges::max(Each(window, &WindowAxis::dilation)) > 1;
}

bool PadsWithinWindow(const Window& window) {
  return std::ranges::all_of(window, [](const WindowAxis& axis) {
    return std::max(axis.pad_start, axis.pad_end + axis.overhang) < axis.extent();
  });
}

std::span<const Row> WindowLowerings() {
  using enum Op;
  using Code = OperationCode;
  static constexpr auto kLowerings = std::to_array<Row>({
      {{kMaxPool}, {kMovable, 4, 4}, WritePool<Code::kMaxPool2d>, CheckPool},
      {{kAvgPool}, {kRealsOrQuantized, 4, 4}, WritePool<Code::kAveragePool2d>, CheckPool},
      {{kResizeNearest}, {kMovable, 1, 4}, WriteResize<Code::kResizeNearestNeighbor>, CheckResize},
      {{kResizeLinear}, {kReals, 1, 4}, WriteResize<Code::kResizeBilinear>, CheckResize},
      {{kSpaceToDepth}, {kMovable, 4, 4}, WriteSpaceToDepth, CheckDepthMove},
      {{kDepthToSpace}, {kMovable, 4, 4}, WriteDepthToSpace, CheckDepthMove},
      {{kSpaceToBatch}, {kMovable, 4, 4}, WriteSpaceToBatch},
      {{kBatchToSpace}, {kMovable, 4, 4}, WriteBatchToSpace},
  });
  return kLowerings;
}

}  // namespace lockstep::nnapi::client
