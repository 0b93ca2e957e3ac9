// What one case adds to a report's counts.
#pragma once

#include <span>

#include "harness/triage/case_checker.h"
#include "reports/model/tally.h"

namespace lockstep {

// What does not depend on any target: sizes, and how sharp the bounds are.
Tally MeasureCase(const EvaluatedCase& evaluated);

void CountForTarget(const std::string& target, const Graph& graph, const CaseResult& result,
                    Tally& tally);

// A case has its worst outcome on any named target, and a node counts as covered only if it was
// compared on all of them.
void CountOverTargets(const Case& test_case, std::span<const CaseResult> of_named, Tally& tally);

}  // namespace lockstep
