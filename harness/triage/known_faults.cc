#include "harness/triage/known_faults.h"

#include <algorithm>
#include <utility>

#include "harness/verdict/whole_graph.h"
#include "specs/io/files.h"

namespace lockstep {
namespace {

// A file that is about to be written may be absent, or as `touch` leaves it.
Baseline ReadForUpdate(const std::filesystem::path& file) {
  const bool blank = !std::filesystem::exists(file) || ReadTextFile(file).empty();
  return blank ? Baseline() : ReadBaseline(file);
}

// Whether the reproducer still fails; nothing if the target does not support it. A user's entry may
// be flaky without saying so, and gets more runs.
std::optional<bool> Reproduces(Runner& runner, Case reproducer, bool shipped) {
  runner.BeginCase();
  reproducer.spelling = reproducer.spelling & runner.DescribedSpellings();
  const RunResult run = runner.Run(reproducer);
  if (FailedAs(run, RunFailure::Kind::kUnsupported)) return std::nullopt;
  // Cycle through the plans in reverse, since the last is the simplest.
  const std::span<const RunPlan> plans = EveryRunPlan();
  size_t runs = 0;
  const auto fails = [&] {
    return FindFault(runner, reproducer, plans.rbegin()[runs++ % plans.size()]).has_value();
  };
  return !run || (shipped ? Runner::FailsSometimes(fails) : runner.FailsEver(fails));
}

// Once an entry's reproducer passes, a finding with its id or patterns is a different fault. The
// exception is a flaky entry, which may have passed by chance: it still explains flaky findings,
// but none that fails every time.
bool Explains(const BaselineEntry& entry, bool shipped, const Finding& finding,
              const std::string& target, std::span<const Replay> replays) {
  const bool has_passed = std::ranges::any_of(replays, [&](const Replay& replay) {
    return replay.id == entry.id && replay.target == target && replay.shipped == shipped &&
           !replay.reproduced;
  });
  return entry.Covers(finding) && (!has_passed || (entry.flaky && finding.flaky));
}

// The entry that explains the finding. One with the finding's own id is preferred to a pattern.
const BaselineEntry* EntryOf(const Baseline* baseline, bool shipped, const Finding& finding,
                             const std::string& target, std::span<const Replay> replays) {
  if (baseline == nullptr) return nullptr;
  const BaselineEntry* found = nullptr;
  for (const BaselineEntry& entry : baseline->entries) {
    if (!Explains(entry, shipped, finding, target, replays)) continue;
    if (entry.id == finding.id) return &entry;
    found = &entry;
  }
  return found;
}

// An entry is dropped only if it is fixed on every variant of the target that replayed it.
bool IsFixedEverywhere(const std::string& id, std::span<const Replay> replays) {
  const auto replayed = [&](bool fixed) {
    return std::ranges::any_of(replays, [&](const Replay& replay) {
      return replay.id == id && !replay.shipped && replay.fixed == fixed;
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

const Baseline* KnownFaults::ShippedFor(const std::string& target) const {
  return settings_.shipped ? settings_.shipped(target) : nullptr;
}

std::vector<Replay> KnownFaults::ReplayOn(Runner& runner) const {
  std::vector<Replay> replays;
  const auto replay_each = [&](const Baseline& baseline, bool shipped) {
    for (const BaselineEntry& entry : baseline.entries) {
      if (!entry.reproducer || entry.family != runner.info().family) continue;
      const std::optional<bool> fails = Reproduces(runner, *entry.reproducer, shipped);
      if (!fails) continue;
      const bool may_never_have_had_it = shipped && !runner.info().variant.empty();
      const bool fixed = !*fails && !entry.flaky && !may_never_have_had_it;
      replays.push_back(
          {entry.id, runner.target(), entry.title, entry.note, fixed, *fails, shipped});
    }
  };
  replay_each(users_, false);
  if (const Baseline* shipped = ShippedFor(runner.target())) replay_each(*shipped, true);
  return replays;
}

void KnownFaults::Mark(Finding& finding, const Report& report) const {
  finding.known = true;
  finding.entry.clear();
  finding.note.clear();
  for (const TargetRecord& target : report.config.targets) {
    if (target.name != finding.target && !std::ranges::contains(finding.targets, target.name))
      continue;
    const auto entry_in = [&](const Baseline* baseline, bool shipped) {
      return EntryOf(baseline, shipped, finding, target.name, report.replays);
    };
    const BaselineEntry* users = entry_in(&users_, false);
    const BaselineEntry* entry = users ? users : entry_in(ShippedFor(target.name), true);
    finding.known &= users != nullptr ||
                     (entry != nullptr && (settings_.shipped_entries_excuse || !target.named));
    if (entry != nullptr) std::tie(finding.entry, finding.note) = std::tie(entry->id, entry->note);
  }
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

std::optional<std::filesystem::path> KnownFaults::Update(Report& report) {
  // People may have edited it during the campaign.
  users_ = ReadForUpdate(*settings_.file);
  UpdateSupport(report);
  std::erase_if(users_.entries, [&](const BaselineEntry& entry) {
    return IsFixedEverywhere(entry.id, report.replays);
  });
  for (Finding& finding : report.findings) {
    Mark(finding, report);
    const auto entry = std::ranges::find(users_.entries, finding.id, &BaselineEntry::id);
    if (IsLostSupport(finding)) {
      // Add no entry, which would also hide the operator's next loss. The new support record
      // accepts this loss.
      finding.known |= !report.support.empty() && report.Started();
    } else if (IsUnattributed(finding)) {
      continue;
    } else if (!finding.known || (entry != users_.entries.end() && !entry->reproducer)) {
      BaselineEntry fresh = EntryFor(finding);
      if (entry == users_.entries.end()) {
        users_.entries.push_back(std::move(fresh));
      } else {
        *entry = std::move(fresh);
      }
      finding.known = true;
      finding.entry = finding.id;
    }
  }
  return WriteBaseline(*settings_.file, users_);
}

}  // namespace lockstep
