#include "harness/triage/diagnosis.h"

#include <algorithm>
#include <utility>

#include "harness/triage/as_written.h"
#include "harness/triage/attribution.h"
#include "harness/triage/conditions.h"
#include "harness/triage/evidence.h"
#include "harness/triage/identity.h"
#include "harness/triage/native_nodes.h"
#include "harness/triage/near_misses.h"
#include "harness/triage/quick_test.h"
#include "harness/triage/relaxations.h"
#include "harness/triage/severity.h"
#include "harness/triage/step_isolation.h"
#include "harness/verdict/whole_graph.h"
#include "reports/model/text.h"

namespace lockstep {
namespace {

// A fault may make each run take seconds, and shrinking takes thousands of runs.
Seconds TimeToShrink(const Runner& target) { return std::max(Seconds(60), 6 * target.timeout()); }

enum class Recurrence : uint8_t { kAlways, kSometimes, kNever };

// `if_steady` is the finding that it gives if it fails every time.
Recurrence Confirm(Triage& triage, const FailingCase& isolated, const Finding& if_steady) {
  Runner& runner = triage.target;
  TriageHistory& history = triage.history;
  const auto& [traced, fault, plan] = isolated;
  const std::string id = Identify(runner, fault.kind, SignatureOf(traced.test_case)).id;
  // A hang is rerun when it is confirmed at the full limit.
  if (fault.kind == FindingKind::kTimeout || history.steady.contains(id))
    return Recurrence::kAlways;
  const auto fails = [&] { return FindFault(runner, traced.test_case, plan).has_value(); };
  // An entry that explains it does so however often it fails.
  if (if_steady.known && !if_steady.change && fails()) return Recurrence::kAlways;
  if (runner.FailsEveryTime(fails, CostsProcess(fault.kind))) {
    history.steady.insert(id);
    return Recurrence::kAlways;
  }
  // Require two failures: the first may come from the state of an old process.
  const bool once = Runner::FailsSometimes(fails);
  return once && Runner::FailsSometimes(fails) ? Recurrence::kSometimes : Recurrence::kNever;
}

// For a failure that did not recur. It lists no operator as the cause, since an earlier case may be
// to blame. But it names the node where the failure showed, if there is one, so that a baseline
// entry for one rare fault does not hide all others.
Signature SignatureOfUnrepeated(const FailingCase& failing) {
  const Graph& graph = failing.traced.graph();
  std::optional<NodeId> place;
  if (failing.fault.value) {
    place = graph.values()[*failing.fault.value].producer;
  } else if (graph.nodes().size() == 1) {
    place = 0;
  }
  Signature signature = {.attributes = {std::string(kNoReproducer)}};
  if (place) {
    const Node& node = graph.nodes()[*place];
    signature.attributes.push_back(
        StrFormat("seen in {} on {}", node.op, ClassOf(graph.DTypeOf(node))));
  }
  return signature;
}

bool IsOfAnyOperator(Runner& runner, const FailingCase& failing, TriageHistory& history) {
  if (failing.fault.symptom == RunSymptom::kFirstRun) return false;
  const auto [answer, is_new] = history.strikes_any_operator.try_emplace(RunAttributes(failing));
  // The answer is kept for other cases, which may need more runs than this one.
  const RunPlan plan = {failing.plan.options, Repetition::kAfterOtherInputs};
  if (is_new) answer->second = StrikesAnyOperator(runner, failing.fault.symptom, plan);
  return answer->second;
}

// A fault in a pass such as memory planning can affect any operator, so it is named after the pass.
std::optional<Signature> SignatureOfPass(Runner& runner, const FailingCase& isolated, bool flaky) {
  // One node that fails only at times reads memory that it did not write. A pass can change what
  // that memory holds, but the fault is the node's.
  if (flaky && isolated.traced.test_case.graph.nodes().size() == 1) return std::nullopt;
  for (const PassInfo& pass : runner.info().passes) {
    if (!pass.concerns_operators && NeedsPass(runner, isolated, flaky, pass.name)) {
      return SignatureOf(pass);
    }
  }
  return std::nullopt;
}

Finding Name(Runner& runner, const FailingCase& isolated, bool flaky) {
  Signature signature =
      SignatureOfPass(runner, isolated, flaky).value_or(SignatureOf(isolated.traced.test_case));
  // A flaky fault may have passed under a simpler plan by chance.
  if (!flaky || isolated.fault.symptom == RunSymptom::kVaries) {
    signature.attributes.append_range(RunAttributes(isolated));
  }
  Finding finding = Identify(runner, isolated.fault.kind, std::move(signature));
  finding.flaky = flaky;
  return finding;
}

// Takes the fault from the run that confirms it.
bool ConfirmHang(Runner& runner, FailingCase& reduced, Finding& finding) {
  return runner.ConfirmHang([&] {
    std::optional<Fault> fault = FindFault(runner, reduced.traced.test_case, reduced.plan);
    const bool hangs = fault && fault->kind == FindingKind::kTimeout;
    if (hangs) reduced.fault = *std::move(fault);
    finding.flaky |= !hangs;
    return hangs;
  });
}

void SetChange(const Triage& triage, const FailingCase& failing, Finding& finding) {
  const Counterpart& other = triage.counterpart;
  if (other.runner == nullptr) return;
  const bool lacks_it =
      other.Lacks(failing.fault, failing.traced.test_case, failing.plan, finding.flaky);
  finding.change = lacks_it ? other.if_it_lacks : Change::kUnchanged;
  finding.known |= finding.change != Change::kRegression;
}

// Decides whether the finding, as this one case shows it, is known.
Finding Classify(const Triage& triage, Finding finding, const FailingCase& failing,
                 Conditions conditions) {
  ShowCase(failing, finding);
  Rate(failing.fault, finding);
  finding.symptoms = {{finding.id, Title(finding), {conditions}}};
  const PassTest needs_pass = TestOfPasses(triage.target, failing, finding.flaky);
  const ActiveEntry* active = nullptr;
  GiveFreeId(
      [&](const std::string& id) {
        active = triage.entries.Explaining(finding, conditions, needs_pass);
        return (active == nullptr || !active->excuses) && triage.entries.IsTaken(id);
      },
      finding);
  if (active != nullptr) AssignTo(*active->entry, active->excuses, finding);
  SetChange(triage, failing, finding);
  return finding;
}

// A known finding keeps the case that first showed it. Its entry has a smaller one.
bool NeedsShrinking(const Finding& finding) {
  return !finding.known || finding.change == Change::kFixed;
}

void AttachReproducer(Triage& triage, const FailingCase& failing, Finding& finding) {
  ShowCase(failing, finding);
  finding.evidence = GatherEvidence(failing, triage.witness);
  if (HasNoReproducer(finding)) return;
  if (triage.format.operators && !triage.target.SendsUserFile(finding.reproducer.graph)) {
    finding.written_as = triage.format.operators(finding.reproducer);
  }
  if (!NeedsShrinking(finding)) return;
  finding.passes = NeededPasses(triage.target, failing, finding.flaky);
  if (finding.reproducer.graph.native_file()) {
    finding.near_misses = NearMissesOfNative(triage.target, triage.format, finding.reproducer);
  } else {
    finding.near_misses = FindNearMisses(triage.target, finding.reproducer);
    finding.shared = FindSharedFault(triage.target, finding, triage.history.shared_faults);
    finding.fused_near_miss = FindFusedNearMiss(triage.target, finding);
  }
  if (failing.fault.value && !finding.flaky && failing.fault.symptom == RunSymptom::kFirstRun) {
    finding.wrong_outputs = SteadyOutputs(triage.target, finding.reproducer);
  }
}

// A failure without all that it does not need, and its finding, which has no reproducer yet.
struct Isolated {
  FailingCase failing;
  Finding finding;
};

// Isolation does not remove these: it makes a scalar of any tensor that can be one, and even small
// integers may overflow. So they count only if the case passes without them.
Conditions ShownConditions(Runner& runner, const FailingCase& failing, bool flaky) {
  Conditions conditions = ConditionsOf(failing);
  const Conditions in_doubt = conditions & (kConditionsOfIntegers | Conditions{Condition::kScalar});
  for (Condition condition : in_doubt.Members()) {
    std::optional<TracedCase> edited = Without(condition, failing.traced);
    if (edited) edited->test_case.spelling = failing.traced.test_case.spelling;
    if (!edited || TestOn(runner, failing.plan, flaky).fault_in(edited->test_case))
      conditions = conditions - Conditions{condition};
  }
  return conditions;
}

// The full test. Nothing if the failure does not recur.
std::optional<Isolated> IsolateAndClassify(Triage& triage, const FailingCase& of_fewest_nodes) {
  FailingCase reduced = IsolateAttributes(of_fewest_nodes, TestFor(triage, of_fewest_nodes));
  const auto classify = [&](bool flaky) {
    const Conditions conditions = ShownConditions(triage.target, reduced, flaky);
    return Classify(triage, Name(triage.target, reduced, flaky), reduced, conditions);
  };
  Finding finding = classify(/*flaky=*/false);
  const Recurrence recurrence = Confirm(triage, reduced, finding);
  if (recurrence == Recurrence::kNever) return std::nullopt;
  if (recurrence == Recurrence::kSometimes) {
    const FailureTest test = TestFor(triage, reduced, /*flaky=*/true);
    reduced = IsolateAttributes(IsolateNodes(std::move(reduced), test), test);
    finding = classify(/*flaky=*/true);
  }
  return Isolated{std::move(reduced), std::move(finding)};
}

// The same, for a new finding in the form that other graphs with its fault reduce to. This comes
// last, so that an entry which was made of the first form still holds.
Isolated SharedIfNew(Triage& triage, Isolated isolated) {
  if (isolated.finding.known || isolated.finding.flaky) return isolated;
  const FailureTest test = TestFor(triage, isolated.failing);
  const std::optional<FailingCase> shared =
      InSharedForm(isolated.failing, triage.format, test).or_else([&] {
        return AsWrongLaterRun(isolated.failing, test);
      });
  return (shared ? IsolateAndClassify(triage, *shared) : std::nullopt).value_or(isolated);
}

// Returns false if it is a timeout that only the runner's short limit caused.
bool ConfirmIfHang(Triage& triage, FailingCase& reduced, Finding& finding, bool is_first) {
  std::set<std::string>& confirmed = triage.history.confirmed_hangs;
  if (finding.kind != FindingKind::kTimeout || (!is_first && confirmed.contains(finding.id)))
    return true;
  const bool limit_was_short = triage.target.LimitIsShort();
  if (!ConfirmHang(triage.target, reduced, finding) && limit_was_short) return false;
  confirmed.insert(finding.id);
  return true;
}

Diagnosis OfUnrepeated(Triage& triage, const FailingCase& failing) {
  Finding finding = Identify(triage.target, failing.fault.kind, SignatureOfUnrepeated(failing));
  finding.flaky = true;
  finding = Classify(triage, std::move(finding), failing, {});
  AttachReproducer(triage, failing, finding);
  return {std::move(finding)};
}

// Nothing if it is a timeout that only the runner's short limit caused.
std::optional<Diagnosis> OfKnown(Triage& triage, Explanation explained,
                                 std::vector<NodeId> failing_nodes) {
  Finding& finding = *explained.known;
  SetChange(triage, explained.failing, finding);
  const bool is_first = !triage.history.has_reproducer(finding);
  if (!ConfirmIfHang(triage, explained.failing, finding, is_first)) return std::nullopt;
  if (is_first) AttachReproducer(triage, explained.failing, finding);
  return Diagnosis{std::move(finding), std::move(failing_nodes)};
}

}  // namespace

std::optional<Diagnosis> Diagnose(Triage& triage, const FailingCase& found) {
  Runner& target = triage.target;
  TriageHistory& history = triage.history;
  history.passed.clear();
  const FailingCase failing = IsolateSteps(found, TestUnder(triage, found.plan));
  const FailingCase plainer = UnderPlainerPlan(triage, failing);
  if (std::optional<Explanation> early = ExplainUnderItsPlan(triage, plainer))
    return OfKnown(triage, *early, early->failing.traced.origins);
  const FailingCase simplest = WithSimplestPlan(target, plainer);
  std::optional<Finding> of_any_operator;
  if (IsOfAnyOperator(target, simplest, history)) {
    const Signature signature = {.attributes = RunAttributes(simplest)};
    of_any_operator =
        Classify(triage, Identify(target, simplest.fault.kind, signature), simplest, {});
    if (history.has_reproducer(*of_any_operator)) return Diagnosis{*of_any_operator};
  }

  const Explanation of_nodes = ExplainOnFewestPrimitives(triage, simplest);
  std::vector<NodeId> failing_nodes = of_nodes.failing.traced.origins;
  if (of_nodes.known) return OfKnown(triage, of_nodes, failing_nodes);
  const std::optional<Explanation> as_written = ExplainAsWritten(triage, of_nodes.failing);
  if (as_written && as_written->known) return OfKnown(triage, *as_written, failing_nodes);
  if (std::optional<Explanation> of_form = ExplainInPlainerForm(triage, of_nodes.failing))
    return OfKnown(triage, *of_form, failing_nodes);

  std::optional<Isolated> isolated = IsolateAndClassify(triage, of_nodes.failing);
  if (!isolated) return OfUnrepeated(triage, failing);
  failing_nodes = isolated->failing.traced.origins;
  if (as_written && !isolated->finding.known) {
    if (auto part = IsolateAndClassify(triage, as_written->failing)) isolated = std::move(part);
  }
  auto [reduced, named] = SharedIfNew(triage, *std::move(isolated));
  const bool flaky = named.flaky;
  Diagnosis diagnosis =
      of_any_operator ? Diagnosis{*of_any_operator} : Diagnosis{named, failing_nodes};
  Finding& finding = diagnosis.finding;
  finding.flaky = flaky;
  if (!finding.known)
    finding.cleared_by = RelaxationsThatClear(of_nodes.failing, target.info().contract);
  const bool is_first = !history.has_reproducer(finding);
  if (is_first && NeedsShrinking(finding)) {
    const FailureTest test = ForAtMost(TimeToShrink(target), TestFor(triage, reduced, flaky));
    reduced = Shrink(std::move(reduced), test, !flaky && !CostsProcess(finding.kind));
  }
  if (!ConfirmIfHang(triage, reduced, finding, is_first)) return std::nullopt;
  if (is_first) AttachReproducer(triage, reduced, finding);
  return diagnosis;
}

std::optional<Diagnosis> IfKnownNative(Triage& triage, const FailingCase& failing) {
  std::optional<Finding> known =
      ExplainNative(triage.target, triage.format, failing, triage.entries);
  return known ? OfKnown(triage, {std::move(known), failing}, {}) : std::nullopt;
}

std::optional<Diagnosis> DiagnoseNative(Triage& triage, FailingCase isolated) {
  Runner& target = triage.target;
  const Conditions conditions = ShownConditionsOfNative(target, triage.format, isolated);
  const auto classify = [&](bool flaky) {
    return Classify(triage, Name(target, isolated, flaky), isolated, conditions);
  };
  Finding finding = classify(/*flaky=*/false);
  const Recurrence recurrence = Confirm(triage, isolated, finding);
  if (recurrence == Recurrence::kNever) return OfUnrepeated(triage, isolated);
  if (recurrence == Recurrence::kSometimes) finding = classify(/*flaky=*/true);
  if (!finding.known) {
    if (const auto written = AsWrittenGraph(isolated, target, triage.format))
      return Diagnose(triage, *written);
  }
  const bool is_first = !triage.history.has_reproducer(finding);
  if (!ConfirmIfHang(triage, isolated, finding, is_first)) return std::nullopt;
  if (is_first) {
    AttachReproducer(triage, isolated, finding);
    finding.evidence.conditions = conditions;
  }
  return Diagnosis{std::move(finding)};
}

}  // namespace lockstep
