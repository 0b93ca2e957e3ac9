#include "harness/campaign/scheduler.h"

#include <algorithm>
#include <utility>

#include "harness/campaign/machine.h"
#include "harness/process/interruption.h"
#include "reports/writers/report_folder.h"

namespace lockstep {
namespace {

using namespace std::chrono_literals;

constexpr auto kSaveEvery = 1s;
// A large report is saved less often, so that saving takes at most this part of the time.
constexpr int kWorkPerSave = 200;
constexpr auto kSaveAtLeastEvery = 10s;
constexpr auto kObserveEvery = 100ms;
// Bounds the memory of results that wait while one job is stuck in a hang.
constexpr int64_t kMostAhead = 1024;

bool Holds(const Report& report, const Finding& finding) {
  const auto same = std::ranges::find(report.findings, finding.id, &Finding::id);
  return same != report.findings.end() && PrecedenceOf(*same) <= PrecedenceOf(finding);
}

}  // namespace

Scheduler::Scheduler(Report& report, FindingFolders folders, Observer observer, double cpu_start)
    : report_(report),
      folders_(std::move(folders)),
      observer_(std::move(observer)),
      cpu_offset_(report_.cpu_seconds - cpu_start),
      start_(Clock::now() - duration_cast<Clock::duration>(Seconds(report_.wall_seconds))),
      next_save_(Clock::now() + kSaveEvery),
      handed_out_(report_.tally.outcomes.cases()),
      fewest_cases_(handed_out_ + (report_.complete ? 0 : 1)) {
  report_.complete = false;
  report_.stop_reasons.clear();
  // Write junit.xml and the page too, so that no passing one is left if this process is killed.
  WriteReport(folders_.out, report_);
}

std::optional<int64_t> Scheduler::Next() {
  std::unique_lock lock(mutex_);
  recorded_.wait(
      lock, [&] { return stopped_ || handed_out_ < report_.tally.outcomes.cases() + kMostAhead; });
  const std::optional<double>& limit = report_.config.seconds;
  out_of_time_ = limit && handed_out_ >= fewest_cases_ && Clock::now() - start_ >= Seconds(*limit);
  if (stopped_ || StopRequested() || OutOfCases(handed_out_) || out_of_time_) return std::nullopt;
  return IndexOf(handed_out_++);
}

void Scheduler::Record(int64_t index, TaskResult result) {
  const std::scoped_lock lock(mutex_);
  waiting_.emplace(index, std::move(result));
  bool found = false;
  while (auto next = waiting_.extract(IndexOf(report_.tally.outcomes.cases()))) {
    found |= Merge(std::move(next.mapped()));
  }
  recorded_.notify_all();

  const Clock::time_point now = Clock::now();
  if (!found && now < last_observed_ + kObserveEvery) return;
  last_observed_ = now;
  UpdateTimes();
  observer_(report_, nullptr);
  if (!found && now < next_save_) return;
  WriteReportJson(folders_.out, report_);
  next_save_ = now + std::clamp<Clock::duration>(kWorkPerSave * (Clock::now() - now), kSaveEvery,
                                                 kSaveAtLeastEvery);
}

// The folders come first. If one cannot be written, the report still ends before this case.
bool Scheduler::Merge(TaskResult result) {
  bool found = false;
  for (Finding& finding : result.findings) {
    if (Holds(report_, finding)) continue;
    folders_.Save(report_, finding, result.originals[finding.id]);
    observer_(report_, &finding);
    found = true;
  }
  for (Finding& finding : result.findings) AddFinding(report_.findings, std::move(finding));
  report_.model_runs += result.model_runs;
  report_.models.append_range(result.models);
  report_.unjudged.append_range(result.unjudged);
  report_.unmet_outputs.append_range(result.unmet_outputs);
  report_.tally += result.tally;
  return found;
}

void Scheduler::Stop() {
  const std::scoped_lock lock(mutex_);
  stopped_ = true;
  recorded_.notify_all();
}

bool Scheduler::HasFinding(const Finding& finding) const {
  const std::scoped_lock lock(mutex_);
  return Holds(report_, finding);
}

void Scheduler::Close() {
  UpdateTimes();
  const int64_t recorded = report_.tally.outcomes.cases();
  report_.complete = OutOfCases(recorded) || (out_of_time_ && recorded == handed_out_);
}

int64_t Scheduler::IndexOf(int64_t ordinal) const {
  return ordinal * report_.config.shard.count + report_.config.shard.index;
}

bool Scheduler::OutOfCases(int64_t ordinal) const {
  return report_.config.cases && IndexOf(ordinal) >= *report_.config.cases;
}

void Scheduler::UpdateTimes() {
  report_.wall_seconds = Seconds(Clock::now() - start_).count();
  report_.cpu_seconds = cpu_offset_ + CpuSeconds();
}

}  // namespace lockstep
