// Tells that a failure is known with a run or two, where isolating it would take dozens.
#pragma once

#include <optional>

#include "harness/runner/runner.h"
#include "harness/verdict/fault.h"
#include "reports/baseline/active_entries.h"

namespace lockstep {

// The known finding, if the case has all that some entry's trigger asks for, and passes once the
// narrowest part of that trigger is taken away. The case must be a result of IsolateNodes.
std::optional<Finding> ExplainByCounterfactual(Runner& runner, const FailingCase& failing,
                                               const ActiveEntries& entries);

}  // namespace lockstep
