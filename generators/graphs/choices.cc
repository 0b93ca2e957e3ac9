#include "generators/graphs/choices.h"

namespace lockstep {

std::span<const AttributeChoices> FreeAttributes() {
  using enum Op;
  using enum Coordinates;
  // clang-format off
  static const std::vector<AttributeChoices> kChoices = {
    {{kLeakyRelu}, Attr::kAlpha, {0.0, 0.1, 0.2, 0.5, 1.0, 2.5, -0.25}},
    {{kElu}, Attr::kAlpha, {0.0, 0.5, 1.6732632423543772, -1.0}},
    {{kHardSigmoid}, Attr::kAlpha, {0.2, 0.5, 1.0, -0.25}},
    {{kHardSigmoid}, Attr::kBeta, {0.0, 0.6}},
    {{kQuickGelu}, Attr::kAlpha, {1.0, -0.5, 4.0}},
    {{kGelu, kBiasGelu}, Attr::kApproximation, {Approximation::kTanh}},
    {{kQuantize}, Attr::kTies, {Ties::kAway, Ties::kAway, Ties::kUnspecified}},
    {{kRequantize}, Attr::kTies, {Ties::kEven, Ties::kAway, Ties::kUnspecified}},
    {{kCumSum}, Attr::kExclusive, {true}},
    {{kCumSum, kScan}, Attr::kReverse, {true}},
    {{kTopK}, Attr::kSmallest, {true}},
    {{kTopK, kUnique}, Attr::kSorted, {false}},
    {{kUnique}, Attr::kCounts, {true}},
    {{kNonMaxSuppression}, Attr::kLeastScore, {0.25, 0.75, -1.0}},
    {{kRound}, Attr::kNearest, {false}},
    {{kLayerNorm, kGroupNorm, kInstanceNorm, kBatchNorm, kRmsNorm, kL2Norm}, Attr::kEpsilon,
     {0.0, 1e-12, 1e-6, 1e-3, 0.5}},
    {{kSkipLayerNorm, kSkipRmsNorm, kEmbedLayerNorm}, Attr::kEpsilon, {1e-6, 1e-5, 0.5}},
    {{kLocalResponseNorm}, Attr::kAlpha, {0.0, 0.01, 1.0, 4.0}},
    {{kLocalResponseNorm}, Attr::kBeta, {0.0, 0.5, 1.0, 1.3}},
    {{kLocalResponseNorm}, Attr::kBias, {0.1, 2.0, 9.0}},
    {{kMaxPool, kAvgPool}, Attr::kCeilMode, {true}},
    {{kAvgPool}, Attr::kCountPadding, {true}},
    {{kResizeNearest, kResizeLinear}, Attr::kCoordinates,
     {kPyTorchHalfPixel, kHalfPixelSymmetric, kAlignCorners, kAsymmetric}},
    {{kResizeNearest}, Attr::kRounding, {Rounding::kHalfDown, Rounding::kFloor, Rounding::kCeil}},
    {{kSpaceToDepth, kDepthToSpace}, Attr::kBlocksFirst, {true}},
    {{kScatterElements, kScatterNd}, Attr::kReduction,
     {Reduction::kAdd, Reduction::kMul, Reduction::kMax, Reduction::kMin}},
  };
  // clang-format on
  return kChoices;
}

}  // namespace lockstep
