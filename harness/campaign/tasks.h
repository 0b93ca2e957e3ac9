// Where a campaign's cases come from.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "generators/cases/pieces.h"
#include "generators/conformance/suite.h"
#include "harness/check/model_under_check.h"
#include "harness/verdict/run_plan.h"
#include "reports/model/report.h"

namespace lockstep {

// One case of a campaign.
struct Task {
  EvaluatedCase evaluated;
  // How the named targets run it.
  std::vector<RunPlan> plans = {{}};
  // For check, in place of `evaluated`.
  std::shared_ptr<const ModelUnderCheck> model;
  // For conform.
  bool measures_ulps = false;
  SampledChecks checks;
};

// It is called on several threads at once, and once for each index.
using TaskSource = std::function<Task(const Config& config, int64_t index)>;

// With any models, the cases are pieces of those.
Task RandomTask(std::span<const SourceModel> models, const Config& config, int64_t index);
Task ConformanceTask(const ConformanceSuite& suite, int64_t index);
Task UserModelTask(LoadedCase loaded);

}  // namespace lockstep
