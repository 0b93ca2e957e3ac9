#pragma once

#include <span>
#include <vector>

#include "harness/triage/case_checker.h"
#include "harness/triage/known_faults.h"

namespace lockstep {

// An entry whose near miss fails is off while that failure is examined. It comes back if other
// entries explain the failure, as they may on another variant or processor. It may then explain the
// failure of another's near miss in turn. Returns what no entry explains.
std::vector<Finding> ExamineSurprises(std::span<ReplayedEntry> entries, const KnownFaults& known,
                                      const TargetRecord& target, CaseChecker& checker);

}  // namespace lockstep
