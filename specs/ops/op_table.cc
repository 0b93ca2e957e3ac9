// Every primitive, declared once. Validation, generation and the manual follow from this table, and
// from that in composites/table.cc.
#include "specs/ops/composite.h"

namespace lockstep {
namespace {

constexpr DTypeSet kWholeIntegers = kIntegers - kPacked;
constexpr DTypeSet kNumbers = kWholeIntegers | kFloats;
constexpr DTypeSet kOrdered = kNumbers | kBools;
constexpr DTypeSet kBitwise = kWholeIntegers | kBools;

AttributeUse ResultQuantization() { return {Attr::kQuantization, std::optional<Quantization>()}; }

// What vectorised maths libraries commonly promise for one elementary function.
constexpr double kElementary = 4;
// Each further rounding costs u, which is half a unit of the budget.
constexpr double kRounding = 0.5;

std::vector<OpSpec> PlainOperators() {
  using enum Trait;
  const AttributeUse axis = {Attr::kAxis};
  const AttributeUse keep_dims = {Attr::kKeepDims, false};
  const std::vector<AttributeUse> reduction = {{Attr::kAxes}, keep_dims};
  // An empty list stands for the neutral value on every spatial axis.
  const AttributeUse strides = {Attr::kStrides, Ints{}};
  const AttributeUse dilations = {Attr::kDilations, Ints{}};
  const AttributeUse padding = {Attr::kPads, Ints{}};
  const AttributeUse groups = {Attr::kGroups, 1};
  const AttributeUse dynamic_range = {Attr::kDynamicRange, false};
  const AttributeUse ceil_mode = {Attr::kCeilMode, false};
  const AttributeUse epsilon = {Attr::kEpsilon, 1e-5};
  const AttributeUse scales = {Attr::kScales, Ints{}};
  const AttributeUse coordinates = {Attr::kCoordinates, Coordinates::kHalfPixel};
  const std::vector<AttributeUse> depth_move = {{Attr::kBlock}, {Attr::kBlocksFirst, false}};
  const AttributeUse results = {Attr::kResults};
  constexpr DTypeSet kUsual =
      kFloats | kBools | DTypeSet{DType::kI8, DType::kU8, DType::kI32, DType::kI64};
  const AttributeUse combine = {Attr::kReduction, Reduction::kNone};

  // clang-format off
  return {
    {Op::kNeg, "neg", Form::kUnary, {}, kNumbers, "-x. Integers wrap."},
    {Op::kAbs, "abs", Form::kUnary, {}, kNumbers, "The magnitude of x. Integers wrap."},
    {Op::kSign, "sign", Form::kUnary, {kStepped}, kNumbers,
     "-1, 0 or 1. For NaN, either 0 or NaN."},
    {Op::kRound, "round", Form::kUnary, {kStepped}, kFloats,
     "The nearest integer, ties to even. Unless nearest is set, x may also be rounded down or "
     "towards 0, and a tie may go either way.", {{Attr::kNearest, true}}},
    {Op::kFloor, "floor", Form::kUnary, {kStepped}, kFloats, "The nearest integer not above x."},
    {Op::kCeil, "ceil", Form::kUnary, {kStepped}, kFloats, "The nearest integer not below x."},
    {Op::kTrunc, "trunc", Form::kUnary, {kStepped}, kFloats, "x without its fraction."},

    {Op::kReciprocal, "reciprocal", Form::kUnary, {kSeesSignOfZero, kInexactOnIntegers}, kFloats,
     "1 / x."},
    {Op::kSqrt, "sqrt", Form::kUnary, {kNeedsNonNegative, kInexactOnIntegers}, kFloats,
     "The square root."},
    {Op::kRsqrt, "rsqrt", Form::kUnary, {kSeesSignOfZero, kNeedsNonNegative}, kFloats,
     "1 / sqrt(x).", {}, 2 * kRounding},
    {Op::kExp, "exp", Form::kUnary, {}, kFloats, "e to the power x.", {}, kElementary},
    {Op::kLog, "log", Form::kUnary, {kNeedsNonNegative}, kFloats,
     "The natural logarithm.", {}, kElementary},
    {Op::kSin, "sin", Form::kUnary, {}, kFloats, "The sine, for any size of x.", {}, kElementary},
    {Op::kCos, "cos", Form::kUnary, {}, kFloats, "The cosine, for any size of x.", {}, kElementary},
    {Op::kAtan, "atan", Form::kUnary, {}, kFloats, "The arctangent.", {}, kElementary},
    {Op::kTanh, "tanh", Form::kUnary, {}, kFloats, "The hyperbolic tangent.", {}, kElementary},
    {Op::kErf, "erf", Form::kUnary, {}, kFloats, "The error function.", {}, kElementary},

    {Op::kRelu, "relu", Form::kUnary, {}, kNumbers, "maximum(x, 0). NaN propagates."},
    {Op::kLeakyRelu, "leaky_relu", Form::kUnary, {}, kFloats, "x if x > 0, else alpha * x.",
     {{Attr::kAlpha, 0.01}}, 2 * kRounding},
    {Op::kPrelu, "prelu", Form::kBinary, {}, kFloats,
     "x if x > 0, else slope * x. A slope that is not finite may give NaN for any x."},
    {Op::kElu, "elu", Form::kUnary, {}, kFloats, "x if x > 0, else alpha * (exp(x) - 1).",
     {{Attr::kAlpha, 1.0}}, kElementary + 2 * kRounding},
    {Op::kSigmoid, "sigmoid", Form::kUnary, {}, kFloats, "1 / (1 + exp(-x)).",
     {}, kElementary + 2 * kRounding},
    {Op::kHardSigmoid, "hard_sigmoid", Form::kUnary, {kInexactOnIntegers}, kFloats,
     "clamp(alpha * x + beta, 0, 1).",
     {{Attr::kAlpha, 1.0 / 6}, {Attr::kBeta, 0.5}}},
    {Op::kSilu, "silu", Form::kUnary, {}, kFloats, "x * sigmoid(x). For -inf, either 0 or NaN.",
     {}, kElementary + 3 * kRounding},
    {Op::kHardSwish, "hard_swish", Form::kUnary, {}, kFloats,
     "x * clamp(x / 6 + 1 / 2, 0, 1). It may overflow above a sixth of the largest float. For "
     "-inf, either 0 or NaN.", {}, 3 * kRounding},
    {Op::kGelu, "gelu", Form::kUnary, {}, kFloats,
     "x * (1 + erf(x / sqrt(2))) / 2, or with tanh(sqrt(2 / pi) * (x + 0.044715 * x^3)) for the "
     "erf. It may overflow above half the largest float, and may be NaN for either infinity.",
     {{Attr::kApproximation, Approximation::kNone}}, kElementary},
    {Op::kSoftplus, "softplus", Form::kUnary, {}, kFloats, "log(1 + exp(x)), for any size of x.",
     {}, 2 * kElementary + kRounding},

    {Op::kAdd, "add", Form::kBinary, {kNeutralAtZero, kServesAsNoOp}, kNumbers,
     "a + b. Integers wrap."},
    {Op::kSub, "sub", Form::kBinary, {kNeutralAtZero}, kNumbers, "a - b. Integers wrap."},
    {Op::kMul, "mul", Form::kBinary, {kNeutralAtOne, kServesAsNoOp}, kNumbers,
     "a * b. Integers wrap."},
    {Op::kDiv, "div", Form::kBinary, {kSeesSignOfZero, kInexactOnIntegers, kNeutralAtOne}, kFloats,
     "a / b."},
    {Op::kTruncDiv, "trunc_div", Form::kBinary, {kSeesSignOfZero, kStepped, kWholeDivision},
     kNumbers,
     "a / b, rounded towards 0. Integers wrap, and must not be divided by 0."},
    {Op::kFloorDiv, "floor_div", Form::kBinary, {kSeesSignOfZero, kStepped, kWholeDivision},
     kNumbers,
     "a / b, rounded down. Integers wrap, and must not be divided by 0. A float quotient may be "
     "rounded first, and that of an infinite a may be NaN."},
    {Op::kFmod, "fmod", Form::kBinary, {kStepped, kWholeDivision}, kNumbers,
     "What trunc_div leaves, exactly: it has the sign of a. Integers must not be divided by 0."},
    {Op::kRemainder, "remainder", Form::kBinary, {kStepped, kWholeDivision}, kNumbers,
     "What floor_div leaves: it has the sign of b. Integers must not be divided by 0."},
    {Op::kPow, "pow", Form::kBinary, {kSeesSignOfZero, kNeedsNonNegative, kNeutralAtOne}, kFloats,
     "a to the power b, with the special cases of C's pow.",
     {}, kElementary},
    {Op::kAtan2, "atan2", Form::kBinary, {kSeesSignOfZero}, kFloats,
     "The angle of the point (b, a), as in C.",
     {}, kElementary + 2 * kRounding},
    {Op::kMaximum, "maximum", Form::kBinary, {}, kOrdered,
     "The greater of a and b. NaN propagates."},
    {Op::kMinimum, "minimum", Form::kBinary, {}, kOrdered,
     "The lesser of a and b. NaN propagates."},
    {Op::kClamp, "clamp", Form::kTernary, {}, kNumbers, "minimum(maximum(x, low), high)."},

    {Op::kNot, "not", Form::kUnary, {}, kBitwise, "Logical for bool, bitwise for integers."},
    {Op::kAnd, "and", Form::kBinary, {}, kBitwise, "Logical for bool, bitwise for integers."},
    {Op::kOr, "or", Form::kBinary, {kNeutralAtZero}, kBitwise,
     "Logical for bool, bitwise for integers."},
    {Op::kXor, "xor", Form::kBinary, {kNeutralAtZero}, kBitwise,
     "Logical for bool, bitwise for integers."},
    {Op::kShiftLeft, "shift_left", Form::kBinary, {}, kWholeIntegers,
     "a * 2^b, which wraps. Unspecified unless b is at least 0 and below the number of bits."},
    {Op::kShiftRight, "shift_right", Form::kBinary, {}, kWholeIntegers,
     "a / 2^b, rounded down. Unspecified unless b is at least 0 and below the number of bits."},

    {Op::kIsNan, "is_nan", Form::kPredicate, {}, kFloats, "Whether x is NaN."},
    {Op::kEqual, "equal", Form::kComparison, {}, kOrdered, "a == b. False if either is NaN."},
    {Op::kNotEqual, "not_equal", Form::kComparison, {}, kOrdered, "a != b. True if either is NaN."},
    {Op::kLess, "less", Form::kComparison, {}, kOrdered, "a < b. False if either is NaN."},
    {Op::kLessEqual, "less_equal", Form::kComparison, {}, kOrdered,
     "a <= b. False if either is NaN."},
    {Op::kGreater, "greater", Form::kComparison, {}, kOrdered, "a > b. False if either is NaN."},
    {Op::kGreaterEqual, "greater_equal", Form::kComparison, {}, kOrdered,
     "a >= b. False if either is NaN."},
    {Op::kWhere, "where", Form::kWhere, {}, kAllDTypes - kPacked,
     "a where condition holds, else b."},

    {Op::kCast, "cast", Form::kCast, {kServesAsNoOp}, kAllDTypes,
     "To bool: x != 0, for either part. To a float: the nearest, ties to even. To an integer: x "
     "without its fraction; where that does not fit, or for NaN, the overflow rule decides, and "
     "saturate takes NaN to 0. Complex to real keeps the real part. To a minifloat, a number past "
     "its range gives the nearest that it has under saturate, and else infinity if it has that, or "
     "NaN. f4e2m1 always saturates, and is unspecified for NaN. f8e8m0 rounds as rounding says, "
     "and is unspecified for a negative x.",
     {{Attr::kTo}, {Attr::kOverflow, Overflow::kUnspecified}, {Attr::kRounding, Rounding::kCeil}}},
    {Op::kReinterpret, "reinterpret", Form::kReinterpret, {kTakesPerAxisScales}, kIntegers,
     "The same stored integers under another quantisation, or under none.", {ResultQuantization()}},
    {Op::kQuantize, "quantize", Form::kQuantize, {}, {DType::kF32},
     "x / scale, rounded to the nearest integer by the tie rule, plus the zero point, saturated. "
     "It may be multiplied by the rounded 1 / scale. Unspecified for NaN.",
     {{Attr::kTo}, ResultQuantization(), {Attr::kTies, Ties::kEven}}},
    {Op::kDequantize, "dequantize", Form::kDequantize, {kTakesPerAxisScales}, {},
     "(x - zero_point) * scale, in f32."},
    {Op::kRequantize, "requantize", Form::kQuantize, {}, {},
     "quantize(dequantize(x)), per tensor. With no tie rule it rounds as the contract says.",
     {{Attr::kTo}, ResultQuantization(), {Attr::kTies, Ties::kUnspecified}}},
    {Op::kReal, "real", Form::kComplexPart, {}, kComplexes, "The real part."},
    {Op::kImag, "imag", Form::kComplexPart, {}, kComplexes, "The imaginary part."},
    {Op::kComplex, "complex", Form::kComplex, {}, kFloats - kHalves, "a + bi."},

    {Op::kReduceSum, "reduce_sum", Form::kAccumulation, {}, kNumbers,
     "The sum over axes, in any order; 0 for no terms. Integers wrap.", reduction},
    {Op::kReduceMean, "reduce_mean", Form::kAccumulation, {}, kFloats,
     "The sum over axes divided by the count; NaN for no terms.", reduction},
    {Op::kReduceProd, "reduce_prod", Form::kAccumulation, {}, kNumbers,
     "The product over axes, in any order; 1 for no factors. Integers wrap.", reduction},
    {Op::kReduceMax, "reduce_max", Form::kExtremum, {}, kOrdered,
     "The greatest over axes. NaN propagates.", reduction},
    {Op::kReduceMin, "reduce_min", Form::kExtremum, {}, kOrdered,
     "The least over axes. NaN propagates.", reduction},
    {Op::kCumSum, "cumsum", Form::kAlongAxis, {}, kNumbers,
     "Each element's sum with those before it along axis, or after it if reverse, in any order. "
     "If exclusive, the element itself is left out. Integers wrap.",
     {axis, {Attr::kExclusive, false}, {Attr::kReverse, false}}},
    {Op::kArgMax, "argmax", Form::kArgExtremum, {}, kNumbers,
     "The i64 index of the first NaN, or else of the first greatest element.", {axis, keep_dims}},
    {Op::kArgMin, "argmin", Form::kArgExtremum, {}, kNumbers,
     "The i64 index of the first NaN, or else of the first least element.", {axis, keep_dims}},
    {Op::kTopK, "top_k", Form::kTopK, {}, kNumbers,
     "The k greatest (or smallest) elements in order, and their i64 indices. NaN is above "
     "everything, and equal elements keep their order. Unless sorted is set, the same pairs of "
     "element and index may come in any order.",
     {axis, {Attr::kK}, {Attr::kSmallest, false}, {Attr::kSorted, true}}},

    {Op::kSoftmax, "softmax", Form::kAlongAxis, {}, kFloats,
     "exp(x - max) / sum(exp(x - max)) along axis.", {axis}, kElementary},
    {Op::kLogSoftmax, "log_softmax", Form::kAlongAxis, {}, kFloats,
     "x - max - log(sum(exp(x - max))) along axis.", {axis}, kElementary},
    
    {Op::kLayerNorm, "layer_norm", Form::kLayerNorm, {kInexactOnIntegers}, kFloats,
     "(x - mean) / sqrt(variance + epsilon) * scale + bias, over axis and all later axes. The "
     "variance is biased. Scale and bias are optional.", {axis, epsilon}},
    {Op::kGroupNorm, "group_norm", Form::kGroupNorm, {kInexactOnIntegers}, kFloats,
     "The same for x [N, C, ...], over each image's groups of channels, with scale and bias [C].",
     {groups, epsilon}},
    {Op::kInstanceNorm, "instance_norm", Form::kGroupNorm, {kInexactOnIntegers}, kFloats,
     "group_norm with a group for each channel.", {epsilon}},
    {Op::kBatchNorm, "batch_norm", Form::kBatchNorm, {kInexactOnIntegers}, kFloats,
     "(x - mean) / sqrt(variance + epsilon) * scale + bias, for x [N, C, ...] and the operands "
     "scale, bias, mean and variance, each [C].", {epsilon}},
    {Op::kRmsNorm, "rms_norm", Form::kRmsNorm, {kInexactOnIntegers}, kFloats,
     "x / sqrt(mean(x^2) + epsilon) * scale, over axis and all later axes. Scale is optional.",
     {axis, epsilon}},
    {Op::kL2Norm, "l2_norm", Form::kAlongAxis, {kInexactOnIntegers}, kFloats,
     "x / maximum(sqrt(sum(x^2)), epsilon) along axis.", {axis, {Attr::kEpsilon, 1e-12}}},
    {Op::kLocalResponseNorm, "local_response_norm", Form::kLocalResponseNorm, {}, kFloats,
     "x / (bias + alpha / size * sum(x^2))^beta for x [N, C, ...]. Channel c sums over those from "
     "c - size / 2 to c + (size - 1) / 2 that exist.",
     {{Attr::kSize}, {Attr::kAlpha, 1e-4}, {Attr::kBeta, 0.75}, {Attr::kBias, 1.0}}, kElementary},

    {Op::kMatMul, "matmul", Form::kMatMul, {}, kFloats | DTypeSet{DType::kI32, DType::kI64},
     "[..., M, K] times [..., K, N], plus the optional bias [N]. The leading axes broadcast. "
     "Integers wrap. With dynamic_range, f32 data meets quantised weights, and each of its rows may "
     "be rounded to 8 bits first; asymmetric asks for a zero point in that rounding.",
     {dynamic_range, {Attr::kAsymmetric, false}}},
    {Op::kConv, "conv", Form::kConv, {}, kFloats | DTypeSet{DType::kI32},
     "Correlates x [N, C, spatial...] with weights [M, C / groups, kernel...] over 1 to 3 axes, "
     "and adds the optional bias [M]. Padding may be skipped or multiplied as zeros. Integers "
     "wrap. dynamic_range is as for matmul, with an image in place of a row.",
     {strides, dilations, padding, groups, dynamic_range}},
    {Op::kConvTranspose, "conv_transpose", Form::kConvTranspose, {}, kFloats,
     "With the operands of conv: input i times tap k is added to output i * stride + k * dilation. "
     "Then output_padding lengthens each axis at its end, and pads are cut off. A tap that meets "
     "no input may be skipped or multiplied by zero.",
     {strides, dilations, padding, {Attr::kOutputPadding, Ints{}}, groups, dynamic_range}},
    {Op::kMaxPool, "max_pool", Form::kPool, {}, kFloats | kActivations,
     "The greatest in each window of x [N, C, spatial...], padding ignored. NaN propagates. With "
     "ceil_mode, a last window may hang over the padding, unless it would start past the input.",
     {{Attr::kKernel}, strides, dilations, padding, ceil_mode}},
    {Op::kAvgPool, "avg_pool", Form::kPool, {}, kFloats,
     "The mean of each window, placed as for max_pool. With count_padding, padding counts as "
     "zeros; what hangs over it never counts.",
     {{Attr::kKernel}, strides, padding, ceil_mode, {Attr::kCountPadding, false}}},
    {Op::kResizeNearest, "resize_nearest", Form::kResize, {}, kAllDTypes,
     "x resampled to shape: the element at each source coordinate, rounded, and clamped to "
     "the input. On an axis that goes from n to m, the scale s is m / n, unless scales lists every "
     "axis's numerator and then every denominator. Index i has the coordinate (i + 1/2) / s - 1/2 "
     "under half_pixel; the same, but 0 if m is 1, under pytorch_half_pixel; (i + 1/2 - m / 2) / s "
     "+ (n - 1) / 2 under half_pixel_symmetric; i * (n - 1) / (m - 1), or 0 if m is 1, under "
     "align_corners; and i / s under asymmetric. The coordinate may be computed in f32, so where "
     "that rounds and may cross a tie, either neighbour is right.",
     {{Attr::kShape}, scales, coordinates, {Attr::kRounding, Rounding::kHalfUp}}},
    {Op::kResizeLinear, "resize_linear", Form::kResize, {kInexactOnIntegers}, kFloats,
     "The same, interpolated on each axis between the two nearest elements. The coordinate may be "
     "computed in floats. Unspecified next to an element that is not finite.",
     {{Attr::kShape}, scales, coordinates}},

    {Op::kReshape, "reshape", Form::kReshape, {kServesAsNoOp}, kAllDTypes,
     "The same elements in another shape. In a model with named dimensions, follows may say of "
     "each size which axis of x it equals, or that it is fixed (-1), or what is left (-2).",
     {{Attr::kShape}, {Attr::kFollows, Ints{}}}},
    {Op::kTranspose, "transpose", Form::kTranspose, {kServesAsNoOp}, kAllDTypes,
     "Axis i of the result is axis permutation[i] of x.", {{Attr::kPermutation}}},
    {Op::kBroadcast, "broadcast", Form::kBroadcast, {kServesAsNoOp}, kAllDTypes,
     "x stretched to shape.",
     {{Attr::kShape}}},
    {Op::kSlice, "slice", Form::kSlice, {kServesAsNoOp}, kAllDTypes,
     "On each axis, the elements at start + i * step for i below size. Steps may be negative; an "
     "empty list means steps of 1.", {{Attr::kStarts}, {Attr::kSizes}, {Attr::kSteps, Ints{}}}},
    {Op::kConcat, "concat", Form::kConcat, {}, kAllDTypes,
     "The operands joined along axis.", {axis}},
    {Op::kSplit, "split", Form::kSplit, {}, kAllDTypes,
     "x cut along axis into pieces of these sizes.",
     {axis, {Attr::kSizes}}},
    {Op::kPad, "pad", Form::kPad, {}, kAllDTypes,
     "x extended by pads (every axis's start, then every axis's end) with a rank-0 fill operand, "
     "its mirror image without the edge (reflect) or with it (symmetric), the edge repeated, or "
     "its other end (wrap).",
     {{Attr::kPads}, {Attr::kMode, PadMode::kConstant}}},
    {Op::kSpaceToDepth, "space_to_depth", Form::kSpaceToDepth, {}, kAllDTypes,
     "Moves each block of x [N, C, spatial...] into the channels, which are then ordered by old "
     "channel and then by place in the block, or the other way round if blocks_first.", depth_move},
    {Op::kDepthToSpace, "depth_to_space", Form::kDepthToSpace, {}, kAllDTypes,
     "The inverse of space_to_depth.", depth_move},
    {Op::kSpaceToBatch, "space_to_batch", Form::kSpaceToBatch, {}, kAllDTypes,
     "Moves each block of x [N, C, spatial...] into the batch, which is then ordered by place in "
     "the block and then by image.", {{Attr::kBlock}}},
    {Op::kBatchToSpace, "batch_to_space", Form::kBatchToSpace, {}, kAllDTypes,
     "The inverse of space_to_batch.", {{Attr::kBlock}}},

    {Op::kGather, "gather", Form::kGather, {}, kAllDTypes,
     "x with axis replaced by the axes of the i32 or i64 indices. Here and below, a negative index "
     "counts from the end, and none may be out of range.", {axis}},
    {Op::kGatherElements, "gather_elements", Form::kGatherElements, {}, kAllDTypes,
     "For each of the indices, the element of x at the same place, but for that index on axis.",
     {axis}},
    {Op::kGatherNd, "gather_nd", Form::kGatherNd, {}, kAllDTypes,
     "For each row of the indices [..., K], the slice of x that it picks on the first K axes."},
    {Op::kScatterElements, "scatter_elements", Form::kScatterElements, {}, kNumbers,
     "With operands x, updates and indices: x, where the places that gather_elements would read "
     "are replaced by the updates, or combined with them in any order. Of several replacements, "
     "any may stay.", {axis, combine}},
    {Op::kScatterNd, "scatter_nd", Form::kScatterNd, {}, kNumbers,
     "The same, for the places that gather_nd would read.", {combine}},

    {Op::kNonZero, "nonzero", Form::kSelection, {}, kUsual,
     "The places of the elements that are not 0, in row-major order, as i64 [count, rank]. NaN "
     "counts. Here and below, results has the types that the node gives on its case's inputs.",
     {results}},
    {Op::kCompress, "compress", Form::kSelection, {}, kUsual,
     "The slices of x along axis at which a bool mask, as long as that axis, is true.",
     {axis, results}},
    {Op::kUnique, "unique", Form::kSelection, {}, kUsual - kBools,
     "The distinct values of a vector, in rising order if sorted, and else in that of their first "
     "places. Then, as i64, the place of each element among those, and with counts how often each "
     "occurs. No element may be NaN.",
     {{Attr::kSorted, true}, {Attr::kCounts, false}, results}},
    {Op::kNonMaxSuppression, "non_max_suppression", Form::kSelection, {}, {DType::kF32},
     "With scores [B, C, N] and boxes [B, N, 4]: for each batch and class, goes through the boxes "
     "that score above least_score, best first, and keeps up to k. It passes over one whose "
     "intersection over union with a kept one is above overlap. Gives i64 rows of batch, class and "
     "box. A box is y, x of one corner and of the opposite one, or if centred x, y, width and "
     "height. No score may tie with another or with least_score, nor a ratio with overlap.",
     {{Attr::kK}, {Attr::kOverlap}, {Attr::kLeastScore, 0.0}, {Attr::kCentred, false}, results}},
    {Op::kIf, "if", Form::kControlFlow, {}, kUsual,
     "Runs the region then on the other operands if the last, a bool, is true, and otherwise the "
     "region else. Their outputs may differ in their sizes.",
     {{Attr::kThen}, {Attr::kElse}, results}},
    {Op::kLoop, "loop", Form::kControlFlow, {}, kUsual,
     "The operands are the carried values, the captured ones, a limit and a condition. While the "
     "condition holds and the trip's number is below the limit, body takes that number, the "
     "carried values and the captured ones. It gives the next carried values, whose sizes may "
     "change, then values that are stacked along a new first axis, and last the next condition.",
     {{Attr::kCarried}, {Attr::kBody}, results}},
    {Op::kScan, "scan", Form::kControlFlow, {}, kUsual,
     "The operands are the scanned values, the carried ones and the captured ones. For each place "
     "along axis, from the last if reverse, body takes the scanned values' slices there and the "
     "other operands. It gives the next carried values, and values that are stacked as by loop.",
     {{Attr::kScanned}, {Attr::kCarried}, {Attr::kAxis, int64_t{0}}, {Attr::kReverse, false},
      {Attr::kBody}, results}},
  };
  // clang-format on
}

// Any other operator on quantised values is spelled as dequantize, the operator, and quantize.
struct QuantizedUse {
  Quantized how;
  OpSet ops;
  DTypeSet dtypes;
};

std::vector<QuantizedUse> QuantizedUses() {
  using enum Op;
  // clang-format off
  return {
    {Quantized::kCarried,
     {kReshape, kTranspose, kBroadcast, kSlice, kConcat, kSplit, kPad, kSpaceToDepth, kDepthToSpace,
      kSpaceToBatch, kBatchToSpace, kGather, kGatherElements, kGatherNd, kResizeNearest},
     kIntegers},
    {Quantized::kCarried,
     {kMaximum, kMinimum, kClamp, kWhere, kEqual, kNotEqual, kLess, kLessEqual, kGreater,
      kGreaterEqual, kReduceMax, kReduceMin, kArgMax, kArgMin, kTopK, kMaxPool},
     kActivations},
    {Quantized::kRescaled,
     {kAdd, kSub, kMul, kMatMul, kConv, kConvTranspose, kAvgPool, kReduceSum, kReduceMean, kSoftmax,
      kRelu, kLeakyRelu, kElu, kSigmoid, kSilu, kHardSwish, kGelu, kTanh},
     kActivations},
    {Quantized::kConverted, {kReinterpret}, kIntegers},
    {Quantized::kConverted, {kDequantize}, kQuantizable},
    {Quantized::kConverted, {kRequantize}, kActivations},
  };
  // clang-format on
}

std::vector<OpSpec> BuildTable() {
  std::vector<OpSpec> table = PlainOperators();
  for (const auto& [how, ops, dtypes] : QuantizedUses()) {
    for (Op op : ops.Members()) {
      OpSpec& spec = table[static_cast<size_t>(op)];
      spec.quantized = how;
      spec.quantized_dtypes = dtypes;
      if (how == Quantized::kRescaled) spec.attributes.push_back(ResultQuantization());
    }
  }
  table.append_range(CompositeOperators());
  return table;
}

}  // namespace

std::span<const OpSpec> OpTable() {
  static const std::vector<OpSpec> kTable = BuildTable();
  return kTable;
}

}  // namespace lockstep
