// Judges a user's model on one target: the production run, each node, and segments. See
// docs/verdict.md#your-own-model.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "harness/check/model_under_check.h"
#include "harness/triage/case_checker.h"
#include "reports/model/report.h"

namespace lockstep {

struct ModelResult {
  CaseResult checked;
  ModelRecord record;
  // Of the production run. Empty if it gave none.
  std::vector<Tensor> outputs;
  // If that run is wrong: under which plan.
  std::optional<RunPlan> failed_plan;
  // As in Production.
  std::vector<Bounds> allowed;
};

struct ModelCheckHooks {
  // Tells the user of the first failure, and of progress. It takes one line.
  std::function<void(const std::string&)> tell;
  // Decides whether a baseline excuses a finding that triage has not seen.
  std::function<void(Finding&)> mark;
};

ModelResult CheckModel(CaseChecker& checker, const ModelUnderCheck& model,
                       std::span<const RunPlan> plans, const ModelCheckHooks& hooks);

}  // namespace lockstep
