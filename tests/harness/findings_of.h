#pragma once

#include <string>
#include <vector>

#include "harness/api/registry.h"
#include "harness/triage/case_checker.h"
#include "reference/evaluation/evaluate.h"

namespace lockstep {

// What a campaign would find in this one case.
inline std::vector<Finding> FindingsOf(const std::string& target, const Case& test_case,
                                       const ActiveEntries& entries = {}) {
  Runner runner(target);
  Runner witness((std::string(kWitnessName)));
  NodeMemo memo;
  return CaseChecker({runner, witness, {[](const Finding&) { return false; }}, entries})
      .Check({test_case, EvaluateGraph(test_case.graph, test_case.inputs)}, {{RunPlan()}}, memo)
      .findings;
}

}  // namespace lockstep
