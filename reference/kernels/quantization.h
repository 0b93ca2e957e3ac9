// Quantised arithmetic, as docs/quantization.md defines it.
#pragma once

#include "reference/kernels/kernel.h"

namespace lockstep::reference {

// Runs requantize, or an operator that rescales its quantised operands.
void Rescale(Op op, Call<double>& call);

// The same for one of kFixedPointOps, in TFLite's arithmetic. The result is in steps from the zero
// point, and not yet saturated.
Intervals<double> FixedPointSteps(Op op, const Call<double>& call);

// The operator's first result, before any rounding, on operands of this dtype that take the place
// of the call's own.
Intervals<double> RunInstead(Op op, const Call<double>& call, DType dtype,
                             std::span<const Intervals<double>> operands);

// q - zero_point.
Intervals<double> Centred(const Call<double>::Operand& operand);

}  // namespace lockstep::reference
