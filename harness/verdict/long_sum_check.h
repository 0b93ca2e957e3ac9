// Holds long sums to the error that adding their terms really makes. See docs/verdict.md#long-sums.
#pragma once

#include <optional>
#include <span>

#include "harness/verdict/fault.h"

namespace lockstep {

// The first output that a long sum makes from leaves, and that is outside its likely bounds.
std::optional<Fault> UnlikelySum(const Case& test_case, std::span<const Tensor> outputs,
                                 const Contract& contract);

// The same, but only if the target's sum is also unlikely on fresh terms of random sign. The case's
// own terms may be arranged against the target's order of adding, which is no fault.
std::optional<Fault> InexactLongSum(Runner& runner, const Case& test_case,
                                    std::span<const Tensor> outputs, const RunOptions& options);

}  // namespace lockstep
