// Quantised arithmetic, as docs/quantization.md defines it.
#pragma once

#include "reference/kernels/kernel.h"

namespace lockstep::reference {

// Runs requantize, or an operator that rescales its quantised operands.
void Rescale(Op op, Call<double>& call);

// What such an operator, or quantize, has computed in f32 before it quantises.
Intervals<double> RealResult(Op op, const Call<double>& call);

// The result of one of kFixedPointOps, in TFLite's arithmetic: in steps from the zero point, and
// not yet saturated.
Intervals<double> FixedPointSteps(Op op, const Call<double>& call);

// The operator's first result, before any rounding, on operands of this dtype that take the place
// of the call's own.
Intervals<double> RunInstead(Op op, const Call<double>& call, DType dtype,
                             std::span<const Intervals<double>> operands);

// (q - zero_point) * scale, rounded to f32 or not.
Intervals<double> Dequantized(const Call<double>::Operand& operand, const Arithmetic<double>& f32);

// q - zero_point.
Intervals<double> Centred(const Call<double>::Operand& operand);

}  // namespace lockstep::reference
