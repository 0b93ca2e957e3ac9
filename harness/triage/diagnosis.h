// Turns a failing case into a finding: simplify the run, isolate, confirm, name, shrink, attribute.
// See docs/findings.md.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/runner/support_probe.h"
#include "harness/triage/counterpart.h"
#include "harness/triage/shared_faults.h"
#include "reports/baseline/active_entries.h"

namespace lockstep {

// What earlier cases have shown of one target. It saves runs, and changes no finding's id.
struct TriageHistory {
  // Whether an earlier case has given this finding. If so, it needs no reproducer.
  std::function<bool(const Finding& finding)> has_reproducer;
  // The ids of faults that have shown on every rerun, and of hangs that have outlasted --timeout.
  std::set<std::string> steady;
  std::set<std::string> confirmed_hangs;
  // By RunAttributes: what StrikesAnyOperator has answered.
  std::map<std::vector<std::string>, bool> strikes_any_operator;
  SharedFaultMemo shared_faults;
};

// All that the failures of one target are examined with.
struct Triage {
  Runner& target;
  Runner& witness;
  TriageHistory history;
  ActiveEntries entries;
  Counterpart counterpart;
  ProbedFormat format;
};

struct Diagnosis {
  Finding finding;
  // The nodes of the original case that the fault needs. None if it lies in no one graph.
  std::vector<NodeId> failing_nodes;
};

// Returns nothing if the failure was a timeout that only the runner's short limit caused. The
// runner has then raised that limit, and the case must be judged again.
std::optional<Diagnosis> Diagnose(Triage& triage, const FailingCase& found);

// The same for a native node, once IsolateNative has made it `isolated`.
std::optional<Diagnosis> DiagnoseNative(Triage& triage, FailingCase isolated);

}  // namespace lockstep
