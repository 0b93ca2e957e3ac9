#include "harness/triage/known_faults.h"

#include <algorithm>
#include <utility>

#include "harness/triage/identity.h"
#include "reports/baseline/causes.h"
#include "specs/io/files.h"

namespace lockstep {
namespace {

// A file that is about to be written may be absent, or as `touch` leaves it.
Baseline ReadForUpdate(const std::filesystem::path& file) {
  const bool blank = !std::filesystem::exists(file) || ReadTextFile(file).empty();
  return blank ? Baseline() : ReadBaseline(file);
}

// The entry that explains each symptom of the finding, going by its reproducer.
const ActiveEntry* EntryOf(const Finding& finding, const ActiveEntries& entries) {
  const ActiveEntry* named = entries.Find(finding.entry);
  if (named != nullptr && named->excuses && (!named->only_flaky || finding.flaky)) return named;
  const auto needs_pass = [&](const std::string& pass) {
    return std::ranges::contains(finding.passes, pass);
  };
  // Earlier releases recorded no conditions.
  if (finding.symptoms.empty()) return entries.Explaining(finding, Conditions::All(), needs_pass);
  const ActiveEntry* found = nullptr;
  for (const Symptom& symptom : finding.symptoms) {
    Finding as_isolated = finding;
    as_isolated.id = symptom.id;
    for (Conditions conditions : symptom.conditions) {
      found = entries.Explaining(as_isolated, conditions, needs_pass);
      if (found == nullptr) found = entries.Explaining(finding, conditions, needs_pass);
      if (found == nullptr || !found->excuses) return found;
    }
  }
  return found;
}

// An entry is dropped only if its fault is gone on every variant of the target that replayed it.
bool IsGoneEverywhere(const std::string& id, std::span<const Replay> replays) {
  const auto replayed = [&](bool gone) {
    return std::ranges::any_of(replays, [&](const Replay& replay) {
      return replay.id == id && !replay.shipped && (replay.fixed || replay.changed) == gone;
    });
  };
  return replayed(true) && !replayed(false);
}

bool IsLostSupport(const Finding& finding) {
  return std::ranges::contains(finding.attributes, kLostSupport);
}

}  // namespace

KnownFaults::KnownFaults(BaselineSettings settings) : settings_(std::move(settings)) {
  if (!settings_.file) return;
  if (settings_.update) CheckBaselineWritable(*settings_.file);
  users_ = settings_.update ? ReadForUpdate(*settings_.file) : ReadBaseline(*settings_.file);
}

bool KnownFaults::IsConfirmedBy(const Report& report) const {
  for (const Finding& finding : report.findings) {
    const auto entry = std::ranges::find(users_.entries, finding.entry, &BaselineEntry::id);
    if (entry == users_.entries.end() || !entry->reproducer) continue;
    if (entry->reproducer != finding.reproducer || entry->wrong_outputs != finding.wrong_outputs)
      return false;
  }
  const Support chosen = Support::Of(report.config.ops, report.config.dtypes);
  for (const auto& [key, measured] : report.support) {
    if (!users_.support.contains(key)) continue;
    for (const auto& [pair, features] : users_.support.at(key)) {
      const bool is_kept =
          measured.contains(pair) && std::ranges::includes(measured.at(pair), features);
      if (!is_kept && chosen[pair.first].contains(pair.second)) return false;
    }
  }
  return true;
}

const Baseline* KnownFaults::ShippedFor(const std::string& target) const {
  return settings_.shipped ? settings_.shipped(target) : nullptr;
}

std::vector<BaselineUse> KnownFaults::BaselinesOf(const std::string& target, bool named) const {
  std::vector<BaselineUse> baselines = {{&users_, false, true}};
  if (const Baseline* shipped = ShippedFor(target)) {
    baselines.push_back({shipped, true, settings_.shipped_entries_excuse || !named});
  }
  return baselines;
}

std::vector<ReplayedEntry> KnownFaults::ReplayOn(Runner& runner, OpSet chosen,
                                                 const std::string& cpu) {
  std::vector<ReplayedEntry> replays;
  for (const auto& [baseline, shipped, excuses] : BaselinesOf(runner.target(), true)) {
    for (const BaselineEntry& entry : baseline->entries) {
      std::optional<ReplayedEntry> replayed =
          ReplayEntry(runner, entry, shipped, excuses ? chosen : OpSet(), cpu);
      if (!replayed) continue;
      if (settings_.update && !shipped && !entry.platform && replayed->replay.reproduced) {
        const auto [completed, is_new] = completed_.try_emplace(entry.id, entry);
        if (is_new) CompleteEntry(runner, replayed->replay, cpu, completed->second);
      }
      replays.push_back(*std::move(replayed));
    }
  }
  return replays;
}

ActiveEntries KnownFaults::EntriesOn(const TargetRecord& target,
                                     std::span<const Replay> replays) const {
  return {BaselinesOf(target.name, target.named), target, replays};
}

void KnownFaults::Mark(Finding& finding, const Config& config,
                       std::span<const Replay> replays) const {
  finding.accepted = false;
  // The record of support, which accepted it, has no entry to match.
  if (IsLostSupport(finding) && finding.known && finding.entry.empty()) return;
  const BaselineEntry* named = nullptr;
  std::vector<bool> excused;
  for (const TargetRecord& target : config.targets) {
    if (target.name != finding.target && !std::ranges::contains(finding.targets, target.name))
      continue;
    const ActiveEntries entries = EntriesOn(target, replays);
    const ActiveEntry* active = EntryOf(finding, entries);
    excused.push_back(active != nullptr && active->excuses);
    if (active != nullptr) named = active->entry;
  }
  finding.known = !excused.empty() && !std::ranges::contains(excused, false);
  if (!config.against.empty() && !finding.change && IsOfNamedTarget(config, finding)) {
    finding.change = Change::kRegression;
  }
  finding.known |= finding.change && finding.change != Change::kRegression;
  finding.entry = named != nullptr ? named->id : "";
  finding.note = named != nullptr ? named->note : "";
}

const SupportRecord* KnownFaults::SupportOf(const std::string& target,
                                            const std::string& key) const {
  for (const Baseline* baseline : {&users_, ShippedFor(target)}) {
    if (baseline != nullptr && baseline->support.contains(key)) return &baseline->support.at(key);
  }
  return nullptr;
}

// The run has measured only the chosen operators and dtypes. The others stay as they were.
void KnownFaults::UpdateSupport(const Report& report) {
  const Support chosen = Support::Of(report.config.ops, report.config.dtypes);
  for (const auto& [key, measured] : report.support) {
    SupportRecord record;
    for (const TargetRecord& target : report.config.targets) {
      if (const SupportRecord* earlier = SupportOf(target.name, key)) record = *earlier;
    }
    std::erase_if(record, [&](const auto& entry) {
      return chosen[entry.first.first].contains(entry.first.second);
    });
    record.insert_range(measured);
    users_.support[key] = std::move(record);
  }
}

void KnownFaults::Accept(Report& report, const Finding& cause) {
  const TargetRecord& target = RecordOf(report.config, cause.target);
  BaselineEntry entry =
      EntryFor(cause, {target.variant, target.version, report.environment.cpu}, report.findings);
  // An entry may have this id and yet not explain the finding, if the shards ran without it.
  Finding renamed = cause;
  GiveFreeId(
      [&](const std::string& id) {
        return std::ranges::contains(users_.entries, id, &BaselineEntry::id);
      },
      renamed);
  if (renamed.id != entry.id) {
    entry.also.push_back({.id = entry.id, .conditions = entry.conditions.value_or(Conditions())});
    entry.id = renamed.id;
    entry.title = Title(renamed);
  }
  for (Finding& finding : report.findings) {
    if (&finding == &cause || finding.cause == cause.id) finding.entry = entry.id;
  }
  users_.entries.push_back(std::move(entry));
}

std::optional<std::filesystem::path> KnownFaults::Update(Report& report) {
  // People may have edited it during the campaign.
  users_ = ReadForUpdate(*settings_.file);
  UpdateSupport(report);
  std::erase_if(users_.entries, [&](const BaselineEntry& entry) {
    return IsGoneEverywhere(entry.id, report.replays);
  });
  for (BaselineEntry& entry : users_.entries) {
    const auto completed = completed_.find(entry.id);
    if (completed == completed_.end() || completed->second.reproducer != entry.reproducer) continue;
    completed->second.note = entry.note;
    completed->second.also = entry.also;
    entry = completed->second;
  }
  for (Finding& finding : report.findings) {
    if (finding.known || IsUnattributed(finding) || IsOnlyInModel(finding)) continue;
    if (IsLostSupport(finding) && report.config.against.empty()) {
      // Add no entry, which would also hide the operator's next loss. The new support record
      // accepts this loss.
      if (report.support.empty() || !report.Started()) continue;
    } else if (finding.cause.empty()) {
      Accept(report, finding);
    }
    finding.known = finding.accepted = true;
  }
  return WriteBaseline(*settings_.file, users_);
}

}  // namespace lockstep
