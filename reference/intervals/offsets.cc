#include "reference/intervals/offsets.h"

#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

namespace lockstep::reference {

Ints StridesOf(std::span<const int64_t> shape) {
  Ints strides(shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    strides[axis] = ElementCount(shape.subspan(axis + 1));
  }
  return strides;
}

Ints Steps(int64_t start, int64_t count, int64_t step) {
  Ints steps(count);
  for (int64_t i = 0; i < count; ++i) steps[i] = start + i * step;
  return steps;
}

Ints SumsOverAxes(std::span<const Ints> parts) {
  Ints sums = {0};
  for (const Ints& axis : parts) {
    Ints longer;
    longer.reserve(sums.size() * axis.size());
    for (int64_t sum : sums) {
      for (int64_t part : axis) longer.push_back(sum + part);
    }
    sums = std::move(longer);
  }
  return sums;
}

Ints BroadcastOffsets(std::span<const int64_t> from, std::span<const int64_t> to) {
  if (std::ranges::equal(from, to)) return Steps(0, ElementCount(to), 1);
  const Ints strides = StridesOf(from);
  const size_t added = to.size() - from.size();
  std::vector<Ints> parts;
  for (size_t axis = 0; axis < to.size(); ++axis) {
    const bool stretched = axis < added || from[axis - added] == 1;
    parts.push_back(Steps(0, to[axis], stretched ? 0 : strides[axis - added]));
  }
  return SumsOverAxes(parts);
}

Groups GroupsAlong(const Shape& shape, const Ints& axes) {
  const Ints strides = StridesOf(shape);
  std::vector<Ints> along;
  std::vector<Ints> across;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    auto& parts = std::ranges::contains(axes, axis) ? along : across;
    parts.push_back(Steps(0, shape[axis], strides[axis]));
  }
  return {SumsOverAxes(across), SumsOverAxes(along)};
}

Taps::Taps(const Window& window, int64_t (WindowAxis::*length)() const,
           int64_t (*source)(const WindowAxis& axis, int64_t position, int64_t tap))
    : offsets_(ElementCount(Each(window, &WindowAxis::kernel))) {
  const Ints strides = StridesOf(Each(window, &WindowAxis::input));
  for (const auto& [axis, stride] : std::views::zip(window, strides)) {
    Axis& table = axes_.emplace_back((axis.*length)(), axis.kernel);
    for (int64_t position = 0; position < table.positions; ++position) {
      for (int64_t tap = 0; tap < axis.kernel; ++tap) {
        const int64_t at = source(axis, position, tap);
        table.parts.push_back(at >= 0 && at < axis.input ? at * stride : kOutside);
      }
    }
    positions_ *= table.positions;
  }
}

Taps Taps::Of(const Window& window) {
  return {window, &WindowAxis::output, [](const WindowAxis& axis, int64_t position, int64_t tap) {
            return position * axis.stride + tap * axis.dilation - axis.pad_start;
          }};
}

Taps Taps::OfTransposed(const Window& window) {
  return {window, &WindowAxis::transposed_output,
          [](const WindowAxis& axis, int64_t position, int64_t tap) {
            const int64_t spread = position + axis.pad_start - tap * axis.dilation;
            return spread % axis.stride == 0 ? spread / axis.stride : -1;
          }};
}

// Each axis repeats the offsets of the later ones once for each of its taps. The first tap comes
// last, since it overwrites them.
std::span<const int64_t> Taps::At(int64_t position) {
  offsets_[0] = 0;
  int64_t known = 1;
  for (const Axis& axis : std::views::reverse(axes_)) {
    const auto parts = std::span(axis.parts).subspan(position % axis.positions * axis.kernel);
    for (int64_t tap = axis.kernel; tap-- > 0;) {
      for (int64_t i = 0; i < known; ++i) offsets_[tap * known + i] = offsets_[i] + parts[tap];
    }
    known *= axis.kernel;
    position /= axis.positions;
  }
  return offsets_;
}

Ints TransposedOffsets(const Shape& shape, const Ints& permutation) {
  const Ints strides = StridesOf(shape);
  std::vector<Ints> parts;
  for (int64_t axis : permutation) parts.push_back(Steps(0, shape[axis], strides[axis]));
  return SumsOverAxes(parts);
}

}  // namespace lockstep::reference
