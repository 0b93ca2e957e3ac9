#pragma once

#include "harness/triage/reducer.h"

namespace lockstep {

// Removes the steps, state and named dimensions that the fault does not need. Its symptom may then
// be a simpler one.
FailingCase IsolateSteps(FailingCase failing, const FailureTest& test);

}  // namespace lockstep
