#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "harness/campaign/finding_folder.h"
#include "harness/campaign/job.h"

namespace lockstep {

// Hands out a campaign's cases to its jobs, and records their results in the report in order. So a
// saved report always covers the cases up to some index with no gaps, whatever the number of jobs.
// Resuming from it loses no case and counts none twice.
class Scheduler {
 public:
  // Called now and then, and with each finding as it is first recorded.
  using Observer = std::function<void(const Report& report, const Finding* first_seen)>;

  // `report` is new, or the one to resume, and must outlive this. `cpu_start` is CpuSeconds() from
  // before any worker.
  Scheduler(Report& report, FindingFolders folders, Observer observer, double cpu_start);

  // The next case's index. Nothing once a limit is reached or the campaign is stopping.
  std::optional<int64_t> Next();
  // Throws if the report cannot be saved.
  void Record(int64_t index, TaskResult result);
  // After this no case is handed out.
  void Stop();

  // Whether the report has its id, with a reproducer that this one would not replace.
  bool HasFinding(const Finding& finding) const;

  // Once the jobs have ended. The report is complete if a limit was reached, and every case that
  // was handed out has been recorded.
  void Close();

 private:
  using Clock = std::chrono::steady_clock;

  int64_t IndexOf(int64_t ordinal) const;
  bool OutOfCases(int64_t ordinal) const;
  void UpdateTimes();
  // Returns whether it has a finding that the report lacked.
  bool Merge(TaskResult result);

  Report& report_;
  FindingFolders folders_;
  Observer observer_;
  double cpu_offset_;
  Clock::time_point start_;
  Clock::time_point next_save_;
  Clock::time_point last_observed_;

  mutable std::mutex mutex_;
  std::condition_variable recorded_;
  int64_t handed_out_;
  // The time limit is ignored until this many cases have been handed out. Otherwise a campaign that
  // was stopped during a hang, with no time left, would finish on resuming without running that
  // case.
  int64_t fewest_cases_;
  bool out_of_time_ = false;
  // By index: results that wait for an earlier case.
  std::map<int64_t, TaskResult> waiting_;
  bool stopped_ = false;
};

}  // namespace lockstep
