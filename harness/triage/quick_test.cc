#include "harness/triage/quick_test.h"

#include <algorithm>
#include <utility>

#include "harness/triage/as_written.h"
#include "harness/triage/attribution.h"
#include "harness/triage/triggers.h"

namespace lockstep {
namespace {

// If a fault needs more of a loop's or a composite's nodes, the whole is easier to read and to
// reduce.
constexpr size_t kMostNodesTakenApart = 8;

Explanation ExplainOnFewestNodes(Triage& triage, FailingCase failing) {
  const FailureTest test = TestFor(triage, failing);
  failing = CutToTrigger(triage.target, std::move(failing), triage.entries, test);
  const bool is_one_node = failing.traced.origins.size() == 1;
  if (!is_one_node) failing = IsolateNodes(std::move(failing), test);
  Explanation explained =
      ExplainByCounterfactual(triage.target, std::move(failing), triage.entries);
  if (explained.known || !is_one_node) return explained;
  explained.failing = IsolateNodes(explained.failing, TestFor(triage, explained.failing));
  // The fault may have turned out to be in one of the node's operands.
  if (!explained.failing.traced.origins.empty()) return explained;
  return ExplainByCounterfactual(triage.target, std::move(explained.failing), triage.entries);
}

}  // namespace

std::optional<Explanation> IfKnown(Explanation explained) {
  return explained.known ? std::optional(std::move(explained)) : std::nullopt;
}

FailingCase UnderPlainerPlan(Triage& triage, FailingCase failing) {
  const RunSymptom symptom = failing.fault.symptom;
  if (symptom == RunSymptom::kVaries) return failing;
  const bool needs_one_run =
      symptom == RunSymptom::kFirstRun || symptom == RunSymptom::kOverwritesInput;
  for (int threads : {1, failing.plan.options.threads}) {
    const RunPlan plan = {{.threads = threads},
                          needs_one_run ? Repetition::kOnce : failing.plan.repetition};
    if (plan == failing.plan) break;
    const FailureTest test = TestUnder(triage, plan);
    FailingCase part =
        CutToTrigger(triage.target, {failing.traced, failing.fault, plan}, triage.entries, test);
    if (part.traced.origins != failing.traced.origins) return part;
    std::optional<Fault> fault = test.fault_in(failing.traced.test_case);
    if (fault && fault->IsLike(failing.fault)) return {failing.traced, *std::move(fault), plan};
  }
  return failing;
}

std::optional<Explanation> ExplainUnderItsPlan(Triage& triage, const FailingCase& failing) {
  const RunOptions only_threads = {.threads = failing.plan.options.threads};
  const std::vector<std::string> attributes = RunAttributes(failing);
  const auto& strikes_any = triage.history.strikes_any_operator;
  // A fault of any operator is told without looking at nodes.
  if (attributes.empty() || failing.plan.options != only_threads ||
      failing.fault.symptom == RunSymptom::kVaries ||
      (strikes_any.contains(attributes) && strikes_any.at(attributes))) {
    return std::nullopt;
  }
  // With threads, the part that was cut out may not have been tried without them.
  if (only_threads != RunOptions() && !TestFor(triage, failing).fault_in(failing.traced.test_case))
    return std::nullopt;
  return IfKnown(ExplainOnFewestNodes(triage, failing));
}

Explanation ExplainOnFewestPrimitives(Triage& triage, const FailingCase& failing) {
  Explanation explained = ExplainOnFewestNodes(triage, failing);
  for (const auto take_apart : {WithFewerSteps, WithoutControlFlow, AsPrimitives}) {
    if (explained.known) break;
    std::optional<FailingCase> parts = take_apart(explained.failing, triage.target, triage.format,
                                                  TestFor(triage, explained.failing));
    if (!parts) continue;
    Explanation of_parts = ExplainOnFewestNodes(triage, *std::move(parts));
    const size_t most = std::max(kMostNodesTakenApart, explained.failing.traced.origins.size());
    if (of_parts.known || of_parts.failing.traced.origins.size() <= most)
      explained = std::move(of_parts);
  }
  return explained;
}

std::optional<Explanation> ExplainAsWritten(Triage& triage, const FailingCase& failing) {
  std::optional<Explanation> explained;
  const auto take = [&](FailingCase whole) {
    Explanation part = ExplainOnFewestNodes(triage, std::move(whole));
    FailingCase fewest = part.failing;
    if (!explained || (explained->known && !part.known)) explained = std::move(part);
    return fewest;
  };
  const bool is_split = SplitAsWritten(failing, triage.format, TestFor(triage, failing), take);
  return is_split ? explained : std::nullopt;
}

std::optional<Explanation> ExplainInPlainerForm(Triage& triage, const FailingCase& failing) {
  const FailureTest test = TestFor(triage, failing);
  const auto if_known = [&](FailingCase form) {
    return IfKnown(ExplainByCounterfactual(triage.target, std::move(form), triage.entries));
  };
  return InSharedForm(failing, triage.format, test).and_then(if_known).or_else([&] {
    return InPlainerTerms(failing, test).and_then(if_known);
  });
}

}  // namespace lockstep
