// Operators that pick elements by their values. What they pick is settled for the given inputs.
#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "runtime_under_test/converters/onnx/call.h"
#include "specs/types/scalars.h"

namespace lockstep::runtime::onnx_reader {
namespace {

ValueId IndexList(Importer& to, const Ints& indices) {
  return IntsConstant(to, indices, {std::ssize(indices)}, DType::kI64);
}

// In row-major order. NaN counts, and -0 does not.
Ints PlacesOfNonZero(Importer& to, ValueId x) {
  Ints places;
  for (const auto [place, flag] : std::views::enumerate(to.KnownInts(Cast(to, x, DType::kBool)))) {
    if (flag != 0) places.push_back(place);
  }
  return places;
}

Values NonZero(Call& call) {
  const Shape shape = call.shape();
  const Ints places = PlacesOfNonZero(call.to, call[0]);
  Ints coordinates;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t stride = ElementCount(std::span(shape).subspan(axis + 1));
    for (int64_t place : places) coordinates.push_back(place / stride % shape[axis]);
  }
  return {IntsConstant(call.to, coordinates, {call.rank(), std::ssize(places)}, DType::kI64)};
}

// The first input and its axis. With no axis, it is flattened.
std::pair<ValueId, int64_t> AlongAxisOrFlat(Call& call) {
  if (!call.Peek("axis")) return {Reshape(call.to, call[0], {ElementCount(call.shape())}), 0};
  return {call[0], call.Axis({})};
}

Values Compress(Call& call) {
  Importer& to = call.to;
  const auto [x, axis] = AlongAxisOrFlat(call);
  Ints kept = PlacesOfNonZero(to, call[1]);
  std::erase_if(kept, [&](int64_t place) { return place >= to.ShapeOf(x)[axis]; });
  return {to.Add(Op::kGather, {x, IndexList(to, kept)}, {{Attr::kAxis, axis}})};
}

Values Unique(Call& call) {
  Importer& to = call.to;
  const auto [x, axis] = AlongAxisOrFlat(call);
  const int64_t length = to.ShapeOf(x)[axis];
  const std::vector<Scalar> values = ReadScalars(to.Known(MoveAxis(to, x, axis, 0)));
  if (std::ranges::any_of(values, [](Scalar value) { return std::isnan(value); })) {
    Fail("ONNX does not say where NaN stands");
  }
  std::map<std::vector<Scalar>, Ints> places_by_slice;
  for (int64_t i = 0; i < length; ++i) {
    const int64_t size = std::ssize(values) / length;
    places_by_slice[{std::from_range, std::span(values).subspan(i * size, size)}].push_back(i);
  }
  std::vector<Ints> groups(std::from_range, places_by_slice | std::views::values);
  if (!call.Flag("sorted", true)) std::ranges::sort(groups);
  Ints firsts;
  Ints counts;
  Ints inverse(length);
  for (const Ints& group : groups) {
    for (int64_t place : group) inverse[place] = std::ssize(firsts);
    firsts.push_back(group.front());
    counts.push_back(std::ssize(group));
  }
  const ValueId indices = IndexList(to, firsts);
  return {to.Add(Op::kGather, {x, indices}, {{Attr::kAxis, axis}}), indices, IndexList(to, inverse),
          IndexList(to, counts)};
}

struct Box {
  // Along each of the two axes.
  std::array<double, 2> low;
  std::array<double, 2> high;

  double Area() const { return (high[0] - low[0]) * (high[1] - low[1]); }
};

// From two opposite corners, or from a centre and two sizes.
Box BoxOf(std::span<const double> numbers, bool centred) {
  Box box = {};
  for (size_t i = 0; i < 2; ++i) {
    const double half = numbers[i + 2] / 2;
    std::tie(box.low[i], box.high[i]) =
        centred ? std::pair(numbers[i] - half, numbers[i] + half)
                : std::pair<double, double>(std::minmax(numbers[i], numbers[i + 2]));
  }
  return box;
}

// In f32, so that a ratio such as 1/7 can equal the threshold.
float IntersectionOverUnion(const Box& a, const Box& b) {
  double shared = 1;
  for (size_t i = 0; i < 2; ++i) {
    shared *= std::max(std::min(a.high[i], b.high[i]) - std::max(a.low[i], b.low[i]), 0.0);
  }
  return shared > 0 ? static_cast<float>(shared / (a.Area() + b.Area() - shared)) : 0;
}

struct Suppression {
  int64_t most;
  double overlap;
  double least_score;

  // As in ONNX Runtime, a score must be above the least, and a tie goes to the earlier box.
  Ints Keep(std::span<const Box> boxes, std::span<const double> scores) const {
    Ints order = AllAxes(std::ssize(scores));
    std::erase_if(order, [&](int64_t i) { return !(scores[i] > least_score); });
    std::ranges::stable_sort(order, std::greater(), [&](int64_t i) { return scores[i]; });
    Ints kept;
    for (int64_t i : order) {
      if (std::ssize(kept) >= most) break;
      const auto covers = [&](int64_t j) {
        return IntersectionOverUnion(boxes[i], boxes[j]) > overlap;
      };
      if (std::ranges::none_of(kept, covers)) kept.push_back(i);
    }
    return kept;
  }
};

Values NonMaxSuppression(Call& call) {
  Importer& to = call.to;
  const Shape shape = to.ShapeOf(call[1]);
  if (shape.size() != 3 || call.shape() != Shape{shape[0], shape[2], 4}) {
    Fail("its boxes are {}, and its scores {}", call.shape(), shape);
  }
  const Suppression rule = {call.Has(2) ? to.KnownInt(call[2]) : 0,
                            call.Has(3) ? to.KnownReal(call[3]) : 0,
                            call.Has(4) ? to.KnownReal(call[4]) : -HUGE_VAL};
  const bool centred = call.Flag("center_point_box");
  const Reals numbers = to.KnownReals(call[0]);
  std::vector<Box> boxes;
  for (const auto four : numbers | std::views::chunk(4)) boxes.push_back(BoxOf(four, centred));
  const Reals scores = to.KnownReals(call[1]);
  const int64_t count = shape[2];
  Ints rows;
  for (int64_t list = 0; count > 0 && list < shape[0] * shape[1]; ++list) {
    const int64_t batch = list / shape[1];
    for (int64_t box : rule.Keep(std::span(boxes).subspan(batch * count, count),
                                 std::span(scores).subspan(list * count, count))) {
      rows.append_range(std::array{batch, list % shape[1], box});
    }
  }
  return {IntsConstant(to, rows, {std::ssize(rows) / 3, 3}, DType::kI64)};
}

}  // namespace

std::span<const Operator> SelectionOperators() {
  static constexpr auto kTable = std::to_array<Operator>({
      {"Compress", 9, 2, 2, kAllDTypes, Compress},
      {"NonMaxSuppression", 10, 2, 5, {DType::kF32}, NonMaxSuppression},
      {"NonZero", 9, 1, 1, kAllDTypes, NonZero},
      {"Unique", 11, 1, 1, kNumeric | kBools, Unique},
  });
  return kTable;
}

}  // namespace lockstep::runtime::onnx_reader
