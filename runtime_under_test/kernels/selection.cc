#include "runtime_under_test/kernels/selection.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <ranges>

#include "specs/types/scalars.h"

namespace lockstep::runtime {
namespace {

Tensor IndexTensor(const Ints& indices, Shape shape) {
  return {{DType::kI64, std::move(shape)}, std::as_bytes(std::span(indices))};
}

Tensor IndexVector(const Ints& indices) { return IndexTensor(indices, {std::ssize(indices)}); }

Tensor SlicesAt(const Tensor& x, int64_t axis, const Ints& places) {
  Shape shape = x.shape();
  const int64_t length = std::exchange(shape[axis], std::ssize(places));
  const int64_t size = ElementCount(std::span(shape).subspan(axis + 1)) * BitsOf(x.dtype()) / 8;
  Bytes bytes;
  for (int64_t row = 0; row < ElementCount(std::span(shape).first(axis)); ++row) {
    for (int64_t place : places) {
      bytes.append_range(x.bytes().subspan((row * length + place) * size, size));
    }
  }
  return {x.type().WithShape(shape), bytes};
}

Tensor CoordinatesOfNonZero(const Tensor& x) {
  const Ints places = PlacesOfNonZero(x);
  Ints rows(places.size() * x.shape().size());
  auto next = rows.rbegin();
  for (int64_t place : places | std::views::reverse) {
    for (int64_t size : x.shape() | std::views::reverse) {
      *next++ = place % size;
      place /= size;
    }
  }
  return IndexTensor(rows, {std::ssize(places), x.type().rank()});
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

Ints KeptOfOneClass(std::span<const Box> boxes, std::span<const double> scores,
                    const Suppression& rule) {
  Ints order(std::from_range, std::views::iota(int64_t{0}, std::ssize(scores)));
  std::erase_if(order, [&](int64_t i) { return !(scores[i] > rule.least_score); });
  std::ranges::stable_sort(order, std::greater(), [&](int64_t i) { return scores[i]; });
  Ints kept;
  for (int64_t i : order) {
    if (std::ssize(kept) >= rule.most) break;
    const auto covers = [&](int64_t j) {
      return IntersectionOverUnion(boxes[i], boxes[j]) > rule.overlap;
    };
    if (std::ranges::none_of(kept, covers)) kept.push_back(i);
  }
  return kept;
}

}  // namespace

Tensor SliceAt(const Tensor& x, int64_t axis, int64_t place) {
  Shape shape = x.shape();
  shape.erase(shape.begin() + axis);
  return {x.type().WithShape(shape), SlicesAt(x, axis, {place}).bytes()};
}

Ints PlacesOfNonZero(const Tensor& x) {
  Ints places;
  const std::vector<Scalar> scalars = ReadScalars(x);
  for (const auto [place, parts] :
       scalars | std::views::chunk(ScalarsPerElement(x.dtype())) | std::views::enumerate) {
    if (std::ranges::any_of(parts, [](Scalar part) { return part != 0; })) places.push_back(place);
  }
  return places;
}

Distinct DistinctSlices(const Tensor& x, bool sorted) {
  const std::vector<Scalar> values = ReadScalars(x);
  if (std::ranges::any_of(values, [](Scalar value) { return std::isnan(value); })) {
    Fail("no format says where NaN stands among distinct values");
  }
  const int64_t length = x.shape().front();
  std::map<std::vector<Scalar>, Ints> places_by_slice;
  for (int64_t i = 0; i < length; ++i) {
    const int64_t size = std::ssize(values) / length;
    places_by_slice[{std::from_range, std::span(values).subspan(i * size, size)}].push_back(i);
  }
  std::vector<Ints> groups(std::from_range, places_by_slice | std::views::values);
  if (!sorted) std::ranges::sort(groups);
  Distinct distinct = {.inverse = Ints(length)};
  for (const Ints& group : groups) {
    for (int64_t place : group) distinct.inverse[place] = std::ssize(distinct.firsts);
    distinct.firsts.push_back(group.front());
    distinct.counts.push_back(std::ssize(group));
  }
  return distinct;
}

Ints Suppress(const Tensor& scores, const Tensor& boxes, const Suppression& rule) {
  const Shape& shape = scores.shape();
  const std::vector<double> numbers = ReadScalars<double>(boxes);
  std::vector<Box> all;
  for (const auto four : numbers | std::views::chunk(4)) all.push_back(BoxOf(four, rule.centred));
  const std::vector<double> values = ReadScalars<double>(scores);
  const int64_t count = shape[2];
  Ints rows;
  for (int64_t list = 0; count > 0 && list < shape[0] * shape[1]; ++list) {
    const int64_t batch = list / shape[1];
    for (int64_t box : KeptOfOneClass(std::span(all).subspan(batch * count, count),
                                      std::span(values).subspan(list * count, count), rule)) {
      rows.append_range(std::array{batch, list % shape[1], box});
    }
  }
  return rows;
}

std::vector<Tensor> Select(Op op, std::span<const Tensor> operands, const Attributes& attributes) {
  const Tensor& x = operands[0];
  if (op == Op::kNonZero) return {CoordinatesOfNonZero(x)};
  if (op == Op::kCompress) {
    return {SlicesAt(x, attributes.Int(Attr::kAxis), PlacesOfNonZero(operands[1]))};
  }
  if (op == Op::kUnique) {
    const auto [firsts, counts, inverse] = DistinctSlices(x, attributes.Flag(Attr::kSorted));
    std::vector results = {SlicesAt(x, 0, firsts), IndexVector(inverse)};
    if (attributes.Flag(Attr::kCounts)) results.push_back(IndexVector(counts));
    return results;
  }
  const Ints rows = Suppress(
      x, operands[1],
      {attributes.Int(Attr::kK), attributes.Real(Attr::kOverlap),
       static_cast<float>(attributes.Real(Attr::kLeastScore)), attributes.Flag(Attr::kCentred)});
  return {IndexTensor(rows, {std::ssize(rows) / 3, 3})};
}

}  // namespace lockstep::runtime
