// PyTorch's own resizing is used wherever it can express the node's.
#include <ATen/Functions.h>

#include <algorithm>
#include <array>

#include "harness/targets/pytorch/operators.h"

namespace lockstep::pytorch {
namespace {

// Each index's source coordinate, times a denominator.
struct Sources {
  at::Tensor numerators;
  int64_t denominator;
};

Sources SourcesOn(const Call& call, int64_t axis) {
  const Ints& scales = call.attributes.List(Attr::kScales);
  const int64_t from = call.x().size(axis);
  const int64_t to = call.attributes.List(Attr::kShape)[axis];
  const int64_t up = scales.empty() ? to : scales[axis];
  const int64_t down = scales.empty() ? from : scales[call.x().dim() + axis];
  const at::Tensor index = at::arange(to, at::kLong);
  const at::Tensor centre = index.mul(2).add(1);
  // clang-format off
  switch (call.attributes.Chosen<Coordinates>(Attr::kCoordinates)) {
    case Coordinates::kPyTorchHalfPixel: if (to == 1) return {index, 1}; [[fallthrough]];
    case Coordinates::kHalfPixel: return {centre.mul(down).sub(up), 2 * up};
    case Coordinates::kHalfPixelSymmetric: return {centre.sub(to).mul(down).add((from - 1) * up), 2 * up};
    case Coordinates::kAlignCorners: return {index.mul(from - 1), std::max<int64_t>(to - 1, 1)};
    case Coordinates::kAsymmetric: return {index.mul(down), up};
  }
  // clang-format on
  std::unreachable();
}

// The sizes of the spatial axes, if only those of an image change.
std::optional<Ints> ImageSize(const Call& call) {
  const Ints& shape = call.attributes.List(Attr::kShape);
  const at::Tensor& x = call.x();
  if (x.dim() < 3 || x.dim() > 5 || x.numel() == 0 || ElementCount(shape) == 0 ||
      !x.is_floating_point() || shape[0] != x.size(0) || shape[1] != x.size(1) ||
      !call.attributes.List(Attr::kScales).empty()) {
    return std::nullopt;
  }
  return Ints(shape.begin() + 2, shape.end());
}

at::Tensor NearestIndices(const Sources& sources, Rounding rounding) {
  const auto& [numerators, denominator] = sources;
  // In halves of the denominator, and by Rounding: what makes the floor the right integer.
  const std::array<int64_t, 4> offsets = {denominator, denominator - 1, 0, 2 * denominator - 1};
  return at::floor_divide(numerators.mul(2).add(offsets[static_cast<size_t>(rounding)]),
                          2 * denominator);
}

}  // namespace

at::Tensor ResizeNearest(const Call& call) {
  const auto coordinates = call.attributes.Chosen<Coordinates>(Attr::kCoordinates);
  const auto rounding = call.attributes.Chosen<Rounding>(Attr::kRounding);
  at::Tensor x = call.x();
  if (const std::optional<Ints> size = ImageSize(call); size && size->size() == 2) {
    if (coordinates == Coordinates::kAsymmetric && rounding == Rounding::kFloor)
      return at::upsample_nearest2d(x, *size);
    if (coordinates == Coordinates::kHalfPixel && rounding == Rounding::kHalfUp)
      return at::_upsample_nearest_exact2d(x, *size);
  }
  const Ints& shape = call.attributes.List(Attr::kShape);
  if (ElementCount(shape) == 0) return x.new_empty(shape);
  for (int64_t axis = 0; axis < x.dim(); ++axis) {
    x = x.index_select(axis,
                       NearestIndices(SourcesOn(call, axis), rounding).clamp(0, x.size(axis) - 1));
  }
  return x;
}

at::Tensor ResizeLinear(const Call& call) {
  const auto coordinates = call.attributes.Chosen<Coordinates>(Attr::kCoordinates);
  const bool corners = coordinates == Coordinates::kAlignCorners;
  const at::ScalarType type = call.x().scalar_type();
  at::Tensor x = Widened(call.x());
  if (const std::optional<Ints> size = ImageSize(call);
      size && (corners || coordinates == Coordinates::kHalfPixel)) {
    if (size->size() == 1) return at::upsample_linear1d(x, *size, corners).to(type);
    if (size->size() == 2) return at::upsample_bilinear2d(x, *size, corners).to(type);
    return at::upsample_trilinear3d(x, *size, corners).to(type);
  }
  const Ints& shape = call.attributes.List(Attr::kShape);
  if (ElementCount(shape) == 0) return call.x().new_empty(shape);
  for (int64_t axis = 0; axis < x.dim(); ++axis) {
    const auto [numerators, denominator] = SourcesOn(call, axis);
    const int64_t last = x.size(axis) - 1;
    const at::Tensor inside = numerators.clamp(0, last * denominator);
    const at::Tensor left = at::floor_divide(inside, denominator);
    const at::Tensor weights = inside.remainder(denominator).to(x.scalar_type()).div(denominator);
    const at::Tensor right = left.add(weights.gt(0));
    const at::Tensor lines = x.movedim(axis, -1);
    x = lines.index_select(-1, left);
    if (weights.any().item<bool>()) x = at::lerp(x, lines.index_select(-1, right), weights);
    x = x.movedim(-1, axis);
  }
  return x.to(type);
}

}  // namespace lockstep::pytorch
