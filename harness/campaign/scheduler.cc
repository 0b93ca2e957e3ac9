#include "harness/campaign/scheduler.h"

#include <algorithm>
#include <utility>

#include "harness/campaign/finding_folder.h"
#include "harness/campaign/machine.h"
#include "harness/process/interruption.h"
#include "reports/writers/report_folder.h"

namespace lockstep {
namespace {

using namespace std::chrono_literals;

constexpr auto kSaveEvery = 1s;
constexpr auto kObserveEvery = 100ms;
// Bounds the memory of results that wait while one job is stuck in a hang.
constexpr int64_t kMostAhead = 1024;

}  // namespace

Scheduler::Scheduler(Report& report, std::filesystem::path out, const KnownFaults& known,
                     Observer observer, double cpu_start)
    : report_(report),
      out_(std::move(out)),
      known_(known),
      observer_(std::move(observer)),
      cpu_offset_(report_.cpu_seconds - cpu_start),
      start_(Clock::now() - duration_cast<Clock::duration>(Seconds(report_.wall_seconds))),
      last_saved_(Clock::now()),
      handed_out_(report_.tally.outcomes.cases()),
      fewest_cases_(handed_out_ + (report_.complete ? 0 : 1)) {
  report_.complete = false;
  report_.stop_reasons.clear();
  for (Finding& finding : report_.findings) known_.Mark(finding, report_);
  // Write junit.xml and the page too, so that no passing one is left if this process is killed.
  WriteReport(out_, report_);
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
  if (!found && now < last_saved_ + kSaveEvery) return;
  last_saved_ = now;
  WriteReportJson(out_, report_);
}

// The folders come first. If one cannot be written, the report still ends before this case.
bool Scheduler::Merge(TaskResult result) {
  bool found = false;
  for (Finding& finding : result.findings) {
    if (std::ranges::contains(report_.findings, finding.id, &Finding::id)) continue;
    known_.Mark(finding, report_);
    const auto& original = result.originals[finding.id];
    SaveFinding(out_, finding, report_.config, original ? original->file() : ByteView());
    observer_(report_, &finding);
    found = true;
  }
  for (Finding& finding : result.findings) {
    const std::string id = finding.id;
    AddFinding(report_.findings, std::move(finding));
    // It may now have shown on a target for which its entry does not hold.
    Finding& merged = *std::ranges::find(report_.findings, id, &Finding::id);
    if (merged.targets.size() > 1) known_.Mark(merged, report_);
  }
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

bool Scheduler::HasFinding(const std::string& id) const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::contains(report_.findings, id, &Finding::id);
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
