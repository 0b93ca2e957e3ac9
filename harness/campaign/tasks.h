// Where a campaign's cases come from.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "generators/conformance/suite.h"
#include "harness/formats/loaded_case.h"
#include "harness/verdict/run_plan.h"
#include "reports/model/report.h"

namespace lockstep {

// One case of a campaign.
struct Task {
  EvaluatedCase evaluated;
  // How the named targets run it.
  std::vector<RunPlan> plans = {{}};
  // For check: where it came from, and what its outputs should be, where that is stored.
  std::string path;
  std::vector<StoredOutput> stored_outputs;
  // For check: the model's own file. The case's graph is that model's.
  std::shared_ptr<const UserModel> user_model;
  // For conform.
  bool measures_ulps = false;
};

// It is called on several threads at once, and once for each index.
using TaskSource = std::function<Task(const Config& config, int64_t index)>;

Task RandomTask(const Config& config, int64_t index);
Task ConformanceTask(const ConformanceSuite& suite, int64_t index);
Task UserModelTask(LoadedCase loaded);

}  // namespace lockstep
