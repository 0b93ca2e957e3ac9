// The ways in which a case is run. A deployed model is loaded once and run many times, with an
// arena and on several threads, and each of these has faults that one plain run does not show.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "harness/runner/runner.h"

namespace lockstep {

// Most sizes do not divide by it, so the parts are uneven.
inline constexpr int kSeveralThreads = 3;

// Each includes the one before.
enum class Repetition : uint8_t {
  kOnce,
  // The loaded model is run again on the same inputs.
  kTwice,
  // The model is also loaded a second time, and run on other inputs before the case's own.
  kAfterOtherInputs,
};

// The default is the simplest.
struct RunPlan {
  RunOptions options;
  Repetition repetition = Repetition::kOnce;

  bool operator==(const RunPlan&) const = default;
};

// For a case of a campaign. It depends on nothing but the arguments.
RunPlan DrawRunPlan(uint64_t seed, int64_t index, const Graph& graph);

// When to load a case a second time, with every result as an output, for the per-node verdict.
enum class PerNode : uint8_t {
  kAlways,
  // If the whole graph fails, or its verdict is weak.
  kIfInDoubt,
};

// The checks that only a sample of a campaign's cases get, unless they fail.
struct SampledChecks {
  PerNode per_node = PerNode::kAlways;
  bool witness = true;
};

// It depends on nothing but the arguments.
SampledChecks DrawSampledChecks(uint64_t seed, int64_t index);

// For a reproducer: a few fixed plans that together cover all that DrawRunPlan can give.
std::span<const RunPlan> EveryRunPlan();
// Those that load the user's file as it is.
std::vector<RunPlan> PlansForUserModel();

// One step of the same types with other values, or none if it would leave an operator's domain.
std::vector<std::vector<Tensor>> OtherInputs(const Case& test_case);
// The same, without the cost of finding that out.
std::vector<std::vector<Tensor>> UncheckedOtherInputs(const Case& test_case);

}  // namespace lockstep
