// What `check` asks of a user's model, beside the verdicts that every case gets.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/campaign/tasks.h"
#include "harness/verdict/error_ratio.h"

namespace lockstep {

// A finding if the target's error on a deep network is many times PyTorch's.
std::optional<Finding> CheckErrorRatio(const ErrorRatio& rule, const Case& test_case,
                                       Runner& target, Runner& witness);

// One message for each stored output that the target does not meet. Outputs that PyTorch computed
// are skipped if PyTorch is itself wrong on the case.
std::vector<std::string> CheckStoredOutputs(const Task& task, const Case& test_case, Runner& target,
                                            bool pytorch_is_wrong);

// The passes for which switching off that one alone makes the model pass the whole-graph verdict.
std::vector<std::string> PassesThatAvoid(std::span<const std::string> passes, const Task& task,
                                         const Case& test_case, Runner& target);

}  // namespace lockstep
