// Which parts of a sliding window fall inside the input.
#pragma once

#include <algorithm>
#include <cstdint>

#include "specs/ops/window.h"

namespace lockstep::runtime {

struct Range {
  int64_t begin;
  int64_t end;

  int64_t size() const { return end - begin; }
};

constexpr int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }

// One of `parts` nearly equal parts of [0, count).
inline Range PartOf(int64_t count, int64_t part, int64_t parts) {
  return {count * part / parts, count * (part + 1) / parts};
}

// The i in [0, count) for which origin + i * step lies in [0, limit).
inline Range Inside(int64_t origin, int64_t step, int64_t count, int64_t limit) {
  const auto first_to_reach = [&](int64_t position) {
    return position <= origin ? 0 : std::min(CeilDiv(position - origin, step), count);
  };
  const int64_t begin = first_to_reach(0);
  return {begin, std::max(begin, first_to_reach(limit))};
}

// The input position that a tap reads for an output. It may lie in the padding.
inline int64_t PositionOf(const WindowAxis& axis, int64_t output, int64_t tap) {
  return output * axis.stride + tap * axis.dilation - axis.pad_start;
}

inline Range TapsInside(const WindowAxis& axis, int64_t output) {
  return Inside(PositionOf(axis, output, 0), axis.dilation, axis.kernel, axis.input);
}

inline Range OutputsInside(const WindowAxis& axis, int64_t tap) {
  return Inside(PositionOf(axis, 0, tap), axis.stride, axis.output(), axis.input);
}

}  // namespace lockstep::runtime
