#include "harness/triage/known_faults.h"

#include <algorithm>
#include <utility>

#include "harness/targets/installation.h"
#include "specs/files.h"

namespace lockstep {
namespace {

// One fixed variant of a target does not make up for another that still has the fault.
bool IsFixedEverywhere(const std::string& id, std::span<const Replay> replays) {
  const auto replayed = [&](bool fixed) {
    return std::ranges::any_of(
        replays, [&](const Replay& replay) { return replay.id == id && replay.fixed == fixed; });
  };
  return replayed(true) && !replayed(false);
}

// Patterns stand for a cause. Where that is gone, whatever fits them is another fault.
bool Explains(const BaselineEntry& entry, const Finding& finding, std::span<const Replay> replays) {
  return entry.id == finding.id || (entry.Covers(finding) && !IsFixedEverywhere(entry.id, replays));
}

// A file that is about to be written may be absent, or as `touch` leaves it.
Baseline ReadForUpdate(const std::filesystem::path& file) {
  const bool blank = !std::filesystem::exists(file) || ReadTextFile(file).empty();
  return blank ? Baseline() : ReadBaseline(file);
}

}  // namespace

const Baseline& BuiltinBaseline() {
  static const Baseline kBaseline = [] {
    Baseline all = ParseBaseline(
#include "baseline.json.inc"
    );
    for (const std::filesystem::path& file : ShippedFiles(".baseline.json")) {
      all.entries.append_range(ReadBaseline(file).entries);
    }
    return all;
  }();
  return kBaseline;
}

KnownFindings::KnownFindings(std::optional<std::filesystem::path> file, bool will_update)
    : file_(std::move(file)) {
  if (!file_) return;
  if (will_update) CheckBaselineWritable(*file_);
  users_ = will_update ? ReadForUpdate(*file_) : ReadBaseline(*file_);
}

void KnownFindings::Mark(Finding& finding, std::span<const Replay> replays) const {
  finding.known = false;
  finding.note.clear();
  for (const Baseline* baseline : {&BuiltinBaseline(), &users_}) {
    for (const BaselineEntry& entry : baseline->entries) {
      if (!Explains(entry, finding, replays)) continue;
      finding.known = true;
      finding.note = entry.note;
      if (entry.id == finding.id) break;
    }
  }
}

std::vector<Replay> KnownFindings::ReplayOn(std::span<const Examiner> examiners) const {
  std::vector<Replay> replays;
  for (const Baseline* baseline : {&users_, &BuiltinBaseline()}) {
    for (const BaselineEntry& entry : baseline->entries) {
      for (const Examiner& examiner : examiners) {
        const std::string& target = examiner.worker().target();
        if (!entry.reproducer || entry.family != examiner.worker().info().family) continue;
        // A variant never had many of its family's shipped faults, so it has not fixed them.
        if (baseline != &users_ && target != entry.family) continue;
        if (const std::optional<bool> fails = examiner.StillFails(*entry.reproducer)) {
          replays.push_back({entry.id, target, entry.title, entry.note, !*fails});
        }
      }
    }
  }
  return replays;
}

std::optional<std::filesystem::path> KnownFindings::Update(Report& report) {
  // People may have edited it during the campaign.
  users_ = ReadForUpdate(*file_);
  std::erase_if(users_.entries, [&](const BaselineEntry& entry) {
    return IsFixedEverywhere(entry.id, report.replays) &&
           !std::ranges::contains(report.findings, entry.id, &Finding::id);
  });
  for (Finding& finding : report.findings) {
    Mark(finding, report.replays);
    const auto entry = std::ranges::find(users_.entries, finding.id, &BaselineEntry::id);
    if (!finding.known) {
      users_.entries.push_back(EntryFor(finding));
    } else if (entry != users_.entries.end()) {
      // The new reproducer is known to fail today, and a hand-written entry had none.
      const bool stale = !entry->reproducer || IsFixedEverywhere(entry->id, report.replays);
      if (stale) *entry = EntryFor(finding);
    }
    Mark(finding, report.replays);
  }
  return WriteBaseline(*file_, users_);
}

}  // namespace lockstep
