#include "harness/campaign/model_checks.h"

#include <algorithm>

#include "harness/triage/identity.h"
#include "harness/verdict/stored_outputs.h"
#include "harness/verdict/whole_graph.h"
#include "reference/evaluation/evaluate.h"

namespace lockstep {

std::optional<Finding> CheckErrorRatio(const ErrorRatio& rule, const Case& test_case,
                                       Runner& target, Runner& witness) {
  if (!rule.AppliesUnder(target.info().contract)) return std::nullopt;
  const RunResult run = target.Run(test_case);
  const RunResult pytorch = witness.Run(test_case);
  const std::optional<double> ratio =
      run && pytorch ? rule.Ratio(run->first(), pytorch->first()) : std::nullopt;
  if (!ratio || *ratio <= rule.limit()) return std::nullopt;
  Finding finding = Identify(target, FindingKind::kValue, {.attributes = {"the whole network"}});
  finding.message = StrFormat("its RMS error is {:.3g} times PyTorch's, where {} times is allowed",
                              *ratio, rule.limit());
  finding.reproducer = test_case;
  return finding;
}

std::vector<std::string> CheckStoredOutputs(const Task& task, const Case& test_case, Runner& target,
                                            bool pytorch_is_wrong) {
  std::vector<StoredOutput> stored = task.stored_outputs;
  if (pytorch_is_wrong) std::erase_if(stored, std::mem_fn(&StoredOutput::from_pytorch));
  if (stored.empty()) return {};
  const RunResult run = target.Run(test_case, {.guard_memory = false});
  // The verdict has already counted a run that fails, as a finding or as unsupported.
  return run ? UnmetOutputs(stored, run->first()) : std::vector<std::string>();
}

std::vector<std::string> PassesThatAvoid(std::span<const std::string> passes, const Task& task,
                                         const Case& test_case, Runner& target) {
  if (passes.empty()) return {};
  const std::vector<Bounds> bounds =
      Relax(test_case.graph, task.evaluated.bounds, target.info().contract);
  std::vector<std::string> avoiding;
  for (const std::string& pass : passes) {
    const bool passes_without = std::ranges::all_of(task.plans, [&](RunPlan plan) {
      plan.options.disabled_passes = {pass};
      const WholeGraphResult result = JudgeWholeGraph(target, test_case, bounds, plan);
      return result.run && !result.fault;
    });
    if (passes_without) avoiding.push_back(pass);
  }
  return avoiding;
}

}  // namespace lockstep
