#include "specs/ops/contract.h"

#include <algorithm>

namespace lockstep {

Accuracy Contract::For(Op op, DType dtype) const {
  using enum Relaxation::Kind;
  Accuracy accuracy = {.ulps = SpecOf(op).ulps};
  for (const auto& [kind, ops, dtypes, amount, reason] : relaxations) {
    if (!ops.contains(op) || !dtypes.contains(dtype)) continue;
    if (kind == kUlps) accuracy.ulps = std::max(accuracy.ulps, amount);
    if (kind == kAbsolute) accuracy.absolute = std::max(accuracy.absolute, amount);
    if (kind == kSteps) accuracy.steps = std::max(accuracy.steps, amount);
    if (kind == kWinograd || kind == kLargeWinograd) {
      auto& fewest =
          kind == kWinograd ? accuracy.winograd_channels : accuracy.large_winograd_channels;
      fewest = std::min(fewest.value_or(amount), amount);
    }
    if (kind == kEarlyOverflow || kind == kShortReduction) {
      auto& limit = kind == kEarlyOverflow ? accuracy.overflows_from : accuracy.reduces_up_to;
      limit = std::min(limit.value_or(amount), amount);
    }
    accuracy.running_sum |= kind == kRunningSum;
    if (kind == kDoubleRounding) accuracy.requantization = Requantization::kDoubleRounding;
    if (kind == kSingleRounding) accuracy.requantization = Requantization::kSingleRounding;
    accuracy.flush_subnormals |= kind == kFlushSubnormals;
    accuracy.unspecified_nan |= kind == kUnspecifiedNaN || kind == kUnspecifiedInfinity;
    accuracy.narrow_accumulator |= kind == kNarrowAccumulator;
    accuracy.narrowed |= kind == kNarrowed;
    accuracy.clamped_infinity |= kind == kClampedInfinity;
    accuracy.unspecified_infinity |= kind == kUnspecifiedInfinity;
    accuracy.divided_terms |= kind == kDividedTerms;
    accuracy.saturated_quotient |= kind == kSaturatedQuotient;
    accuracy.variance_from_squares |= kind == kVarianceFromSquares;
  }
  return accuracy;
}

bool Contract::Allows(Relaxation::Kind kind, Op op, DType dtype) const {
  return std::ranges::any_of(relaxations, [&](const Relaxation& each) {
    return each.kind == kind && each.ops.contains(op) && each.dtypes.contains(dtype);
  });
}

}  // namespace lockstep
