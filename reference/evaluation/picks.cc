#include "reference/evaluation/picks.h"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>

namespace lockstep::reference {
namespace {

// Within these, no product of two sides overflows or underflows in f32.
constexpr Scalar kLargestCoordinate = 0x1p24;
constexpr Scalar kShortestSide = 0x1p-24;
// Of a corner or a side that a kernel computes in f32, relative to the largest coordinate. Each
// takes at most four roundings, and the rest covers those of the areas and their ratio.
constexpr Scalar kErrorOfSide = 16 * 0x1p-24;

using Extent = Interval<Scalar>;
using Box = std::array<Extent, 2>;

std::optional<Box> BoxAt(const Bounds& boxes, int64_t row, bool centred) {
  Box box;
  for (int64_t axis = 0; axis < 2; ++axis) {
    const Scalar a = boxes.At(4 * row + axis).lo;
    const Scalar b = boxes.At(4 * row + axis + 2).lo;
    box[axis] = centred ? Extent{a - b / 2, a + b / 2} : Extent{std::min(a, b), std::max(a, b)};
    if (!(box[axis].Magnitude() < kLargestCoordinate) ||
        box[axis].hi - box[axis].lo < kShortestSide) {
      return std::nullopt;
    }
  }
  return box;
}

// The least ratio that a kernel may find if `sign` is -1, and the greatest if it is 1.
Scalar IntersectionOverUnion(const Box& a, const Box& b, int sign) {
  Scalar shared = 1;
  Scalar of_a = 1;
  Scalar of_b = 1;
  for (size_t axis = 0; axis < 2; ++axis) {
    const Scalar error = sign * kErrorOfSide * Hull(a[axis], b[axis]).Magnitude();
    const auto side = [](Scalar length) { return std::max<Scalar>(length, 0); };
    shared *= side(std::min(a[axis].hi, b[axis].hi) - std::max(a[axis].lo, b[axis].lo) + error);
    of_a *= side(a[axis].hi - a[axis].lo - error);
    of_b *= side(b[axis].hi - b[axis].lo - error);
  }
  if (shared == 0) return 0;
  return of_a + of_b > shared ? shared / (of_a + of_b - shared) : kInf<Scalar>;
}

// Of one batch and class, best first.
std::optional<Ints> Candidates(const Bounds& scores, int64_t list, double least) {
  const int64_t count = scores.type().shape[2];
  std::map<Scalar, int64_t, std::greater<>> by_score;
  for (int64_t box = 0; box < count; ++box) {
    const Interval<Scalar> score = scores.At(list * count + box);
    if (!score.IsFinite() || score.lo == static_cast<float>(least)) return std::nullopt;
    if (score.lo > static_cast<float>(least) && !by_score.emplace(score.lo, box).second) {
      return std::nullopt;
    }
  }
  return Ints(std::from_range, by_score | std::views::values);
}

}  // namespace

Ints PlacesOfTrue(const Bounds& flags) {
  Ints places;
  for (int64_t place = 0; place < flags.type().element_count(); ++place) {
    if (flags.At(place).lo != 0) places.push_back(place);
  }
  return places;
}

std::optional<std::vector<Ints>> GroupsOfEqual(const Bounds& x, bool sorted) {
  std::map<Scalar, Ints> by_value;
  for (int64_t place = 0; place < x.type().element_count(); ++place) {
    if (x.At(place).nan) return std::nullopt;
    by_value[x.At(place).lo].push_back(place);
  }
  std::vector<Ints> groups(std::from_range, by_value | std::views::values);
  if (!sorted) std::ranges::sort(groups);
  return groups;
}

std::optional<Ints> KeptBoxes(const Bounds& scores, const Bounds& boxes,
                              const Attributes& attributes) {
  const Shape& shape = scores.type().shape;
  const double overlap = attributes.Real(Attr::kOverlap);
  Ints rows;
  for (int64_t list = 0; shape[2] > 0 && list < shape[0] * shape[1]; ++list) {
    const std::optional<Ints> order = Candidates(scores, list, attributes.Real(Attr::kLeastScore));
    if (!order) return std::nullopt;
    const int64_t batch = list / shape[1];
    std::vector<Box> kept;
    for (int64_t index : *order) {
      if (std::ssize(kept) == attributes.Int(Attr::kK)) break;
      const std::optional<Box> box =
          BoxAt(boxes, batch * shape[2] + index, attributes.Flag(Attr::kCentred));
      if (!box) return std::nullopt;
      const auto is_covered = [&](const Box& other) {
        return IntersectionOverUnion(*box, other, -1) > overlap;
      };
      const auto is_clear = [&](const Box& other) {
        return IntersectionOverUnion(*box, other, 1) < overlap;
      };
      if (std::ranges::any_of(kept, is_covered)) continue;
      if (!std::ranges::all_of(kept, is_clear)) return std::nullopt;
      kept.push_back(*box);
      rows.append_range(std::array{batch, list % shape[1], index});
    }
  }
  return rows;
}

}  // namespace lockstep::reference
