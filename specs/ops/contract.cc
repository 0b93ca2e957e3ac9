#include "specs/ops/contract.h"

#include <algorithm>

namespace lockstep {
namespace {

void LowerTo(std::optional<double>& limit, double amount) {
  limit = std::min(limit.value_or(amount), amount);
}

}  // namespace

Accuracy Contract::For(Op op, DType dtype) const {
  using enum Relaxation::Kind;
  Accuracy accuracy = {.ulps = SpecOf(op).ulps};
  for (const auto& [kind, ops, dtypes, amount, reason] : relaxations) {
    if (!ops.contains(op) || !dtypes.contains(dtype)) continue;
    if (kind == kUlps) accuracy.ulps = std::max(accuracy.ulps, amount);
    if (kind == kAbsolute) accuracy.absolute = std::max(accuracy.absolute, amount);
    if (kind == kSteps) accuracy.steps = std::max(accuracy.steps, amount);
    if (kind == kWinograd) LowerTo(accuracy.winograd_channels, amount);
    if (kind == kLargeWinograd) LowerTo(accuracy.large_winograd_channels, amount);
    if (kind == kEarlyOverflow) LowerTo(accuracy.overflows_from, amount);
    if (kind == kShortReduction) LowerTo(accuracy.reduces_up_to, amount);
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

Contract Contract::Within(Op composite, DType dtype) const {
  Contract of_steps;
  for (const auto& [kind, ops, dtypes, amount, reason] : relaxations) {
    const bool is_own = ops.contains(composite) && dtypes.contains(dtype);
    OpSet relaxed = is_own && kind != Relaxation::Kind::kAbsolute ? OpSet::All() : ops;
    // Each of its results is a tanh, whose error the later ones take in.
    if (is_own && composite == Op::kRnn) relaxed.Insert(Op::kTanh);
    of_steps.relaxations.push_back({kind, relaxed, dtypes, amount});
  }
  return of_steps;
}

bool Contract::Allows(Relaxation::Kind kind, Op op, DType dtype) const {
  return std::ranges::any_of(relaxations, [&](const Relaxation& each) {
    return each.kind == kind && each.ops.contains(op) && each.dtypes.contains(dtype);
  });
}

}  // namespace lockstep
