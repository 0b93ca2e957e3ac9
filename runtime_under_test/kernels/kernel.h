// What the plan asks of the kernels, and what it gets.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "runtime_under_test/kernels/instruction_set.h"
#include "runtime_under_test/kernels/thread_pool.h"
#include "specs/ops/op.h"

namespace lockstep::runtime {

// An element-wise operator that a matmul or conv applies to its sums while they are in the cache.
struct FusedOp {
  Op op;
  Attributes attributes;
  // Its operands after the first, as positions among the operation's. Each holds one element, or
  // one for each filter: a column of the matmul or a channel of the conv. Where the filters are the
  // last axis, the operand of an add may also be as large as the result.
  std::vector<size_t> operands;
};

// What stands for zero in the operands of a product of integers.
struct ZeroPoints {
  int64_t data = 0;
  // One, or one for each filter.
  Ints weights;
  // The position of an operand with one i32, which takes the place of `data`.
  std::optional<size_t> data_operand;
};

struct Member;

// A node of the IR with its types, and with what the passes have added to it.
struct Operation {
  Op op;
  Attributes attributes;
  std::vector<TensorType> operands;
  std::vector<TensorType> results;
  // The node's own bias is the first of these. In a quantised operation the others work on the
  // stored result.
  std::vector<FusedOp> epilogue;
  // If the second operand is the result of PackWeights, the type that it had before.
  std::optional<TensorType> packed_weights;
  // Whether a conv's or pool's data and result are [N, spatial..., C].
  bool channels_last = false;
  // Whether a conv is computed as F(2x2, 3x3).
  bool winograd = false;
  // Set for a product of plain 8-bit integers, whose exact sums go on in f32.
  std::optional<ZeroPoints> zero_points;
  // Set for a matmul whose packed weights have four bits, and a scale for each block of this size.
  int64_t block_size = 0;
  // Set for a group of operations that run a few rows at a time. The last gives the result.
  std::shared_ptr<const std::vector<Member>> members;
  // Into how many parts a kernel that can should divide its work.
  int threads = 1;

  const TensorType& weights() const { return packed_weights ? *packed_weights : operands[1]; }
  // The shape of a conv's or pool's data as the IR has it.
  Shape PlanarShape() const;
  // For example "conv+add+relu".
  std::string Name() const;
  Form form() const { return SpecOf(op).form; }
  bool is_elementwise() const;
  DType dtype() const { return operands[DataOperand(op)].dtype; }
  // Whether it is arithmetic on quantised data, and not on the stored integers.
  bool rescales() const {
    return SpecOf(op).quantized == Quantized::kRescaled && operands[0].quantization;
  }
  bool sums_integers() const { return zero_points || rescales(); }
  // What the epilogue works on.
  DType sums_dtype() const { return zero_points ? DType::kF32 : dtype(); }
};

struct Member {
  Operation operation;
  // Positions among the group's operands, and on through its members' results.
  std::vector<size_t> operands;
};

// Of a product that sums integers.
ZeroPoints ZeroPointsOf(const Operation& product);

struct Buffers {
  std::span<const std::byte* const> operands;
  std::span<std::byte* const> results;
  std::byte* scratch = nullptr;
  // With none, the parts of the work run one after another.
  ThreadPool* pool = nullptr;
};

// Code for one operation, with every decision already made. It writes all of its results, and
// allocates nothing.
struct Kernel {
  std::function<void(const Buffers&)> run;
  int64_t scratch_bytes = 0;
};

// The kernel keeps no reference to either argument.
Kernel SelectKernel(const Operation& operation, const InstructionSet& isa);

using KernelSelector = std::function<Kernel(const Operation&, const InstructionSet&)>;

// Whether the kernel still works when its result and that operand are one buffer. Not for a group.
bool MayOverwrite(const Operation& operation, size_t operand);

// Scratch memory and the buffers of a plan start on a cache line.
inline constexpr int64_t kAlignment = 64;
constexpr int64_t Aligned(int64_t bytes) {
  return (bytes + kAlignment - 1) / kAlignment * kAlignment;
}

// Not for the packed dtypes.
constexpr int64_t BytesOf(DType dtype) { return BitsOf(dtype) / 8; }

}  // namespace lockstep::runtime
