#include "reference/kernels/offsets.h"

#include <algorithm>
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

Ints WindowTaps(const Window& window) {
  Shape input;
  Shape output;
  for (const WindowAxis& axis : window) {
    input.push_back(axis.input);
    output.push_back(axis.output());
  }
  const Ints input_strides = StridesOf(input);
  const Ints output_strides = StridesOf(output);

  Ints taps;
  std::vector<Ints> parts(window.size());
  for (int64_t position = 0; position < ElementCount(output); ++position) {
    for (size_t i = 0; i < window.size(); ++i) {
      const WindowAxis& axis = window[i];
      const int64_t index = position / output_strides[i] % output[i];
      parts[i] = Steps(index * axis.stride - axis.pad_start, axis.kernel, axis.dilation);
      for (int64_t& at : parts[i]) {
        at = at >= 0 && at < axis.input ? at * input_strides[i] : kOutside;
      }
    }
    taps.append_range(SumsOverAxes(parts));
  }
  return taps;
}

}  // namespace lockstep::reference
