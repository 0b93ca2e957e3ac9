#include "harness/triage/diagnosis.h"

#include <algorithm>
#include <utility>

#include "harness/triage/attribution.h"
#include "harness/triage/evidence.h"
#include "harness/triage/identity.h"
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
  if (failing.fault.symptom == Symptom::kFirstRun) return false;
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
      return Signature{.attributes = {"the pass " + pass.name}};
    }
  }
  return std::nullopt;
}

Finding Name(Runner& runner, const FailingCase& isolated, bool flaky) {
  Signature signature =
      SignatureOfPass(runner, isolated, flaky).value_or(SignatureOf(isolated.traced.test_case));
  // A flaky fault may have passed under a simpler plan by chance.
  if (!flaky || isolated.fault.symptom == Symptom::kVaries) {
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

void AttachReproducer(const FailingCase& failing, Runner& witness, Finding& finding) {
  finding.message = failing.fault.message;
  if (failing.plan.options.threads > 1) {
    finding.message += StrFormat(" (on {} threads)", failing.plan.options.threads);
  }
  finding.reproducer = failing.traced.test_case;
  finding.evidence = GatherEvidence(failing, witness);
}

}  // namespace

std::optional<Diagnosis> Diagnose(Runner& target, Runner& witness, const FailingCase& failing,
                                  TriageHistory& history) {
  FailingCase reduced = WithSimplestPlan(target, failing);
  std::optional<Finding> of_any_operator;
  if (IsOfAnyOperator(target, reduced, history)) {
    of_any_operator = Identify(target, reduced.fault.kind, {.attributes = RunAttributes(reduced)});
    if (history.has_reproducer(of_any_operator->id)) return Diagnosis{*of_any_operator};
  }

  const RunPlan plan = reduced.plan;
  reduced = Isolate(std::move(reduced), TestOn(target, plan));
  const Recurrence recurrence = Confirm(target, reduced, history);
  if (recurrence == Recurrence::kNever) {
    Finding finding = Identify(target, failing.fault.kind, SignatureOfUnrepeated(failing));
    finding.flaky = true;
    AttachReproducer(failing, witness, finding);
    return Diagnosis{std::move(finding)};
  }
  const bool flaky = recurrence == Recurrence::kSometimes;
  const FailureTest test = TestOn(target, plan, flaky);
  if (flaky) reduced = Isolate(std::move(reduced), test);

  Diagnosis diagnosis = of_any_operator
                            ? Diagnosis{*of_any_operator}
                            : Diagnosis{Name(target, reduced, flaky), reduced.traced.origins};
  Finding& finding = diagnosis.finding;
  finding.flaky = flaky;
  const bool is_new = !history.has_reproducer(finding.id);
  if (is_new) reduced = Shrink(std::move(reduced), test, !flaky && !CostsProcess(finding.kind));

  if (finding.kind == FindingKind::kTimeout &&
      (is_new || !history.confirmed_hangs.contains(finding.id))) {
    const bool limit_was_short = target.LimitIsShort();
    if (!ConfirmHang(target, reduced, finding) && limit_was_short) return std::nullopt;
    history.confirmed_hangs.insert(finding.id);
  }
  if (is_new) {
    finding.passes = NeededPasses(target, reduced, flaky);
    AttachReproducer(reduced, witness, finding);
  }
  return diagnosis;
}

}  // namespace lockstep
