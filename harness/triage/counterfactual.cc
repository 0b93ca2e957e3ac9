#include "harness/triage/counterfactual.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "generators/shrink/variants.h"
#include "harness/triage/attribution.h"
#include "harness/triage/conditions.h"
#include "harness/triage/identity.h"
#include "harness/triage/triggers.h"
#include "harness/verdict/whole_graph.h"

namespace lockstep {
namespace {

constexpr std::array kEditsOfAttributes = {DefaultAttributes, FewerOperands, FewerConstants,
                                           PlainerQuantization, SimplerRegions};

std::optional<Case> WithoutAttribute(const std::string& attribute, const TracedCase& source) {
  const auto lacks_it = [&](const Case& edited) {
    return !std::ranges::contains(SignatureOf(edited).attributes, attribute);
  };
  // It is about the run, and not about the graph.
  if (lacks_it(source.test_case)) return std::nullopt;
  Case edited = source.test_case;
  for (Respelling respelling : source.test_case.spelling.Members()) {
    edited.spelling = source.test_case.spelling - Spelling{respelling};
    if (lacks_it(edited)) return edited;
  }
  for (VariantSource* variants : kEditsOfAttributes) {
    for (std::optional<TracedCase> variant : variants(source)) {
      if (!variant) continue;
      variant->test_case.spelling = source.test_case.spelling;
      if (lacks_it(variant->test_case)) return variant->test_case;
    }
  }
  return std::nullopt;
}

// The case without the narrowest of the trigger's conditions that an edit can take away.
std::optional<TracedCase> WithoutCondition(const FindingPattern& trigger,
                                           const TracedCase& source) {
  Conditions conditions = trigger.conditions;
  if (trigger.empty_tensor) conditions.Insert(Condition::kEmptyTensor);
  for (Condition condition : conditions.Members()) {
    std::optional<TracedCase> edited = Without(condition, source);
    if (!edited) continue;
    edited->test_case.spelling = source.test_case.spelling;
    return edited;
  }
  return std::nullopt;
}

std::optional<TracedCase> WithOneAttributeLess(const TracedCase& source) {
  for (VariantSource* variants : kEditsOfAttributes) {
    for (std::optional<TracedCase> variant : variants(source)) {
      if (variant) return variant;
    }
  }
  return std::nullopt;
}

// The case without any respelling, optional operand or attribute that an edit can take away.
Case WithoutAnyAttribute(TracedCase plain) {
  while (std::optional<TracedCase> plainer = WithOneAttributeLess(plain))
    plain = *std::move(plainer);
  plain.test_case.spelling = {};
  return plain.test_case;
}

// For a trigger that has nothing to take away. The failure must then need nothing more than the
// trigger has, since it would else have another id.
bool NeedsNoAttribute(Runner& runner, const FailingCase& failing) {
  const Case plain = WithoutAnyAttribute(failing.traced);
  if (!SignatureOf(plain).attributes.empty()) return false;
  if (plain == failing.traced.test_case) return true;
  const std::optional<Fault> fault = FindFault(runner, plain, failing.plan);
  return fault && fault->IsLike(failing.fault);
}

// Whether the failure goes away each time that a plainer operator takes the place of one of these.
bool NeedsOperators(Runner& runner, std::span<const std::string> ops, const FailingCase& failing) {
  return std::ranges::none_of(PlainerOps(failing.traced), [&](std::optional<TracedCase> variant) {
    if (!variant) return false;
    const std::vector<std::string> left = SignatureOf(variant->test_case).ops;
    const auto is_left = [&](const std::string& op) { return std::ranges::contains(left, op); };
    variant->test_case.spelling = failing.traced.test_case.spelling;
    return !std::ranges::all_of(ops, is_left) &&
           FindFault(runner, variant->test_case, failing.plan);
  });
}

// A refusal is gone once the edited case runs. Any wrong result is then another fault, and one that
// the case itself could not have shown.
bool IsGone(const Fault& fault, const WholeGraphResult& edited) {
  return fault.kind == FindingKind::kRefused
             ? edited.run.has_value() && (!edited.fault || edited.fault->value)
             : edited.passed();
}

// For a trigger with no such condition. Its passes are known to be needed.
bool IsShownToCause(Runner& runner, const Trigger& trigger, const FailingCase& failing) {
  const FindingPattern& pattern = trigger.pattern;
  // No values were found that avoid it, so nothing shows that it matters.
  if (!(pattern.conditions & kConditionsOfIntegers).empty()) return false;
  for (const std::string& attribute : pattern.attributes) {
    if (const std::optional<Case> edited = WithoutAttribute(attribute, failing.traced)) {
      return IsGone(failing.fault, EvaluateAndJudge(runner, *edited, failing.plan));
    }
  }
  if (IsShownByMatch(pattern, failing.fault) || !pattern.passes.empty()) return true;
  // The failure needs the options of its plan, so the trigger must have them too.
  const auto is_in_trigger = [&](const std::string& attribute) {
    return std::ranges::contains(pattern.attributes, attribute);
  };
  if (!std::ranges::all_of(RunAttributes(failing), is_in_trigger)) return false;
  if (trigger.is_exact)
    return failing.traced.origins.size() == 1 && NeedsNoAttribute(runner, failing);
  // A pattern takes its operators with any attributes.
  return NeedsOperators(runner, pattern.with_ops, failing);
}

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): each step loses a condition.
Explanation ExplainByCounterfactual(Runner& runner, FailingCase failing,
                                    const ActiveEntries& entries) {
  // One run does not show that results have stopped varying.
  if (failing.fault.symptom == RunSymptom::kVaries) return {std::nullopt, std::move(failing)};
  Finding finding = UnreducedFinding(runner, failing);
  const Conditions conditions = ConditionsOf(failing);
  const PassTest needs_pass = TestOfPasses(runner, failing, /*flaky=*/false);
  // Several triggers may have one condition.
  std::set<uint64_t> tried;
  std::vector<Trigger> triggers =
      TriggersMetBy(runner, failing.fault, finding, conditions, entries);
  triggers.append_range(TriggersMetByPart(runner, failing, entries));
  for (const Trigger& trigger : triggers) {
    const FindingPattern& pattern = trigger.pattern;
    if (!std::ranges::all_of(pattern.passes, needs_pass)) continue;
    const std::optional<TracedCase> edited = WithoutCondition(pattern, failing.traced);
    if (edited && !tried.insert(Fingerprint(edited->test_case)).second) continue;
    std::optional<WholeGraphResult> without;
    if (edited) without = EvaluateAndJudge(runner, edited->test_case, failing.plan);
    if (without ? IsGone(failing.fault, *without) : IsShownToCause(runner, trigger, failing)) {
      finding.attributes = pattern.attributes;
      finding.passes = pattern.passes;
      AssignTo(*trigger.entry, /*excuses=*/true, finding);
      return {std::move(finding), std::move(failing)};
    }
    if (without && without->fault && without->fault->IsLike(failing.fault) &&
        !(conditions - kConditionsOfResults - ConditionsOf(edited->test_case)).empty()) {
      return ExplainByCounterfactual(runner, {*edited, *std::move(without->fault), failing.plan},
                                     entries);
    }
  }
  return {std::nullopt, std::move(failing)};
}

}  // namespace lockstep
