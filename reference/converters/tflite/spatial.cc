// Operators on images that have no weights.
#include <algorithm>

#include "reference/converters/tflite/emitter.h"

namespace lockstep::tflite {
namespace {

UnsupportedReason CheckPool(const NodeView& v) {
  if (v.x.rank() != 4) return "it pools over two axes";
  if (v.x.quantization != v.y.quantization) return "its pools keep their data's scale";
  const bool counts_padding = v.node.op == Op::kAvgPool && v.attributes.Flag(Attr::kCountPadding);
  const Window window = WindowOf(v.graph, v.node);
  for (const WindowAxis& axis : window) {
    if (axis.dilation > 1) return "it has no dilated pooling";
    if (counts_padding && axis.padded() > axis.input) return "its average leaves padding out";
  }
  return Unless(PaddingOf(window).has_value(), "it pads only as SAME or VALID");
}

Tensors Pool(const Emitter& e) {
  const Window window = WindowOf(e.graph, e.node);
  return e.EmitChannelsLast(
      e.operands,
      OptionsOf(wire::CreatePool2DOptions, *PaddingOf(window, e.options.spelling), window[1].stride,
                window[0].stride, window[1].kernel, window[0].kernel, e.activation));
}

// The data and the result as [outer, height, width, inner], if no other axes change size.
struct ResizedImage {
  Shape from;
  Shape to;
};

std::optional<ResizedImage> AsImage(const NodeView& v) {
  const Shape& from = v.x.shape;
  const Shape& to = v.y.shape;
  const int64_t changed = std::ranges::mismatch(from, to).in1 - from.begin();
  const int64_t height = std::max<int64_t>(std::min(changed, v.x.rank() - 2), 0);
  const auto grouped = [&](Shape shape) -> Shape {
    shape.resize(std::max<size_t>(shape.size(), 2), 1);
    return {ElementCount(std::span(shape).first(height)), shape[height], shape[height + 1],
            ElementCount(std::span(shape).subspan(height + 2))};
  };
  for (int64_t axis = height + 2; axis < v.x.rank(); ++axis) {
    if (from[axis] != to[axis]) return std::nullopt;
  }
  return ResizedImage{grouped(from), grouped(to)};
}

Coordinates CoordinatesOf(const NodeView& v) {
  return v.attributes.Chosen<Coordinates>(Attr::kCoordinates);
}

bool AlignsCorners(const NodeView& v) { return CoordinatesOf(v) == Coordinates::kAlignCorners; }

bool HasHalfPixels(const NodeView& v) {
  return !AlignsCorners(v) && CoordinatesOf(v) != Coordinates::kAsymmetric;
}

UnsupportedReason CheckResize(const NodeView& v) {
  const std::optional<ResizedImage> image = AsImage(v);
  if (!image) return "it resizes two neighbouring axes";
  const Ints& scales = v.attributes.List(Attr::kScales);
  for (int64_t axis = 0, rank = v.x.rank(); axis < rank; ++axis) {
    const int64_t from = v.x.shape[axis];
    const int64_t to = v.y.shape[axis];
    if (!scales.empty() && scales[axis] * from != scales[rank + axis] * to) {
      return "its scales are the ratios of the sizes";
    }
    if (CoordinatesOf(v) == Coordinates::kPyTorchHalfPixel && to == 1 && from > 1) {
      return "it takes a single sample from the middle";
    }
  }
  return std::nullopt;
}

UnsupportedReason CheckNearest(const NodeView& v) {
  if (UnsupportedReason reason = CheckResize(v)) return reason;
  const bool floors = CoordinatesOf(v) == Coordinates::kAsymmetric;
  if (v.attributes.Chosen<Rounding>(Attr::kRounding) !=
      (floors ? Rounding::kFloor : Rounding::kHalfUp)) {
    return "it rounds coordinates otherwise";
  }
  if (!v.Avoids(Workaround::kInexactNearestResize)) return std::nullopt;
  const auto [from, to] = *AsImage(v);
  return Unless(NearestIsExactInF32(from[1], to[1], CoordinatesOf(v)) &&
                    NearestIsExactInF32(from[2], to[2], CoordinatesOf(v)),
                "its coordinates, which are f32, would pick another element");
}

template <auto kCreate>
Tensors Resize(const Emitter& e) {
  const auto [from, to] = *AsImage(e);
  const TensorIndex size = e.Integers({to[1], to[2]});
  const Options options = OptionsOf(kCreate, AlignsCorners(e), HasHalfPixels(e));
  const bool is_newer = HasHalfPixels(e) || (AlignsCorners(e) && e.node.op == Op::kResizeNearest);
  const int32_t version = is_newer ? 3 : 1;
  if (e.x.rank() == 4 && e.x.shape[0] == e.y.shape[0] && e.x.shape[1] == e.y.shape[1]) {
    return e.EmitChannelsLast({e.In(0), size}, options, version);
  }
  const TensorIndex resized =
      e.Add({e.code, options, version}, {e.Reshape(e.In(0), from), size}, e.y.WithShape(to));
  return {e.Reshape(resized, e.y.shape)};
}

UnsupportedReason CheckDepthMove(const NodeView& v) {
  const Ints& block = v.attributes.List(Attr::kBlock);
  return Unless(block.size() == 2 && block[0] == block[1] && v.attributes.Flag(Attr::kBlocksFirst),
                "it moves square blocks, and orders channels by their place in the block first");
}

template <auto kCreate>
Tensors DepthMove(const Emitter& e) {
  return e.EmitChannelsLast(e.operands, OptionsOf(kCreate, e.attributes.List(Attr::kBlock)[0]));
}

Tensors BatchMove(const Emitter& e) {
  const Ints& block = e.attributes.List(Attr::kBlock);
  const TensorIndex margins = e.Integers(Ints(2 * block.size()), Shape{std::ssize(block), 2});
  return e.EmitChannelsLast({e.In(0), e.Integers(block), margins}, {}, block.size() == 2 ? 1 : 3);
}

}  // namespace

std::span<const Row> SpatialLowerings() {
  using enum Code;
  using enum Op;
  static constexpr auto kLowerings = std::to_array<Row>({
      {{kMaxPool}, MAX_POOL_2D, Pool, CheckPool},
      {{kAvgPool}, AVERAGE_POOL_2D, Pool, CheckPool},
      {{kResizeLinear}, RESIZE_BILINEAR, Resize<wire::CreateResizeBilinearOptions>, CheckResize},
      {{kResizeNearest},
       RESIZE_NEAREST_NEIGHBOR,
       Resize<wire::CreateResizeNearestNeighborOptions>,
       CheckNearest},
      {{kSpaceToDepth}, SPACE_TO_DEPTH, DepthMove<wire::CreateSpaceToDepthOptions>, CheckDepthMove},
      {{kDepthToSpace}, DEPTH_TO_SPACE, DepthMove<wire::CreateDepthToSpaceOptions>, CheckDepthMove},
      {{kSpaceToBatch}, SPACE_TO_BATCH_ND, BatchMove},
      {{kBatchToSpace}, BATCH_TO_SPACE_ND, BatchMove},
  });
  return kLowerings;
}

}  // namespace lockstep::tflite
