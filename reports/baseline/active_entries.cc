#include "reports/baseline/active_entries.h"

#include <algorithm>

namespace lockstep {
namespace {

const Replay* ReplayOf(const BaselineEntry& entry, bool shipped, const TargetRecord& target,
                       std::span<const Replay> replays) {
  const auto replay = std::ranges::find_if(replays, [&](const Replay& each) {
    return each.id == entry.id && each.target == target.name && each.shipped == shipped;
  });
  return replay == replays.end() ? nullptr : &*replay;
}

bool Holds(const BaselineEntry& entry, const Replay* replay, const TargetRecord& target) {
  // Without a replay, nothing shows that another variant has the fault.
  if (replay == nullptr) {
    return !entry.platform || entry.platform->variant.empty() ||
           entry.platform->variant == target.variant;
  }
  return (replay->reproduced || entry.flaky) && !replay->changed && !replay->near_miss_failed;
}

std::vector<FindingPattern> TriggersOf(const BaselineEntry& entry, const Replay* replay,
                                       const TargetRecord& target) {
  const Conditions derived = replay != nullptr ? replay->conditions : Conditions();
  std::vector<FindingPattern> triggers = {
      {.id = entry.id, .conditions = entry.conditions.value_or(derived)}};
  if (entry.family == target.family) triggers.append_range(entry.also);
  return triggers;
}

}  // namespace

ActiveEntries::ActiveEntries(std::span<const BaselineUse> baselines, const TargetRecord& target,
                             std::span<const Replay> replays) {
  for (const auto& [baseline, shipped, excuses] : baselines) {
    for (const BaselineEntry& entry : baseline->entries) {
      const Replay* replay = ReplayOf(entry, shipped, target, replays);
      const bool is_gone = replay != nullptr && (!replay->reproduced || replay->changed);
      if (excuses && !is_gone) taken_ids_.push_back(entry.id);
      if (!Holds(entry, replay, target)) continue;
      entries_.push_back({&entry, excuses, is_gone, TriggersOf(entry, replay, target)});
    }
  }
}

const ActiveEntry* ActiveEntries::Find(const std::string& id) const {
  const auto found =
      std::ranges::find(entries_, id, [](const ActiveEntry& active) { return active.entry->id; });
  return found == entries_.end() ? nullptr : &*found;
}

const ActiveEntry* ActiveEntries::Explaining(const Finding& finding, Conditions conditions,
                                             const PassTest& needs_pass) const {
  const ActiveEntry* best = nullptr;
  const auto merit = [&](const ActiveEntry& active) {
    return std::pair(active.excuses, active.entry->id == finding.id);
  };
  for (const ActiveEntry& active : entries_) {
    if (best != nullptr && merit(active) <= merit(*best)) continue;
    if (active.only_flaky && !finding.flaky) continue;
    const auto fits = [&](const FindingPattern& trigger) {
      // All unattributed findings of a kind share one id. Only an entry without a reproducer, which
      // a user wrote by hand, hides them by that id.
      if (!trigger.id.empty() && active.entry->reproducer && IsUnattributed(finding)) return false;
      if (!finding.reproducer.sequence.empty() && !IsAboutSteps(trigger)) return false;
      return MatchesButForPasses(trigger, finding, conditions) &&
             std::ranges::all_of(trigger.passes, needs_pass);
    };
    if (std::ranges::any_of(active.triggers, fits)) best = &active;
  }
  return best;
}

bool ActiveEntries::IsTaken(const std::string& id) const {
  return std::ranges::contains(taken_ids_, id);
}

void AssignTo(const BaselineEntry& entry, bool excuses, Finding& finding) {
  finding.entry = entry.id;
  finding.note = entry.note;
  finding.known = excuses;
  if (excuses) finding.id = entry.id;
}

}  // namespace lockstep
