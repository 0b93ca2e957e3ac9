#include <algorithm>
#include <bit>
#include <ranges>

#include "runtime_under_test/converters/common/movement.h"

namespace lockstep::runtime {

ValueId Slice(Importer& to, ValueId x, const std::vector<AxisSlice>& slices) {
  const Shape shape = to.ShapeOf(x);
  if (slices.size() > shape.size()) Fail("{} slices of {}", slices.size(), to.TypeOf(x));
  Ints starts(shape.size());
  Ints sizes = shape;
  Ints steps(shape.size(), 1);
  for (const auto& [axis, slice] : std::views::enumerate(slices)) {
    if (slice.step == 0) Fail("a slice has a step of 0");
    const int64_t length = shape[axis];
    const int64_t step = std::clamp(slice.step, -kMaxElements, kMaxElements);
    const int64_t first = step > 0 ? 0 : -1;
    const auto place = [&](int64_t index) {
      return std::clamp(index < 0 ? index + length : index, first, first + length);
    };
    const int64_t start = slice.start.transform(place).value_or(step > 0 ? 0 : length - 1);
    const int64_t stop = slice.stop.transform(place).value_or(step > 0 ? length : -1);
    const int64_t span = std::max<int64_t>(step > 0 ? stop - start : start - stop, 0);
    sizes[axis] = (span + std::abs(step) - 1) / std::abs(step);
    starts[axis] = span > 0 ? start : 0;
    steps[axis] = sizes[axis] > 1 ? step : 1;
  }
  if (std::ranges::count(steps, 1) == std::ssize(steps)) steps.clear();
  if (sizes == shape && steps.empty()) return x;
  return to.Add(Op::kSlice, {x},
                {{Attr::kStarts, starts}, {Attr::kSizes, sizes}, {Attr::kSteps, steps}});
}

ValueId SliceAxis(Importer& to, ValueId x, int64_t axis, AxisSlice slice) {
  std::vector<AxisSlice> slices(PositiveAxis(axis, to.RankOf(x)));
  slices.push_back(slice);
  return Slice(to, x, slices);
}

ValueId SliceBySize(Importer& to, ValueId x, const Ints& starts, Ints sizes) {
  const Shape shape = to.ShapeOf(x);
  if (starts.size() != shape.size() || sizes.size() != shape.size()) {
    Fail("starts {} and sizes {} for {}", starts, sizes, to.TypeOf(x));
  }
  for (auto [start, size, length] : std::views::zip(starts, sizes, shape)) {
    if (start < 0 || start > length) Fail("the starts {} are outside {}", starts, shape);
    if (size == -1) size = length - start;
  }
  return to.Add(Op::kSlice, {x}, {{Attr::kStarts, starts}, {Attr::kSizes, sizes}});
}

ValueId StridedSlice(Importer& to, ValueId x, const Ints& begin, const Ints& end,
                     const Ints& strides, const StridedSliceMasks& masks) {
  constexpr size_t kMaskBits = 32;
  const size_t entries = begin.size();
  if (end.size() != entries || strides.size() != entries || entries > kMaskBits) {
    Fail("begin {}, end {} and strides {} do not match", begin, end, strides);
  }
  const uint64_t listed = (uint64_t{1} << entries) - 1;
  if (std::popcount(masks.ellipsis & listed) > 1) Fail("a slice has two ellipses");
  const int64_t named = std::popcount(~(masks.ellipsis | masks.new_axis) & listed);
  const Shape shape = to.ShapeOf(x);
  if (named > std::ssize(shape)) Fail("{} slices of {}", named, to.TypeOf(x));

  std::vector<AxisSlice> slices;
  Ints shrunk;
  Ints added;
  for (size_t i = 0; i < entries; ++i) {
    const auto has = [&](int64_t mask) { return (mask >> i & 1) != 0; };
    const int64_t axis = std::ssize(slices);
    if (has(masks.ellipsis)) {
      slices.resize(axis + shape.size() - named);
    } else if (has(masks.new_axis)) {
      added.push_back(axis - std::ssize(shrunk) + std::ssize(added));
    } else if (has(masks.shrink)) {
      if (begin[i] < -shape[axis] || begin[i] >= shape[axis]) {
        Fail("there is no index {} on axis {} of {}", begin[i], axis, shape);
      }
      const int64_t index = has(masks.begin) ? 0 : (begin[i] + shape[axis]) % shape[axis];
      slices.push_back({index, index + 1});
      shrunk.push_back(axis);
    } else {
      slices.push_back({has(masks.begin) ? std::nullopt : std::optional(begin[i]),
                        has(masks.end) ? std::nullopt : std::optional(end[i]), strides[i]});
    }
  }
  x = Slice(to, x, slices);
  return Unsqueeze(to, shrunk.empty() ? x : Squeeze(to, x, shrunk), added);
}

}  // namespace lockstep::runtime
