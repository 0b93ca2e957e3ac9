#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/runner/runner.h"
#include "reports/baseline/baseline.h"
#include "reports/model/report.h"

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

  // Runs the stored reproducers of the target's family.
  std::vector<Replay> ReplayOn(Runner& runner) const;

  // Sets `known`, `entry` and `note`, by the report's settings and replays.
  void Mark(Finding& finding, const Report& report) const;

  // What the target supported: the user's record if there is one, else the shipped one, else null.
  const SupportRecord* SupportOf(const std::string& target, const std::string& key) const;

  // Rewrites the user's file with the report's new findings and its targets' support, and without
  // the fixed entries. Marks the report to match. Returns the backup, if one was made.
  std::optional<std::filesystem::path> Update(Report& report);

 private:
  const Baseline* ShippedFor(const std::string& target) const;
  void UpdateSupport(const Report& report);

  BaselineSettings settings_;
  Baseline users_;
};

}  // namespace lockstep
