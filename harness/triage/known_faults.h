#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "harness/triage/case_checker.h"
#include "reports/baseline/baseline.h"
#include "reports/model/report.h"

namespace lockstep {

// The known faults of PyTorch and of the shipped targets.
const Baseline& BuiltinBaseline();

// The user's baseline, on top of the built-in one.
class KnownFindings {
 public:
  // With `will_update`, the file need not exist yet, but must be writable.
  KnownFindings(std::optional<std::filesystem::path> file, bool will_update);

  // Sets `known` and `note`.
  void Mark(Finding& finding, std::span<const Replay> replays) const;

  // Runs each stored reproducer on the targets of its family.
  std::vector<Replay> ReplayOn(std::span<const Examiner> examiners) const;

  // Rewrites the user's file with the report's new findings and without the fixed ones, and marks
  // the report to match. Returns the backup, if one was made.
  std::optional<std::filesystem::path> Update(Report& report);

 private:
  std::optional<std::filesystem::path> file_;
  Baseline users_;
};

}  // namespace lockstep
