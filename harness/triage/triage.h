#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "harness/runner/support_probe.h"
#include "harness/triage/counterpart.h"
#include "harness/triage/reducer.h"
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
  // The variants of the current failure that have passed, by fingerprint. Each step of its
  // diagnosis may come to the same ones.
  std::map<uint64_t, std::vector<RunPlan>> passed;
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

// Runs no variant again that has passed under this plan.
FailureTest TestUnder(Triage& triage, const RunPlan& plan);

// Reduction must keep the cause. So a failure that needs threads, an arena or other steps must go
// on needing them, and one that only one side of --against has must not become one that both have.
FailureTest TestFor(Triage& triage, const FailingCase& failing, bool flaky = false);

// The test, but every variant passes unrun once that much time has gone by.
FailureTest ForAtMost(Seconds time, FailureTest test);

}  // namespace lockstep
