#include "harness/campaign/tasks.h"

#include <utility>

#include "generators/graphs/generator.h"
#include "generators/steps/random_steps.h"
#include "reference/evaluation/evaluate.h"
#include "specs/ir/regions.h"

namespace lockstep {
namespace {

Task GeneratedTask(EvaluatedCase evaluated, uint64_t seed, int64_t index,
                   std::span<const Dialect> dialects = {}) {
  AddRandomSteps(evaluated.test_case, seed, index, dialects);
  evaluated.test_case.spelling = RandomSpelling(seed, index);
  RunPlan plan = DrawRunPlan(seed, index, evaluated.test_case.graph);
  return {std::move(evaluated), {std::move(plan)}};
}

}  // namespace

Task RandomTask(const Config& config, int64_t index) {
  const Support support = config.support & Support::Of(config.ops, config.dtypes);
  std::vector<Dialect> dialects;
  for (const TargetRecord& target : config.targets) {
    if (target.format.empty()) continue;
    const Spelling refused = ParseSpelling(target.refused_spellings);
    dialects.push_back(FindFormat(target.format)
                           .dialect({RandomSpelling(config.seed, index) - refused,
                                     ParseWorkarounds(target.workarounds)}));
  }
  return GeneratedTask(GenerateCase({config.seed, config.nodes, support, dialects}, index),
                       config.seed, index, dialects);
}

Task ConformanceTask(const ConformanceSuite& suite, int64_t index) {
  // Out of order, so that a run which --time ends early has still seen most operators.
  constexpr int64_t kPrimeStride = 1'000'003;
  const int64_t position = index * kPrimeStride % suite.size();
  Task task = GeneratedTask(suite.CaseAt(position), 0, position);
  task.measures_ulps = !suite.SweepsLengths(position);
  return task;
}

Task UserModelTask(LoadedCase loaded) {
  // Only a .lsir file has these. Such a case is judged as it was when it was found.
  Case& test_case = loaded.test_case;
  if (loaded.stored_outputs.empty() &&
      (!test_case.sequence.empty() || HasDynamicNode(test_case.graph))) {
    std::vector<Bounds> bounds = EvaluateGraph(test_case.graph, test_case.inputs);
    return {{std::move(test_case), std::move(bounds)}, {std::from_range, EveryRunPlan()}};
  }
  MakeStatic(loaded);
  return {{},
          {std::from_range, EveryRunPlan()},
          std::make_shared<const ModelUnderCheck>(std::move(loaded))};
}

}  // namespace lockstep
