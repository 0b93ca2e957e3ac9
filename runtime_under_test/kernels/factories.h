// The makers of kernels, among which SelectKernel chooses. Each may assume that a result has
// elements, and all but the cast that no operand needs widening.
#pragma once

#include <utility>

#include "runtime_under_test/kernels/kernel.h"

namespace lockstep::runtime {

using KernelFactory = Kernel(const Operation& operation, const InstructionSet& isa);

KernelFactory ElementwiseKernel, WhereKernel, CastKernel;
KernelFactory FoldKernel, MeanKernel, CumSumKernel, ArgExtremumKernel, TopKKernel, SoftmaxKernel;
KernelFactory LayerNormKernel, GroupNormKernel, BatchNormKernel, L2NormKernel,
    LocalResponseNormKernel;
KernelFactory ProductKernel, PackBlocksKernel, BlockProductKernel, PlanarConvKernel,
    WindowFoldKernel, AvgPoolKernel, ResizeKernel;
KernelFactory CopyKernel, TransposeKernel, StridedTransposeKernel, BroadcastKernel, SliceKernel,
    ConcatKernel, SplitKernel, PadKernel, BlockMoveKernel, GatherKernel, ScatterKernel,
    ComplexPartKernel, ComplexKernel;
// In quantized/.
KernelFactory QuantizeKernel, DequantizeKernel, RequantizeKernel, FixedPointKernel, LookupKernel,
    CentredProductKernel, QuantizedSumKernel, QuantizedSoftmaxKernel;

// Hands out aligned offsets in a kernel's scratch memory.
class ScratchLayout {
 public:
  int64_t Reserve(int64_t bytes) { return std::exchange(end_, end_ + Aligned(bytes)); }
  int64_t bytes() const { return end_; }

 private:
  int64_t end_ = 0;
};

// The kernel of a function object that knows its own scratch_bytes().
template <class Code>
Kernel KernelOf(Code code) {
  const int64_t scratch_bytes = code.scratch_bytes();
  return {std::move(code), scratch_bytes};
}

// f32 for narrower floats, bytes for packed integers, and i32 for the other narrow integers.
DType WideDType(DType narrow);

// Runs the factory's kernel with the operands and results of the `narrow` dtypes widened in scratch
// memory. A packed result saturates, and any other integer wraps.
Kernel WidenedKernel(KernelFactory* factory, DTypeSet narrow, const Operation& operation,
                     const InstructionSet& isa);

}  // namespace lockstep::runtime
