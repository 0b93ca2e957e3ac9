// Turns a failing case into a finding: simplify the run, isolate, confirm, name, shrink, attribute.
// See docs/findings.md.
#pragma once

#include <optional>
#include <vector>

#include "harness/triage/triage.h"

namespace lockstep {

struct Diagnosis {
  Finding finding;
  // The nodes of the original case that the fault needs. None if it lies in no one graph.
  std::vector<NodeId> failing_nodes;
};

// Returns nothing if the failure was a timeout that only the runner's short limit caused. The
// runner has then raised that limit, and the case must be judged again.
std::optional<Diagnosis> Diagnose(Triage& triage, const FailingCase& found);

// The quick test for a native node.
std::optional<Diagnosis> IfKnownNative(Triage& triage, const FailingCase& failing);

// As Diagnose, for a native node, once IsolateNative has made it `isolated`.
std::optional<Diagnosis> DiagnoseNative(Triage& triage, FailingCase isolated);

}  // namespace lockstep
