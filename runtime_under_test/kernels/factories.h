// The makers of kernels, among which SelectKernel chooses. Each may assume that a result has
// elements, and all but the cast that no operand needs widening.
#pragma once

#include <utility>

#include "runtime_under_test/kernels/kernel.h"

namespace lockstep::runtime {

using KernelFactory = Kernel(const Operation& operation, const InstructionSet& isa);

KernelFactory ElementwiseKernel, WhereKernel, CastKernel;
KernelFactory ReductionKernel, ArgExtremumKernel, TopKKernel, SoftmaxKernel, LayerNormKernel;
KernelFactory MatMulKernel, ConvKernel, PoolKernel;
KernelFactory CopyKernel, TransposeKernel, BroadcastKernel, SliceKernel, ConcatKernel, SplitKernel,
    PadKernel, GatherKernel, ComplexPartKernel, ComplexKernel;

// The kernel of a function object that knows its own scratch_bytes().
template <class Code>
Kernel KernelOf(Code code) {
  const int64_t scratch_bytes = code.scratch_bytes();
  return {std::move(code), scratch_bytes};
}

// Runs the factory's kernel with the operands and results of the `narrow` dtypes widened in scratch
// memory: 16-bit floats to f32, and 4-bit integers to bytes.
Kernel WidenedKernel(KernelFactory* factory, DTypeSet narrow, const Operation& operation,
                     const InstructionSet& isa);

}  // namespace lockstep::runtime
