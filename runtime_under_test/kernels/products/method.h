#pragma once

#include "runtime_under_test/kernels/kernel.h"
#include "runtime_under_test/kernels/taps.h"

namespace lockstep::runtime {

// A panel of this many steps leaves room in the second-level cache for the next, and for A and C.
inline constexpr int64_t kBlockDepth = 512;

// Which tile computes a product, and what it takes.
struct Method {
  Method(const Operation& operation, bool is_depthwise, const InstructionSet& isa);

  int64_t lane_bytes() const { return terms_per_step * BytesOf(weights); }
  // Of one step of a panel with that many columns.
  int64_t StepBytes(int64_t columns) const {
    return CeilDiv(columns, lanes) * lanes * lane_bytes();
  }

  simd::ProductRoutine* routine;
  bool depthwise;
  bool sums_integers;
  // Integer weights have their zero points subtracted, and so does data that is held as i16. Data
  // that is held in bytes is only moved into their range.
  DType data;
  DType weights;
  // What stands for zero in the data.
  int32_t data_zero = 0;
  int64_t terms_per_step = 1;
  int64_t lanes;
  int64_t panel_columns;
};

}  // namespace lockstep::runtime
