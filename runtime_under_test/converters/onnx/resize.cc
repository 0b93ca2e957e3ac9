// Resize, and Upsample before it.
#include <cmath>
#include <ranges>

#include "runtime_under_test/converters/onnx/interpolation.h"

namespace lockstep::runtime::onnx_reader {
namespace {

enum class Aspect : uint8_t { kStretch, kNotLarger, kNotSmaller };

// An axis goes to `length` at the scale p / q.
struct Stretch {
  int64_t length;
  int64_t p = 1;
  int64_t q = 1;
};

// The first convergent that rounds to the f32. Taken exactly, the f32 nearest to 1/3 would send
// index 1 to just below 3, where neither the model's author nor f32 arithmetic puts it.
Stretch ByScale(int64_t length, double scale) {
  if (std::isnan(scale) || scale < 0x1p-16 || scale > 0x1p16)
    Fail("the scale {} is out of range", scale);
  const auto stated = static_cast<float>(scale);
  Stretch stretch = {static_cast<int64_t>(static_cast<float>(length) * stated), 1, 0};
  int64_t earlier_p = 0;
  int64_t earlier_q = 1;
  // Euclid's algorithm, on the f32 as an exact fraction.
  auto numerator = static_cast<int64_t>(std::ldexp(stated, 40));
  int64_t denominator = int64_t{1} << 40;
  do {
    const int64_t term = numerator / denominator;
    numerator = std::exchange(denominator, numerator % denominator);
    earlier_p = std::exchange(stretch.p, term * stretch.p + earlier_p);
    earlier_q = std::exchange(stretch.q, term * stretch.q + earlier_q);
  } while (static_cast<float>(static_cast<double>(stretch.p) / static_cast<double>(stretch.q)) !=
           stated);
  return stretch;
}

std::vector<Stretch> BySizes(const Shape& lengths, const Ints& sizes, Aspect aspect) {
  ValidateShape(sizes);
  std::vector<Stretch> stretches;
  for (const auto& [length, size] : std::views::zip(lengths, sizes)) {
    stretches.push_back(size == 0 || length == 0 ? Stretch{size} : Stretch{size, size, length});
  }
  if (aspect == Aspect::kStretch || stretches.empty()) return stretches;
  const auto [least, greatest] = std::ranges::minmax(
      stretches, [](const Stretch& a, const Stretch& b) { return a.p * b.q < b.p * a.q; });
  const auto [unused, p, q] = aspect == Aspect::kNotLarger ? least : greatest;
  for (auto [length, stretch] : std::views::zip(lengths, stretches)) {
    stretch = {(length * p + q / 2) / q, p, q};
  }
  return stretches;
}

// One for each axis of the input.
std::vector<Stretch> Stretches(Call& call, const Ints& axes) {
  const Shape shape = call.shape();
  Shape lengths;
  for (int64_t axis : axes) lengths.push_back(shape[axis]);
  const size_t input = call.opset < 11 ? 1 : 2;
  const Reals scales = call.Has(input) ? call.to.KnownReals(call[input])
                                       : call.Find<Reals>("scales").value_or(Reals());
  const Ints sizes = call.FindList("sizes", 3).value_or(Ints());
  if ((!scales.empty() && !sizes.empty()) || scales.size() + sizes.size() != axes.size()) {
    Fail("scales {} and sizes {} for the axes {}", scales, sizes, axes);
  }
  std::vector<Stretch> named = BySizes(
      lengths, sizes,
      call.Choose<Aspect>("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"}));
  for (const auto& [length, scale] : std::views::zip(lengths, scales)) {
    named.push_back(ByScale(length, scale));
  }
  std::vector<Stretch> stretches;
  for (int64_t length : shape) stretches.push_back({length});
  for (const auto& [axis, stretch] : std::views::zip(axes, named)) stretches[axis] = stretch;
  return stretches;
}

Attributes Geometry(const Shape& input, const std::vector<Stretch>& stretches,
                    Coordinates coordinates) {
  const auto fractional = [&](size_t i) {
    return input[i] * stretches[i].p != stretches[i].length * stretches[i].q;
  };
  // align_corners goes by the two lengths alone, and not by the scale.
  const bool scaled = coordinates != Coordinates::kAlignCorners &&
                      std::ranges::any_of(AllAxes(std::ssize(input)), fractional);
  const auto each = [&](int64_t Stretch::* field) {
    return Ints(std::from_range, stretches | std::views::transform(field));
  };
  Ints scales = each(&Stretch::p);
  scales.append_range(each(&Stretch::q));
  return {{Attr::kShape, each(&Stretch::length)},
          {Attr::kScales, scaled ? scales : Ints()},
          {Attr::kCoordinates, coordinates}};
}

// Before opset 11 the rule was to round down, but up on an axis that shrinks.
Rounding UsualRounding(const Call& call, const std::vector<Stretch>& stretches) {
  if (call.opset >= 11) return Rounding::kHalfDown;
  const bool grows = std::ranges::any_of(stretches, [](const Stretch& s) { return s.p > s.q; });
  const bool shrinks = std::ranges::any_of(stretches, [](const Stretch& s) { return s.p < s.q; });
  if (grows && shrinks) Fail("unsupported: growing and shrinking at once, before opset 11");
  return shrinks ? Rounding::kCeil : Rounding::kFloor;
}

// What our two resize operators lack: cubic and antialiased filters, and cropping. The coordinates
// and the weights are computed in the graph, so that their rounding errors are allowed for.
class Resampler {
 public:
  // Without `coordinates`, it crops to the region of interest.
  Resampler(Call& call, Filter filter, std::optional<Coordinates> coordinates, bool antialias)
      : call_(call),
        to_(call.to),
        filter_(filter),
        coordinates_(coordinates),
        antialias_(antialias && filter != Filter::kNearest),
        slope_(call.Real("cubic_coeff_a", -0.75F)),
        excludes_outside_(call.Flag("exclude_outside")),
        fill_(call.Real("extrapolation_value", 0)) {}

