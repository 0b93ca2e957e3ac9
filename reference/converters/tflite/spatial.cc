// Operators on images that have no weights.
#include <algorithm>
#include <cmath>

#include "reference/converters/tflite/lowering.h"

namespace lockstep::tflite {
namespace {

UnsupportedReason PoolLimits(const Site& site) {
  if (site.x().rank() != 4) return "it pools over two axes";
  if (site.x().quantization != site.y().quantization) return "its pools keep their data's scale";
  const bool counts_padding =
      site.node.op == Op::kAvgPool && site.attributes().Flag(Attr::kCountPadding);
  const Window window = WindowOf(site.graph, site.node);
  for (const WindowAxis& axis : window) {
    if (axis.dilation > 1) return "it has no dilated pooling";
    if (counts_padding && axis.padded() > axis.input) return "its average leaves padding out";
  }
  return Unless(PaddingOf(window).has_value(), "it pads only as SAME or VALID");
}

Tensors Pool(const Emitter& e) {
  const Window window = WindowOf(e.graph, e.node);
  return e.OwnChannelsLast(
      e.Inputs(),
      OptionsOf(wire::CreatePool2DOptions, *PaddingOf(window, e.spelling), window[1].stride,
                window[0].stride, window[1].kernel, window[0].kernel, e.activation));
}

// The data and the result as [outer, height, width, inner], if no other axes change size.
struct ResizedImage {
  Shape from;
  Shape to;
};

std::optional<ResizedImage> AsImage(const Site& site) {
  const Shape& from = site.x().shape;
  const Shape& to = site.y().shape;
  const int64_t changed = std::ranges::mismatch(from, to).in1 - from.begin();
  const int64_t height = std::max<int64_t>(std::min(changed, site.x().rank() - 2), 0);
  const auto grouped = [&](Shape shape) -> Shape {
    shape.resize(std::max<size_t>(shape.size(), 2), 1);
    return {ElementCount(std::span(shape).first(height)), shape[height], shape[height + 1],
            ElementCount(std::span(shape).subspan(height + 2))};
  };
  for (int64_t axis = height + 2; axis < site.x().rank(); ++axis) {
    if (from[axis] != to[axis]) return std::nullopt;
  }
  return ResizedImage{grouped(from), grouped(to)};
}

Coordinates CoordinatesOf(const Site& site) {
  return site.attributes().Chosen<Coordinates>(Attr::kCoordinates);
}

bool AlignsCorners(const Site& site) { return CoordinatesOf(site) == Coordinates::kAlignCorners; }

bool HasHalfPixels(const Site& site) {
  return !AlignsCorners(site) && CoordinatesOf(site) != Coordinates::kAsymmetric;
}

UnsupportedReason ResizeLimits(const Site& site) {
  const std::optional<ResizedImage> image = AsImage(site);
  if (!image) return "it resizes two neighbouring axes";
  const Ints& scales = site.attributes().List(Attr::kScales);
  for (int64_t axis = 0, rank = site.x().rank(); axis < rank; ++axis) {
    const int64_t from = site.x().shape[axis];
    const int64_t to = site.y().shape[axis];
    if (!scales.empty() && scales[axis] * from != scales[rank + axis] * to) {
      return "its scales are the ratios of the sizes";
    }
    if (CoordinatesOf(site) == Coordinates::kPyTorchHalfPixel && to == 1 && from > 1) {
      return "it takes a single sample from the middle";
    }
  }
  return std::nullopt;
}

// Whether the kernel, which computes in f32, picks the elements that exact arithmetic would.
bool PicksExactly(const Site& site, int64_t from, int64_t to) {
  const bool corners = AlignsCorners(site);
  if (corners && to == 1) return true;
  const int64_t n = corners ? from - 1 : from;
  const int64_t m = corners ? to - 1 : to;
  const int64_t half = HasHalfPixels(site) ? 1 : 0;
  const float scale = static_cast<float>(n) / static_cast<float>(m);
  for (int64_t i = 0; i < to; ++i) {
    const float place = static_cast<float>(2 * i + half) / 2 * scale;
    const int64_t exact = ((2 * i + half) * n + (corners ? m : 0)) / (2 * m);
    if ((corners ? std::lround(place) : std::lround(std::floor(place))) != exact) return false;
  }
  return true;
}

UnsupportedReason NearestLimits(const Site& site) {
  if (UnsupportedReason objection = ResizeLimits(site)) return objection;
  const bool floors = CoordinatesOf(site) == Coordinates::kAsymmetric;
  if (site.attributes().Chosen<Rounding>(Attr::kRounding) !=
      (floors ? Rounding::kFloor : Rounding::kHalfUp)) {
    return "it rounds coordinates otherwise";
  }
  const auto [from, to] = *AsImage(site);
  return Unless(PicksExactly(site, from[1], to[1]) && PicksExactly(site, from[2], to[2]),
                "its coordinates, which are f32, would pick another element");
}

template <auto kCreate>
Tensors Resize(const Emitter& e) {
  const auto [from, to] = *AsImage(e);
  const TensorIndex size = e.List({to[1], to[2]});
  const Options options = OptionsOf(kCreate, AlignsCorners(e), HasHalfPixels(e));
  const bool is_newer = HasHalfPixels(e) || (AlignsCorners(e) && e.node.op == Op::kResizeNearest);
  const int32_t version = is_newer ? 3 : 1;
  if (e.x().rank() == 4 && e.x().shape[0] == e.y().shape[0] && e.x().shape[1] == e.y().shape[1]) {
    return e.OwnChannelsLast({e.In(0), size}, options, version);
  }
  const TensorIndex resized =
      e.Add({e.code, options, version}, {e.Reshape(e.In(0), from), size}, e.y().WithShape(to));
  return {e.Reshape(resized, e.y().shape)};
}

UnsupportedReason DepthMoveLimits(const Site& site) {
  const Ints& block = site.attributes().List(Attr::kBlock);
  return Unless(
      block.size() == 2 && block[0] == block[1] && site.attributes().Flag(Attr::kBlocksFirst),
      "it moves square blocks, and orders channels by their place in the block first");
}

template <auto kCreate>
Tensors DepthMove(const Emitter& e) {
  return e.OwnChannelsLast(e.Inputs(), OptionsOf(kCreate, e.attributes().List(Attr::kBlock)[0]));
}

Tensors BatchMove(const Emitter& e) {
  const Ints& block = e.attributes().List(Attr::kBlock);
  const TensorIndex margins = e.List(Ints(2 * block.size()), Shape{std::ssize(block), 2});
  return e.OwnChannelsLast({e.In(0), e.List(block), margins}, {}, block.size() == 2 ? 1 : 3);
}

}  // namespace

std::span<const Lowering> SpatialLowerings() {
  using enum Code;
  using enum Op;
  static constexpr auto kLowerings = std::to_array<Lowering>({
      {kMaxPool, MAX_POOL_2D, Pool, PoolLimits},
      {kAvgPool, AVERAGE_POOL_2D, Pool, PoolLimits},
      {kResizeLinear, RESIZE_BILINEAR, Resize<wire::CreateResizeBilinearOptions>, ResizeLimits},
      {kResizeNearest, RESIZE_NEAREST_NEIGHBOR, Resize<wire::CreateResizeNearestNeighborOptions>,
       NearestLimits},
      {kSpaceToDepth, SPACE_TO_DEPTH, DepthMove<wire::CreateSpaceToDepthOptions>, DepthMoveLimits},
      {kDepthToSpace, DEPTH_TO_SPACE, DepthMove<wire::CreateDepthToSpaceOptions>, DepthMoveLimits},
      {kSpaceToBatch, SPACE_TO_BATCH_ND, BatchMove},
      {kBatchToSpace, BATCH_TO_SPACE_ND, BatchMove},
  });
  return kLowerings;
}

}  // namespace lockstep::tflite
