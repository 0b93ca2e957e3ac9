#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "harness/campaign/output_folder.h"
#include "harness/campaign/scheduler.h"
#include "harness/campaign/support_check.h"

namespace lockstep {

struct Campaign {
  // What the command decides. The targets, their limits and their support are filled in here.
  Config config;
  JobSettings job;
  int jobs = 1;
  // The report to go on from.
  std::optional<Report> earlier;
  TaskSource task_for;
  Scheduler::Observer observer;
  ProbeProgress probe_progress;
};

// Runs cases until a limit is reached or a stop is requested, and keeps report.json and the
// findings' folders in `out` up to date meanwhile. Unless the campaign resumes, what an earlier run
// left there is set aside. If a target becomes unusable, the report is incomplete and says why.
Report RunCampaign(Campaign campaign, KnownFaults& known, const OutputFolder& out);

}  // namespace lockstep
