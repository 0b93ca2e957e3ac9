// Compares the entries' triggers with a case that has not been isolated, and so has no id yet.
#pragma once

#include <vector>

#include "harness/triage/reducer.h"
#include "reports/baseline/active_entries.h"

namespace lockstep {

struct Trigger {
  const BaselineEntry* entry;
  FindingPattern pattern;
  // Whether it was made from an id. A failure that needs any further attribute has another.
  bool is_exact = false;
};

// A finding that has all of the case's operators and attributes, whether it needs them or not.
Finding UnreducedFinding(const Runner& runner, const FailingCase& failing);

// Those of the excusing entries that the finding meets, if it needs their passes.
std::vector<Trigger> TriggersMetBy(const Runner& runner, const Fault& fault,
                                   const Finding& unreduced, Conditions conditions,
                                   const ActiveEntries& entries);

// The triggers with a tag that a part of the case meets, if the other nodes share no tensor with
// it. Those can only change what memory holds, or the version of the file.
std::vector<Trigger> TriggersMetByPart(const Runner& runner, const FailingCase& failing,
                                       const ActiveEntries& entries);

// Whether meeting the pattern shows that a bounded relaxation clears the fault, or that the target
// names the same cause.
bool IsShownByMatch(const FindingPattern& pattern, const Fault& fault);

// The first of a few small parts of the case that meets a trigger, and fails as the whole does.
// Without one, the case as it is. This saves trying each of its nodes.
FailingCase CutToTrigger(const Runner& runner, FailingCase failing, const ActiveEntries& entries,
                         const FailureTest& test);

}  // namespace lockstep
