#include "harness/triage/case_checker.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "generators/shrink/subgraph.h"
#include "harness/triage/identity.h"
#include "harness/triage/native_nodes.h"
#include "harness/verdict/whole_graph.h"
#include "reference/evaluation/evaluate.h"

namespace lockstep {
namespace {

constexpr auto kRewriteFails =
    "it runs the file, but not Lockstep's rewrite with every node as an output: ";

void AddOrigins(const TracedCase& traced, std::span<const NodeId> nodes,
                std::vector<NodeId>& origins) {
  for (NodeId id : nodes) {
    if (!std::ranges::contains(origins, traced.origins[id])) origins.push_back(traced.origins[id]);
  }
}

// Judges it again without the respellings that the target refuses, so that the case is not lost to
// them.
Verdict JudgeInAcceptedSpelling(Runner& runner, TracedCase& traced, std::span<const Bounds> bounds,
                                std::span<const RunPlan> plans, NodeMemo& memo, PerNode per_node,
                                CaseResult& result) {
  while (true) {
    Verdict verdict = Judge(runner, traced, bounds, plans, memo, per_node);
    if (!verdict.refusal || verdict.refusal->refused_spellings.empty()) return verdict;
    Spelling& spelling = traced.test_case.spelling;
    for (const auto& [respelling, reason] : verdict.refusal->refused_spellings) {
      spelling = spelling - Spelling{respelling};
      result.refused_spellings.emplace(respelling, reason);
    }
    AddOrigins(traced, verdict.refusal->respelled_nodes, result.respelled_nodes);
  }
}

// The reproducer is only the case during which the process degraded, and may well pass.
Finding DegradationFinding(const Runner& runner, const std::string& words, const Case& test_case) {
  Finding finding = Identify(runner, FindingKind::kRefused, {.attributes = {"a worn-out process"}});
  finding.message = "until it was restarted, it refused a graph that it had run: " + words;
  finding.flaky = true;
  finding.reproducer = test_case;
  return finding;
}

}  // namespace

CaseChecker::CaseChecker(Triage triage) : triage_(std::move(triage)) {
  if (triage_.counterpart.runner == nullptr) triage_.counterpart = WithoutConverter(triage_.target);
}

CaseResult CaseChecker::Check(const EvaluatedCase& evaluated, std::span<const RunPlan> plans,
                              NodeMemo& memo, PerNode per_node, const UserModel* user_model) {
  Runner& target = triage_.target;
  TracedCase traced = TracedCase::Original(evaluated.test_case);
  traced.test_case.spelling = traced.test_case.spelling & target.UsedSpellings();
  const bool is_native = target.SendsNativeFile(traced.graph());
  if (!is_native && traced.graph().native_file())
    traced.test_case.graph = traced.graph().WithNativeFile(std::nullopt);
  const std::vector<Bounds> bounds =
      Relax(traced.graph(), evaluated.bounds, target.info().contract);
  target.BeginCase(user_model);
  std::optional<CaseResult> result;
  while (!result) {
    result = is_native ? CheckNativeOnce(traced, bounds)
                       : CheckOnce(traced, bounds, plans, memo, per_node);
  }

  if (const std::optional<std::string> words = target.TakeDegradation()) {
    result->findings.push_back(DegradationFinding(target, *words, traced.test_case));
  }
  return *std::move(result);
}

// It runs once, since the reader may have built its inputs' values into its graph.
std::optional<CaseResult> CaseChecker::CheckNativeOnce(const TracedCase& traced,
                                                       std::span<const Bounds> bounds) {
  Runner& target = triage_.target;
  const auto [run, fault] =
      JudgeWholeGraph(target, traced.test_case, bounds, {.options = {.retry_timeout = true}});
  const auto unsupported = [&] {
    return CaseResult{.outcome = Outcome::kUnsupported,
                      .reason = run.error().Reason(),
                      .refused_native_op = traced.graph().native_file().value().op};
  };
  if (!fault) return run ? CaseResult{.coverage = run->coverage} : unsupported();

  const int64_t runs_before = target.runs();
  std::optional<Diagnosis> diagnosis = IfKnownNative(triage_, {traced, *fault});
  if (!diagnosis) {
    const FailingCase isolated = IsolateNative({traced, *fault}, target, triage_.format);
    // Runtimes also use checks to refuse a dtype, so one is a fault only if a plainer node runs.
    if (fault->kind == FindingKind::kRefused && !IsFailedAssertion(run.error()) &&
        NearMissesOfNative(target, triage_.format, isolated.traced.test_case).empty()) {
      return unsupported();
    }
    diagnosis = DiagnoseNative(triage_, isolated);
  }
  if (fault->kind != FindingKind::kRefused) target.NoteFault();
  if (!diagnosis) return std::nullopt;
  const int64_t runs_if_known = diagnosis->finding.known ? target.runs() - runs_before : 0;
  return CaseResult{.findings = {std::move(diagnosis->finding)},
                    .runs_on_known_faults = runs_if_known};
}

// After each fault or refusal, its nodes are cut out and the rest is judged again, so that a
// frequent fault does not hide a rare one in the same case.
std::optional<CaseResult> CaseChecker::CheckOnce(TracedCase traced, std::span<const Bounds> bounds,
                                                 std::span<const RunPlan> plans, NodeMemo& memo,
                                                 PerNode per_node) {
  Runner& target = triage_.target;
  CaseResult result;
  Verdict verdict = JudgeInAcceptedSpelling(target, traced, bounds, plans, memo, per_node, result);
  result.outcome = verdict.outcome;
  result.reason = verdict.refusal ? verdict.refusal->Reason() : verdict.doubt;
  result.coverage = std::move(verdict.coverage);
  result.judged_nodes = verdict.judged_nodes;
  result.judged_steps = verdict.judged_steps;
  result.refusal_of_steps = verdict.refusal_of_steps;
  std::vector<NodeId> to_cut;
  if (verdict.refusal) {
    result.refused_nodes = verdict.refusal->refused_nodes;
    to_cut.assign_range(std::views::keys(result.refused_nodes));
  }
  // Every graph but the user's own is Lockstep's rewrite of it, and may have operators that the
  // file lacks. So if the file runs, the target is not blamed for a rewrite that does not.
  const bool users_file_runs = verdict.passed_whole && target.SendsUserFile(traced.graph());
  if (users_file_runs && verdict.refusal) result.reason = kRewriteFails + result.reason;

  std::vector<Bounds> bounds_of_rest;
  while (true) {
    AddOrigins(traced, verdict.compared_nodes, result.compared_nodes);
    if (verdict.failure && users_file_runs && !verdict.failure->fault.value) {
      result.outcome = Outcome::kInconclusive;
      result.reason = kRewriteFails + verdict.failure->fault.message;
    } else if (verdict.failure) {
      const int64_t runs_before = target.runs();
      std::optional<Diagnosis> diagnosis = Diagnose(triage_, *verdict.failure);
      if (verdict.failure->fault.kind != FindingKind::kRefused) target.NoteFault();
      if (!diagnosis) return std::nullopt;
      if (diagnosis->finding.known) result.runs_on_known_faults += target.runs() - runs_before;
      AddFinding(result.findings, std::move(diagnosis->finding));
      to_cut = std::move(diagnosis->failing_nodes);
    }
    std::optional<TracedCase> rest =
        to_cut.empty() ? std::nullopt : WithoutNodes(traced, std::exchange(to_cut, {}), bounds);
    if (!rest) return result;

    traced = *std::move(rest);
    bounds_of_rest = EvaluateGraph(traced.graph(), traced.test_case.inputs, target.info().contract);
    bounds = bounds_of_rest;
    NodeMemo memo_of_rest;
    verdict =
        JudgeInAcceptedSpelling(target, traced, bounds, plans, memo_of_rest, per_node, result);
  }
}

}  // namespace lockstep
