// Runs an entry's stored cases again, to see whether it still describes the target.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/runner/runner.h"
#include "reports/baseline/baseline.h"
#include "reports/model/report.h"

namespace lockstep {

struct ReplayedEntry {
  Replay replay;
  // The near misses that now fail, or the reproducer if it fails in another way.
  std::vector<Case> surprises;
};

// Nothing if the entry has no reproducer that this target supports. Near misses are run only if
// all their operators are among `chosen`.
std::optional<ReplayedEntry> ReplayEntry(Runner& runner, const BaselineEntry& entry, bool shipped,
                                         OpSet chosen, const std::string& cpu);

// Gives an entry of version 1 all that this version records. `replay` must have reproduced it.
void CompleteEntry(Runner& runner, const Replay& replay, const std::string& cpu,
                   BaselineEntry& entry);

}  // namespace lockstep
