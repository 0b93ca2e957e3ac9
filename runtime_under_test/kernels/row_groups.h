// A row is the last axis of a tensor. Where each operation of a group computes a row from the same
// row of its operands, the group can run a block of rows at a time. The results between its members
// then stay in the cache, and the threads can share out the blocks. Each member keeps its own
// kernel, and so its roundings.
#pragma once

#include "runtime_under_test/kernels/kernel.h"

namespace lockstep::runtime {

// Whether the operation can be a member.
bool WorksByRow(const Operation& operation);

// Whether a member can take that operand from one that gives `result`.
bool TakesRowsOf(const Operation& member, size_t operand, const TensorType& result);

// How a group's rows are cut into blocks.
class RowBlocks {
 public:
  explicit RowBlocks(const Operation& member);

  // With one more member, which has as many rows.
  RowBlocks With(const Operation& member) const;

  int64_t rows() const { return rows_; }
  // Within each run of so many rows, every operand either moves on by a row or stays where it is.
  int64_t run() const { return run_; }
  // Of each block, but for the last of a run.
  int64_t height() const;
  // Whether a block has enough work to repay calling each member's kernel.
  bool AreWorthwhile() const;

 private:
  int64_t rows_;
  int64_t run_;
  int64_t widest_row_bytes_;
  bool has_matmul_;
};

// These are for an operation that has members.
bool GroupMayOverwrite(const Operation& group, size_t operand);
Kernel RowGroupKernel(const Operation& group, const InstructionSet& isa,
                      const KernelSelector& select);

}  // namespace lockstep::runtime
