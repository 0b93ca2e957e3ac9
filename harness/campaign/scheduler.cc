#include "harness/campaign/scheduler.h"

#include <algorithm>
#include <utility>

#include "harness/campaign/machine.h"
#include "harness/campaign/finding_model.h"
#include "harness/process/interruption.h"
#include "reports/writers/report_folder.h"

namespace lockstep {
namespace {

using namespace std::chrono_literals;

constexpr auto kSaveEvery = 1s;
constexpr auto kObserveEvery = 100ms;
// Bounds the memory of results that wait while one job sits out a hang.
constexpr int64_t kMostAhead = 1024;

}  // namespace

Ledger::Ledger(Report report, std::filesystem::path out, const KnownFindings& known,
               Observer observer, double cpu_start)
    : report_(std::move(report)),
      out_(std::move(out)),
      known_(known),
      observer_(std::move(observer)),
      cpu_offset_(report_.cpu_seconds - cpu_start),
      start_(Clock::now() - duration_cast<Clock::duration>(Seconds(report_.wall_seconds))),
      last_saved_(Clock::now()),
      claimed_(report_.tally.outcomes.cases()) {
  report_.complete = false;
  for (Finding& finding : report_.findings) known_.Mark(finding, report_.replays);
  WriteReportJson(out_, report_);
}

std::optional<int64_t> Ledger::Claim() {
  std::unique_lock lock(mutex_);
  entered_.wait(lock,
                [&] { return stopped_ || claimed_ < report_.tally.outcomes.cases() + kMostAhead; });
  if (stopped_ || StopRequested() || OutOfCases(claimed_) || OutOfTime()) return std::nullopt;
  return IndexOf(claimed_++);
}

void Ledger::Enter(int64_t index, TaskResult result) {
  const std::scoped_lock lock(mutex_);
  waiting_.emplace(index, std::move(result));
  bool found = false;
  while (auto next = waiting_.extract(IndexOf(report_.tally.outcomes.cases()))) {
    found |= Merge(std::move(next.mapped()));
  }
  entered_.notify_all();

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
bool Ledger::Merge(TaskResult result) {
  bool found = false;
  for (Finding& finding : result.findings) {
    if (std::ranges::contains(report_.findings, finding.id, &Finding::id)) continue;
    known_.Mark(finding, report_.replays);
    WriteFindingFolder(out_, finding);
    WriteFindingModel(out_, finding, report_.config, result.originals[finding.id]);
    observer_(report_, &finding);
    found = true;
  }
  for (Finding& finding : result.findings) AddFinding(report_.findings, std::move(finding));
  report_.unmet_outputs.append_range(result.unmet_outputs);
  report_.tally += result.tally;
  return found;
}

void Ledger::Stop() {
  const std::scoped_lock lock(mutex_);
  stopped_ = true;
  entered_.notify_all();
}

bool Ledger::HasFinding(const std::string& id) const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::contains(report_.findings, id, &Finding::id);
}

Report Ledger::Close() {
  UpdateTimes();
  report_.complete = OutOfCases(report_.tally.outcomes.cases()) || OutOfTime();
  return std::move(report_);
}

int64_t Ledger::IndexOf(int64_t ordinal) const {
  return ordinal * report_.config.shard.count + report_.config.shard.index;
}

bool Ledger::OutOfCases(int64_t ordinal) const {
  return report_.config.cases && IndexOf(ordinal) >= *report_.config.cases;
}

bool Ledger::OutOfTime() const {
  return report_.config.seconds && Clock::now() - start_ >= Seconds(*report_.config.seconds);
}

void Ledger::UpdateTimes() {
  report_.wall_seconds = Seconds(Clock::now() - start_).count();
  report_.cpu_seconds = cpu_offset_ + CpuSeconds();
}

}  // namespace lockstep
