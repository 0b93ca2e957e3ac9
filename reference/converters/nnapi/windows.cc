// The operators on images that have no weights: pools, resizes and the moves of blocks.
#include "reference/converters/nnapi/windows.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "reference/converters/common/constants.h"
#include "reference/converters/nnapi/operators.h"

namespace lockstep::nnapi::client {
namespace {

TensorIndex EmitWithLayout(Emitter& e, OperationCode code, Arguments arguments) {
  if (!e.OmitsLayout()) arguments.emplace_back(e.Layout());
  return e.EmitImage(code, std::move(arguments));
}

template <OperationCode kCode>
Results WritePool(Emitter& e) {
  const Window window = WindowOf(e.graph, e.node);
  Arguments arguments = {e.Image()};
  arguments.append_range(Padding(e, window));
  arguments.append_range(WidthAndHeight(window, &WindowAxis::stride));
  arguments.append_range(WidthAndHeight(window, &WindowAxis::kernel));
  arguments.emplace_back(e.Fuse());
  return {EmitWithLayout(e, kCode, std::move(arguments))};
}

UnsupportedReason ToPool(const Site& site) {
  const Window window = WindowOf(site.graph, site.node);
  if (IsDilated(window)) return "it has no dilated pooling";
  if (!PadsWithinWindow(window)) return "its padding is shorter than its window";
  const auto is_padded = [](const WindowAxis& axis) { return axis.padded() > axis.input; };
  if (site.node.op == Op::kAvgPool && site.attributes.Flag(Attr::kCountPadding) &&
      std::ranges::any_of(window, is_padded)) {
    return "its mean leaves out the padding";
  }
  return CheckRescaling(site);
}

// The first of two neighbouring axes that hold all the changes, if there are such.
std::optional<int64_t> FirstResizedAxis(const Site& site) {
  Ints changed;
  for (int64_t axis = 0; axis < site.x.rank(); ++axis) {
    if (site.x.shape[axis] != site.y.shape[axis]) changed.push_back(axis);
  }
  const int64_t first =
      std::max<int64_t>((changed.empty() ? site.x.rank() - 1 : changed.back()) - 1, 0);
  return changed.empty() || changed.front() >= first ? std::optional(first) : std::nullopt;
}

// With the resized axes as height and width.
Shape AsImage(Shape shape, int64_t first) {
  if (shape.size() == 1) shape.push_back(1);
  return {ElementCount(std::span(shape).first(first)), shape[first], shape[first + 1],
          ElementCount(std::span(shape).subspan(first + 2))};
}

template <OperationCode kCode>
Results WriteResize(Emitter& e) {
  const int64_t first = *FirstResizedAxis(e);
  const bool has_layout = e.x.rank() == 4 && first == 2;
  const Shape from = AsImage(e.x.shape, first);
  const Shape to = AsImage(e.y.shape, first);
  Arguments arguments = {has_layout ? e.Image() : e.Reshaped(e[0], from)};
  // A factor that aims at the middle of a step survives f32 below 2^20.
  const bool by_factors = e.Spells(Respelling::kImpliedSizes) && e.x.dtype != DType::kF16 &&
                          std::ranges::max(to) < (1 << 20);
  for (size_t axis : {2, 1}) {
    const double factor = (static_cast<double>(to[axis]) + 0.5) / static_cast<double>(from[axis]);
    arguments.emplace_back(by_factors ? Real(factor, e.x.dtype) : Int(to[axis]));
  }
  arguments.emplace_back(has_layout ? e.Layout() : Flag(false));
  const auto coordinates = e.attributes.Chosen<Coordinates>(Attr::kCoordinates);
  if (coordinates != Coordinates::kAsymmetric || !e.Spells(Respelling::kOlderVersion)) {
    const bool aligns = coordinates == Coordinates::kAlignCorners;
    arguments.emplace_back(Flag(aligns));
    arguments.emplace_back(Flag(!aligns && coordinates != Coordinates::kAsymmetric));
  }
  if (has_layout) return {e.EmitImage(kCode, std::move(arguments))};
  return {e.Reshaped(e.Emit(kCode, std::move(arguments), e.y.WithShape(to)), e.y.shape)};
}

// Android finds the nearest element in f32, which may fall short of an exact whole number.
bool FloatsFindTheNearest(int64_t n, int64_t m, Coordinates coordinates) {
  const bool aligns = coordinates == Coordinates::kAlignCorners;
  const int64_t p = aligns ? n - 1 : n;
  const int64_t q = aligns ? std::max<int64_t>(m - 1, 1) : m;
  const int64_t half_pixel = aligns || coordinates == Coordinates::kAsymmetric ? 0 : 1;
  const float scale = static_cast<float>(p) / static_cast<float>(q);
  return std::ranges::all_of(std::views::iota(int64_t{0}, m), [&](int64_t i) {
    const float at = static_cast<float>(2 * i + half_pixel) / 2 * scale;
    const int64_t exact = ((2 * i + half_pixel) * p + (aligns ? q : 0)) / (2 * q);
    return static_cast<int64_t>(aligns ? std::round(at) : std::floor(at)) == exact;
  });
}

UnsupportedReason ToResize(const Site& site) {
  if (!site.attributes.List(Attr::kScales).empty()) return "its scales follow from its sizes";
  if (!FirstResizedAxis(site)) return "it resizes two neighbouring axes";
  const auto coordinates = site.attributes.Chosen<Coordinates>(Attr::kCoordinates);
  const bool nearest = site.node.op == Op::kResizeNearest;
  for (const auto& [n, m] : std::views::zip(site.x.shape, site.y.shape)) {
    if (coordinates == Coordinates::kPyTorchHalfPixel && m == 1 && n > 1) {
      return "it has no such coordinates";
    }
    if (nearest && !FloatsFindTheNearest(n, m, coordinates)) return "its coordinates are inexact";
  }
  const Rounding due =
      coordinates == Coordinates::kAsymmetric ? Rounding::kFloor : Rounding::kHalfUp;
  return Unless(!nearest || site.attributes.Chosen<Rounding>(Attr::kRounding) == due,
                "it rounds coordinates another way");
}

// NNAPI has the place in the block before the channel. A shuffle gives the other order.
TensorIndex Shuffled(Emitter& e, TensorIndex image, int64_t groups) {
  if (e.attributes.Flag(Attr::kBlocksFirst)) return image;
  return e.Emit(OperationCode::kChannelShuffle, {image, Int(groups), Int(e.Axis(1))},
                e.TypeAt(image));
}

Results WriteSpaceToDepth(Emitter& e) {
  const int64_t block = e.attributes.List(Attr::kBlock).front();
  const TensorIndex y = EmitWithLayout(e, OperationCode::kSpaceToDepth, {e.Image(), Int(block)});
  return {Shuffled(e, y, block * block)};
}

Results WriteDepthToSpace(Emitter& e) {
  const TensorIndex x = e.InLayout(Shuffled(e, e[0], e.y.shape[1]));
  const int64_t block = e.attributes.List(Attr::kBlock).front();
  return {EmitWithLayout(e, OperationCode::kDepthToSpace, {x, Int(block)})};
}

UnsupportedReason ToDepthMove(const Site& site) {
  const Ints& block = site.attributes.List(Attr::kBlock);
  return Unless(block[0] == block[1], "its blocks are square");
}

Results WriteSpaceToBatch(Emitter& e) {
  return {EmitWithLayout(e, OperationCode::kSpaceToBatchNd,
                         {e.Image(), List(e.attributes.List(Attr::kBlock)), PadPairs(Ints(4))})};
}

Results WriteBatchToSpace(Emitter& e) {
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
  if (e.Spells(Respelling::kOtherPadding)) {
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

std::span<const Operator> WindowOperators() {
  using enum Op;
  using Code = OperationCode;
  static constexpr auto kOperators = std::to_array<Operator>({
      {{kMaxPool}, kMovable, 4, 4, WritePool<Code::kMaxPool2d>, ToPool},
      {{kAvgPool}, kRealsOrQuantized, 4, 4, WritePool<Code::kAveragePool2d>, ToPool},
      {{kResizeNearest}, kMovable, 1, 4, WriteResize<Code::kResizeNearestNeighbor>, ToResize},
      {{kResizeLinear}, kReals, 1, 4, WriteResize<Code::kResizeBilinear>, ToResize},
      {{kSpaceToDepth}, kMovable, 4, 4, WriteSpaceToDepth, ToDepthMove},
      {{kDepthToSpace}, kMovable, 4, 4, WriteDepthToSpace, ToDepthMove},
      {{kSpaceToBatch}, kMovable, 4, 4, WriteSpaceToBatch},
      {{kBatchToSpace}, kMovable, 4, 4, WriteBatchToSpace},
  });
  return kOperators;
}

}  // namespace lockstep::nnapi::client
