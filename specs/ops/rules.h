// The rules that a node must keep. A rule's label appears in its error and in its test.
#pragma once

#include <format>
#include <string_view>

namespace lockstep {

struct Rule {
  std::string_view label;
  std::string_view text;
};

[[noreturn]] void ThrowBrokenRule(const Rule& rule, std::string_view format, std::format_args args);

// Unless the rule holds, throws an Error with its label, its text and the offending values.
template <class... Args>
void Require(bool holds, const Rule& rule, std::format_string<const Args&...> format,
             const Args&... args) {
  if (!holds) ThrowBrokenRule(rule, format.get(), std::make_format_args(args...));
}

namespace rule {

// clang-format off
inline constexpr Rule
    kArity{"arity", "the number of operands must suit the operator"},
    kAttributes{"attributes", "attributes must be the operator's own, complete and in range"},
    kDType{"dtype", "the operator must admit the dtype"},
    kSameDType{"same-dtype", "operands must share their dtype and quantisation"},
    kQuantized{"quantized", "the operator must admit the dtype when it is quantised"},
    kPerTensor{"per-tensor", "only weights, along their filters, and conversions may be per axis"},
    kResultQuantization{"result-quantization", "it must be given just where the result has one"},
    kWeights{"weights", "quantised weights must have 4 or 8 bits, or the data operand's dtype"},
    kQuantizedBias{"quantized-bias", "it must be plain i32, or plain i64 beside 16-bit data"},
    kDynamicRange{"dynamic-range", "data and bias must be f32, and weights i4 or i8 with no zero point"},
    kAsymmetric{"asymmetric", "only a product with dynamic_range rounds its data"},
    kBroadcast{"broadcast", "aligned at the end, dimensions must be equal or 1"},
    kCondition{"condition", "the condition must be bool"},
    kOverflow{"overflow", "only an integer or a minifloat result names a rule, and only integers wrap"},
    kRounding{"rounding", "only a cast to f8e8m0 chooses how it rounds: half_up, floor or ceil"},
    kAxis{"axis", "an axis must be at least 0 and below the rank"},
    kAxes{"axes", "axes must be in increasing order"},
    kNotEmpty{"not-empty", "there must be an element to choose"},
    kTopK{"k", "k must be between 0 and the length of the axis"},
    kEpsilon{"epsilon", "epsilon must not be negative"},
    kAffine{"affine", "each parameter must have the shape of the normalised axes or the channels"},
    kResponse{"response", "size and bias must be positive, and alpha and beta not negative"},
    kRank{"rank", "the operands' ranks must suit the operator"},
    kContraction{"contraction", "the left operand's columns must match the right one's rows"},
    kGroups{"groups", "groups must divide the filters, and the channels into the weights' depth"},
    kBias{"bias", "the bias must have one element for each filter or column"},
    kPerAxis{"per-axis", "a list must have one entry for each axis, and pads two"},
    kWindow{"window", "kernel, strides and dilations must be positive, and pads not negative"},
    kWindowFits{"window-fits", "the dilated kernel must fit in the padded input"},
    kWindowCovers{"window-covers", "every pooling window must hold an element of the input"},
    kOutputSize{"output-size", "no spatial axis may be empty, in the input or in the result"},
    kResize{"resize", "scales must be positive, and only an empty axis may come from an empty one"},
    kBlock{"block", "blocks must be positive, and must divide the axes that they are taken from"},
    kElementCount{"element-count", "the number of elements must not change"},
    kPermutation{"permutation", "the permutation must name each axis once"},
    kSlice{"slice", "steps must not be 0, and the slice must stay inside the operand"},
    kConcat{"concat", "shapes must agree except along the axis"},
    kSplit{"split", "there must be a size, none negative, and they must add up to the axis"},
    kPads{"pads", "pads must not be negative, nor reach past what the mode can copy"},
    kFill{"fill", "constant mode takes a rank-0 fill operand, and other modes take none"},
    kIndices{"indices", "indices must be plain i32 or i64"},
    kIndexShape{"index-shape", "the indices must not reach past the operand's axes"},
    kUpdates{"updates", "the updates must have the shape that gathering would give"},
    kSelection{"selection", "a mask must be as long as its axis, and each score have a box"},
    kControl{"control", "a condition must be one bool, and a limit one i32 or i64"},
    kRegion{"region", "a region must take the node's operands, and give its results"},
    kOperand{"operand", "each operand of a composite must have the dtype and axes of its row"},
    kComposite{"composite", "the sizes and attributes must suit the composite's definition"};
// clang-format on

}  // namespace rule
}  // namespace lockstep
