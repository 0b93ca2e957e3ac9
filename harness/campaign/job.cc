#include "harness/campaign/job.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "harness/campaign/model_checks.h"
#include "harness/campaign/probed_format.h"
#include "harness/campaign/support_check.h"
#include "harness/campaign/tallies.h"
#include "harness/triage/surprises.h"
#include "harness/verdict/ulp_errors.h"
#include "reference/evaluation/evaluate.h"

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

}  // namespace

Job::Member::Member(const std::string& name, const JobSettings& settings,
                    LostSupport::Record record)
    : runner(name, settings.limits),
      named(std::ranges::contains(settings.targets, name)),
      path(settings.paths.contains(name) ? settings.paths.at(name) : ""),
      format(ProbedFormatOf(runner.info())),
      lost_support(runner, format, std::move(record)) {}

Job::Job(const JobSettings& settings, const KnownFaults& known, IsReported is_reported)
    : known_(known), against_(settings.against) {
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
  const Graph& graph = task.evaluated.test_case.graph;
  TaskResult result = {MeasureCase(task.evaluated)};
  NodeMemo memo;
  std::vector<CaseResult> of_named;
  bool pytorch_is_wrong = false;
  for (Member& member : members_) member.runner.BeginCase(task.user_model.get());
  for (const auto& [member, checker] : std::views::zip(members_, checkers_)) {
    const bool is_against = member.runner.target() == against_;
    const int64_t runs_before = member.runner.runs();
    // The witness is there to check the reference, for which one plain run is enough.
    CaseResult checked =
        checker.Check(task.evaluated, member.named || is_against ? task.plans : Task().plans, memo,
                      task.user_model.get());
    Member* const other = OtherReleaseOf(member);
    checked.findings.append_range(LostSupportIn(checked, task.evaluated, member.lost_support,
                                                other != nullptr ? &other->runner : nullptr));
    CountForTarget(member.runner.target(), graph, checked, result.tally);
    pytorch_is_wrong |= &member.runner == &witness() && !checked.findings.empty();
    // What both sides get wrong is reported for the named one.
    std::erase_if(checked.findings, [&](const Finding& finding) {
      return is_against && finding.change != Change::kFixed;
    });
    AddFindings(member, task, index, checked.findings, result);
    if (!member.named) continue;
    if (task.measures_ulps) result.tally += MeasureUlps(member.runner, task.evaluated);
    result.model_runs += {member.runner.runs() - runs_before, checked.runs_on_known_faults};
    of_named.push_back(std::move(checked));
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
    Runner* const other = CounterpartOf(member).runner;
    const Case test_case = AsGivenTo(runner, task.evaluated.test_case);
    if (checked.outcome != Outcome::kCompared) {
      result.unjudged.push_back({task.path, runner.target(), checked.reason});
    }
    if (rule && checked.findings.empty() && &runner != &witness()) {
      if (auto finding = CheckErrorRatio(*rule, test_case, runner, witness())) {
        if (other != nullptr && CheckErrorRatio(*rule, test_case, *other, witness())) {
          finding->change = Change::kUnchanged;
        }
        AddFindings(member, task, index, {*std::move(finding)}, result);
      }
    }
    if (other == nullptr || CheckStoredOutputs(task, test_case, *other, pytorch_is_wrong).empty()) {
      for (std::string& message : CheckStoredOutputs(task, test_case, runner, pytorch_is_wrong)) {
        result.unmet_outputs.push_back({task.path, runner.target(), std::move(message)});
      }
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
    // Triage has marked those that come from a failing case.
    if (finding.symptoms.empty() && finding.entry.empty()) known_.Mark(finding, config_, replays_);
    int& precedence = reduced_.try_emplace(finding.id, PrecedenceOf(finding)).first->second;
    precedence = std::min(precedence, PrecedenceOf(finding));
    finding.first_case = index;
    finding.target_path = member.path;
    if (member.runner.SendsUserFile(finding.reproducer.graph)) {
      result.originals.emplace(finding.id, task.user_model);
    }
    // The case counts once, however many nodes or variants of a target showed the fault in it.
    finding.count = std::ranges::contains(result.findings, finding.id, &Finding::id) ? 0 : 1;
    AddFinding(result.findings, std::move(finding));
  }
}

}  // namespace lockstep
