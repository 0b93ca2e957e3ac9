#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/triage/replay.h"
#include "reports/baseline/active_entries.h"

namespace lockstep {

struct BaselineSettings {
  // The user's.
  std::optional<std::filesystem::path> file;
  // With this, the file need not exist yet, but must be writable.
  bool update = false;
  // Whether a shipped entry excuses a finding against a named target. If not, the finding gets the
  // entry's id and note, but stays new.
  bool shipped_entries_excuse = true;
  // The shipped baseline of a target, by the name that --target takes. Null if it has none.
  std::function<const Baseline*(const std::string& target)> shipped;
};

// The user's baseline, and those that come with the shipped targets.
class KnownFaults {
 public:
  explicit KnownFaults(BaselineSettings settings);

  bool will_update() const { return settings_.update; }
  bool IsShipped(const std::string& target) const { return ShippedFor(target) != nullptr; }
  bool has_users_baseline() const { return settings_.file.has_value(); }
  // For a marked report of a run that had no baseline: whether it shows all that replaying the
  // user's would have. Each entry in use must be its finding's own, and no support may be lost.
  bool IsConfirmedBy(const Report& report) const;

  // Runs the stored cases of the target's family. If the user's file is to be updated, this also
  // records what its entries of version 1 lack.
  std::vector<ReplayedEntry> ReplayOn(Runner& runner, OpSet chosen, const std::string& cpu);

  // Valid until Update.
  ActiveEntries EntriesOn(const TargetRecord& target, std::span<const Replay> replays) const;

  // Sets `known`, `entry` and `note` from what the finding records, for when its cases cannot be
  // run: it comes from a saved report, or it has no failing case.
  void Mark(Finding& finding, const Config& config, std::span<const Replay> replays) const;

  // What the target supported: the user's record if there is one, else the shipped one, else null.
  const SupportRecord* SupportOf(const std::string& target, const std::string& key) const;

  // Rewrites the user's file with the report's new findings and its targets' support, and without
  // the fixed entries. Marks the report to match. Returns the backup, if one was made.
  std::optional<std::filesystem::path> Update(Report& report);

 private:
  const Baseline* ShippedFor(const std::string& target) const;
  std::vector<BaselineUse> BaselinesOf(const std::string& target, bool named) const;
  void UpdateSupport(const Report& report);
  void Accept(Report& report, const Finding& cause);

  BaselineSettings settings_;
  Baseline users_;
  // By id: the user's entries that ReplayOn has completed.
  std::map<std::string, BaselineEntry> completed_;
};

}  // namespace lockstep
