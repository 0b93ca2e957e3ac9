// Finds what a fault needs beside its graph: which parts of the run plan, and which of the target's
// passes.
#pragma once

#include <string>
#include <vector>

#include "harness/triage/reducer.h"
#include "reports/baseline/active_entries.h"

namespace lockstep {

// With `flaky`, each case is run many times, and fails if any run does.
FailureTest TestOn(Runner& runner, const RunPlan& plan, bool flaky = false);

// The failure under the simplest plan that shows one. Most faults need no more than one plain run.
FailingCase WithSimplestPlan(Runner& runner, FailingCase failing);

// The word for it, unless it is a fault of the first run.
std::vector<std::string> AttributesOf(RunSymptom symptom);
// The symptom and the parts of the plan that the fault needs, such as "several threads". Findings'
// ids are hashed from these words.
std::vector<std::string> RunAttributes(const FailingCase& failing);

// Whether nodes of most operators have this symptom under this plan, as they do on a target that
// mishandles every second run.
bool StrikesAnyOperator(Runner& runner, RunSymptom symptom, const RunPlan& plan);

// Whether the fault goes away without the pass.
bool NeedsPass(Runner& runner, const FailingCase& failing, bool flaky, const std::string& pass);
// The same, asked once at most for each pass. The arguments must outlive it.
PassTest TestOfPasses(Runner& runner, const FailingCase& failing, bool flaky);
std::vector<std::string> NeededPasses(Runner& runner, const FailingCase& failing, bool flaky);

}  // namespace lockstep
