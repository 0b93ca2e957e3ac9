#include "harness/triage/triggers.h"

#include <algorithm>
#include <functional>
#include <generator>
#include <map>
#include <ranges>

#include "generators/shrink/subgraph.h"
#include "harness/triage/attribution.h"
#include "harness/triage/conditions.h"
#include "harness/triage/evidence.h"
#include "harness/triage/identity.h"
#include "harness/triage/severity.h"

namespace lockstep {
namespace {

constexpr size_t kMostPartsTried = 4;
// Beyond this, cutting out every part costs more than the runs that it saves.
constexpr size_t kMostNodesSearched = 64;

Signature SignatureWith(RunSymptom symptom, const Case& test_case) {
  Signature signature = SignatureOf(test_case);
  signature.attributes.append_range(AttributesOf(symptom));
  return signature;
}

// An id becomes what it was made from, if that is the entry's reproducer or a pass.
Trigger InTermsOfNodes(FindingPattern pattern, const BaselineEntry& entry, const Runner& runner,
                       const Fault& fault) {
  const FindingKind kind = fault.kind;
  if (pattern.id.empty() || !entry.reproducer) return {&entry, pattern};
  for (const PassInfo& pass : runner.info().passes) {
    Signature signature = SignatureOf(pass);
    signature.attributes.append_range(AttributesOf(fault.symptom));
    if (pass.concerns_operators || Identify(runner, kind, signature).id != pattern.id) continue;
    return {&entry, {.passes = {pass.name}, .conditions = pattern.conditions}};
  }
  const Signature signature = SignatureWith(fault.symptom, *entry.reproducer);
  if (Identify(runner, kind, signature).id != pattern.id) return {&entry, pattern};
  pattern.id.clear();
  pattern.ops = pattern.with_ops = signature.ops;
  pattern.attributes = signature.attributes;
  if ((pattern.conditions & kConditionsOfAnyDType).empty() || signature.ops.empty()) {
    pattern.dtype_classes = {signature.dtype_class};
  } else {
    // It may take a further node to show what was done with such a value.
    pattern.ops.clear();
  }
  return {&entry, pattern, /*is_exact=*/true};
}

std::vector<Trigger> TriggersFor(const Runner& runner, const Fault& fault,
                                 const ActiveEntries& entries) {
  const bool has_steps =
      fault.symptom == RunSymptom::kAtSeveralSizes || fault.symptom == RunSymptom::kWithState;
  std::vector<Trigger> triggers;
  for (const ActiveEntry& active : entries.entries()) {
    if (!active.excuses || active.only_flaky) continue;
    for (const FindingPattern& pattern : active.triggers) {
      if (!has_steps || IsAboutSteps(pattern))
        triggers.push_back(InTermsOfNodes(pattern, *active.entry, runner, fault));
    }
  }
  return triggers;
}

// Each node alone, and then each with one that it reads.
std::generator<std::vector<bool>> SmallParts(const Graph& graph) {
  const size_t count = graph.nodes().size();
  for (bool with_producer : {false, true}) {
    for (NodeId id = 0; id < count; ++id) {
      std::vector<bool> alone(count);
      alone[id] = true;
      if (!with_producer) co_yield alone;
      for (ValueId operand : graph.nodes()[id].operands) {
        const std::optional<NodeId> producer = graph.values()[operand].producer;
        if (!with_producer || !producer) continue;
        std::vector<bool> both = alone;
        both[*producer] = true;
        co_yield both;
      }
    }
  }
}

// Some of the nodes, as if they failed in the same way.
std::optional<FailingCase> PartOf(const FailingCase& failing, const std::vector<bool>& keep,
                                  const ValueSource& values) {
  std::optional<TracedCase> part = Subgraph(failing.traced, keep, values);
  if (!part) return std::nullopt;
  part->test_case.spelling = failing.traced.test_case.spelling;
  const Fault& fault = failing.fault;
  return FailingCase{*std::move(part),
                     {fault.kind, fault.message, fault.output, {}, {}, fault.symptom},
                     failing.plan};
}

// How much the pattern says of a part of this size. Nothing if any part would meet it, or if one
// node is enough for it.
size_t Narrowness(const FindingPattern& pattern, size_t nodes) {
  const bool is_for_several =
      pattern.least_nodes > 1 || pattern.with_ops.size() > 1 || !pattern.passes.empty();
  if (nodes > 1 && !is_for_several) return 0;
  return (pattern.ops.empty() && pattern.with_ops.empty() ? 0 : 2) + pattern.attributes.size() +
         (pattern.conditions - kConditionsOfResults).Members().size() +
         (pattern.empty_tensor || pattern.least_rank > 0 ? 1 : 0);
}

}  // namespace

Finding UnreducedFinding(const Runner& runner, const FailingCase& failing) {
  Signature signature = SignatureOf(failing.traced.test_case);
  signature.attributes.append_range(RunAttributes(failing));
  Finding finding = Identify(runner, failing.fault.kind, std::move(signature));
  finding.id.clear();
  ShowCase(failing, finding);
  Rate(failing.fault, finding);
  return finding;
}

std::vector<Trigger> TriggersMetBy(const Runner& runner, const Fault& fault,
                                   const Finding& unreduced, Conditions conditions,
                                   const ActiveEntries& entries) {
  std::vector<Trigger> triggers = TriggersFor(runner, fault, entries);
  std::erase_if(triggers, [&](const Trigger& trigger) {
    // To a pattern, no operator means any. An id that has none is of a graph without nodes.
    const bool has_other_nodes =
        trigger.is_exact && trigger.pattern.with_ops.empty() && !unreduced.ops.empty();
    // A further node may have made something finite of the wrong value.
    Conditions met = conditions;
    if (trigger.is_exact && unreduced.ops.size() > trigger.pattern.with_ops.size())
      met.Insert(Condition::kNonFiniteResult);
    return has_other_nodes || !MatchesButForPasses(trigger.pattern, unreduced, met);
  });
  return triggers;
}

std::vector<Trigger> TriggersMetByPart(const Runner& runner, const FailingCase& failing,
                                       const ActiveEntries& entries) {
  const Graph& graph = failing.traced.graph();
  const std::vector<std::vector<bool>> parts = UnconnectedParts(graph);
  if (parts.size() < 2) return {};
  const std::optional<NodeId> wrong =
      failing.fault.value.and_then([&](ValueId id) { return graph.values()[id].producer; });
  const Conditions of_results = ConditionsOf(failing) & kConditionsOfResults;
  std::vector<Trigger> triggers;
  for (const std::vector<bool>& keep : parts) {
    if (failing.fault.value && !(wrong && keep[*wrong])) continue;
    const std::optional<FailingCase> part = PartOf(failing, keep, /*values=*/{});
    if (!part) continue;
    triggers.append_range(TriggersMetBy(runner, part->fault, UnreducedFinding(runner, *part),
                                        ConditionsOf(part->traced.test_case) | of_results,
                                        entries));
  }
  std::erase_if(triggers, [](const Trigger& each) { return each.pattern.attributes.empty(); });
  return triggers;
}

bool IsShownByMatch(const FindingPattern& pattern, const Fault& fault) {
  const bool gives_words = fault.kind == FindingKind::kRefused || fault.kind == FindingKind::kCrash;
  return !(pattern.conditions & kConditionsOfResults).empty() ||
         (gives_words && !pattern.texts.empty());
}

FailingCase CutToTrigger(const Runner& runner, FailingCase failing, const ActiveEntries& entries,
                         const FailureTest& test) {
  const Graph& graph = failing.traced.graph();
  if (graph.nodes().size() < 2 || graph.nodes().size() > kMostNodesSearched) return failing;
  const std::vector<Trigger> triggers = TriggersFor(runner, failing.fault, entries);
  if (triggers.empty()) return failing;
  const ValueSource values = ReferenceValues(failing.traced.test_case);
  std::multimap<size_t, TracedCase, std::greater<>> suspects;
  for (const std::vector<bool>& keep : SmallParts(graph)) {
    std::optional<FailingCase> part = PartOf(failing, keep, values);
    if (!part || part->traced.origins.size() == graph.nodes().size()) continue;
    const Finding unreduced = UnreducedFinding(runner, *part);
    const Conditions conditions = ConditionsOf(part->traced.test_case) | kConditionsOfResults;
    size_t narrowest = 0;
    for (const Trigger& trigger : triggers) {
      if (!MatchesButForPasses(trigger.pattern, unreduced, conditions)) continue;
      narrowest = std::max(narrowest, Narrowness(trigger.pattern, part->traced.origins.size()));
    }
    if (narrowest > 0) suspects.emplace(narrowest, std::move(part->traced));
  }
  for (TracedCase& part : suspects | std::views::values | std::views::take(kMostPartsTried)) {
    std::optional<Fault> fault = test.fault_in(part.test_case);
    if (fault && fault->IsLike(failing.fault))
      return {std::move(part), *std::move(fault), failing.plan};
  }
  return failing;
}

}  // namespace lockstep
