// Conversions between f32 and the floats of 8 bits or fewer, with one code in each byte.
#pragma once

#include "runtime_under_test/kernels/instruction_set.h"
#include "specs/ops/attributes.h"

namespace lockstep::runtime {

simd::MapRoutine* MinifloatDecoder(DType from);
// Only f8e8m0 has a choice of rounding.
simd::MapRoutine* MinifloatEncoder(DType to, bool saturate, Rounding rounding);

}  // namespace lockstep::runtime
