// The baselines' entries that hold on one target in one run, as their replays have shown.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "reports/baseline/baseline.h"
#include "reports/model/report.h"

namespace lockstep {

// A baseline that applies to a target.
struct BaselineUse {
  const Baseline* baseline;
  bool shipped;
  // If not, its entries only name the faults.
  bool excuses;
};

struct ActiveEntry {
  const BaselineEntry* entry;
  bool excuses;
  // A flaky entry whose reproducer passed may have passed by chance. It still explains flaky
  // findings, but none that fails every time.
  bool only_flaky;
  // For its own id, and then its patterns.
  std::vector<FindingPattern> triggers;
};

// Whether the failure goes away without this pass.
using PassTest = std::function<bool(const std::string& pass)>;

class ActiveEntries {
 public:
  ActiveEntries() = default;
  // The baselines must outlive this. Entries of an earlier one are preferred.
  ActiveEntries(std::span<const BaselineUse> baselines, const TargetRecord& target,
                std::span<const Replay> replays);

  std::span<const ActiveEntry> entries() const { return entries_; }
  const ActiveEntry* Find(const std::string& id) const;

  // The entry that explains a finding whose isolated case meets these conditions, if there is one.
  const ActiveEntry* Explaining(const Finding& finding, Conditions conditions,
                                const PassTest& needs_pass) const;

  // Whether a new finding must not have this id, since an entry that is still needed has it.
  bool IsTaken(const std::string& id) const;

 private:
  std::vector<ActiveEntry> entries_;
  std::vector<std::string> taken_ids_;
};

// Names the entry in the finding. One that it excuses takes its id, so that each known cause is one
// finding.
void AssignTo(const BaselineEntry& entry, bool excuses, Finding& finding);

}  // namespace lockstep
