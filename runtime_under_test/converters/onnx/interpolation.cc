#include "runtime_under_test/converters/onnx/interpolation.h"

namespace lockstep::runtime::onnx_reader {

Term WeightAt(Filter filter, Term distance, double a) {
  const Term d = Apply(Op::kAbs, distance);
  if (filter != Filter::kCubic) return Apply(Op::kMaximum, 1 - d, 0);
  const Term near = ((a + 2) * d - (a + 3)) * d * d + 1;
  const Term far = ((a * d - 5 * a) * d + 8 * a) * d - 4 * a;
  return Select(d < 1, near, Select(d < 2, far, d.Number(0)));
}

std::vector<Tap> TapsAt(Filter filter, Term coordinate) {
  if (filter == Filter::kNearest) return {{Apply(Op::kRound, coordinate), coordinate.Number(1)}};
  const Term below = Apply(Op::kFloor, coordinate);
  std::vector<Tap> taps;
  for (int64_t k = 1 - ReachOf(filter); k <= ReachOf(filter); ++k) {
    const Term index = below + static_cast<double>(k);
    taps.push_back({index, WeightAt(filter, coordinate - index)});
  }
  return taps;
}

std::vector<Tap> WithZerosOutside(std::vector<Tap> taps, int64_t size) {
  for (auto& [index, weight] : taps) {
    const Term inside = Clamp(index, 0, static_cast<double>(size - 1));
    weight = Select(Apply(Op::kEqual, inside, index), weight, weight.Number(0));
    index = inside;
  }
  return taps;
}

Term Interpolate(Term images, Term image, const std::vector<std::vector<Tap>>& taps, Op combine) {
  Importer& to = *images.to;
  const Shape shape = images.shape();
  // Here an index counts through all the axes so far.
  std::vector<Tap> corners = {{image, images.Number(1)}};
  for (size_t axis = 0; axis < taps.size(); ++axis) {
    std::vector<Tap> more;
    for (const auto& [index, weight] : taps[axis]) {
      // Saturation takes NaN to 0, so the gather stays in range.
      const Term whole = index.With(Cast(to, index.id, DType::kI64, Overflow::kSaturate));
      for (const Tap& corner : corners) {
        more.push_back(
            {corner.index * static_cast<double>(shape[axis + 1]) + whole, corner.weight * weight});
      }
    }
    corners = std::move(more);
  }
  const Term rows =
      images.Reshaped({ElementCount(std::span(shape).first(shape.size() - 1)), shape.back()});
  std::optional<Term> result;
  for (const auto& [index, weight] : corners) {
    const Term values = rows.With(to.Add(Op::kGather, {rows.id, index.id}, {{Attr::kAxis, 0}}));
    const Term share = values * weight.With(Unsqueeze(to, weight.id, {-1}));
    result = result ? Apply(combine, *result, share) : share;
  }
  return result.value();
}

}  // namespace lockstep::runtime::onnx_reader
