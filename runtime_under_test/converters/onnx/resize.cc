// Resize, and Upsample before it.
#include <cmath>
#include <ranges>

#include "runtime_under_test/converters/onnx/call.h"

namespace lockstep::runtime::onnx_reader {
namespace {

enum class Interpolation : uint8_t { kNearest, kLinear, kBilinear };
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
std::vector<Stretch> Stretches(Call& call) {
  const Shape shape = call.shape();
  Ints axes = call.Find<Ints>("axes").value_or(AllAxes(call.rank()));
  Shape lengths;
  for (int64_t& axis : axes) lengths.push_back(shape[axis = PositiveAxis(axis, call.rank())]);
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

Values Resize(Call& call) {
  Importer& to = call.to;
  const auto mode = call.Choose<Interpolation>("mode", {"nearest", "linear", "bilinear"});
  const auto coordinates = call.Choose(
      "coordinate_transformation_mode",
      {"half_pixel", "pytorch_half_pixel", "half_pixel_symmetric", "align_corners", "asymmetric"},
      call.opset < 11 ? Coordinates::kAsymmetric : Coordinates::kHalfPixel);
  if (call.Flag("antialias")) Fail("unsupported: antialias");
  // None of these changes the modes above.
  call.Ignore({"cubic_coeff_a", "exclude_outside", "extrapolation_value"});
  const std::vector<Stretch> stretches = Stretches(call);
  Attributes attributes = Geometry(call.shape(), stretches, coordinates);
  if (mode == Interpolation::kNearest) {
    attributes.Set(
        Attr::kRounding,
        call.Choose("nearest_mode", {"round_prefer_ceil", "round_prefer_floor", "floor", "ceil"},
                    UsualRounding(call, stretches)));
    return {to.Add(Op::kResizeNearest, {call[0]}, attributes)};
  }
  call.Ignore({"nearest_mode"});
  if (kFloats.contains(call.dtype())) return {to.Add(Op::kResizeLinear, {call[0]}, attributes)};
  // ONNX does not say how the result becomes an integer, and its scales are no finer than f32.
  const DType working = BitsOf(call.dtype()) > 32 ? DType::kF64 : DType::kF32;
  const ValueId real = to.Add(Op::kResizeLinear, {Cast(to, call[0], working)}, attributes);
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
