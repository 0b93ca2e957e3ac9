#include "harness/pytorch/contract.h"

namespace lockstep::pytorch {

Contract PyTorchContract() {
  using enum Relaxation::Kind;
  return {{
      {kUlps,
       {Op::kSqrt},
       kFloats,
       1,
       "sqrt goes through MKL's vector maths, which promises 1 ULP and not correct rounding."},
      {kAbsolute,
       {Op::kErf},
       kHalves,
       1.5e-7 + 8 * 0x1p-24,
       "The f16 and bf16 kernels use Abramowitz and Stegun's formula 7.1.26, 1 - p(t) exp(-x^2). "
       "It is good to 1.5e-7 absolute, and takes eight f32 roundings of values near 1."},
      {kFlushSubnormals,
       {Op::kMatMul, Op::kConv},
       {DType::kBF16},
       0,
       "The CPU's bf16 dot-product instructions treat subnormal operands and results as zero."},
      {kNarrowAccumulator,
       {Op::kReduceProd},
       kHalves,
       0,
       "prod keeps its running product in the tensor's own dtype."},
  }};
}

}  // namespace lockstep::pytorch
