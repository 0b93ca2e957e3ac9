#include "reference/kernels/offsets.h"

#include <algorithm>
#include <array>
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

namespace {

// `source` gives the index that one position and tap of an axis read.
Ints TapsOf(const Window& window, int64_t (WindowAxis::*length)() const, auto source) {
  const Ints input_strides = StridesOf(Each(window, &WindowAxis::input));
  std::vector<Ints> parts;
  for (size_t i = 0; i < window.size(); ++i) {
    const WindowAxis& axis = window[i];
    Ints& part = parts.emplace_back();
    for (int64_t position = 0; position < (axis.*length)(); ++position) {
      for (int64_t tap = 0; tap < axis.kernel; ++tap) {
        const int64_t at = source(axis, position, tap);
        part.push_back(at >= 0 && at < axis.input ? at * input_strides[i] : kOutside);
      }
    }
  }
  // Those sums are ordered by position and tap on each axis in turn. Bring the positions forward.
  const Ints interleaved = SumsOverAxes(parts);
  Shape shape;
  Ints tap_axes;
  for (const WindowAxis& axis : window) {
    shape.append_range(std::array{(axis.*length)(), axis.kernel});
    tap_axes.push_back(std::ssize(shape) - 1);
  }
  const auto [positions, taps] = GroupsAlong(shape, tap_axes);
  Ints ordered = SumsOverAxes(std::array{positions, taps});
  for (int64_t& at : ordered) at = interleaved[at];
  return ordered;
}

}  // namespace

Ints WindowTaps(const Window& window) {
  return TapsOf(window, &WindowAxis::output,
                [](const WindowAxis& axis, int64_t position, int64_t tap) {
                  return position * axis.stride + tap * axis.dilation - axis.pad_start;
                });
}

Ints TransposedWindowTaps(const Window& window) {
  return TapsOf(window, &WindowAxis::transposed_output,
                [](const WindowAxis& axis, int64_t position, int64_t tap) {
                  const int64_t spread = position + axis.pad_start - tap * axis.dilation;
                  return spread % axis.stride == 0 ? spread / axis.stride : -1;
                });
}

Ints TransposedOffsets(const Shape& shape, const Ints& permutation) {
  const Ints strides = StridesOf(shape);
  std::vector<Ints> parts;
  for (int64_t axis : permutation) parts.push_back(Steps(0, shape[axis], strides[axis]));
  return SumsOverAxes(parts);
}

}  // namespace lockstep::reference
