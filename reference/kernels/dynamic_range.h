#pragma once

#include "reference/kernels/kernel.h"

namespace lockstep::reference {

// Bounds a matmul or a convolution of f32 data with quantised weights, whose data may be rounded to
// 8 bits first.
void DynamicRangeProduct(Op op, Call<double>& call);

}  // namespace lockstep::reference
