// A target may refuse a graph because it lacks one of the nodes, which is no fault, or although it
// has them all. This tells the two apart by asking it about each node alone.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>

#include "harness/runner/run_result.h"

namespace lockstep {

class Runner;

// What a target has already answered.
struct RefusalMemo {
  // By node and spelling. The keys leave out the values of inputs, so these hold for one case only.
  std::map<std::string, std::optional<RunFailure>> nodes;
  // Whether it runs any node of an operator and dtype.
  std::map<std::pair<Op, DType>, bool> pairs;
};

// If the target lacks a node or a respelling of the case, changes `refusal` to kUnsupported and
// lists what it lacks.
void ExplainRefusal(Runner& runner, const Case& test_case, RefusalMemo& memo, RunFailure& refusal);

// Whether the target refuses the user's file for a limit that it states, even without its passes.
bool LacksOperatorOfUserFile(Runner& runner, const Case& test_case);

// Whether the runtime's message says that one of its own assertions has failed. That is a fault
// even where it has no kernel.
bool IsFailedAssertion(const RunFailure& refusal);

// For a case with a sequence: makes it unsupported if the target states a limit, or lacks the step
// alone, or has no variables.
void ExplainRefusalOfSteps(Runner& runner, const Case& test_case, RefusalMemo& memo,
                           RunFailure& refusal);

}  // namespace lockstep
