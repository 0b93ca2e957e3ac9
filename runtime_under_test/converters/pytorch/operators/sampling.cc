// Sampling an image at places that a tensor gives, from -1 to 1 across each axis.
#include <ranges>

#include "runtime_under_test/converters/common/arithmetic.h"
#include "runtime_under_test/converters/pytorch/operators.h"

namespace lockstep::runtime::pytorch {
namespace {

// By PyTorch's numbers.
enum class Sampler : uint8_t { kLinear, kNearest };
enum class Beyond : uint8_t { kZeros, kBorder, kReflection };

Term PixelPlace(const Call& c, const Term& place, double size) {
  const bool corners = c.Flag("align_corners");
  const double span = corners ? size - 1 : size;
  const double start = corners ? 0 : -0.5;
  const int64_t beyond = c.Int("padding_mode");
  const Term offset = (place + 1) * (span / 2);
  if (beyond == std::to_underlying(Beyond::kZeros)) return offset + start;
  const bool reflects = beyond == std::to_underlying(Beyond::kReflection) && span > 0;
  const Term within =
      reflects ? -(offset(Op::kRemainder, 2 * span) - span)(Op::kAbs) + span : offset;
  return (within + start)(Op::kClamp, 0, size - 1);
}

// An element's place in the image so far, and its weight.
struct Corner {
  Term place;
  Term weight;
};

ValueId SampleGrid(const Call& c) {
  Importer& to = c.to;
  const int64_t sampler = c.Int("interpolation_mode");
  if (sampler > std::to_underlying(Sampler::kNearest)) Fail("unsupported: bicubic sampling");
  const Shape image = c.shape();
  const Shape grid = to.ShapeOf(c.Value("grid"));
  const int64_t axes = c.rank() - 2;
  if (axes < 1 || grid.size() != image.size() || grid.back() != axes) {
    Fail("the grid {} for {}", grid, image);
  }
  const Term all = WorkingTerm(to, c["grid"], c.dtype());
  const std::vector<ValueId> places = Unstack(to, Reshape(to, all.id, {grid[0], 1, -1, axes}), -1);

  std::vector<Corner> corners = {{WorkingTerm(to, 0, DType::kI64), all.Like(1)}};
  for (int64_t axis = 0; axis < axes; ++axis) {
    const auto size = static_cast<double>(image[axis + 2]);
    const Term place = PixelPlace(c, all.With(places[axes - 1 - axis]), size);
    const Term below = place(Op::kFloor);
    const std::vector<Corner> sides =
        sampler == std::to_underlying(Sampler::kNearest)
            ? std::vector<Corner>{{place(Op::kRound), all.Like(1)}}
            : std::vector<Corner>{{below, below + 1 - place}, {below + 1, place - below}};
    std::vector<Corner> more;
    for (const auto& [index, weight] : sides) {
      const Term outside = index(Op::kClamp, 0, size - 1)(Op::kNotEqual, index);
      const Term whole = all.With(index.Unless(outside, 0).As(DType::kI64));
      for (const Corner& corner : corners) {
        more.push_back({corner.place * size + whole, corner.weight * weight.Unless(outside, 0)});
      }
    }
    corners = std::move(more);
  }

  const ValueId x = Reshape(to, WorkingTerm(to, c[0], c.dtype()).id, {image[0], image[1], -1});
  const Shape samples = {image[0], image[1], to.ShapeOf(places[0]).back()};
  std::optional<ValueId> sum;
  for (const auto& [place, weight] : corners) {
    const ValueId values =
        to.Add(Op::kGatherElements, {x, BroadcastTo(to, place.id, samples)}, {{Attr::kAxis, 2}});
    const Term share = weight * all.With(values);
    sum = sum ? (all.With(*sum) + share).id : share.id;
  }
  Shape shape(grid.begin(), grid.end() - 1);
  shape.insert(shape.begin() + 1, image[1]);
  return Reshape(to, Cast(to, *sum, c.dtype()), shape);
}

ValueId AffineGrid(const Call& c) {
  Shape shape = c.IntList("size");
  ValidateShape(shape);
  shape.erase(shape.begin() + PositiveAxis(1, std::ssize(shape)));
  const Shape image(shape.begin() + 1, shape.end());
  // For each element its place on each axis, beginning with the last, and then 1.
  std::vector<double> places;
  for (int64_t element = 0; element < ElementCount(image); ++element) {
    int64_t rest = element;
    for (int64_t size : image | std::views::reverse) {
      const auto span = static_cast<double>(c.Flag("align_corners") ? size - 1 : size);
      places.push_back(size == 1 ? 0 : static_cast<double>(2 * (rest % size) + 1 - size) / span);
      rest /= size;
    }
    places.push_back(1);
  }
  const ValueId base =
      RealsConstant(c.to, places, {ElementCount(image), std::ssize(shape)}, c.dtype());
  shape.push_back(std::ssize(image));
  return Reshape(c.to, MatMul(c.to, base, MoveAxis(c.to, c.x(), -1, -2)), shape);
}

}  // namespace

Operators SamplingOperators() {
  return {
      {"grid_sampler grid_sampler_2d grid_sampler_3d", SampleGrid},
      {"affine_grid_generator", AffineGrid},
  };
}

}  // namespace lockstep::runtime::pytorch
