#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "harness/campaign/scheduler.h"
#include "harness/campaign/output_folder.h"

namespace lockstep {

struct Campaign {
  // What the command decides. The targets, their limits and their support are filled in here.
  Config config;
  CrewSettings crew;
  int jobs = 1;
  // The report to go on from.
  std::optional<Report> earlier;
  // Called on several threads at once.
  std::function<Task(const Config& config, int64_t index)> task_for;
  Ledger::Observer observer;
};

// Runs cases until a limit is reached or a stop is requested, and keeps report.json and the
// findings' folders in `out` up to date meanwhile. Unless the campaign resumes, what an earlier run
// left there is set aside, once the targets are known to start.
Report RunCampaign(Campaign campaign, const KnownFindings& known, const OutputFolder& out);

}  // namespace lockstep
