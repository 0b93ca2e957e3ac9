// A kernel bounds an operator's results before their last rounding, which EvaluateOp adds. Real is
// wider than the dtype: Scalar for the 64-bit dtypes and double for the rest.
#pragma once

#include <span>
#include <vector>

#include "reference/bounds.h"
#include "reference/kernels/arithmetic.h"
#include "specs/op.h"

namespace lockstep::reference {

template <class Real>
struct Call {
  struct Operand {
    const Shape& shape;
    std::span<const Interval<Real>> values;
  };
  struct Result {
    DType dtype;
    const Shape& shape;
    // They start as empty sets.
    Intervals<Real> values;
  };

  const Attributes& attributes;
  // The data operand's.
  DType dtype;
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

std::span<const Kernel> UnaryKernels();
std::span<const Kernel> BinaryKernels();
std::span<const Kernel> CastKernels();
std::span<const Kernel> ReductionKernels();
std::span<const Kernel> SelectionKernels();
std::span<const Kernel> NormalizationKernels();
std::span<const Kernel> LinearKernels();
std::span<const Kernel> MovementKernels();

}  // namespace lockstep::reference
