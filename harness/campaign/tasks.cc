#include "harness/campaign/tasks.h"

#include <ranges>
#include <utility>

#include "generators/cases/campaign_case.h"
#include "generators/steps/random_steps.h"
#include "reference/evaluation/evaluate.h"
#include "specs/ir/regions.h"

namespace lockstep {
namespace {

Task TaskOf(EvaluatedCase evaluated, uint64_t seed, int64_t index) {
  RunPlan plan = DrawRunPlan(seed, index, evaluated.test_case.graph);
  return {std::move(evaluated), {std::move(plan)}};
}

std::vector<Dialect> DialectsOf(const Config& config, Spelling spelling) {
  std::vector<Dialect> dialects;
  for (const TargetRecord& target : config.targets) {
    if (target.format.empty()) continue;
    dialects.push_back(FindFormat(target.format)
                           .dialect({spelling - ParseSpelling(target.refused_spellings),
                                     ParseWorkarounds(target.workarounds)}));
  }
  return dialects;
}

// --ops and --dtypes choose among a graph's, which a native node is not made of.
decltype(CaseSettings::draw_native) NativeNodesOf(const Config& config) {
  if (config.ops != OpSet::All() || config.dtypes != kAllDTypes) return nullptr;
  for (const TargetRecord& target : config.targets) {
    if (target.format.empty() || !FindFormat(target.format).draw_native) continue;
    return std::bind_front(FindFormat(target.format).draw_native, std::span(config.native_ops));
  }
  if (!config.native_ops.empty()) Fail("--native needs a target that takes ONNX files");
  return nullptr;
}

}  // namespace

Task RandomTask(std::span<const SourceModel> models, const Config& config, int64_t index) {
  const CaseSettings settings = {config.seed,
                                 config.nodes,
                                 config.support & Support::Of(config.ops, config.dtypes),
                                 std::bind_front(DialectsOf, std::cref(config)),
                                 models,
                                 std::nullopt,
                                 NativeNodesOf(config),
                                 !config.native_ops.empty()};
  for (const auto& [model, path] : std::views::zip(models, config.paths)) {
    if (!model.HasPieces(settings.support)) Fail("the targets support no node of {:?}", path);
  }
  Task task = TaskOf(CampaignCase(settings, index), config.seed, index);
  task.checks = DrawSampledChecks(config.seed, index);
  return task;
}

Task ConformanceTask(const ConformanceSuite& suite, int64_t index) {
  // Out of order, so that a run which --time ends early has still seen most operators.
  constexpr int64_t kPrimeStride = 1'000'003;
  const int64_t position = index * kPrimeStride % suite.size();
  EvaluatedCase evaluated = suite.CaseAt(position);
  AddRandomSteps(evaluated.test_case, 0, position, {});
  evaluated.test_case.spelling = RandomSpelling(0, position);
  Task task = TaskOf(std::move(evaluated), 0, position);
  task.measures_ulps = suite.HasOneNode(position);
  return task;
}

Task UserModelTask(LoadedCase loaded) {
  // Only a .lsir file has these. Such a case is judged as it was when it was found.
  Case& test_case = loaded.test_case;
  if (loaded.stored_outputs.empty() &&
      (!test_case.sequence.empty() || HasDynamicNode(test_case.graph) ||
       test_case.graph.native_file())) {
    std::vector<Bounds> bounds = EvaluateGraph(test_case.graph, test_case.inputs);
    return {{std::move(test_case), std::move(bounds)}, {std::from_range, EveryRunPlan()}};
  }
  MakeStatic(loaded);
  std::vector<RunPlan> plans = PlansForUserModel();
  // A finding may need any plan.
  if (loaded.format == "lsir") plans.assign_range(EveryRunPlan());
  return {{}, std::move(plans), std::make_shared<const ModelUnderCheck>(std::move(loaded))};
}

}  // namespace lockstep
