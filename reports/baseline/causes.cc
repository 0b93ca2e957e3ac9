#include "reports/baseline/causes.h"

#include <algorithm>
#include <functional>
#include <ranges>

#include "reports/baseline/derived_triggers.h"

namespace lockstep {
namespace {

std::vector<Case> NearMissesOf(const Finding& finding) {
  std::vector<Case> all = finding.near_misses;
  if (finding.fused_near_miss) all.push_back(*finding.fused_near_miss);
  return all;
}

bool Explains(const FindingPattern& trigger, const Finding& finding) {
  // Without a near miss, only an entry of its own can tell this fault from a worse one.
  if (finding.symptoms.empty() || (finding.kind == FindingKind::kValue &&
                                   finding.near_misses.empty() && !finding.fused_near_miss))
    return false;
  const auto is_needed = [&](const std::string& pass) {
    return std::ranges::contains(finding.passes, pass);
  };
  const auto fits = std::bind_front(MatchesButForPasses, std::cref(trigger), std::cref(finding));
  return std::ranges::all_of(trigger.passes, is_needed) &&
         std::ranges::all_of(finding.symptoms, [&](const Symptom& symptom) {
           return std::ranges::all_of(symptom.conditions, fits);
         });
}

// The candidates, other than itself, that its entry would explain.
std::vector<Finding*> SymptomsOf(const Finding& cause, std::span<Finding* const> candidates) {
  const std::vector<FindingPattern> triggers = TriggersOfCause(cause);
  std::vector<Finding*> symptoms;
  for (Finding* other : candidates) {
    const auto explains = [&](const FindingPattern& trigger) { return Explains(trigger, *other); };
    if (other != &cause && other->targets == cause.targets &&
        std::ranges::any_of(triggers, explains))
      symptoms.push_back(other);
  }
  return symptoms;
}

}  // namespace

void GroupByCause(std::span<Finding> findings) {
  std::vector<Finding*> ungrouped;
  for (Finding& finding : findings) {
    finding.cause.clear();
    if (!finding.known) ungrouped.push_back(&finding);
  }
  // Those that explain the most choose first.
  std::vector<std::pair<size_t, Finding*>> causes;
  causes.reserve(ungrouped.size());
  for (Finding* finding : ungrouped) {
    causes.emplace_back(SymptomsOf(*finding, ungrouped).size(), finding);
  }
  std::ranges::stable_sort(causes, [](const auto& a, const auto& b) { return a.first > b.first; });
  for (const auto& [count, cause] : causes) {
    if (count == 0 || !cause->cause.empty()) continue;
    std::erase(ungrouped, cause);
    for (Finding* symptom : SymptomsOf(*cause, ungrouped)) {
      symptom->cause = cause->id;
      std::erase(ungrouped, symptom);
    }
  }
}

BaselineEntry EntryFor(const Finding& finding, Platform platform, std::span<const Finding> all) {
  BaselineEntry entry = {.id = finding.id,
                         .family = finding.family,
                         .title = Title(finding),
                         .note = finding.note,
                         .reproducer = finding.reproducer,
                         .flaky = finding.flaky,
                         .wrong_outputs = finding.wrong_outputs,
                         .near_misses = NearMissesOf(finding),
                         .platform = std::move(platform)};
  for (const Symptom& symptom : finding.symptoms) {
    const std::vector<Conditions> needed = NeededConditions(symptom, finding.evidence.conditions);
    entry.conditions = needed.front();
    for (Conditions each : needed | std::views::drop(symptom.id == finding.id ? 1 : 0)) {
      entry.also.push_back({.id = symptom.id, .conditions = each});
    }
  }
  entry.also.append_range(TriggersOfCause(finding));
  // The trigger also excuses wrong values from their operators and dtypes.
  for (const Finding& other : all) {
    if (other.cause != finding.id || other.kind != FindingKind::kValue) continue;
    const Case guard = NearMissesOf(other).back();
    if (!std::ranges::contains(entry.near_misses, guard)) entry.near_misses.push_back(guard);
  }
  return entry;
}

}  // namespace lockstep
