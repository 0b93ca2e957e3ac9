// Which elements of an operand each element of a result reads, as row-major offsets.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "specs/ops/window.h"
#include "specs/types/shape.h"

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

// Where the taps of a window's kernel fall within one channel.
class Taps {
 public:
  static Taps Of(const Window& window);
  static Taps OfTransposed(const Window& window);

  int64_t positions() const { return positions_; }

  // The offset of each tap at one position of the window, negative where it meets no input. Valid
  // until the next call.
  std::span<const int64_t> At(int64_t position);

 private:
  struct Axis {
    int64_t positions;
    int64_t kernel;
    // What it adds to the offset, by position and then tap.
    Ints parts;
  };

  // `source` gives the index that one position and tap of an axis read.
  Taps(const Window& window, int64_t (WindowAxis::*length)() const,
       int64_t (*source)(const WindowAxis& axis, int64_t position, int64_t tap));

  std::vector<Axis> axes_;
  int64_t positions_ = 1;
  Ints offsets_;
};

Ints TransposedOffsets(const Shape& shape, const Ints& permutation);

}  // namespace lockstep::reference
