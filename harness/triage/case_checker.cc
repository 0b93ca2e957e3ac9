#include "harness/triage/case_checker.h"

#include <algorithm>
#include <chrono>
#include <ranges>
#include <utility>

#include "generators/subgraph.h"
#include "harness/triage/evidence.h"
#include "harness/triage/identity.h"
#include "reference/evaluate.h"

namespace lockstep {
namespace {

// The runs that a flaky fault gets to show itself in.
constexpr int kPatience = 24;

// Enough that a fault which shows half of the time is seldom taken for a steady one, where runs are
// cheap. A hang is rerun when it is confirmed.
int RerunsFor(FindingKind kind) {
  if (kind == FindingKind::kTimeout) return 0;
  return kind == FindingKind::kCrash || kind == FindingKind::kMemory ? 3 : 12;
}

bool TimedOut(const Verdict& verdict) {
  return verdict.failure && verdict.failure->fault.kind == FindingKind::kTimeout;
}

// A hang may come and go. Runs that end cost little beside one that does not, so they are repeated
// for as long as that one would take.
std::optional<Fault> AwaitHang(const Prober& prober, const Case& test_case, bool& flaky) {
  const auto deadline = std::chrono::steady_clock::now() + prober.limit;
  for (int run = 0; run < kPatience && std::chrono::steady_clock::now() < deadline; ++run) {
    std::optional<Fault> fault = prober.Probe(test_case);
    if (fault && fault->kind == FindingKind::kTimeout) return fault;
    flaky = true;
  }
  return std::nullopt;
}

void AddOrigins(const TracedCase& traced, std::span<const NodeId> nodes,
                std::vector<NodeId>& origins) {
  for (NodeId id : nodes) {
    if (!std::ranges::contains(origins, traced.origins[id])) origins.push_back(traced.origins[id]);
  }
}

std::optional<TracedCase> Without(const TracedCase& traced, std::span<const NodeId> origins,
                                  std::span<const Bounds> bounds) {
  std::vector<bool> keep;
  keep.reserve(traced.origins.size());
  for (NodeId origin : traced.origins) keep.push_back(!std::ranges::contains(origins, origin));
  return Subgraph(traced, keep, [&](ValueId id) { return bounds[id].Representative(); });
}

}  // namespace

Examiner::Examiner(Worker& target, Worker& witness, Seconds limit, SeenBefore seen_before)
    : target_(target), witness_(witness), limit_(limit), seen_before_(std::move(seen_before)) {}

// Waiting out the full limit for each of a frequent hang's cases, and for each step of reducing
// them, would take the whole night. A short limit does for those, since a hang counts only once its
// reduced case has outlasted the full one.
Examination Examiner::Examine(const EvaluatedCase& evaluated, NodeMemo& memo,
                              const OriginalModel* original) {
  original_ = original;
  lacks_.clear();
  const Seconds quick = std::min(limit_, std::max(Seconds(0.03), 30 * target_.TypicalTime()));
  // It grows by steps, since it may be only a little too short, as for a new process's first run.
  for (Pace pace = {hangs_.empty() ? limit_ : quick, quick};;
       pace = {limit_, std::min(limit_, 10 * pace.reducing)}) {
    if (auto examination = ExamineAt(pace, evaluated, memo)) return *std::move(examination);
  }
}

// After each fault or refusal, its nodes are cut out and the rest is judged again, so that a
// frequent fault does not hide a rare one in the same case.
std::optional<Examination> Examiner::ExamineAt(Pace pace, const EvaluatedCase& evaluated,
                                               NodeMemo& shared_memo) {
  const Contract& contract = target_.info().contract;
  Prober prober = {
      .worker = target_, .limit = pace.judging, .original = original_, .lacks = &lacks_};
  if (!target_.info().format.empty())
    prober.spelling = evaluated.test_case.spelling - target_.info().unknown_spellings;
  Examination examination;
  std::optional<TracedCase> rest = TracedCase::Original(evaluated.test_case);
  for (bool whole = true; rest; whole = false) {
    const auto& [graph, inputs, spelling] = rest->test_case;
    const std::vector<Bounds> bounds =
        whole ? Relax(graph, evaluated.bounds, contract) : EvaluateGraph(graph, inputs, contract);

    NodeMemo own_memo;
    NodeMemo& memo = whole ? shared_memo : own_memo;
    Verdict verdict = Judge(prober, *rest, bounds, memo);
    // The machine may have been busy, or suspended.
    if (TimedOut(verdict)) verdict = Judge(prober, *rest, bounds, memo);
    if (whole) examination.outcome = verdict.outcome;
    AddOrigins(*rest, verdict.compared_nodes, examination.compared_nodes);
    if (!verdict.refused_nodes.empty() && whole) {
      examination.refused_nodes = verdict.refused_nodes;
      rest = Without(*rest, std::vector(std::from_range, std::views::keys(verdict.refused_nodes)),
                     bounds);
      continue;
    }
    if (!verdict.failure) break;

    std::optional<Diagnosis> diagnosis = Diagnose(pace, *verdict.failure, prober.spelling);
    if (!diagnosis) return std::nullopt;
    if (!hangs_.empty()) prober.limit = pace.reducing;
    if (!std::ranges::contains(examination.findings, diagnosis->finding.id, &Finding::id)) {
      examination.findings.push_back(std::move(diagnosis->finding));
    }
    if (diagnosis->guilty_nodes.empty()) break;
    rest = Without(*rest, diagnosis->guilty_nodes, bounds);
  }
  return examination;
}

std::optional<Examiner::Diagnosis> Examiner::Diagnose(Pace pace, const FailingCase& failing,
                                                      Spelling spelling) {
  Prober prober = {target_, failing.fault.kind == FindingKind::kTimeout ? pace.reducing : limit_,
                   spelling};
  prober.original = original_;
  prober.lacks = &lacks_;
  Reducer reducer(prober, failing, pace.reducing);
  reducer.Isolate();
  const FindingKind kind = reducer.current().fault.kind;

  const Finding as_isolated =
      Identify(target_, kind, reducer.current().traced.graph(), prober.spelling);
  const bool is_steady = steady_.contains(as_isolated.id);
  // An earlier case may have damaged the process, which then fails a sound graph every time.
  if (!is_steady) target_.Renew();
  const bool flaky = !is_steady && reducer.IsFlaky(RerunsFor(kind));
  if (!flaky) steady_.insert(as_isolated.id);
  if (flaky) {
    prober.patience = kPatience;
    // Twice, since a worker may die of its age whatever it runs, and its successor is young.
    const Case& isolated = reducer.current().traced.test_case;
    if (!prober.Probe(isolated) || !prober.Probe(isolated)) {
      Finding finding = Identify(target_, kind, "no reproducer");
      finding.flaky = true;
      AttachReproducer(failing, spelling, finding);
      return Diagnosis{std::move(finding)};
    }
    reducer.Isolate();
  }

  const std::vector<PassInfo>& passes = target_.info().passes;
  const auto general_pass = std::ranges::find_if(passes, [&](const PassInfo& pass) {
    return !pass.concerns_operators && reducer.Needs(pass);
  });
  Finding finding = general_pass == passes.end()
                        ? Identify(target_, kind, reducer.current().traced.graph(), prober.spelling)
                        : Identify(target_, kind, "the pass " + general_pass->name);
  finding.flaky = flaky;
  const std::vector<NodeId> guilty_nodes = reducer.current().traced.origins;
  const bool is_new = !seen_before_(finding.id);
  if (is_new) reducer.Shrink();

  FailingCase reduced = reducer.current();
  if (kind == FindingKind::kTimeout && (is_new || !hangs_.contains(finding.id))) {
    std::optional<Fault> hang =
        AwaitHang({target_, limit_, prober.spelling}, reduced.traced.test_case, finding.flaky);
    if (!hang && pace.reducing < limit_) return std::nullopt;
    if (hang) reduced.fault = *std::move(hang);
    hangs_.insert(finding.id);
  }
  if (is_new) {
    finding.passes = reducer.NeededPasses();
    AttachReproducer(reduced, prober.spelling, finding);
  }
  return Diagnosis{std::move(finding), guilty_nodes};
}

void Examiner::AttachReproducer(const FailingCase& failing, Spelling spelling,
                                Finding& finding) const {
  finding.message = failing.fault.message;
  finding.reproducer = failing.traced.test_case;
  finding.reproducer.spelling = spelling;
  finding.evidence = GatherEvidence(failing, {witness_, limit_});
}

std::optional<bool> Examiner::StillFails(const Case& reproducer) const {
  const Prober prober = {target_, limit_, reproducer.spelling, kPatience};
  const RunResult run = prober.Run(reproducer.graph, reproducer.inputs);
  if (!run) return run.error().kind ? std::optional(true) : std::nullopt;
  return prober.Probe(reproducer).has_value();
}

}  // namespace lockstep
