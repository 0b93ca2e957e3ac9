// Which elements of an operand each element of a result reads, as row-major offsets.
#pragma once

#include <cstdint>
#include <limits>
#include <span>

#include "specs/shape.h"
#include "specs/window.h"

namespace lockstep::reference {

// The part that an axis adds to an offset where it is outside the operand. Any sum with it is
// negative.
inline constexpr int64_t kOutside = std::numeric_limits<int64_t>::min() / (2 * kMaxRank);

Ints StridesOf(std::span<const int64_t> shape);

// start, start + step, ...
Ints Steps(int64_t start, int64_t count, int64_t step);

// In row-major order, every sum of one part from each axis.
Ints SumsOverAxes(std::span<const Ints> parts);

Ints BroadcastOffsets(std::span<const int64_t> from, std::span<const int64_t> to);

// Groups of elements that an operator treats together: group g is starts[g] + members[i] for all i.
struct Groups {
  Ints starts;
  Ints members;
};

// One group for each index of the other axes.
Groups GroupsAlong(const Shape& shape, const Ints& axes);

// For each position of the window, then each tap of its kernel: the offset within one channel.
// Negative in the padding.
Ints WindowTaps(const Window& window);
// The same for a transposed convolution. Negative where a tap meets no input.
Ints TransposedWindowTaps(const Window& window);

Ints TransposedOffsets(const Shape& shape, const Ints& permutation);

}  // namespace lockstep::reference
