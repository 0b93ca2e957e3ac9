#include "generators/graphs/patterns.h"

namespace lockstep {

std::span<const Pattern> Patterns() {
  using enum Op;
  using enum OtherOperand;
  static const std::vector<Pattern> kPatterns = [] {
    const PatternStep clamping = {{kRelu, kClamp}, kScalarConstant};
    const PatternStep activation = {
        {kRelu, kClamp, kLeakyRelu, kSigmoid, kTanh, kGelu, kSilu, kElu, kHardSwish, kHardSigmoid},
        kScalarConstant};
    const PatternStep by_scalar = {{kAdd, kSub, kMul, kDiv}, kScalarConstant};
    const PatternStep reduction = {{kReduceSum, kReduceMean, kReduceMax, kReduceMin}};
    const PatternStep follows_axes = {{kAdd, kConcat, kSplit, kSlice, kPad, kReshape, kSoftmax,
                                       kArgMax, kReduceSum, kReduceMax, kResizeNearest, kQuantize}};
    return std::vector<Pattern>{
        // Epilogues.
        {{{kConv}}, activation},
        {{{kConv}}, {{kAdd}, kPerChannel}, clamping},
        {{{kConv}}, {{kMul}, kPerChannel}, {{kAdd}, kPerChannel}, activation},
        {{{kConv}}, {{kAdd}, kPatternInput}, clamping},
        {{{kConv}}, clamping, {{kMaxPool, kAvgPool, kConv}}},
        {{{kConv, kConvTranspose}}, {{kBatchNorm}}, activation},
        {{{kConvTranspose}}, {{kAdd}, kPerChannel}, clamping},
        {{{kConv}}, {{kPrelu}, kPerChannel}},
        {{{kMatMul}}, activation},
        {{{kMatMul}}, {{kAdd}, kPerColumn}, clamping},
        {{{kMatMul}}, {{kAdd, kMul}, kPerColumn}, activation},
        {{{kMatMul}}, by_scalar, {{kSoftmax}}},
        {{{kAdd, kMul}}, clamping},
        {{{kAdd}}, {{kLayerNorm, kRmsNorm}}},
        {{{kAdd}, kPerColumn}, {{kGelu, kSoftmax}}},
        {{{kMatMul}}, {{kAdd, kBatchNorm, kTranspose}}},
        {clamping, {{kQuantize}}},
        // Prologues.
        {by_scalar, {{kMatMul, kConv}}},
        {{{kPad}}, {{kConv, kMaxPool, kAvgPool}}},
        {{{kTranspose, kReshape}}, {{kMatMul, kConv}}},
        {{{kMul}, kPerColumn}, {{kMatMul}}},
        {{{kBroadcast}}, {{kAdd, kMul, kWhere}}},
        // Steps that merge or cancel.
        {{{kCast}}, {{kCast}}, {{kCast}}},
        {{{kTranspose}}, {{kTranspose}}},
        {{{kTranspose}}, activation, {{kTranspose}}},
        {{{kTranspose}}, follows_axes, {{kTranspose}}},
        {{{kReshape}}, {{kReshape}}},
        {{{kSlice, kPad}}, {{kSlice, kPad}}},
        {{{kConcat, kSplit}}, {{kConcat, kSplit, kSlice}}},
        {{{kNeg, kAbs, kNot, kReciprocal}}, {{kNeg, kAbs, kNot, kReciprocal}}},
        {{{kExp}}, {{kLog}}},
        {{{kSpaceToDepth, kDepthToSpace}}, {{kSpaceToDepth, kDepthToSpace}}},
        {{{kQuantize}}, {{kDequantize, kRequantize}}},
        {{{kQuantize}}, {{kDequantize}}, {{kQuantize}}, {{kDequantize}}},
        {{{kRequantize}}, {{kRequantize}}},
        {clamping, clamping},
        {by_scalar, by_scalar},
        {reduction, reduction},
        // Operators spelled out.
        {{{kSigmoid}}, {{kMul}, kPatternInput}},
        {{{kReciprocal, kRsqrt}}, {{kMul}}},
        {{{kHardSigmoid}}, {{kMul}, kPatternInput}},
        {{{kSpaceToBatch}}, {{kConv}}, {{kBatchToSpace}}},
        {{{kDequantize}}, {{kConv, kMatMul, kAdd, kRelu, kMaxPool, kReshape}}, {{kQuantize}}},
        {{{kSoftmax}}, {{kLog}}},
        {{{kMul}}, {{kAdd, kSub}}},
        {{{kReduceMean}}, {{kSub}, kPatternInput}, {{kPow}}, {{kReduceMean}}},
        {{{kMaximum}, kScalarConstant}, {{kMinimum}, kScalarConstant}},
    };
  }();
  return kPatterns;
}

}  // namespace lockstep
