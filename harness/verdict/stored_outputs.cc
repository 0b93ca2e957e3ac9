#include "harness/verdict/stored_outputs.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "specs/case_folder.h"
#include "specs/scalars.h"

namespace lockstep {
namespace {

Bounds Around(const Tensor& stored) {
  const std::vector<Scalar> scalars = ReadScalars(stored);
  Scalar tolerance = 0;
  if (HasFloatScalars(stored.dtype())) {
    const Scalar relative = std::max(1e-4, 4 * FormatOf(stored.dtype()).unit_roundoff);
    for (Scalar x : scalars) {
      if (std::isfinite(x)) tolerance = std::max(tolerance, relative * std::abs(x));
    }
  }
  Intervals<Scalar> intervals;
  for (Scalar x : scalars) intervals.push_back(Interval<Scalar>::Of(x).Widened(tolerance));
  return {stored.type(), std::move(intervals)};
}

std::string FirstDifference(const WrongValues& wrong, const Tensor& stored) {
  const int64_t at = wrong.positions.front();
  return std::format("; value {} is {}, not {}", at,
                     ScalarToString(ReadScalars(wrong.actual)[at], stored.dtype()),
                     ScalarToString(ReadScalars(stored)[at], stored.dtype()));
}

}  // namespace

std::vector<std::string> CheckStoredOutputs(const Prober& prober, const Case& test_case,
                                            std::span<const std::optional<Tensor>> stored) {
  if (std::ranges::none_of(stored, &std::optional<Tensor>::has_value)) return {};
  const RunResult run = prober.Run(test_case.graph, test_case.inputs);
  // The verdict has already counted a run that fails, as a finding or as unsupported.
  if (!run) return {};
  std::vector<std::string> messages;
  for (size_t k = 0; k < stored.size(); ++k) {
    if (!stored[k]) continue;
    const auto fault = Compare(test_case.graph.outputs()[k], Around(*stored[k]), (*run)[k]);
    if (!fault) continue;
    messages.push_back(std::format("{}: {}{}", OutputFileName(k), fault->message,
                                   fault->wrong ? FirstDifference(*fault->wrong, *stored[k]) : ""));
  }
  return messages;
}

}  // namespace lockstep
