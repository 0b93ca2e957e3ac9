// A kernel bounds an operator's results before their last rounding, which EvaluateOp adds. Real is
// wider than the dtype: Scalar for the 64-bit dtypes and double for the rest.
#pragma once

#include <span>
#include <vector>

#include "reference/intervals/bounds.h"
#include "reference/kernels/arithmetic.h"
#include "specs/ops/op.h"

namespace lockstep::reference {

template <class Real>
struct Call {
  struct Operand {
    const Shape& shape;
    std::span<const Interval<Real>> values;
    const Quantization* quantization = nullptr;
  };
  struct Result {
    DType dtype;
    const Shape& shape;
    // They start as empty sets.
    Intervals<Real> values;
    // A valid result, for an operator that picks among elements, where the middle of the interval
    // may not be one. It stays empty for other operators.
    Intervals<Real> typical;
  };

  const Attributes& attributes;
  // The data operand's.
  DType dtype;
  const Accuracy& accuracy;
  Arithmetic<Real> arithmetic;
  std::vector<Operand> operands;
  std::vector<Result> results;

  const Operand& x() const { return operands[0]; }
  Result& y() { return results[0]; }
};

struct Kernel {
  Op op;
  void (*plain)(Call<double>&);
  void (*extended)(Call<Scalar>&);
};

const Kernel& KernelFor(Op op);

using KernelTable = std::span<const Kernel>();
KernelTable UnaryKernels, ActivationKernels, BinaryKernels, DivisionKernels, CastKernels;
KernelTable QuantizationKernels, ReductionKernels, SelectionKernels, SoftmaxKernels;
KernelTable StandardizationKernels, ScalingNormKernels, LinearKernels, ResizeKernels;
KernelTable MovementKernels, IndexingKernels;

}  // namespace lockstep::reference
