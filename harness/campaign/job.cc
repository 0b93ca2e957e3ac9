#include "harness/campaign/job.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "harness/api/registry.h"
#include "harness/campaign/model_checks.h"
#include "harness/campaign/support_check.h"
#include "harness/campaign/tallies.h"
#include "harness/verdict/ulp_errors.h"

namespace lockstep {
namespace {

Case AsGivenTo(const Runner& runner, Case test_case) {
  test_case.spelling = test_case.spelling & runner.UsedSpellings();
  return test_case;
}

Tally MeasureUlps(Runner& runner, const EvaluatedCase& evaluated) {
  const Graph& graph = evaluated.test_case.graph;
  if (!HasFloatScalars(graph.TypeOf(graph.outputs()[0]).dtype)) return {};
  const RunResult run = runner.Run(AsGivenTo(runner, evaluated.test_case));
  return run ? Tally{.worst_ulps = WorstUlpErrors(graph, evaluated.bounds, run->first())} : Tally();
}

// Checks the operator and dtype of each refused node against the target's recorded support.
void AddLostSupport(LostSupport& lost, const Graph& graph, CaseResult& result) {
  std::vector<NodeId> refused = result.respelled_nodes;
  refused.append_range(std::views::keys(result.refused_nodes));
  for (NodeId id : refused) {
    const Node& node = graph.nodes()[id];
    if (auto finding = lost.Check({node.op, graph.DTypeOf(node)})) {
      result.findings.push_back(*std::move(finding));
    }
  }
}

}  // namespace

Job::Member::Member(const std::string& name, const JobSettings& settings, const KnownFaults& known)
    : runner(name, settings.limits),
      named(std::ranges::contains(settings.targets, name)),
      path(settings.paths.contains(name) ? settings.paths.at(name) : ""),
      format(ProbedFormatOf(runner.info())),
      lost_support(runner, format,
                   named ? known.SupportOf(name, SupportKey(runner.info())) : nullptr) {}

Job::Job(const JobSettings& settings, const KnownFaults& known, IsReported is_reported) {
  std::vector<std::string> names = settings.targets;
  if (!std::ranges::contains(names, kWitnessName)) names.emplace_back(kWitnessName);
  for (const std::string& name : names) members_.emplace_back(name, settings, known);
  const auto has_reproducer = [this, is_reported = std::move(is_reported)](const std::string& id) {
    return reduced_ids_.contains(id) || is_reported(id);
  };
  for (Member& member : members_) checkers_.emplace_back(member.runner, witness(), has_reproducer);
}

Runner& Job::witness() {
  const auto name = [](const Member& member) { return std::string_view(member.runner.target()); };
  return std::ranges::find(members_, kWitnessName, name)->runner;
}

TaskResult Job::Run(const Task& task, int64_t index) {
  const Graph& graph = task.evaluated.test_case.graph;
  TaskResult result = {MeasureCase(task.evaluated)};

  NodeMemo memo;
  std::vector<CaseResult> of_named;
  bool pytorch_is_wrong = false;
  for (const auto& [member, checker] : std::views::zip(members_, checkers_)) {
    // The witness is there to check the reference, for which one plain run is enough.
    CaseResult checked = checker.Check(task.evaluated, member.named ? task.plans : Task().plans,
                                       memo, task.user_model.get());
    AddLostSupport(member.lost_support, graph, checked);
    CountForTarget(member.runner.target(), graph, checked, result.tally);
    pytorch_is_wrong |= &member.runner == &witness() && !checked.findings.empty();
    AddFindings(member, task, index, checked.findings, result);
    if (member.named && task.measures_ulps)
      result.tally += MeasureUlps(member.runner, task.evaluated);
    if (member.named) of_named.push_back(std::move(checked));
  }
  CountOverTargets(graph, of_named, result.tally);
  if (task.user_model) CheckUserModel(task, index, of_named, pytorch_is_wrong, result);
  for (Member& member : members_) member.runner.BeginCase();
  return result;
}

void Job::CheckUserModel(const Task& task, int64_t index, std::span<const CaseResult> of_named,
                         bool pytorch_is_wrong, TaskResult& result) {
  const std::optional<ErrorRatio> rule = ErrorRatio::For(task.evaluated);
  for (const auto& [member, checked] : std::views::zip(members_, of_named)) {
    Runner& runner = member.runner;
    const Case test_case = AsGivenTo(runner, task.evaluated.test_case);
    if (checked.outcome != Outcome::kCompared) {
      result.unjudged.push_back({task.path, runner.target(), checked.reason});
    }
    if (rule && checked.findings.empty() && &runner != &witness()) {
      if (auto finding = CheckErrorRatio(*rule, test_case, runner, witness())) {
        AddFindings(member, task, index, {*std::move(finding)}, result);
      }
    }
    for (std::string& message : CheckStoredOutputs(task, test_case, runner, pytorch_is_wrong)) {
      result.unmet_outputs.push_back({task.path, runner.target(), std::move(message)});
    }
    for (Finding& finding : result.findings) {
      if (finding.target != runner.target()) continue;
      finding.avoided_by = PassesThatAvoid(finding.passes, task, test_case, runner);
    }
  }
}

void Job::AddFindings(const Member& member, const Task& task, int64_t index,
                      std::vector<Finding> findings, TaskResult& result) {
  for (Finding& finding : findings) {
    reduced_ids_.insert(finding.id);
    finding.first_case = index;
    finding.target_path = member.path;
    if (member.runner.SendsUserFile(finding.reproducer.graph)) {
      result.originals.emplace(finding.id, task.user_model);
    }
    // The case counts once, however many nodes or variants of a target showed the fault in it.
    if (std::ranges::contains(result.findings, finding.id, &Finding::id)) finding.count = 0;
    AddFinding(result.findings, std::move(finding));
  }
}

}  // namespace lockstep
