// Times a model. The targets take turns, so that a change in the machine's load affects them all
// equally.
#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <ranges>

#include "harness/campaign/output_folder.h"
#include "harness/cli/console.h"
#include "harness/cli/flag_values.h"
#include "harness/cli/model_to_run.h"
#include "reports/model/json.h"
#include "reports/model/text.h"
#include "specs/io/files.h"

namespace lockstep::cli {
namespace {

constexpr int kBenchRounds = 10;
constexpr int kBenchSchemaVersion = 1;
constexpr auto kBenchFile = "bench.json";

struct TimedTarget {
  // Keeps the runs in order of their times, and the mean of the rounds' profiles.
  void Add(const Timing& round) {
    total.seconds.append_range(round.seconds);
    std::ranges::sort(total.seconds);
    total.peak_bytes = std::max(total.peak_bytes, round.peak_bytes);
    total.from_outside = round.from_outside;
    total.profile.resize(round.profile.size());
    for (auto [sum, step] : std::views::zip(total.profile, round.profile))
      sum = {step.name, step.detail, sum.seconds + step.seconds / kBenchRounds};
  }

  double Milliseconds(double quantile) const {
    return 1e3 *
           total.seconds[std::lround(quantile * static_cast<double>(total.seconds.size() - 1))];
  }
  double PeakMebibytes() const { return static_cast<double>(total.peak_bytes) / (1 << 20); }

  Runner* runner;
  Timing total;
};

Json Describe(const TimedTarget& timed) {
  Json profile = Json::array();
  for (const auto& [name, detail, seconds] : timed.total.profile)
    profile.push_back({{"operator", name}, {"detail", detail}, {"ms", 1e3 * seconds}});
  return {{"version", timed.runner->info().version},
          {"median_ms", timed.Milliseconds(0.5)},
          {"fastest_ms", timed.Milliseconds(0)},
          {"p90_ms", timed.Milliseconds(0.9)},
          {"runs", timed.total.seconds.size()},
          {"peak_mib", timed.PeakMebibytes()},
          {"timed_from_outside", timed.total.from_outside},
          {"profile", std::move(profile)}};
}

void PrintProfile(const TimedTarget& timed) {
  struct Sum {
    int steps = 0;
    double seconds = 0;
  };
  std::map<std::string, Sum> by_name;
  double total = 0;
  for (const OperatorTime& step : timed.total.profile) {
    ++by_name[step.name].steps;
    by_name[step.name].seconds += step.seconds;
    total += step.seconds;
  }
  if (by_name.empty()) return;
  std::vector<std::pair<std::string, Sum>> rows(std::from_range, by_name);
  std::ranges::stable_sort(rows, std::greater(),
                           [](const auto& row) { return row.second.seconds; });
  PrintLine("\n{:>10} {:>6} {:>6}  operators of {}", "ms", "share", "steps",
            OneLine(timed.runner->target()));
  for (const auto& [name, sum] : rows) {
    PrintLine("{:10.3f} {:5.1f}% {:6}  {}", 1e3 * sum.seconds, 100 * sum.seconds / total, sum.steps,
              OneLine(name));
  }
}

void PrintTimes(const std::vector<TimedTarget>& timed_targets) {
  PrintLine("{:>10} {:>6} {:>10} {:>10} {:>9} {:>7}  target", "median ms", "ratio", "fastest",
            "p90", "peak MiB", "runs");
  for (const TimedTarget& each : timed_targets) {
    PrintLine(
        "{:10.3f} {:6.2f} {:10.3f} {:10.3f} {:9.1f} {:7}  {}{}", each.Milliseconds(0.5),
        each.Milliseconds(0.5) / timed_targets.front().Milliseconds(0.5), each.Milliseconds(0),
        each.Milliseconds(0.9), each.PeakMebibytes(), each.total.seconds.size(),
        OneLine(each.runner->target()),
        each.total.from_outside ? " (whole calls, with any loading and threads of its own)" : "");
  }
  std::ranges::for_each(timed_targets, PrintProfile);
}

}  // namespace

int Bench(const BenchFlags& flags, const TargetRegistry& registry) {
  // A run here includes loading a real network.
  const JobSettings settings = ApplyTargetFlags(flags.targets, registry, {{"simd"}, {Seconds(60)}});
  Stopwatch stopwatch = {ParseDuration("--time", flags.time) / kBenchRounds, flags.threads};
  ModelToRun model(flags.model, flags.inputs, settings);
  std::optional<OutputFolder> out;
  if (flags.out) out.emplace(*flags.out, LogSetAside);

  std::vector<TimedTarget> timed_targets;
  for (Runner& runner : model.runners()) timed_targets.push_back({&runner});
  for (int round = 0; round < kBenchRounds; ++round) {
    for (TimedTarget& timed : timed_targets) {
      const RunResult run = model.RunOn(*timed.runner, &stopwatch);
      if (!run) return ReportFailedRun(*timed.runner, run.error());
      timed.Add(run->timing);
    }
  }

  PrintTimes(timed_targets);
  if (!out) return EXIT_SUCCESS;
  Json report = {{"schema_version", kBenchSchemaVersion},
                 {"model", flags.model.native()},
                 {"threads", flags.threads}};
  for (const TimedTarget& each : timed_targets)
    report["targets"][each.runner->target()] = Describe(each);
  out->SetAside(std::array<std::string, 1>{kBenchFile});
  WriteFile(out->path() / kBenchFile, FileText(report));
  return EXIT_SUCCESS;
}

}  // namespace lockstep::cli
