// The graph of a native node only says what the node means, and an edit of it loses the file. So
// such a case is reduced by its format's own edits.
#pragma once

#include <optional>
#include <vector>

#include "harness/runner/support_probe.h"
#include "harness/verdict/fault.h"
#include "reports/baseline/active_entries.h"

namespace lockstep {

// The finding of an entry whose trigger the node meets, if it passes without each of that trigger's
// tags. A trigger without tags must tell the cause in another way.
std::optional<Finding> ExplainNative(Runner& target, const ProbedFormat& format,
                                     const FailingCase& failing, const ActiveEntries& entries);

// The plainest node that fails in the same way.
FailingCase IsolateNative(FailingCase failing, Runner& target, const ProbedFormat& format);

// With Condition::kFewSuchNodes if that holds, which takes a few runs.
Conditions ShownConditionsOfNative(Runner& target, const ProbedFormat& format,
                                   const FailingCase& failing);

// A few nodes of its operator and dtype, with no other tags, that the target gets right.
std::vector<Case> NearMissesOfNative(Runner& target, const ProbedFormat& format,
                                     const Case& native);

// Its graph, if the writer makes the same operator of that and the target then gives the same wrong
// answer. The fault is then one that graphs show too, and may be known from them.
std::optional<FailingCase> AsWrittenGraph(const FailingCase& failing, Runner& target,
                                          const ProbedFormat& format);

}  // namespace lockstep
