// The commands that write a report.
#include <algorithm>
#include <print>
#include <thread>
#include <utility>

#include "generators/conformance/invalid_nodes.h"
#include "generators/conformance/suite.h"
#include "generators/generator.h"
#include "harness/campaign/campaign.h"
#include "harness/cli/console.h"
#include "harness/cli/flag_values.h"
#include "harness/campaign/finding_model.h"
#include "harness/process/interruption.h"
#include "reference/evaluate.h"
#include "reports/model/merge.h"
#include "reports/writers/report_folder.h"

namespace lockstep::cli {
namespace {

int Conclude(Report report, const ReportFlags& flags, KnownFindings& known,
             const OutputFolder& out) {
  WriteReport(out.path(), report);
  if (flags.update_baseline) {
    const auto backup = known.Update(report);
    std::println("Updated {:?}{}", flags.baseline->native(),
                 backup ? std::format("; the earlier file is {:?}", backup->native()) : "");
    WriteReport(out.path(), report);
  }
  PrintSummary(report, out);
  return ExitStatus(report);
}

int Run(Campaign campaign, const CampaignFlags& flags, KnownFindings& known,
        const OutputFolder& out) {
  campaign.jobs = flags.jobs.value_or(std::max<int>(std::thread::hardware_concurrency(), 1));
  if (campaign.config.cases) {
    campaign.jobs = static_cast<int>(std::min<int64_t>(campaign.jobs, *campaign.config.cases));
  }
  campaign.observer = ProgressDisplay();
  StopOnSignals();
  Report report = RunCampaign(std::move(campaign), known, out);
  return Conclude(std::move(report), flags.report, known, out);
}

CrewSettings CrewOf(const Config& config) {
  CrewSettings crew = {{}, Seconds(config.timeout_seconds), config.memory_mib};
  for (const TargetRecord& target : config.targets) {
    if (target.named) crew.targets.push_back(target.name);
  }
  return crew;
}

template <class Set>
void ParseInto(Set& set, const std::vector<std::string>& names, auto parse) {
  if (!names.empty()) set = {};
  for (const std::string& name : names) set.Insert(parse(name));
}

void Select(const SelectionFlags& flags, Config& config) {
  ParseInto(config.ops, flags.ops, ParseOp);
  ParseInto(config.dtypes, flags.dtypes, ParseDType);
  if (Support::Of(config.ops, config.dtypes).dtypes().empty()) {
    Fail("none of the operators {:n} admits any of the dtypes {}", config.ops.Members(),
         config.dtypes);
  }
}

Config DefaultFuzzConfig() {
  return {.nodes = GeneratorSettings().nodes,
          .ops = OpSet::All(),
          .dtypes = kAllDTypes,
          .cases = kDefaultCases};
}

// The flags that were given, on top of `config`.
Config ApplyFuzzFlags(const FuzzFlags& flags, Config config) {
  config.command = "fuzz";
  config.generator_version = kGeneratorVersion;
  if (flags.seed) config.seed = ParseSeed(*flags.seed);
  config.nodes = flags.nodes.value_or(config.nodes);
  Select(flags.selection, config);
  if (flags.shard) config.shard = ParseShard(*flags.shard);
  if (flags.cases || flags.time) {
    config.cases = flags.cases;
    config.seconds = flags.time.transform(
        [](const std::string& text) { return ParseDuration("--time", text).count(); });
  }
  if (flags.campaign.report.update_baseline && config.shard.count > 1) {
    Fail("shards would overwrite each other's baseline; give --update-baseline to merge instead");
  }
  return config;
}

Task GeneratedTask(const Config& config, int64_t index) {
  const Support support = config.support & Support::Of(config.ops, config.dtypes);
  const Spelling spelling = RandomSpelling(config.seed, index);
  std::vector<Dialect> dialects;
  for (const TargetRecord& target : config.targets) {
    if (!target.format.empty()) dialects.push_back(FindFormat(target.format).dialect(spelling));
  }
  Task task = {GenerateCase({config.seed, config.nodes, support, dialects}, index)};
  task.evaluated.test_case.spelling = spelling;
  return task;
}

}  // namespace

int Fuzz(const FuzzFlags& flags, const TargetRegistry& registry) {
  const auto& [report_flags, target_flags, jobs] = flags.campaign;
  // Bad flags are refused before the folder is touched.
  Campaign campaign = {.config = ApplyFuzzFlags(flags, DefaultFuzzConfig()),
                       .crew = ApplyTargetFlags(target_flags, registry),
                       .task_for = GeneratedTask};
  KnownFindings known(report_flags.baseline, report_flags.update_baseline);
  const OutputFolder out(report_flags.out, LogSetAside);
  if (flags.resume && out.HasReport()) {
    if (out.IsMerged()) {
      Fail("{:?} holds a merged report; resume each shard and merge again", out.path().native());
    }
    campaign.earlier = ReadReport(out.path());
    if (const std::string& version = campaign.earlier->environment.lockstep_version;
        version != LOCKSTEP_VERSION) {
      Log(std::format("Lockstep {} began this campaign, and may have drawn other cases", version));
    }
    campaign.config = ApplyFuzzFlags(flags, campaign.earlier->config);
    campaign.crew = ApplyTargetFlags(target_flags, registry, CrewOf(campaign.earlier->config));
  }
  return Run(std::move(campaign), flags.campaign, known, out);
}

int Conform(const ConformFlags& flags, const TargetRegistry& registry) {
  const auto& [report_flags, target_flags, jobs] = flags.campaign;
  Campaign campaign = {.config = {.command = "conform",
                                  .generator_version = kGeneratorVersion,
                                  .ops = OpSet::All(),
                                  .dtypes = kAllDTypes},
                       .crew = ApplyTargetFlags(target_flags, registry)};
  Select(flags.selection, campaign.config);
  const ConformanceSuite suite(Support::Of(campaign.config.ops, campaign.config.dtypes));
  campaign.config.cases = suite.size();
  campaign.task_for = [&](const Config& /*config*/, int64_t index) {
    Task task = {.evaluated = suite.CaseAt(index), .measures_ulps = !suite.SweepsLengths(index)};
    task.evaluated.test_case.spelling = RandomSpelling(0, index);
    return task;
  };
  KnownFindings known(report_flags.baseline, report_flags.update_baseline);
  const OutputFolder out(report_flags.out, LogSetAside);

  const std::vector<InvalidNode> invalid = InvalidNodes(campaign.config.ops);
  for (const InvalidNode& node : invalid) {
    if (!IsRefused(node))
      throw std::logic_error(std::format("{} was accepted with {}", node.op, node.flaw));
  }
  std::println("{} invalid graphs were refused", invalid.size());
  return Run(std::move(campaign), flags.campaign, known, out);
}

int Check(const CheckFlags& flags, const TargetRegistry& registry) {
  const auto& [report_flags, target_flags, jobs] = flags.campaign;
  Campaign campaign = {.config = {.command = "check", .ops = OpSet::All(), .dtypes = kAllDTypes},
                       .crew = ApplyTargetFlags(target_flags, registry)};
  // All are read first: a bad one is refused at once, and one inside --out may be set aside.
  std::vector<Task> tasks;
  const InputChoice inputs = ParseInputFlags(flags.inputs);
  for (const std::filesystem::path& path : flags.paths) {
    for (LoadedCase& loaded : LoadCases(path, inputs)) {
      LogNotes(loaded.path, loaded.notes);
      AddOutputsOfOriginal(loaded);
      campaign.config.paths.push_back(loaded.path);
      tasks.push_back({{std::move(loaded.test_case)},
                       loaded.path,
                       std::move(loaded.stored_outputs),
                       loaded.format,
                       std::move(loaded.file)});
    }
  }
  campaign.config.cases = std::ssize(tasks);
  campaign.task_for = [&](const Config& /*config*/, int64_t index) {
    Task task = std::move(tasks[index]);
    auto& [test_case, bounds] = task.evaluated;
    bounds = EvaluateGraph(test_case.graph, test_case.inputs);
    return task;
  };
  KnownFindings known(report_flags.baseline, report_flags.update_baseline);
  return Run(std::move(campaign), flags.campaign, known,
             OutputFolder(report_flags.out, LogSetAside));
}

int MergeShards(const MergeFlags& flags) {
  KnownFindings known(flags.report.baseline, flags.report.update_baseline);
  std::vector<ShardReport> shards;
  shards.reserve(flags.folders.size());
  for (const std::filesystem::path& folder : flags.folders) {
    shards.push_back({folder.native(), ReadReport(folder)});
  }
  Report report = Merge(shards);
  const OutputFolder out(flags.report.out, LogSetAside);
  out.SetReportAside();
  out.MarkMerged(flags.folders);
  for (Finding& finding : report.findings) {
    // With no baseline of its own, the merged report keeps what the shards knew.
    if (flags.report.baseline) known.Mark(finding, report.replays);
    WriteFindingFolder(out.path(), finding);
    WriteFindingModel(out.path(), finding, report.config);
  }
  for (const ShardReport& shard : shards) {
    if (!shard.report.complete) std::println("UNFINISHED shard {:?}", shard.path);
  }
  return Conclude(std::move(report), flags.report, known, out);
}

}  // namespace lockstep::cli
