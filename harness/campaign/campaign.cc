#include "harness/campaign/campaign.h"

#include <exception>
#include <ranges>
#include <thread>
#include <utility>

#include "harness/campaign/finding_folder.h"
#include "harness/campaign/machine.h"
#include "harness/process/heap.h"
#include "harness/process/interruption.h"

namespace lockstep {
namespace {

TargetRecord Describe(const Job::Member& member) {
  const TargetInfo& info = member.runner.info();
  return {member.runner.target(),
          info.family,
          info.version,
          member.named,
          info.contract,
          info.notes,
          info.format,
          info.workarounds,
          {},
          info.variant};
}

// A merge starts no targets. So the first shard always records their support, in case the merge is
// asked to update a baseline.
bool RecordsSupport(const Config& config, const KnownFaults& known) {
  return known.will_update() || (config.shard.count > 1 && config.shard.index == 0);
}

// Fills in all that the report has before its first case. Throws TargetUnavailable if there is
// nothing to run, and leaves the findings that say so.
void AskTargets(Job& job, KnownFaults& known, const ProbeProgress& progress, Report& report) {
  Config& config = report.config;
  config.targets.assign_range(job.members() | std::views::transform(Describe));
  Support common = Support::Of();
  for (auto [member, record] : std::views::zip(job.members(), config.targets)) {
    if (!member.named) continue;
    Runner& runner = member.runner;
    // A user's model brings its own operators.
    SupportCheck check = config.paths.empty()
                             ? CheckSupport(runner, member.format, member.lost_support, config,
                                            known.IsShipped(runner.target()), progress)
                             : SupportCheck{runner.info().support};
    for (Finding& finding : check.findings) {
      finding.target_path = member.path;
      known.Mark(finding, config, {});
      AddFinding(report.findings, std::move(finding));
    }
    if (check.runs_nothing) {
      throw TargetUnavailable(StrFormat("target {:?} runs none of the operators: {}",
                                        runner.target(), *check.runs_nothing));
    }
    record.refused_spellings = NamesOf(check.refused_spellings);
    common = common & check.support;
    // With `"probe": false` a survey would take hours, and each refusal is a finding anyway.
    const bool is_surveyed = runner.info().probed || !runner.info().needs_only_file;
    if (config.paths.empty() && is_surveyed && RecordsSupport(config, known)) {
      report.support[SupportKey(runner.info())] = RecordSupport(
          runner, member.format, check.support & Support::Of(config.ops, config.dtypes), progress);
    }
  }
  if ((common & Support::Of(config.ops, config.dtypes)).dtypes().empty()) {
    throw TargetUnavailable("the targets have no chosen operator and dtype in common");
  }
  job.ReplayBaselines(known, report);
  config.support = common;
}

std::optional<std::string> ObstacleToResuming(const Report& earlier, const Config& config) {
  if (auto difference = Difference(earlier.config, config)) return difference;
  const Shard& shard = earlier.config.shard;
  if (config.shard != shard) return StrFormat("it is shard {}", shard.index);
  const int64_t done = earlier.tally.outcomes.cases();
  const int64_t last_index = (done - 1) * shard.count + shard.index;
  if (config.cases && last_index >= *config.cases) {
    return StrFormat("it has already run case {}, so --cases must be more than that", last_index);
  }
  return std::nullopt;
}

// Lets a campaign from another release resume. The generator, the support and the targets'
// descriptions may differ between releases, so the current ones are taken. The user's settings must
// still agree.
void Upgrade(Report& earlier, const Config& config) {
  const Environment now = DescribeEnvironment();
  if (earlier.environment.lockstep_version == now.lockstep_version) return;
  earlier.environment = now;
  earlier.config.generator_version = config.generator_version;
  earlier.config.support = config.support;
  if (std::ranges::equal(earlier.config.targets, config.targets, {}, &TargetRecord::name,
                         &TargetRecord::name)) {
    earlier.config.targets = config.targets;
  }
}

// The earlier report, with the limits and the replays of this part.
Report Resumed(Report earlier, const Report& now, const KnownFaults& known,
               const FindingFolders& folders) {
  Upgrade(earlier, now.config);
  if (const auto obstacle = ObstacleToResuming(earlier, now.config)) {
    Fail("cannot resume the campaign in {:?}: {}", folders.out.native(), *obstacle);
  }
  earlier.config = now.config;
  earlier.replays = now.replays;
  earlier.had_baseline = now.had_baseline;
  earlier.model_runs += now.model_runs;
  for (Finding& finding : earlier.findings) known.Mark(finding, now.config, now.replays);
  if (!now.support.empty()) earlier.support = now.support;
  for (const Finding& finding : now.findings) {
    if (std::ranges::contains(earlier.findings, finding.id, &Finding::id)) continue;
    folders.Save(now, finding);
    AddFinding(earlier.findings, finding);
  }
  return earlier;
}

// Why the work stopped early, if it did. Bad input, and files that cannot be written, still throw.
std::optional<std::string> StopReasonOf(const std::function<void()>& work) {
  try {
    work();
    return std::nullopt;
  } catch (const Error&) {
    throw;
  } catch (const std::filesystem::filesystem_error&) {
    throw;
  } catch (const TargetUnavailable& error) {
    return error.what();
  } catch (const Interrupted& error) {
    return error.what();
  } catch (const std::exception& error) {
    return StrFormat("internal error: {}", error.what());
  }
}

// The calling thread takes the first job, which has started already.
void RunJobs(const Campaign& campaign, const Config& config, std::span<const Replay> replays,
             Scheduler& scheduler, std::optional<Job>& first,
             const std::function<void(std::optional<Job>&)>& start) {
  std::vector<std::exception_ptr> errors(campaign.jobs);
  const auto work = [&](int number, std::optional<Job>& job) {
    try {
      if (!job) start(job);
      job->Begin(config, replays);
      while (const std::optional<int64_t> index = scheduler.Next()) {
        scheduler.Record(*index, job->Run(campaign.task_for(config, *index), *index));
        TrimHeapNowAndThen();
      }
    } catch (...) {
      errors[number] = std::current_exception();
      scheduler.Stop();
    }
    job.reset();
  };
  {
    std::vector<std::jthread> threads;
    for (int number = 1; number < campaign.jobs; ++number) {
      threads.emplace_back([&, number] {
        std::optional<Job> job;
        work(number, job);
      });
    }
    work(0, first);
  }
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace

Report RunCampaign(Campaign campaign, KnownFaults& known, const OutputFolder& out) {
  const double cpu_start = CpuSeconds();
  if (!campaign.earlier) out.SetReportAside();
  Report report = {.environment = DescribeEnvironment(), .config = campaign.config};
  report.had_baseline = known.has_users_baseline();
  report.config.support = {};
  report.config.timeout_seconds = campaign.job.limits.timeout.count();
  report.config.memory_mib = campaign.job.limits.memory_mib;
  report.config.against = campaign.job.against;
  report.config.targets.clear();
  for (const std::string& name : campaign.job.targets) report.config.targets.push_back({name});

  std::optional<Scheduler> scheduler;
  const auto start = [&](std::optional<Job>& job) {
    job.emplace(campaign.job, known, [&](const Finding& finding) {
      return scheduler && scheduler->HasFinding(finding);
    });
  };
  std::optional<Job> first;
  std::optional<std::string> reason = StopReasonOf([&] {
    start(first);
    AskTargets(*first, known, campaign.probe_progress, report);
  });
  const FindingFolders folders = {out.path(), campaign.job.repro_files};
  if (campaign.earlier) {
    report = reason ? *std::move(campaign.earlier)
                    : Resumed(*std::move(campaign.earlier), report, known, folders);
  } else {
    for (const Finding& finding : report.findings) folders.Save(report, finding);
  }
  if (reason) {
    report.complete = false;
    report.stop_reasons = {*reason};
    return report;
  }

  scheduler.emplace(report, folders, campaign.observer, cpu_start);
  const Config config = report.config;
  reason =
      StopReasonOf([&] { RunJobs(campaign, config, report.replays, *scheduler, first, start); });
  scheduler->Close();
  if (!report.complete) report.stop_reasons = {reason.value_or(Interrupted().what())};
  return report;
}

}  // namespace lockstep
