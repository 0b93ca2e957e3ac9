#include "harness/targets/pytorch/contract.h"

#include "specs/types/number_format.h"

namespace lockstep::pytorch {

namespace {

constexpr OpSet kTwiceRounded = {Op::kRsqrt, Op::kSoftmax, Op::kLogSoftmax};
constexpr auto kRoundsTwice =
    "An intermediate is rounded to the tensor's dtype: the root in rsqrt's scalar loop, the "
    "exponentials of softmax on an inner axis, the sum and its logarithm in log_softmax.";

// The table's largest budget for those operators, plus one rounding to the dtype in the same units.
double OneMoreRounding(DType dtype) {
  return SpecOf(Op::kSoftmax).ulps +
         FormatOf(dtype).unit_roundoff / (2 * FormatOf(DType::kF32).unit_roundoff);
}

}  // namespace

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
       {Op::kMatMul, Op::kConv, Op::kConvTranspose},
       {DType::kBF16},
       0,
       "The CPU's bf16 dot-product instructions treat subnormal operands and results as zero."},
      {kFlushSubnormals,
       {Op::kGelu},
       {DType::kBF16},
       0,
       "The CPU's conversion from f32 to bf16 gives zero for a subnormal."},
      {kFlushSubnormals,
       {Op::kLstm, Op::kAttention},
       {DType::kF32},
       0,
       "The fast exponentials of oneDNN and of flash attention give 0 for a subnormal result."},
      {kUlps, kTwiceRounded, {DType::kF16}, OneMoreRounding(DType::kF16), kRoundsTwice},
      {kUlps, kTwiceRounded, {DType::kBF16}, OneMoreRounding(DType::kBF16), kRoundsTwice},
      {kAbsolute,
       {Op::kSoftmax},
       {DType::kF16},
       FormatOf(DType::kF16).min_subnormal / 2,
       "An exponential that is stored as f16 on the way may be subnormal there."},
      {kNarrowAccumulator,
       {Op::kReduceProd},
       kHalves,
       0,
       "prod keeps its running product in the tensor's own dtype."},
      {kNarrowAccumulator,
       {Op::kConvTranspose},
       kHalves,
       0,
       "Each tap's product is stored in the tensor's dtype, and then added to the result there."},
      {kNarrowAccumulator,
       {Op::kFloorDiv},
       kHalves,
       0,
       "Each step of (a - fmod(a, b)) / b is rounded to the tensor's dtype."},
      {kNarrowAccumulator,
       {Op::kBatchNorm},
       kHalves,
       0,
       "For an input that is not contiguous, 1 / sqrt(variance + epsilon) is computed in the "
       "tensor's dtype."},
      {kVarianceFromSquares,
       {Op::kGroupNorm, Op::kInstanceNorm},
       kFloats,
       0,
       "The kernel for channels last sums the elements and their squares in one pass."},
  }};
}

}  // namespace lockstep::pytorch
