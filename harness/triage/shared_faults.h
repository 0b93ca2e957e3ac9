// Finds out whether a fault lies in how the target holds a dtype, and not in the operators that
// showed it. See docs/findings.md#causes.
#pragma once

#include <map>
#include <optional>
#include <tuple>

#include "harness/runner/runner.h"
#include "reports/model/finding.h"

namespace lockstep {

// The answers so far, by condition, dtype and number of nodes.
using SharedFaultMemo = std::map<std::tuple<Condition, DType, int64_t>, bool>;

// For a finding that has its reproducer. Nothing unless other operators fail under one of its
// conditions too, and pass without it.
std::optional<SharedFault> FindSharedFault(Runner& runner, const Finding& finding,
                                           SharedFaultMemo& memo);

}  // namespace lockstep