  ValueId Run(ValueId data, const Ints& axes, const std::vector<Stretch>& stretches,
              Rounding rounding) const {
    Term x(to_, data);
    const Reals region = coordinates_ ? Reals() : to_.KnownReals(call_[1]);
    if (!coordinates_ && region.size() != 2 * axes.size())
      Fail("the roi {} for the axes {}", region, axes);
    for (const auto [k, axis] : std::views::enumerate(axes)) {
      const Stretch& stretch = stretches[axis];
      const int64_t size = x.shape()[axis];
      const auto [start, end] =
          coordinates_ ? std::pair(0.0, 1.0) : std::pair(region[k], region[axes.size() + k]);
      if (stretch.p == stretch.q && stretch.length == size && start == 0 && end == 1) continue;
      const Term places = PlacesOf(size, stretch, start, end);
      x = filter_ == Filter::kNearest ? Nearest(x, axis, places, rounding)
                                      : Filtered(x, axis, places, stretch);
      if (coordinates_) continue;
      const Term is_inside =
          Apply(Op::kEqual, Clamp(places, 0, static_cast<double>(size - 1)), places);
      x = Select(OnAxis(is_inside, x.shape().size() - axis), x, x.Number(fill_));
    }
    return x.id;
  }

 private:
  // Followed by axes of size 1, up to this rank.
  static Term OnAxis(Term x, size_t rank) {
    Shape shape = x.shape();
    shape.resize(rank, 1);
    return x.Reshaped(shape);
  }

  Term PlacesOf(int64_t size, const Stretch& stretch, double start, double end) const {
    using enum Coordinates;
    const Term i = Term(to_, Iota(to_, stretch.length)).As(DType::kF32);
    const auto n = static_cast<double>(size);
    const auto m = static_cast<double>(stretch.length);
    if (!coordinates_ || coordinates_ == kAlignCorners) {
      if (m == 1) return i + (coordinates_ ? 0 : (start + end) / 2 * (n - 1));
      return i * ((end - start) * (n - 1)) / (m - 1) + start * (n - 1);
    }
    if (coordinates_ == kPyTorchHalfPixel && m == 1) return i;
    const Term scale = i.Number(static_cast<double>(stretch.p)) / static_cast<double>(stretch.q);
    if (coordinates_ == kAsymmetric) return i / scale;
    if (coordinates_ == kHalfPixelSymmetric) return (i + (0.5 - m / 2)) / scale + (n - 1) / 2;
    return (i + 0.5) / scale - 0.5;
  }

  Term Picked(Term x, int64_t axis, Term indices) const {
    const Term inside = Clamp(indices, 0, static_cast<double>(x.shape()[axis] - 1));
    return x.With(to_.Add(Op::kGather, {x.id, inside.As(DType::kI64).id}, {{Attr::kAxis, axis}}));
  }

  Term Nearest(Term x, int64_t axis, Term places, Rounding rounding) const {
    if (rounding == Rounding::kHalfUp) places = places + 0.5;
    if (rounding == Rounding::kHalfDown) places = places - 0.5;
    const bool down = rounding == Rounding::kHalfUp || rounding == Rounding::kFloor;
    return Picked(x, axis, Apply(down ? Op::kFloor : Op::kCeil, places));
  }

