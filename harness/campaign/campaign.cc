#include "harness/campaign/campaign.h"

#include <exception>
#include <thread>
#include <utility>

#include "harness/campaign/machine.h"
#include "harness/process/heap.h"
#include "harness/process/interruption.h"

namespace lockstep {
namespace {

Config CompleteConfig(const Campaign& campaign, Crew& crew) {
  Config config = campaign.config;
  config.targets = crew.Records();
  config.timeout_seconds = campaign.crew.timeout.count();
  config.memory_mib = campaign.crew.memory_mib;
  config.support = crew.CommonSupport(
      config.paths.empty() ? std::optional(Support::Of(config.ops, config.dtypes)) : std::nullopt);
  if ((config.support & Support::Of(config.ops, config.dtypes)).dtypes().empty()) {
    throw TargetUnavailable("the targets have no chosen operator and dtype in common");
  }
  return config;
}

std::optional<std::string> ObstacleToResuming(const Report& earlier, const Config& config) {
  if (auto difference = Difference(earlier.config, config)) return difference;
  const Shard& shard = earlier.config.shard;
  if (config.shard != shard) return std::format("it is shard {}", shard.index);
  const int64_t done = earlier.tally.outcomes.cases();
  const int64_t last_index = (done - 1) * shard.count + shard.index;
  if (config.cases && last_index >= *config.cases) {
    return std::format("it has already run case {}, so --cases must be more than that", last_index);
  }
  return std::nullopt;
}

// What a release decides may change with the next. What the user chose must still agree.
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

Report StartingReport(Config config, std::optional<Report> earlier, const OutputFolder& out) {
  if (!earlier) return {.environment = DescribeEnvironment(), .config = std::move(config)};
  Upgrade(*earlier, config);
  if (const auto obstacle = ObstacleToResuming(*earlier, config)) {
    Fail("cannot resume the campaign in {:?}: {}", out.path().native(), *obstacle);
  }
  earlier->config = std::move(config);
  return *std::move(earlier);
}

}  // namespace

Report RunCampaign(Campaign campaign, const KnownFindings& known, const OutputFolder& out) {
  const double cpu_start = CpuSeconds();
  std::optional<Ledger> ledger;
  const auto reported = [&](const std::string& id) { return ledger->HasFinding(id); };
  std::optional<Crew> first_crew(std::in_place, campaign.crew, reported);

  const Config config = CompleteConfig(campaign, *first_crew);
  const bool resumes = campaign.earlier.has_value();
  Report report = StartingReport(config, std::move(campaign.earlier), out);
  report.replays = known.ReplayOn(first_crew->named());
  if (!resumes) out.SetReportAside();
  ledger.emplace(std::move(report), out.path(), known, campaign.observer, cpu_start);

  std::vector<std::exception_ptr> errors(campaign.jobs);
  const auto work = [&](int job, std::optional<Crew>& crew) {
    try {
      if (!crew) crew.emplace(campaign.crew, reported);
      while (const std::optional<int64_t> index = ledger->Claim()) {
        ledger->Enter(*index, crew->Run(campaign.task_for(config, *index), *index));
        TrimHeapNowAndThen();
      }
    } catch (const Interrupted&) {
      ledger->Stop();
    } catch (...) {
      errors[job] = std::current_exception();
      ledger->Stop();
    }
    crew.reset();
  };
  {
    std::vector<std::jthread> threads;
    for (int job = 1; job < campaign.jobs; ++job) {
      threads.emplace_back([&, job] {
        std::optional<Crew> crew;
        work(job, crew);
      });
    }
    work(0, first_crew);
  }
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
  return ledger->Close();
}

}  // namespace lockstep
