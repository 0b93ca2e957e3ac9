// Every operator, declared once. Validation, generation and the manual follow from this table.
#include "specs/op.h"

namespace lockstep {
namespace {

constexpr DTypeSet kWholeIntegers = kIntegers - kPacked;
constexpr DTypeSet kNumbers = kWholeIntegers | kFloats;
constexpr DTypeSet kOrdered = kNumbers | kBools;
constexpr DTypeSet kBitwise = kWholeIntegers | kBools;

// What vectorised maths libraries commonly promise for one elementary function.
constexpr double kElementary = 4;
// Each further rounding costs u, which is half a unit of the budget.
constexpr double kRounding = 0.5;

std::vector<OpSpec> BuildTable() {
  const AttributeUse axis = {Attr::kAxis};
  const AttributeUse keep_dims = {Attr::kKeepDims, false};
  const std::vector<AttributeUse> reduction = {{Attr::kAxes}, keep_dims};
  // An empty list stands for the neutral value on every spatial axis.
  const AttributeUse strides = {Attr::kStrides, Ints{}};
  const AttributeUse dilations = {Attr::kDilations, Ints{}};
  const AttributeUse padding = {Attr::kPads, Ints{}};

  // clang-format off
  return {
    {Op::kNeg, "neg", Form::kUnary, kNumbers, "-x. Integers wrap."},
    {Op::kAbs, "abs", Form::kUnary, kNumbers, "The magnitude of x. Integers wrap."},
    {Op::kSign, "sign", Form::kUnary, kNumbers, "-1, 0 or 1. For NaN, either 0 or NaN."},
    {Op::kRound, "round", Form::kUnary, kFloats, "The nearest integer, ties to even."},
    {Op::kFloor, "floor", Form::kUnary, kFloats, "The nearest integer not above x."},
    {Op::kCeil, "ceil", Form::kUnary, kFloats, "The nearest integer not below x."},
    {Op::kTrunc, "trunc", Form::kUnary, kFloats, "x without its fraction."},

    {Op::kReciprocal, "reciprocal", Form::kUnary, kFloats, "1 / x."},
    {Op::kSqrt, "sqrt", Form::kUnary, kFloats, "The square root."},
    {Op::kRsqrt, "rsqrt", Form::kUnary, kFloats, "1 / sqrt(x).", {}, 2 * kRounding},
    {Op::kExp, "exp", Form::kUnary, kFloats, "e to the power x.", {}, kElementary},
    {Op::kLog, "log", Form::kUnary, kFloats, "The natural logarithm.", {}, kElementary},
    {Op::kSin, "sin", Form::kUnary, kFloats, "The sine, for any size of x.", {}, kElementary},
    {Op::kCos, "cos", Form::kUnary, kFloats, "The cosine, for any size of x.", {}, kElementary},
    {Op::kTanh, "tanh", Form::kUnary, kFloats, "The hyperbolic tangent.", {}, kElementary},
    {Op::kErf, "erf", Form::kUnary, kFloats, "The error function.", {}, kElementary},

    {Op::kRelu, "relu", Form::kUnary, kNumbers, "maximum(x, 0). NaN propagates."},
    {Op::kLeakyRelu, "leaky_relu", Form::kUnary, kFloats, "x if x > 0, else alpha * x.",
     {{Attr::kAlpha, 0.01}}, 2 * kRounding},
    {Op::kSigmoid, "sigmoid", Form::kUnary, kFloats, "1 / (1 + exp(-x)).",
     {}, kElementary + 2 * kRounding},
    {Op::kSilu, "silu", Form::kUnary, kFloats, "x * sigmoid(x). For -inf, either 0 or NaN.",
     {}, kElementary + 3 * kRounding},
    {Op::kGelu, "gelu", Form::kUnary, kFloats,
     "x * (1 + erf(x / sqrt(2))) / 2, or with tanh(sqrt(2 / pi) * (x + 0.044715 * x^3)) for the "
     "erf. It may overflow above half the largest float, and may be NaN for either infinity.",
     {{Attr::kApproximation, Approximation::kNone}}, kElementary},

    {Op::kAdd, "add", Form::kBinary, kNumbers, "a + b. Integers wrap."},
    {Op::kSub, "sub", Form::kBinary, kNumbers, "a - b. Integers wrap."},
    {Op::kMul, "mul", Form::kBinary, kNumbers, "a * b. Integers wrap."},
    {Op::kDiv, "div", Form::kBinary, kFloats, "a / b."},
    {Op::kPow, "pow", Form::kBinary, kFloats, "a to the power b, with the special cases of C's pow.",
     {}, kElementary},
    {Op::kMaximum, "maximum", Form::kBinary, kOrdered, "The greater of a and b. NaN propagates."},
    {Op::kMinimum, "minimum", Form::kBinary, kOrdered, "The lesser of a and b. NaN propagates."},
    {Op::kClamp, "clamp", Form::kTernary, kNumbers, "minimum(maximum(x, low), high)."},

    {Op::kNot, "not", Form::kUnary, kBitwise, "Logical for bool, bitwise for integers."},
    {Op::kAnd, "and", Form::kBinary, kBitwise, "Logical for bool, bitwise for integers."},
    {Op::kOr, "or", Form::kBinary, kBitwise, "Logical for bool, bitwise for integers."},
    {Op::kXor, "xor", Form::kBinary, kBitwise, "Logical for bool, bitwise for integers."},

    {Op::kIsNan, "is_nan", Form::kPredicate, kFloats, "Whether x is NaN."},
    {Op::kEqual, "equal", Form::kComparison, kOrdered, "a == b. False if either is NaN."},
    {Op::kNotEqual, "not_equal", Form::kComparison, kOrdered, "a != b. True if either is NaN."},
    {Op::kLess, "less", Form::kComparison, kOrdered, "a < b. False if either is NaN."},
    {Op::kLessEqual, "less_equal", Form::kComparison, kOrdered, "a <= b. False if either is NaN."},
    {Op::kGreater, "greater", Form::kComparison, kOrdered, "a > b. False if either is NaN."},
    {Op::kGreaterEqual, "greater_equal", Form::kComparison, kOrdered,
     "a >= b. False if either is NaN."},
    {Op::kWhere, "where", Form::kWhere, kAllDTypes - kPacked, "a where condition holds, else b."},

    {Op::kCast, "cast", Form::kCast, kAllDTypes,
     "To bool: x != 0, for either part. To a float: the nearest, ties to even. To an integer: x "
     "without its fraction; where that does not fit, or for NaN, the overflow rule decides, and "
     "saturate takes NaN to 0. Complex to real keeps the real part.",
     {{Attr::kTo}, {Attr::kOverflow, Overflow::kUnspecified}}},
    {Op::kReinterpret, "reinterpret", Form::kReinterpret, kIntegers,
     "The same stored integers under another quantisation, or under none.",
     {{Attr::kQuantization, std::optional<Quantization>()}}},
    {Op::kReal, "real", Form::kComplexPart, kComplexes, "The real part."},
    {Op::kImag, "imag", Form::kComplexPart, kComplexes, "The imaginary part."},
    {Op::kComplex, "complex", Form::kComplex, kFloats - kHalves, "a + bi."},

    {Op::kReduceSum, "reduce_sum", Form::kAccumulation, kNumbers,
     "The sum over axes, in any order; 0 for no terms. Integers wrap.", reduction},
    {Op::kReduceMean, "reduce_mean", Form::kAccumulation, kFloats,
     "The sum over axes divided by the count; NaN for no terms.", reduction},
    {Op::kReduceProd, "reduce_prod", Form::kAccumulation, kNumbers,
     "The product over axes, in any order; 1 for no factors. Integers wrap.", reduction},
    {Op::kReduceMax, "reduce_max", Form::kExtremum, kOrdered,
     "The greatest over axes. NaN propagates.", reduction},
    {Op::kReduceMin, "reduce_min", Form::kExtremum, kOrdered,
     "The least over axes. NaN propagates.", reduction},
    {Op::kArgMax, "argmax", Form::kArgExtremum, kNumbers,
     "The i64 index of the first NaN, or else of the first greatest element.", {axis, keep_dims}},
    {Op::kArgMin, "argmin", Form::kArgExtremum, kNumbers,
     "The i64 index of the first NaN, or else of the first least element.", {axis, keep_dims}},
    {Op::kTopK, "top_k", Form::kTopK, kNumbers,
     "The k greatest (or smallest) elements in order, and their i64 indices. NaN is above "
     "everything, and equal elements keep their order.",
     {axis, {Attr::kK}, {Attr::kSmallest, false}}},

    {Op::kSoftmax, "softmax", Form::kSoftmax, kFloats,
     "exp(x - max) / sum(exp(x - max)) along axis.", {axis}, kElementary},
    {Op::kLogSoftmax, "log_softmax", Form::kSoftmax, kFloats,
     "x - max - log(sum(exp(x - max))) along axis.", {axis}, kElementary},
    {Op::kLayerNorm, "layer_norm", Form::kLayerNorm, kFloats,
     "(x - mean) / sqrt(variance + epsilon) * scale + bias, over axis and all later axes. The "
     "variance is biased. Scale and bias are optional.", {axis, {Attr::kEpsilon, 1e-5}}},

    {Op::kMatMul, "matmul", Form::kMatMul, kFloats | DTypeSet{DType::kI32, DType::kI64},
     "[..., M, K] times [..., K, N]; the leading axes broadcast. Integers wrap."},
    {Op::kConv, "conv", Form::kConv, kFloats,
     "Correlates x [N, C, spatial...] with weights [M, C / groups, kernel...] over 1 to 3 axes, "
     "and adds the optional bias [M]. Padding may be skipped or multiplied as zeros.",
     {strides, dilations, padding, {Attr::kGroups, 1}}},
    {Op::kMaxPool, "max_pool", Form::kPool, kFloats | DTypeSet{DType::kI8, DType::kU8},
     "The greatest in each window of x [N, C, spatial...], padding ignored. NaN propagates.",
     {{Attr::kKernel}, strides, dilations, padding}},
    {Op::kAvgPool, "avg_pool", Form::kPool, kFloats,
     "The mean of each window of x [N, C, spatial...]. With count_padding, padding counts as zeros.",
     {{Attr::kKernel}, strides, padding, {Attr::kCountPadding, false}}},

    {Op::kReshape, "reshape", Form::kReshape, kAllDTypes, "The same elements in another shape.",
     {{Attr::kShape}}},
    {Op::kTranspose, "transpose", Form::kTranspose, kAllDTypes,
     "Axis i of the result is axis permutation[i] of x.", {{Attr::kPermutation}}},
    {Op::kBroadcast, "broadcast", Form::kBroadcast, kAllDTypes, "x stretched to shape.",
     {{Attr::kShape}}},
    {Op::kSlice, "slice", Form::kSlice, kAllDTypes,
     "On each axis, the elements at start + i * step for i below size. Steps may be negative; an "
     "empty list means steps of 1.", {{Attr::kStarts}, {Attr::kSizes}, {Attr::kSteps, Ints{}}}},
    {Op::kConcat, "concat", Form::kConcat, kAllDTypes, "The operands joined along axis.", {axis}},
    {Op::kSplit, "split", Form::kSplit, kAllDTypes, "x cut along axis into pieces of these sizes.",
     {axis, {Attr::kSizes}}},
    {Op::kPad, "pad", Form::kPad, kAllDTypes,
     "x extended by pads (every axis's start, then every axis's end) with a rank-0 fill operand, "
     "its mirror image without the edge, or the edge repeated.",
     {{Attr::kPads}, {Attr::kMode, PadMode::kConstant}}},
    {Op::kGather, "gather", Form::kGather, kAllDTypes,
     "x with axis replaced by the axes of the i32 or i64 indices. A negative index counts from the "
     "end; one that is out of range gives an unspecified value.", {axis}},
  };
  // clang-format on
}

}  // namespace

std::span<const OpSpec> OpTable() {
  static const std::vector<OpSpec> kTable = BuildTable();
  return kTable;
}

}  // namespace lockstep
