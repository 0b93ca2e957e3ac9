#include "harness/verdict/stored_outputs.h"

#include <algorithm>
#include <cmath>

#include "harness/verdict/fault.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

Bounds Around(const Tensor& stored, const Tolerance& tolerance) {
  const std::vector<Scalar> scalars = ReadScalars(stored);
  Scalar largest = 0;
  for (Scalar x : scalars) {
    if (std::isfinite(x)) largest = std::max(largest, std::abs(x));
  }
  Intervals<Scalar> intervals;
  for (Scalar x : scalars) {
    Scalar margin = tolerance.absolute + tolerance.of_largest * largest;
    if (std::isfinite(x)) margin += tolerance.of_element * std::abs(x);
    if (!HasFloatScalars(stored.dtype())) margin = std::floor(margin);
    intervals.push_back(Interval<Scalar>::Of(x).Widened(margin));
  }
  return {stored.type(), std::move(intervals)};
}

std::string FirstDifference(const WrongValues& wrong, const Tensor& stored) {
  const int64_t at = wrong.positions.front();
  return StrFormat("; value {} is {}, not {}", at,
                   ScalarToString(ReadScalars(wrong.actual)[at], stored.dtype()),
                   ScalarToString(ReadScalars(stored)[at], stored.dtype()));
}

}  // namespace

std::vector<std::string> UnmetOutputs(std::span<const StoredOutput> stored,
                                      std::span<const Tensor> outputs) {
  std::vector<std::string> messages;
  for (const StoredOutput& each : stored) {
    Bounds allowed = Around(each.tensor, each.tolerance);
    if (each.unordered_axis) allowed = allowed.InAnyOrderAlong(*each.unordered_axis);
    const auto fault = Compare(each.index, allowed, outputs[each.index]);
    if (!fault) continue;
    messages.push_back(StrFormat("{}: {}{}", each.source, fault->message,
                                 fault->wrong ? FirstDifference(*fault->wrong, each.tensor) : ""));
  }
  return messages;
}

}  // namespace lockstep
