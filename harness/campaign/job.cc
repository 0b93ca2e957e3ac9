#include "harness/campaign/job.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "harness/campaign/model_checks.h"
#include "harness/campaign/probed_format.h"
#include "harness/campaign/support_check.h"
#include "harness/campaign/tallies.h"
#include "harness/check/model_findings.h"
#include "harness/triage/surprises.h"
#include "harness/verdict/ulp_errors.h"
#include "reference/evaluation/evaluate.h"

namespace lockstep {
namespace {

// Beyond this, the fault is not in single cases.
constexpr int kMostInternalErrors = 20;

Case AsGivenTo(const Runner& runner, Case test_case) {
  test_case.spelling = test_case.spelling & runner.UsedSpellings();
  test_case.sequence = {};
  return test_case;
}

Tally MeasureUlps(Runner& runner, const EvaluatedCase& evaluated) {
  const Graph& graph = evaluated.test_case.graph;
  if (!HasFloatScalars(graph.TypeOf(graph.outputs()[0]).dtype)) return {};
  const RunResult run = runner.Run(AsGivenTo(runner, evaluated.test_case));
  return run ? Tally{.worst_ulps = WorstUlpErrors(graph, evaluated.bounds, run->first())} : Tally();
}

void RecordModel(const ModelResult& own, StoredOutputsResult stored,
                 std::span<const std::optional<double>> pytorch_errors, TaskResult& result) {
  ModelRecord& record = result.models.emplace_back(own.record);
  for (auto [output, error] : std::views::zip(record.outputs, pytorch_errors)) {
    output.pytorch_error = error;
  }
  if (own.checked.outcome != Outcome::kCompared) stored.unjudged = {own.checked.reason};
  for (const std::string& message : stored.unmet) {
    result.unmet_outputs.push_back({record.path, record.target, message});
  }
  for (const std::string& message : stored.unjudged) {
    result.unjudged.push_back({record.path, record.target, message});
  }
}

}  // namespace

Job::Member::Member(const std::string& name, const JobSettings& settings,
                    LostSupport::Record record)
    : runner(name, settings.limits),
      named(std::ranges::contains(settings.targets, name)),
      path(settings.paths.contains(name) ? settings.paths.at(name) : ""),
      format(ProbedFormatOf(runner.info())),
      lost_support(runner, format, std::move(record)) {}

Job::Job(const JobSettings& settings, const KnownFaults& known, IsReported is_reported)
    : known_(known), against_(settings.against), tell_(settings.tell) {
  std::vector<std::string> names = settings.targets;
  if (!against_.empty()) names.push_back(against_);
  if (!std::ranges::contains(names, kWitnessName)) names.emplace_back(kWitnessName);
  for (const std::string& name : names) {
    members_.emplace_back(name, settings, std::bind_front(&Job::RecordedSupport, this, name));
  }
  const auto has_reproducer = [this, is_reported = std::move(is_reported)](const Finding& finding) {
    const auto reduced = reduced_.find(finding.id);
    return (reduced != reduced_.end() && reduced->second <= PrecedenceOf(finding)) ||
           is_reported(finding);
  };
  for (Member& member : members_) {
    checkers_.emplace_back(Triage{
        member.runner, witness(), {has_reproducer}, {}, CounterpartOf(member), member.format});
  }
}

Job::Member& Job::MemberNamed(std::string_view name) {
  return *std::ranges::find(members_, name, [](const Member& member) {
    return std::string_view(member.runner.target());
  });
}

Job::Member* Job::OtherReleaseOf(const Member& member) {
  if (against_.empty() || !member.named) return nullptr;
  Member& other = MemberNamed(against_);
  return other.runner.info().family == member.runner.info().family ? &other : nullptr;
}

// With --against, what another release of the same runtime runs takes the place of a record.
Features Job::RecordedSupport(const std::string& name, OpAndDType pair) {
  const Member& member = MemberNamed(name);
  if (Member* other = OtherReleaseOf(member))
    return SurveyFeatures(other->runner, other->format, pair);
  if (!member.named || !against_.empty()) return {};
  const SupportRecord* record = known_.SupportOf(name, SupportKey(member.runner.info()));
  return record != nullptr && record->contains(pair) ? record->at(pair) : Features();
}

Counterpart Job::CounterpartOf(const Member& member) {
  if (against_.empty()) return {};
  if (member.named) return {&MemberNamed(against_).runner, Change::kRegression};
  if (member.runner.target() == against_) return {&members_.front().runner, Change::kFixed};
  return {};
}

void Job::ReplayBaselines(KnownFaults& known, Report& report) {
  config_ = report.config;
  for (const auto& [member, checker, record] :
       std::views::zip(members_, checkers_, report.config.targets)) {
    if (!member.named) continue;
    const int64_t runs_before = member.runner.runs();
    std::vector<ReplayedEntry> entries =
        known.ReplayOn(member.runner, report.config.ops, report.environment.cpu);
    std::vector<Finding> findings = ExamineSurprises(entries, known, record, checker);
    TaskResult result;
    // `check` is about the user's model alone.
    if (report.config.paths.empty()) AddFindings(member, {}, 0, std::move(findings), result);
    for (Finding& finding : result.findings) AddFinding(report.findings, std::move(finding));
    report.replays.append_range(entries | std::views::transform(&ReplayedEntry::replay));
    const int64_t runs = member.runner.runs() - runs_before;
    report.model_runs += {runs, runs};
  }
}

void Job::Begin(const Config& config, std::span<const Replay> replays) {
  config_ = config;
  replays_.assign_range(replays);
  for (const auto& [member, checker, record] :
       std::views::zip(members_, checkers_, config.targets)) {
    member.runner.StopUsing(ParseSpelling(record.refused_spellings));
    checker.UseEntries(known_.EntriesOn(record, replays));
  }
}

TaskResult Job::Run(const Task& task, int64_t index) {
  if (task.model) return CheckUserModel(task, index);
  TaskResult result = {MeasureCase(task.evaluated)};
  NodeMemo memo;
  std::vector<CaseResult> of_named;
  for (Member& member : members_) member.runner.BeginCase();
  for (const auto& [member, checker] : std::views::zip(members_, checkers_)) {
    const bool is_against = member.runner.target() == against_;
    const bool is_witness = !member.named && !is_against;
    // The witness comes last. If a target has failed, the reference may be what is wrong.
    if (is_witness && !task.checks.witness && std::ranges::all_of(result.findings, &Finding::known))
      continue;
    const int64_t runs_before = member.runner.runs();
    CaseResult checked = {.outcome = Outcome::kInconclusive};
    try {
      // To check the reference, one plain run is enough.
      checked = checker.Check(task.evaluated, is_witness ? Task().plans : task.plans, memo,
                              task.checks.per_node);
    } catch (const Error& error) {
      // To stop would lose the rest of the night, since --resume would meet this case again.
      if (++internal_errors_ > kMostInternalErrors) throw;
      result.unjudged.push_back({StrFormat("Case {}", index), member.runner.target(),
                                 StrFormat("internal error: {}", error.what())});
    }
    Record(member, task, index, checked, result);
    if (!member.named) continue;
    if (task.measures_ulps) result.tally += MeasureUlps(member.runner, task.evaluated);
    result.model_runs += {member.runner.runs() - runs_before, checked.runs_on_known_faults};
    of_named.push_back(std::move(checked));
  }
  CountOverTargets(task.evaluated.test_case, of_named, result.tally);
  return result;
}

TaskResult Job::CheckUserModel(const Task& task, int64_t index) {
  const ModelUnderCheck& model = *task.model;
  TaskResult result = {MeasureCase(model.evaluated())};
  // By member.
  std::vector<ModelResult> results(members_.size());
  bool pytorch_is_wrong = false;
  for (Member& member : members_) {
    member.runner.BeginCase(model.user_model().get());
    // The witness sees at most a few nodes of a large model, and only after a failure.
    if (!model.is_small() && !member.named && &member.runner == &witness()) member.runner.Stop();
  }
  for (const auto& [member, checker, own] : std::views::zip(members_, checkers_, results)) {
    const int64_t runs_before = member.runner.runs();
    if (member.named || member.runner.target() == against_) {
      const ModelCheckHooks hooks = {
          member.named ? tell_ : [](const std::string& /*line*/) {},
          [&](Finding& finding) { known_.Mark(finding, config_, replays_); }};
      own = CheckModel(checker, model, task.plans, hooks);
      for (const Finding& finding : own.checked.findings | std::views::filter(IsOnlyInModel)) {
        result.originals[finding.id].allowed =
            AllowedInReproducer(model, finding, member.runner.info().contract, own.allowed);
      }
    } else if (model.is_small()) {
      NodeMemo memo;
      own.checked = checker.Check(model.evaluated(), Task().plans, memo, PerNode::kAlways,
                                  model.user_model().get());
    } else {
      continue;
    }
    pytorch_is_wrong |= &member.runner == &witness() && !own.checked.findings.empty();
    Record(member, task, index, own.checked, result);
    if (member.named) {
      result.model_runs += {member.runner.runs() - runs_before, own.checked.runs_on_known_faults};
    }
  }
  JudgeOutputs(model, std::move(results), pytorch_is_wrong, result);
  for (Member& member : members_) member.runner.BeginCase();
  return result;
}

void Job::JudgeOutputs(const ModelUnderCheck& model, std::vector<ModelResult> results,
                       bool pytorch_is_wrong, TaskResult& result) {
  std::vector<std::optional<double>> pytorch_errors;
  if (model.is_small()) pytorch_errors = ErrorsOfWitness(model, witness());
  std::vector<CaseResult> of_named;
  bool has_sent_file = false;
  for (const auto& [member, own] : std::views::zip(members_, results)) {
    if (!member.named) continue;
    // The target that --against names follows the one named target.
    StoredOutputsResult stored = CheckStoredOutputs(
        model, member.runner.info().contract, own.outputs,
        against_.empty() ? std::span<const Tensor>() : results[1].outputs, pytorch_is_wrong);
    if (member.runner.SendsUserFile(model.graph()) && !std::exchange(has_sent_file, true))
      AddWrongSelections(model, stored);
    RecordModel(own, stored, pytorch_errors, result);
    of_named.push_back(std::move(own.checked));
  }
  CountOverTargets(model.test_case(), of_named, result.tally);
}

void Job::Record(Member& member, const Task& task, int64_t index, CaseResult& checked,
                 TaskResult& result) {
  const EvaluatedCase& evaluated = task.model ? task.model->evaluated() : task.evaluated;
  Member* const other = OtherReleaseOf(member);
  checked.findings.append_range(LostSupportIn(checked, evaluated, member.lost_support,
                                              other != nullptr ? &other->runner : nullptr));
  CountForTarget(member.runner.target(), evaluated.test_case.graph, checked, result.tally);
  result.tally.lost_connections += member.runner.TakeLostConnections();
  // What both sides get wrong is reported for the named one.
  std::erase_if(checked.findings, [&](const Finding& finding) {
    return member.runner.target() == against_ && finding.change != Change::kFixed;
  });
  AddFindings(member, task, index, checked.findings, result);
}

void Job::AddFindings(const Member& member, const Task& task, int64_t index,
                      std::vector<Finding> findings, TaskResult& result) {
  for (Finding& finding : findings) {
    // Triage has marked those that come from a failing case.
    if (finding.symptoms.empty() && finding.entry.empty()) known_.Mark(finding, config_, replays_);
    int& precedence = reduced_.try_emplace(finding.id, PrecedenceOf(finding)).first->second;
    precedence = std::min(precedence, PrecedenceOf(finding));
    finding.first_case = index;
    finding.target_path = member.path;
    const bool sends_file = member.runner.SendsUserFile(finding.reproducer.graph);
    if (task.model && (sends_file || IsOnlyInModel(finding))) {
      WholeModel& whole = result.originals[finding.id];
      if (sends_file && task.model->user_model()->folder().empty())
        whole.file = task.model->user_model();
      if (sends_file && (task.model->keeps_state() ||
                         std::ranges::contains(finding.attributes, kLaterRunAttribute))) {
        finding.reproducer.sequence.before.assign_range(task.model->earlier_steps());
      }
      whole.keeps_state = task.model->keeps_state();
    }
    // The case counts once, however many nodes or variants of a target showed the fault in it.
    finding.count = std::ranges::contains(result.findings, finding.id, &Finding::id) ? 0 : 1;
    AddFinding(result.findings, std::move(finding));
  }
}

}  // namespace lockstep
