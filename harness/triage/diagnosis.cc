#include "harness/triage/diagnosis.h"

#include <algorithm>
#include <utility>

#include "harness/triage/attribution.h"
#include "harness/triage/conditions.h"
#include "harness/triage/counterfactual.h"
#include "harness/triage/evidence.h"
#include "harness/triage/identity.h"
#include "harness/triage/near_misses.h"
#include "harness/triage/severity.h"
#include "harness/verdict/whole_graph.h"
#include "reports/model/text.h"

namespace lockstep {
namespace {

enum class Recurrence : uint8_t { kAlways, kSometimes, kNever };

Recurrence Confirm(Runner& runner, const FailingCase& isolated, TriageHistory& history) {
  const auto& [traced, fault, plan] = isolated;
  const std::string id = Identify(runner, fault.kind, SignatureOf(traced.test_case)).id;
  // A hang is rerun when it is confirmed at the full limit.
  if (fault.kind == FindingKind::kTimeout || history.steady.contains(id))
    return Recurrence::kAlways;
  const auto fails = [&] { return FindFault(runner, traced.test_case, plan).has_value(); };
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
  if (is_new) answer->second = StrikesAnyOperator(runner, failing.fault.symptom, failing.plan);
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

// The test, narrowed to the failures that also meet `condition`.
FailureTest OnlyIf(std::function<bool(const Case&, const Fault&)> condition, FailureTest test) {
  test.fault_in = [fault_in = test.fault_in,
                   condition = std::move(condition)](const Case& variant) {
    std::optional<Fault> fault = fault_in(variant);
    return fault && condition(variant, *fault) ? fault : std::nullopt;
  };
  return test;
}

// Reduction must keep the cause. So a failure that needs threads or an arena must go on needing
// them, and one that only one side of --against has must not become one that both have.
FailureTest TestFor(const Triage& triage, const FailingCase& failing, bool flaky = false) {
  const RunPlan plan = failing.plan;
  const auto needs_options = [&triage, plan](const Case& variant, const Fault& /*fault*/) {
    return !FindFault(triage.target, variant, {.repetition = plan.repetition});
  };
  const auto other_lacks_it = [&triage, plan](const Case& variant, const Fault& fault) {
    return triage.counterpart.Lacks(fault, variant, plan);
  };
  FailureTest test = TestOn(triage.target, plan, flaky);
  if (flaky) return test;
  if (plan.options != RunOptions()) test = OnlyIf(needs_options, test);
  return other_lacks_it(failing.traced.test_case, failing.fault) ? OnlyIf(other_lacks_it, test)
                                                                 : test;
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
  if (!NeedsShrinking(finding) || HasNoReproducer(finding)) return;
  finding.passes = NeededPasses(triage.target, failing, finding.flaky);
  finding.near_misses = FindNearMisses(triage.target, finding.reproducer);
  if (failing.fault.value && !finding.flaky && failing.fault.symptom == RunSymptom::kFirstRun) {
    finding.wrong_outputs = SteadyOutputs(triage.target, finding.reproducer);
  }
}

}  // namespace

std::optional<Diagnosis> Diagnose(Triage& triage, const FailingCase& failing) {
  Runner& target = triage.target;
  TriageHistory& history = triage.history;
  FailingCase reduced = WithSimplestPlan(target, failing);
  std::optional<Finding> of_any_operator;
  if (IsOfAnyOperator(target, reduced, history)) {
    const Signature signature = {.attributes = RunAttributes(reduced)};
    of_any_operator =
        Classify(triage, Identify(target, reduced.fault.kind, signature), reduced, {});
    if (history.has_reproducer(*of_any_operator)) return Diagnosis{*of_any_operator};
  }

  reduced = IsolateNodes(reduced, TestFor(triage, reduced));
  auto [known, rest] = ExplainByCounterfactual(target, std::move(reduced), triage.entries);
  reduced = std::move(rest);
  if (known) {
    SetChange(triage, reduced, *known);
    if (!history.has_reproducer(*known)) AttachReproducer(triage, reduced, *known);
    return Diagnosis{*std::move(known), reduced.traced.origins};
  }

  const Conditions before = ConditionsOf(reduced.traced.test_case);
  reduced = IsolateAttributes(reduced, TestFor(triage, reduced));
  const Recurrence recurrence = Confirm(target, reduced, history);
  const bool flaky = recurrence != Recurrence::kAlways;
  if (recurrence == Recurrence::kNever) {
    Finding finding = Identify(target, failing.fault.kind, SignatureOfUnrepeated(failing));
    finding.flaky = true;
    finding = Classify(triage, std::move(finding), failing, {});
    AttachReproducer(triage, failing, finding);
    return Diagnosis{std::move(finding)};
  }
  const FailureTest test = TestFor(triage, reduced, flaky);
  if (flaky) reduced = IsolateAttributes(IsolateNodes(std::move(reduced), test), test);

  // Isolation may have made a scalar of any tensor.
  const Conditions conditions = ConditionsOf(reduced) - (Conditions{Condition::kScalar} - before);
  Diagnosis diagnosis =
      of_any_operator
          ? Diagnosis{*of_any_operator}
          : Diagnosis{Classify(triage, Name(target, reduced, flaky), reduced, conditions),
                      reduced.traced.origins};
  Finding& finding = diagnosis.finding;
  finding.flaky = flaky;
  const bool is_first = !history.has_reproducer(finding);
  if (is_first && NeedsShrinking(finding)) {
    reduced = Shrink(std::move(reduced), test, !flaky && !CostsProcess(finding.kind));
  }
  if (finding.kind == FindingKind::kTimeout &&
      (is_first || !history.confirmed_hangs.contains(finding.id))) {
    const bool limit_was_short = target.LimitIsShort();
    if (!ConfirmHang(target, reduced, finding) && limit_was_short) return std::nullopt;
    history.confirmed_hangs.insert(finding.id);
  }
  if (is_first) AttachReproducer(triage, reduced, finding);
  return diagnosis;
}

}  // namespace lockstep
