// Index arithmetic for walking several strided tensors at once.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "specs/types/shape.h"

namespace lockstep::runtime {

// In elements. One axis beyond the IR's limit serves for the two parts of a complex number.
using Strides = std::array<int64_t, kMaxRank + 1>;

Strides DenseStrides(std::span<const int64_t> shape);

// The strides of a dense tensor that is broadcast to `rank` axes: 0 wherever it stretches.
Strides BroadcastStrides(std::span<const int64_t> shape, size_t rank);

// A shape seen as [outer, length, inner] around one axis.
struct AroundAxis {
  AroundAxis(std::span<const int64_t> shape, int64_t axis)
      : outer(ElementCount(shape.first(axis))),
        length(shape[axis]),
        inner(ElementCount(shape.subspan(axis + 1))) {}

  int64_t outer;
  int64_t length;
  int64_t inner;
};

// Row-major loops over a shape, with as many axes merged as the strides allow.
// The innermost loop, the row, is left to the caller.
class LoopNest {
 public:
  static constexpr size_t kMaxTensors = 3;
  using Offsets = std::array<int64_t, kMaxTensors>;

  struct Loop {
    int64_t count = 1;
    Offsets steps = {};
  };

  LoopNest(std::span<const int64_t> shape, std::span<const Strides> tensors);

  const Loop& row() const { return row_; }
  // Gives up row-major order if the loop around the row is the longer.
  void PutLongerLoopInside() {
    if (!outer_.empty() && outer_.back().count > row_.count) std::swap(outer_.back(), row_);
  }

  // Calls visit(offsets) with the start of each row in every tensor.
  template <class Visit>
  void ForEachRow(Visit visit) const {
    if (row_.count == 0) return;
    Strides index = {};
    Offsets offsets = {};
    do {
      visit(offsets);
    } while (Advance(index, offsets));
  }

 private:
  bool Advance(Strides& index, Offsets& offsets) const {
    for (size_t axis = outer_.size(); axis-- > 0;) {
      const auto& [count, steps] = outer_[axis];
      const bool wraps = ++index[axis] == count;
      for (size_t i = 0; i < kMaxTensors; ++i)
        offsets[i] += wraps ? (1 - count) * steps[i] : steps[i];
      if (!wraps) return true;
      index[axis] = 0;
    }
    return false;
  }

  std::vector<Loop> outer_;
  Loop row_;
};

// Copies `count` elements of `size` bytes. The steps count elements.
void CopyRow(const std::byte* from, int64_t from_step, std::byte* to, int64_t to_step,
             int64_t count, int64_t size);

// Copies the slabs of `bytes` at those places in `from`, one after another.
void PickSlabs(const std::byte* from, std::span<const int64_t> places, int64_t bytes,
               std::byte* to);

}  // namespace lockstep::runtime
