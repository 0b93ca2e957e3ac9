#include "harness/triage/counterfactual.h"

#include <algorithm>

#include "generators/shrink/variants.h"
#include "harness/triage/attribution.h"
#include "harness/triage/conditions.h"
#include "harness/triage/evidence.h"
#include "harness/triage/identity.h"
#include "harness/triage/severity.h"
#include "harness/verdict/whole_graph.h"

namespace lockstep {
namespace {

// A case that is not yet isolated has no id. So an entry's own id becomes what it was made from.
FindingPattern InTermsOfNodes(FindingPattern trigger, const BaselineEntry& entry,
                              const Runner& runner, FindingKind kind) {
  if (trigger.id != entry.id || !entry.reproducer) return trigger;
  for (const PassInfo& pass : runner.info().passes) {
    if (pass.concerns_operators || Identify(runner, kind, SignatureOf(pass)).id != entry.id)
      continue;
    return {.passes = {pass.name}, .conditions = trigger.conditions};
  }
  const Signature signature = SignatureOf(*entry.reproducer);
  if (Identify(runner, kind, signature).id != entry.id) return trigger;
  trigger.id.clear();
  trigger.ops = trigger.with_ops = signature.ops;
  trigger.attributes = signature.attributes;
  // A mistake on NaN, infinity or no elements is usually in the code that all dtypes share.
  const Conditions special = {Condition::kNaN, Condition::kInfinity, Condition::kEmptyTensor};
  if ((trigger.conditions & special).empty() || signature.ops.empty())
    trigger.dtype_classes = {signature.dtype_class};
  return trigger;
}

std::optional<Case> WithoutAttribute(const std::string& attribute, const TracedCase& source) {
  const auto lacks_it = [&](const Case& edited) {
    return !std::ranges::contains(SignatureOf(edited).attributes, attribute);
  };
  Case edited = source.test_case;
  for (Respelling respelling : source.test_case.spelling.Members()) {
    edited.spelling = source.test_case.spelling - Spelling{respelling};
    if (lacks_it(edited)) return edited;
  }
  for (VariantSource* variants :
       {DefaultAttributes, FewerOperands, FewerConstants, PlainerQuantization}) {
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

// For a trigger with no such condition. Its passes are known to be needed.
bool IsShownToCause(Runner& runner, const FindingPattern& trigger, const FailingCase& failing) {
  for (const std::string& attribute : trigger.attributes) {
    if (const std::optional<Case> edited = WithoutAttribute(attribute, failing.traced)) {
      return Passes(runner, *edited, failing.plan);
    }
  }
  // The match itself has shown that a bounded relaxation, or switching off a pass, clears the
  // failure, or that the target names the same cause.
  return !(trigger.conditions & kConditionsOfResults).empty() || !trigger.passes.empty() ||
         (failing.fault.kind == FindingKind::kRefused && !trigger.text.empty());
}

struct Candidate {
  const BaselineEntry* entry;
  FindingPattern trigger;
};

// The triggers that the case meets, if it needs their passes.
std::vector<Candidate> CandidatesFor(const Runner& runner, const Finding& finding,
                                     Conditions conditions, const ActiveEntries& entries) {
  std::vector<Candidate> candidates;
  for (const ActiveEntry& active : entries.entries()) {
    if (!active.excuses || active.only_flaky) continue;
    for (const FindingPattern& written : active.triggers) {
      FindingPattern trigger = InTermsOfNodes(written, *active.entry, runner, finding.kind);
      if (MatchesButForPasses(trigger, finding, conditions))
        candidates.push_back({active.entry, std::move(trigger)});
    }
  }
  return candidates;
}

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): each step loses a condition.
Explanation ExplainByCounterfactual(Runner& runner, FailingCase failing,
                                    const ActiveEntries& entries) {
  // A hang must be confirmed, and a fault of a later run is told by more than its graph.
  if (failing.fault.kind == FindingKind::kTimeout ||
      failing.fault.symptom != RunSymptom::kFirstRun) {
    return {std::nullopt, std::move(failing)};
  }
  Finding finding = Identify(runner, failing.fault.kind, SignatureOf(failing.traced.test_case));
  finding.id.clear();
  ShowCase(failing, finding);
  Rate(failing.fault, finding);
  const Conditions conditions = ConditionsOf(failing);
  const PassTest needs_pass = TestOfPasses(runner, failing, /*flaky=*/false);
  for (const auto& [entry, trigger] : CandidatesFor(runner, finding, conditions, entries)) {
    if (!std::ranges::all_of(trigger.passes, needs_pass)) continue;
    const std::optional<TracedCase> edited = WithoutCondition(trigger, failing.traced);
    if (edited ? Passes(runner, edited->test_case, failing.plan)
               : IsShownToCause(runner, trigger, failing)) {
      finding.attributes = trigger.attributes;
      finding.passes = trigger.passes;
      AssignTo(*entry, /*excuses=*/true, finding);
      return {std::move(finding), std::move(failing)};
    }
    if (!edited || (conditions - kConditionsOfResults - ConditionsOf(edited->test_case)).empty()) {
      continue;
    }
    std::optional<Fault> rest = FindFault(runner, edited->test_case, failing.plan);
    if (rest && rest->IsLike(failing.fault)) {
      return ExplainByCounterfactual(runner, {*edited, *std::move(rest), failing.plan}, entries);
    }
  }
  return {std::nullopt, std::move(failing)};
}

}  // namespace lockstep
