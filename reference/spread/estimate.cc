#include "reference/spread/estimate.h"

#include <algorithm>
#include <cmath>

#include "specs/types/number_format.h"

namespace lockstep::reference {
namespace {

// Doubles hold every integer up to this.
constexpr double kLargestExactInteger = 0x1p53;

// Attention masks are made of infinities, or of numbers that overflow when a score is added.
constexpr OpSet kOpsOfMasks = {Op::kAdd, Op::kSub, Op::kMul, Op::kCast, Op::kWhere};

// Whether the contract has something to say on one of these values.
bool MeetsRelaxation(std::span<const double> values, DType dtype, const Accuracy& accuracy) {
  const bool concerns_large =
      accuracy.unspecified_infinity || accuracy.clamped_infinity || accuracy.overflows_from;
  if (!kFloats.contains(dtype) || (!concerns_large && !accuracy.flush_subnormals)) return false;
  const double least = accuracy.flush_subnormals ? FormatOf(dtype).min_normal : 0;
  const double most =
      concerns_large ? accuracy.overflows_from.value_or(FormatOf(dtype).max) : HUGE_VAL;
  return std::ranges::any_of(values, [&](double x) {
    return (x != 0 && std::abs(x) < least) || (concerns_large && std::abs(x) >= most);
  });
}

bool IsInRange(const Estimate& estimate, Op op, DType dtype) {
  double lowest = -HUGE_VAL;
  double highest = HUGE_VAL;
  if (!kFloats.contains(dtype)) {
    lowest = std::max(static_cast<double>(LowestInteger(dtype)), 1 - kLargestExactInteger);
    highest = std::min(static_cast<double>(HighestInteger(dtype)), kLargestExactInteger - 1);
  } else if (!kOpsOfMasks.contains(op)) {
    highest = FormatOf(dtype).max;
    lowest = -highest;
  }
  return std::ranges::all_of(estimate.values,
                             [&](double y) { return !(y < lowest) && !(y > highest); });
}

}  // namespace

double RoundoffOf(DType dtype) { return std::max(FormatOf(dtype).unit_roundoff, 0x1p-50); }

double EstimateCall::Roundoff() const {
  if (!kFloats.contains(result.dtype)) return 0;
  const bool works_in_f32 = kHalves.contains(result.dtype) && !accuracy.narrow_accumulator;
  return RoundoffOf(works_in_f32 ? DType::kF32 : result.dtype);
}

std::optional<Estimate> EstimateResult(const EstimateCall& call) {
  const auto is_special = [&](const EstimateCall::Operand& operand) {
    return operand.values.empty() || kComplexes.contains(operand.type.dtype) ||
           MeetsRelaxation(operand.values, operand.type.dtype, call.accuracy);
  };
  const DType dtype = call.result.dtype;
  if (call.accuracy.narrowed || kComplexes.contains(dtype) || call.result.element_count() == 0 ||
      (call.result.quantization && ComputesQuantized(call.node)) ||
      std::ranges::any_of(call.operands, is_special)) {
    return std::nullopt;
  }
  for (const auto kernels : {EstimateElementwise, EstimateProducts, EstimateRows}) {
    std::optional<Estimate> estimate = kernels(call);
    if (estimate && IsInRange(*estimate, call.node.op, dtype) &&
        !MeetsRelaxation(estimate->values, dtype, call.accuracy)) {
      return estimate;
    }
  }
  return std::nullopt;
}

double UsualErrorOfSum(double count, double squares, double sum, double roundoff) {
  return roundoff / 2 * std::sqrt((count + 1) * (squares / 2 + sum * sum / 3));
}

double ErrorOfPlainSum(std::span<const double> terms) {
  float plain = 0;
  double exact = 0;
  double furthest = 0;
  for (double term : terms) {
    plain += static_cast<float>(term);
    exact += term;
    furthest = std::max(furthest, std::abs(plain - exact));
  }
  return furthest;
}

}  // namespace lockstep::reference