  // Antialiasing stretches the filter by as much as the axis shrinks.
  Term Filtered(Term x, int64_t axis, Term places, const Stretch& stretch) const {
    const double width =
        antialias_ ? std::max(static_cast<double>(stretch.q) / static_cast<double>(stretch.p), 1.0)
                   : 1;
    const double reach = std::ceil(static_cast<double>(ReachOf(filter_)) * width);
    places = OnAxis(places, 2);
    const Term offsets =
        places.With(Iota(to_, static_cast<int64_t>(2 * reach))).As(DType::kF32) + (1 - reach);
    const Term indices = Apply(Op::kFloor, places) + offsets;
    Term weights = WeightAt(filter_, (places - indices) / width, slope_);
    if (excludes_outside_)
      weights = WithZerosOutside({{indices, weights}}, x.shape()[axis])[0].weight;
    if (excludes_outside_ || antialias_) weights = weights / Reduce(Op::kReduceSum, weights, {1});
    const Term terms =
        Picked(x, axis, indices) * OnAxis(weights.As(x.dtype()), x.shape().size() - axis + 1);
    return Reduce(Op::kReduceSum, terms, {axis + 1}, false);
  }

  Call& call_;
  Importer& to_;
  Filter filter_;
  std::optional<Coordinates> coordinates_;
  bool antialias_;
  double slope_;
  bool excludes_outside_;
  double fill_;
};

// Nothing for tf_crop_and_resize.
std::optional<Coordinates> CoordinatesOf(Call& call) {
  constexpr std::string_view kName = "coordinate_transformation_mode";
  if (call.Peek(kName) == Setting(std::string("tf_crop_and_resize"))) {
    call.Ignore({kName});
    return std::nullopt;
  }
  return call.Choose(
      kName,
      {"half_pixel", "pytorch_half_pixel", "half_pixel_symmetric", "align_corners", "asymmetric"},
      call.opset < 11 ? Coordinates::kAsymmetric : Coordinates::kHalfPixel);
}

Values Resize(Call& call) {
  Importer& to = call.to;
  constexpr std::array kFilters = {Filter::kNearest, Filter::kLinear, Filter::kLinear,
                                   Filter::kCubic};
  const Filter filter =
      kFilters[call.Choose<size_t>("mode", {"nearest", "linear", "bilinear", "cubic"})];
  const std::optional<Coordinates> coordinates = CoordinatesOf(call);
  const bool antialias = call.Flag("antialias");
  const Resampler resampler(call, filter, coordinates, antialias);
  Ints axes = call.Find<Ints>("axes").value_or(AllAxes(call.rank()));
  for (int64_t& axis : axes) axis = PositiveAxis(axis, call.rank());
  const std::vector<Stretch> stretches = Stretches(call, axes);

  if (filter == Filter::kNearest) {
    const Rounding rounding =
        call.Choose("nearest_mode", {"round_prefer_ceil", "round_prefer_floor", "floor", "ceil"},
                    UsualRounding(call, stretches));
    if (!coordinates) return {resampler.Run(call[0], axes, stretches, rounding)};
    Attributes attributes = Geometry(call.shape(), stretches, *coordinates);
    attributes.Set(Attr::kRounding, rounding);
    return {to.Add(Op::kResizeNearest, {call[0]}, attributes)};
  }
  call.Ignore({"nearest_mode"});
  const bool is_ours = filter == Filter::kLinear && coordinates && !antialias;
  const auto resized = [&](ValueId x) {
    return is_ours ? to.Add(Op::kResizeLinear, {x}, Geometry(call.shape(), stretches, *coordinates))
                   : resampler.Run(Widened(to, x), axes, stretches, {});
  };
  if (kFloats.contains(call.dtype())) return {Cast(to, resized(call[0]), call.dtype())};
  // ONNX does not say how the result becomes an integer, and its scales are no finer than f32.
  const ValueId real =
      resized(Cast(to, call[0], BitsOf(call.dtype()) > 32 ? DType::kF64 : DType::kF32));
  const ValueId whole = to.Add(Op::kRound, {real}, {{Attr::kNearest, false}});
  return {Cast(to, whole, call.dtype(), Overflow::kSaturate)};
}

}  // namespace

std::span<const Operator> ResizeOperators() {
  static constexpr auto kTable = std::to_array<Operator>({
      {"Resize", 10, 1, 4, kUnpacked, Resize},
      {"Upsample", 7, 1, 2, kUnpacked, Resize},
  });
  return kTable;
}

}  // namespace lockstep::runtime::onnx_reader
