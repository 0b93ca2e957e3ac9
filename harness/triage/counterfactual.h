// Tells that a failure is known with a run or two, where isolating it would take dozens.
#pragma once

#include <optional>

#include "harness/runner/runner.h"
#include "harness/verdict/fault.h"
#include "reports/baseline/active_entries.h"

namespace lockstep {

struct Explanation {
  // If the case has all that some entry's trigger asks for, and passes once the narrowest part of
  // that trigger is taken away.
  std::optional<Finding> known;
  // What is left to examine. A case may have a value that an entry needs and still fail without it.
  // This is then that second failure, which reduction could otherwise turn back into the known one.
  FailingCase failing;
};

// The case must be one node, or a result of IsolateNodes.
Explanation ExplainByCounterfactual(Runner& runner, FailingCase failing,
                                    const ActiveEntries& entries);

}  // namespace lockstep
