#include "harness/verdict/run_plan.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "generators/random/random.h"
#include "reference/evaluation/domain.h"
#include "reference/evaluation/evaluate.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

constexpr double kShareWithGuardedMemory = 0.25;
constexpr double kShareAfterOtherInputs = 0.125;
constexpr double kShareReloaded = 0.0625;
// Runtimes keep small tensors on one thread.
constexpr int64_t kLargeTensor = 1024;
constexpr double kShareOfSmallWithThreads = 0.0625;
constexpr double kShareOfLargeWithThreads = 0.5;

// A short campaign has few cases to spare.
constexpr int64_t kFullyCheckedCases = 256;
constexpr double kShareJudgedPerNode = 0.25;
constexpr double kShareWitnessed = 0.0625;

// Integers may be indices, so they are only reordered.
Tensor WithOtherValues(const Tensor& tensor) {
  std::vector<Scalar> scalars = ReadScalars(tensor);
  std::ranges::reverse(scalars);
  if (HasFloatScalars(tensor.dtype())) {
    for (Scalar& x : scalars) x = x / 2 + 0.375;
  }
  return MakeTensor(tensor.type(), scalars);
}

}  // namespace

RunPlan DrawRunPlan(uint64_t seed, int64_t index, const Graph& graph) {
  Random random(seed, ~static_cast<uint64_t>(index));
  const bool is_large = LargestTensor(graph) >= kLargeTensor;
  RunPlan plan = {.repetition = Repetition::kTwice};
  plan.options.guard_memory = random.Chance(kShareWithGuardedMemory);
  if (random.Chance(kShareAfterOtherInputs)) plan.repetition = Repetition::kAfterOtherInputs;
  if (random.Chance(is_large ? kShareOfLargeWithThreads : kShareOfSmallWithThreads)) {
    plan.options.threads = kSeveralThreads;
  }
  plan.options.reload_optimized = random.Chance(kShareReloaded);
  return plan;
}

SampledChecks DrawSampledChecks(uint64_t seed, int64_t index) {
  if (index < kFullyCheckedCases) return {};
  const double draw = Random(seed + 2, ~static_cast<uint64_t>(index)).Fraction();
  return {draw < kShareJudgedPerNode ? PerNode::kAlways : PerNode::kIfInDoubt,
          draw < kShareWitnessed};
}

std::span<const RunPlan> EveryRunPlan() {
  static const auto kPlans = std::to_array<RunPlan>(
      {{{.guard_memory = false}, Repetition::kAfterOtherInputs},
       {{.threads = kSeveralThreads, .guard_memory = false}, Repetition::kTwice},
       {{.reload_optimized = true}},
       {}});
  return kPlans;
}

std::vector<RunPlan> PlansForUserModel() {
  std::vector plans(std::from_range, EveryRunPlan());
  std::erase_if(plans, [](const RunPlan& plan) { return plan.options.reload_optimized; });
  return plans;
}

std::vector<std::vector<Tensor>> OtherInputs(const Case& test_case) {
  const Graph& graph = test_case.graph;
  const bool has_domain = std::ranges::any_of(graph.nodes(), [&](const Node& node) {
    return std::ranges::any_of(OperandsWithDomain(graph, node),
                               [&](ValueId id) { return !graph.values()[id].constant; });
  });
  std::vector<std::vector<Tensor>> steps = UncheckedOtherInputs(test_case);
  if (has_domain && !InDomain(graph, EvaluateGraph(graph, steps.front()))) return {};
  return steps;
}

std::vector<std::vector<Tensor>> UncheckedOtherInputs(const Case& test_case) {
  const Graph& graph = test_case.graph;
  std::vector<bool> is_used(graph.values().size());
  for (const Node& node : graph.nodes()) {
    for (ValueId id : node.operands) is_used[id] = true;
  }
  // An input that no node uses may be a shape in the user's file, which the reader has built in.
  std::vector<Tensor> inputs;
  for (const auto& [id, input] : std::views::zip(graph.inputs(), test_case.inputs)) {
    inputs.push_back(is_used[id] ? WithOtherValues(input) : input);
  }
  return {std::move(inputs)};
}

}  // namespace lockstep
