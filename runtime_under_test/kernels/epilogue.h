#pragma once

#include <vector>

#include "runtime_under_test/kernels/elementwise.h"
#include "runtime_under_test/kernels/kernel.h"

namespace lockstep::runtime {

// The fused operators of a matmul or conv, ready to apply to a part of one row of sums.
class Epilogue {
 public:
  Epilogue(const Operation& operation, const InstructionSet& isa);

  // A conv's row is a channel, counted over all groups.
  void operator()(const Buffers& buffers, std::byte* sums, int64_t row, int64_t column,
                  int64_t count) const;

 private:
  // The strides are in bytes, and at most one is not 0.
  struct Operand {
    size_t position;
    int64_t row_stride;
    int64_t column_stride;
  };
  struct Stage {
    ElementFunction function;
    std::vector<Operand> operands;
  };

  std::vector<Stage> stages_;
};

}  // namespace lockstep::runtime
