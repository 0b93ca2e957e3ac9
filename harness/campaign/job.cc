#include "harness/campaign/job.h"

#include <algorithm>
#include <utility>

#include "harness/runner/support_probe.h"
#include "harness/api/registry.h"
#include "harness/triage/identity.h"
#include "harness/verdict/error_ratio.h"
#include "harness/verdict/ulp_errors.h"
#include "reference/sharpness.h"

namespace lockstep {
namespace {

void Count(Outcome outcome, Outcomes& outcomes) {
  constexpr std::array kCounters = {&Outcomes::compared, &Outcomes::inconclusive,
                                    &Outcomes::unsupported};
  ++(outcomes.*kCounters[static_cast<size_t>(outcome)]);
}

void CountExamination(Worker& worker, const Graph& graph, const Examination& examination,
                      Tally& tally) {
  const std::string& target = worker.target();
  Count(examination.outcome, tally.outcomes_by_target[target]);
  for (const std::string& name : worker.TakeForeignOperators()) ++tally.foreign_ops[target][name];
  for (const auto& [id, reason] : examination.refused_nodes) {
    const Node& node = graph.nodes()[id];
    tally.refusals[target][std::format("{} on {}", node.op, graph.DTypeOf(node))] += {1, reason};
  }
}

// A node counts if every named target was judged on it.
void CountCoverage(const Graph& graph, std::span<const size_t> times_compared, size_t targets,
                   Tally& tally) {
  for (NodeId id = 0; id < times_compared.size(); ++id) {
    const Node& node = graph.nodes()[id];
    if (times_compared[id] == targets) ++tally.coverage[{node.op, graph.DTypeOf(node)}];
  }
}

// Certain NaNs are left out: they are neither sharp nor vacuous.
void AddVacuousShare(const EvaluatedCase& evaluated, bool (*counts)(const TensorType&),
                     MeanShare& mean) {
  int64_t scalars = 0;
  int64_t vacuous = 0;
  for (ValueId id : evaluated.test_case.graph.outputs()) {
    if (!counts(evaluated.bounds[id].type())) continue;
    const Sharpness sharpness = MeasureSharpness(evaluated.bounds[id]);
    scalars += sharpness.scalars - sharpness.only_nan;
    vacuous += sharpness.vacuous;
  }
  if (scalars > 0) mean.Add(static_cast<double>(vacuous) / static_cast<double>(scalars));
}

Tally MeasureUlps(const Prober& prober, const EvaluatedCase& evaluated) {
  const auto& [graph, inputs, spelling] = evaluated.test_case;
  if (!HasFloatScalars(graph.TypeOf(graph.outputs()[0]).dtype)) return {};
  const RunResult run = prober.Run(graph, inputs);
  return run ? Tally{.worst_ulps = WorstUlpErrors(graph, evaluated.bounds, *run)} : Tally();
}

std::optional<Finding> ApplyKRule(const KRule& rule, const Case& test_case, const Prober& target,
                                  const Prober& witness) {
  if (!rule.AppliesUnder(target.worker.info().contract)) return std::nullopt;
  const RunResult run = target.Run(test_case.graph, test_case.inputs);
  const RunResult yardstick = witness.Run(test_case.graph, test_case.inputs);
  const std::optional<double> ratio =
      run && yardstick ? rule.Ratio(*run, *yardstick) : std::nullopt;
  if (!ratio || *ratio <= rule.limit()) return std::nullopt;
  Finding finding = Identify(target.worker, FindingKind::kValue, "the whole network");
  finding.message = std::format(
      "its RMS error is {:.3g} times PyTorch's, where {} times is allowed", *ratio, rule.limit());
  finding.reproducer = test_case;
  return finding;
}

// The case is only the one during which it showed.
Finding WearFinding(const Worker& worker, const std::string& last_words, const Case& test_case) {
  Finding finding = Identify(worker, FindingKind::kRefused, "a worn-out process");
  finding.message = "until it was restarted, it refused a graph that it had run: " + last_words;
  finding.flaky = true;
  finding.reproducer = test_case;
  return finding;
}

void AddToResult(const Task& task, const Worker& worker, Finding finding, TaskResult& result) {
  if (task.format == worker.info().format &&
      finding.reproducer.graph == task.evaluated.test_case.graph) {
    result.originals.emplace(finding.id, task.file);
  }
  // The case counts once, however many variants of a target showed the fault in it.
  if (std::ranges::contains(result.findings, finding.id, &Finding::id)) finding.count = 0;
  AddFinding(result.findings, std::move(finding));
}

Tally Measure(const EvaluatedCase& evaluated) {
  Tally tally;
  tally.quantized_cases =
      std::ranges::any_of(evaluated.test_case.graph.nodes(), ComputesQuantized) ? 1 : 0;
  for (const Value& value : evaluated.test_case.graph.values()) {
    tally.AddTensor(value.type.element_count());
  }
  AddVacuousShare(
      evaluated, [](const TensorType& type) { return HasFloatScalars(type.dtype); },
      tally.vacuous_floats);
  AddVacuousShare(
      evaluated, [](const TensorType& type) { return type.quantization.has_value(); },
      tally.vacuous_quantized);
  return tally;
}

}  // namespace

Crew::Crew(CrewSettings settings, Examiner::SeenBefore reported)
    : timeout_(settings.timeout), named_count_(settings.targets.size()) {
  std::vector<std::string>& targets = settings.targets;
  if (!std::ranges::contains(targets, kWitnessName)) targets.emplace_back(kWitnessName);
  for (const std::string& target : targets) workers_.emplace_back(target, settings.memory_mib);
  Worker& witness = *std::ranges::find(workers_, kWitnessName, &Worker::target);
  const auto seen_before = [this, reported = std::move(reported)](const std::string& id) {
    return reduced_ids_.contains(id) || reported(id);
  };
  for (Worker& worker : workers_) examiners_.emplace_back(worker, witness, timeout_, seen_before);
}

std::vector<TargetRecord> Crew::Records() const {
  std::vector<TargetRecord> records;
  for (const Worker& worker : workers_) {
    const TargetInfo& info = worker.info();
    records.push_back({worker.target(), info.family, info.version, records.size() < named_count_,
                       info.contract, info.notes, info.format});
  }
  return records;
}

Support Crew::CommonSupport(const std::optional<Support>& wanted) {
  Support support = Support::Of();
  for (const Examiner& examiner : named()) {
    Worker& worker = examiner.worker();
    const bool probes = wanted && worker.info().probed;
    support = support & (probes ? ProbeSupport(worker, *wanted, timeout_) : worker.info().support);
  }
  return support;
}

TaskResult Crew::Run(const Task& task, int64_t index) {
  const Graph& graph = task.evaluated.test_case.graph;
  TaskResult result = {Measure(task.evaluated)};
  NodeMemo memo;
  const OriginalModel original = {task.format, task.file, graph};
  const std::optional<KRule> k_rule = task.path.empty() ? std::nullopt : KRule::For(task.evaluated);
  Outcome worst = Outcome::kCompared;
  std::vector<size_t> times_compared(graph.nodes().size());
  for (size_t i = 0; i < examiners_.size(); ++i) {
    Worker& worker = workers_[i];
    const Prober prober = {worker, timeout_, task.evaluated.test_case.spelling, 1, &original};
    worker.TakeForeignOperators();
    Examination examination = examiners_[i].Examine(task.evaluated, memo, &original);
    CountExamination(worker, graph, examination, result.tally);
    if (k_rule && examination.findings.empty() && worker.target() != kWitnessName) {
      const Prober witness = {*std::ranges::find(workers_, kWitnessName, &Worker::target),
                              timeout_};
      if (auto finding = ApplyKRule(*k_rule, task.evaluated.test_case, prober, witness)) {
        examination.findings.push_back(*std::move(finding));
      }
    }
    if (const std::optional<std::string> last_words = worker.TakeWear()) {
      examination.findings.push_back(WearFinding(worker, *last_words, task.evaluated.test_case));
    }
    for (Finding& finding : examination.findings) {
      reduced_ids_.insert(finding.id);
      finding.first_case = index;
      AddToResult(task, worker, std::move(finding), result);
    }
    if (i >= named_count_) continue;
    worst = std::max(worst, examination.outcome);
    for (NodeId id : examination.compared_nodes) ++times_compared[id];
    if (task.measures_ulps) result.tally += MeasureUlps(prober, task.evaluated);
    for (std::string& message :
         CheckStoredOutputs(prober, task.evaluated.test_case, task.stored_outputs)) {
      result.unmet_outputs.push_back({task.path, worker.target(), std::move(message)});
    }
  }
  Count(worst, result.tally.outcomes);
  CountCoverage(graph, times_compared, named_count_, result.tally);
  return result;
}

}  // namespace lockstep
