// Turns a failing case into a finding: simplify the run, isolate, confirm, name, shrink, attribute.
// See docs/findings.md.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/verdict/fault.h"

namespace lockstep {

// What earlier cases have shown of one target. It saves runs, and changes no finding's id.
struct TriageHistory {
  // Whether an earlier case has given this id. If so, the finding needs no reproducer.
  std::function<bool(const std::string& id)> has_reproducer;
  // The ids of faults that have shown on every rerun, and of hangs that have outlasted --timeout.
  std::set<std::string> steady;
  std::set<std::string> confirmed_hangs;
  // By RunAttributes: what StrikesAnyOperator has answered.
  std::map<std::vector<std::string>, bool> strikes_any_operator;
};

struct Diagnosis {
  Finding finding;
  // The nodes of the original case that the fault needs. None if it lies in no one graph.
  std::vector<NodeId> failing_nodes;
};

// Returns nothing if the failure was a timeout that only the runner's short limit caused. The
// runner has then raised that limit, and the case must be judged again.
std::optional<Diagnosis> Diagnose(Runner& target, Runner& witness, const FailingCase& failing,
                                  TriageHistory& history);

}  // namespace lockstep
