// What a new finding shows of its cause: the patterns that its entry gets. See
// docs/findings.md#causes.
#pragma once

#include <vector>

#include "reports/baseline/pattern.h"

namespace lockstep {

// What all of the symptom's cases have in common with its shrunk reproducer. If that is nothing,
// though the reproducer does need something, then several faults share the id. Their sets are kept
// apart, since together they would excuse every failure with that id.
std::vector<Conditions> NeededConditions(const Symptom& symptom, Conditions of_reproducer);

// A failure that meets any one of them may have the same cause.
std::vector<FindingPattern> TriggersOfCause(const Finding& finding);

}  // namespace lockstep
