// The commands that write a report.
#include <algorithm>
#include <thread>
#include <utility>

#include "generators/conformance/invalid_nodes.h"
#include "generators/graphs/generator.h"
#include "harness/campaign/campaign.h"
#include "harness/cli/builtin_targets.h"
#include "harness/cli/checked_models.h"
#include "harness/cli/console.h"
#include "harness/cli/flag_values.h"
#include "harness/cli/source_models.h"
#include "harness/process/interruption.h"
#include "reports/baseline/causes.h"
#include "reports/model/merge.h"
#include "reports/model/text.h"
#include "reports/writers/report_folder.h"
#include "specs/io/files.h"

namespace lockstep::cli {
namespace {

namespace fs = std::filesystem;

KnownFaults KnownFaultsOf(const ReportFlags& flags, const TargetRegistry& registry) {
  return KnownFaults(
      {flags.baseline, flags.update_baseline, !flags.no_shipped_baseline,
       [&registry](const std::string& name) { return ShippedBaselineOf(registry, name); }});
}

// With --against, that target takes the place of the shipped baseline.
KnownFaults KnownFaultsOf(ReportFlags flags, const JobSettings& job,
                          const TargetRegistry& registry) {
  flags.no_shipped_baseline |= !job.against.empty();
  return KnownFaultsOf(flags, registry);
}

int Conclude(Report report, KnownFaults& known, const ReportFlags& flags, const OutputFolder& out) {
  GroupByCause(report.findings);
  WriteReport(out.path(), report);
  if (flags.update_baseline && report.Started()) {
    const auto backup = known.Update(report);
    PrintLine("Updated {:?}{}", flags.baseline->native(),
              backup ? StrFormat("; the earlier file is {:?}", backup->native()) : "");
    WriteReport(out.path(), report);
  }
  PrintSummary(report, out);
  return ExitStatus(report);
}

Report Run(Campaign campaign, const CampaignFlags& flags, KnownFaults& known,
           const OutputFolder& out) {
  campaign.jobs = flags.jobs.value_or(std::max<int>(std::thread::hardware_concurrency(), 1));
  if (campaign.config.cases) {
    campaign.jobs = static_cast<int>(std::min<int64_t>(campaign.jobs, *campaign.config.cases));
  }
  campaign.observer = ProgressDisplay();
  campaign.probe_progress = ProbeDisplay();
  StopOnSignals();
  Report report = RunCampaign(std::move(campaign), known, out);
  for (const std::string& reason : report.stop_reasons) Log("lockstep: " + OneLine(reason));
  return report;
}

JobSettings JobOf(const Config& config) {
  JobSettings job = {{}, {Seconds(config.timeout_seconds), config.memory_mib}, {}, config.against};
  for (const TargetRecord& target : config.targets) {
    if (target.named) job.targets.push_back(target.name);
  }
  return job;
}

template <class Set>
void ParseInto(Set& chosen, Set& required, const std::vector<std::string>& names, auto parse) {
  if (names.empty()) return;
  chosen = {};
  for (const std::string& name : names) chosen.Insert(parse(name));
  required = chosen;
}

void Select(const SelectionFlags& flags, Config& config) {
  ParseInto(config.ops, config.required_ops, flags.ops, ParseOp);
  ParseInto(config.dtypes, config.required_dtypes, flags.dtypes, ParseDType);
  if (flags.pair) std::tie(config.ops, config.dtypes) = ParsePair(*flags.pair);
  if (Support::Of(config.ops, config.dtypes).dtypes().empty()) {
    Fail("none of the operators {:n} admits any of the dtypes {}", config.ops.Members(),
         config.dtypes);
  }
}

std::vector<std::string> ParseNativeOps(const std::vector<std::string>& names) {
  std::vector<std::string> all;
  for (const Format& format : Formats()) {
    if (format.native_ops) all.append_range(format.native_ops());
  }
  if (names == std::vector<std::string>{"all"}) return all;
  for (const std::string& name : names) {
    if (!std::ranges::contains(all, name))
      Fail("{:?} has no native nodes; the operators that have are {:n:s}", name, all);
  }
  return names;
}

Config DefaultFuzzConfig() {
  return {.nodes = GeneratorSettings().nodes,
          .ops = OpSet::All(),
          .dtypes = kAllDTypes,
          .cases = kDefaultCases};
}

// These give the flags on top of `config`.
Config ApplyGeneratedFlags(const GeneratedFlags& flags, Config config) {
  config.generator_version = kGeneratorVersion;
  Select(flags.selection, config);
  if (flags.shard) config.shard = ParseShard(*flags.shard);
  if (flags.time) config.seconds = ParseDuration("--time", *flags.time).count();
  if (flags.campaign.report.update_baseline && config.shard.count > 1) {
    Fail("shards would overwrite each other's baseline; give --update-baseline to merge instead");
  }
  return config;
}

Config ApplyFuzzFlags(const FuzzFlags& flags, Config config) {
  config.command = "fuzz";
  if (flags.seed) config.seed = ParseSeed(*flags.seed);
  config.nodes = flags.nodes.value_or(config.nodes);
  if (!flags.from.empty()) {
    config.paths = flags.from;
    config.shapes = flags.shapes;
  }
  if (!flags.native.empty()) config.native_ops = ParseNativeOps(flags.native);
  if (flags.cases || flags.generated.time) {
    config.cases = flags.cases;
    config.seconds.reset();
  }
  return ApplyGeneratedFlags(flags.generated, std::move(config));
}

Config ApplyConformFlags(const GeneratedFlags& flags, Config config) {
  config.command = "conform";
  return ApplyGeneratedFlags(flags, std::move(config));
}

// Takes the settings from the report in `out`, and goes on from it if it had begun.
void Resume(const CampaignFlags& flags, const std::function<Config(Config)>& apply_flags,
            const TargetRegistry& registry, const OutputFolder& out, Campaign& campaign) {
  if (out.IsMerged()) {
    Fail("{:?} holds a merged report; resume each shard and merge again", out.path().native());
  }
  Report earlier = ReadReport(out.path());
  if (const std::string& version = earlier.environment.lockstep_version;
      version != LOCKSTEP_VERSION) {
    Log(StrFormat("Lockstep {} began this campaign, and may have drawn other cases", version));
  }
  campaign.config = apply_flags(earlier.config);
  campaign.job = ApplyCampaignFlags(flags, registry, JobOf(earlier.config));
  if (earlier.Started()) campaign.earlier = std::move(earlier);
}

// `choose_cases` is called once the settings are final.
int RunGenerated(const GeneratedFlags& flags, const TargetRegistry& registry,
                 const Config& defaults, const std::function<Config(Config)>& apply_flags,
                 const std::function<void(Campaign&)>& choose_cases) {
  const ReportFlags& report_flags = flags.campaign.report;
  // Bad flags are refused before the folder is touched.
  Campaign campaign = {.config = apply_flags(defaults),
                       .job = ApplyCampaignFlags(flags.campaign, registry)};
  KnownFaults known = KnownFaultsOf(report_flags, campaign.job, registry);
  const OutputFolder out(report_flags.out, LogSetAside);
  if (flags.resume && out.HasReport()) {
    Resume(flags.campaign, apply_flags, registry, out, campaign);
    known = KnownFaultsOf(report_flags, campaign.job, registry);
  }
  choose_cases(campaign);

  const bool was_complete = campaign.earlier && campaign.earlier->complete;
  const int64_t cases_before = was_complete ? campaign.earlier->tally.outcomes.cases() : 0;
  Report report = Run(std::move(campaign), flags.campaign, known, out);
  if (was_complete && report.complete && report.tally.outcomes.cases() == cases_before) {
    PrintLine(
        "The campaign had already finished, so --resume ran nothing. This is its earlier "
        "result; raise {} to go on.",
        report.config.command == "fuzz" ? "--cases or --time" : "any --time");
  }
  return Conclude(std::move(report), known, report_flags, out);
}

void CheckInvalidNodes(OpSet ops) {
  const std::vector<InvalidNode> invalid = InvalidNodes(ops);
  for (const InvalidNode& node : invalid) {
    if (!IsRefused(node))
      throw std::logic_error(StrFormat("{} was accepted with {}", node.op, node.flaw));
  }
  PrintLine("{} invalid graphs were refused", invalid.size());
}

// By its path from the report's folder: each file of each finding that the merged report shows.
std::map<fs::path, Bytes> FilesOfFindings(const Report& merged,
                                          std::span<const ShardReport> shards) {
  std::map<fs::path, Bytes> files;
  for (const Finding& finding : merged.findings) {
    const auto is_source = [&](const Finding& other) {
      return other.id == finding.id && other.first_case == finding.first_case &&
             PrecedenceOf(other) == PrecedenceOf(finding);
    };
    const auto& [folder, report] = *std::ranges::find_if(shards, [&](const ShardReport& shard) {
      return std::ranges::any_of(shard.report.findings, is_source);
    });
    for (const fs::directory_entry& file :
         fs::recursive_directory_iterator(fs::path(folder) / DirectoryOf(finding))) {
      if (file.is_regular_file()) files[file.path().lexically_relative(folder)] = ReadFile(file);
    }
  }
  return files;
}

void NoteConversions(const std::set<std::string>& model_formats, Config& config) {
  for (TargetRecord& target : config.targets) {
    if (!target.named && target.name == kWitnessName) continue;
    for (const std::string& format : model_formats) {
      const std::optional<std::string> note = ConversionNote(format, target.format);
      if (!note) continue;
      target.notes.push_back(*note);
      Log(OneLine(target.name + ": " + *note));
    }
  }
}

}  // namespace

int Fuzz(const FuzzFlags& flags, const TargetRegistry& registry) {
  // Read first: a bad one should fail at once, and one inside --out is about to be moved aside.
  SourceModels sources = ReadSourceModels(ApplyFuzzFlags(flags, DefaultFuzzConfig()));
  const auto choose_cases = [&](Campaign& campaign) {
    if (flags.from.empty()) sources = ReadSourceModels(campaign.config);
    campaign.config.models_hash = sources.hash;
    campaign.task_for = std::bind_front(RandomTask, std::span<const SourceModel>(sources.models));
  };
  return RunGenerated(flags.generated, registry, DefaultFuzzConfig(),
                      std::bind_front(ApplyFuzzFlags, flags), choose_cases);
}

int Conform(const GeneratedFlags& flags, const TargetRegistry& registry) {
  const auto choose_cases = [](Campaign& campaign) {
    Config& config = campaign.config;
    CheckInvalidNodes(config.ops);
    // --pair gives its part of the whole suite, whose casts, for one, go to every dtype.
    ConformanceSuite suite(
        Support::Of(config.ops, config.dtypes),
        Support::Of(config.required_ops.empty() ? OpSet::All() : config.ops,
                    config.required_dtypes.empty() ? kAllDTypes : config.dtypes));
    config.cases = suite.size();
    campaign.task_for = [suite = std::move(suite)](const Config& /*config*/, int64_t index) {
      return ConformanceTask(suite, index);
    };
  };
  return RunGenerated(flags, registry, {.ops = OpSet::All(), .dtypes = kAllDTypes},
                      std::bind_front(ApplyConformFlags, flags), choose_cases);
}

int Check(const CheckFlags& flags, const TargetRegistry& registry) {
  Campaign campaign = {.config = {.command = "check", .ops = OpSet::All(), .dtypes = kAllDTypes},
                       .job = ApplyCampaignFlags(flags.campaign, registry)};
  // Read the models first: a bad one should fail at once, and one that lies inside --out is about
  // to be moved aside.
  CheckedModels models(flags.paths, ParseInputFlags(flags.inputs), flags.feeds,
                       flags.campaign.targets, campaign.job);
  campaign.config.paths = models.paths();
  campaign.config.cases = std::ssize(campaign.config.paths);
  campaign.job.tell = [](const std::string& line) { Log(OneLine(line)); };
  campaign.task_for = [&](const Config& /*config*/, int64_t index) {
    return UserModelTask(models.Take(index));
  };

  // A fault that a shipped baseline lists still breaks the user's model, so it is not excused.
  ReportFlags report_flags = flags.campaign.report;
  report_flags.no_shipped_baseline = true;
  KnownFaults known = KnownFaultsOf(report_flags, registry);
  const OutputFolder out(report_flags.out, LogSetAside);
  Report report = Run(std::move(campaign), flags.campaign, known, out);
  NoteConversions(models.formats(), report.config);
  return Conclude(std::move(report), known, report_flags, out);
}

int MergeShards(const MergeFlags& flags, const TargetRegistry& registry) {
  std::vector<ShardReport> shards;
  shards.reserve(flags.folders.size());
  for (const fs::path& folder : flags.folders)
    shards.push_back({folder.native(), ReadReport(folder)});
  Report report = Merge(shards);
  // They are read first, since --out may be one of the shards' folders.
  const std::map<fs::path, Bytes> files = FilesOfFindings(report, shards);
  KnownFaults known = KnownFaultsOf(flags.report, JobOf(report.config), registry);
  // With no baseline flag of its own, the merged report keeps the shards' marks of known and new.
  if (flags.report.baseline || flags.report.no_shipped_baseline) {
    for (Finding& finding : report.findings) known.Mark(finding, report.config, report.replays);
  }
  if (!report.had_baseline && !known.IsConfirmedBy(report)) {
    Fail(
        "the shards ran without --baseline, so nothing has checked that {:?} still describes the "
        "target; give it to them too",
        flags.report.baseline->native());
  }
  const OutputFolder out(flags.report.out, LogSetAside);
  out.SetReportAside();
  out.MarkMerged(flags.folders);
  for (const auto& [path, bytes] : files) {
    CreateFolder(out.path() / path.parent_path());
    WriteFile(out.path() / path, bytes);
  }
  for (const ShardReport& shard : shards) {
    if (!shard.report.complete) PrintLine("UNFINISHED shard {:?}", shard.path);
  }
  return Conclude(std::move(report), known, flags.report, out);
}

std::optional<fs::path> SetPassingReportAside(const fs::path& out) {
  const std::optional<ReportHeadline> headline = ReadReportHeadline(out);
  std::optional<fs::path> earlier;
  if (!headline || !headline->passed) return earlier;
  try {
    OutputFolder(out, [&](const fs::path& moved) { earlier = moved; }).SetReportAside();
  } catch (const Error&) {
    return std::nullopt;  // Another run holds the folder, and the report is that run's business.
  }
  return earlier;
}

}  // namespace lockstep::cli
