// Times a model. The targets take turns, so that a change in the machine's load strikes them alike.
#include <algorithm>
#include <deque>
#include <map>
#include <nlohmann/json.hpp>
#include <print>
#include <ranges>

#include "harness/campaign/output_folder.h"
#include "harness/cli/console.h"
#include "harness/cli/flag_values.h"
#include "reports/model/json.h"
#include "specs/files.h"

namespace lockstep::cli {
namespace {

constexpr int kBenchRounds = 10;
constexpr int kBenchSchemaVersion = 1;
constexpr auto kBenchFile = "bench.json";

struct Contestant {
  Contestant(const std::string& target, int64_t memory_mib) : worker(target, memory_mib) {}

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

  Worker worker;
  Timing total;
};

Json Describe(const Contestant& contestant) {
  Json profile = Json::array();
  for (const auto& [name, detail, seconds] : contestant.total.profile)
    profile.push_back({{"operator", name}, {"detail", detail}, {"ms", 1e3 * seconds}});
  return {{"version", contestant.worker.info().version},
          {"median_ms", contestant.Milliseconds(0.5)},
          {"fastest_ms", contestant.Milliseconds(0)},
          {"p90_ms", contestant.Milliseconds(0.9)},
          {"runs", contestant.total.seconds.size()},
          {"peak_mib", contestant.PeakMebibytes()},
          {"timed_from_outside", contestant.total.from_outside},
          {"profile", std::move(profile)}};
}

void PrintProfile(const Contestant& contestant) {
  struct Sum {
    int steps = 0;
    double seconds = 0;
  };
  std::map<std::string, Sum> by_name;
  double total = 0;
  for (const OperatorTime& step : contestant.total.profile) {
    ++by_name[step.name].steps;
    by_name[step.name].seconds += step.seconds;
    total += step.seconds;
  }
  if (by_name.empty()) return;
  std::vector<std::pair<std::string, Sum>> rows(std::from_range, by_name);
  std::ranges::stable_sort(rows, std::greater(),
                           [](const auto& row) { return row.second.seconds; });
  std::println("\n{:>10} {:>6} {:>6}  operators of {}", "ms", "share", "steps",
               OneLine(contestant.worker.target()));
  for (const auto& [name, sum] : rows) {
    std::println("{:10.3f} {:5.1f}% {:6}  {}", 1e3 * sum.seconds, 100 * sum.seconds / total,
                 sum.steps, OneLine(name));
  }
}

void PrintTimes(const std::deque<Contestant>& contestants) {
  std::println("{:>10} {:>6} {:>10} {:>10} {:>9} {:>7}  target", "median ms", "ratio", "fastest",
               "p90", "peak MiB", "runs");
  for (const Contestant& each : contestants) {
    std::println(
        "{:10.3f} {:6.2f} {:10.3f} {:10.3f} {:9.1f} {:7}  {}{}", each.Milliseconds(0.5),
        each.Milliseconds(0.5) / contestants.front().Milliseconds(0.5), each.Milliseconds(0),
        each.Milliseconds(0.9), each.PeakMebibytes(), each.total.seconds.size(),
        OneLine(each.worker.target()),
        each.total.from_outside ? " (whole calls, with any loading and threads of its own)" : "");
  }
  std::ranges::for_each(contestants, PrintProfile);
}

}  // namespace

int Bench(const BenchFlags& flags, const TargetRegistry& registry) {
  // A run here includes loading a real network.
  const CrewSettings settings = ApplyTargetFlags(flags.targets, registry, {{"simd"}, Seconds(60)});
  Stopwatch stopwatch = {ParseDuration("--time", flags.time) / kBenchRounds, flags.threads};
  const LoadedCase loaded = LoadCases(flags.model, ParseInputFlags(flags.inputs)).front();
  LogNotes(loaded.path, loaded.notes);
  std::optional<OutputFolder> out;
  if (flags.out) out.emplace(*flags.out, LogSetAside);

  std::deque<Contestant> contestants;
  for (const std::string& target : settings.targets)
    contestants.emplace_back(target, settings.memory_mib);
  for (int round = 0; round < kBenchRounds; ++round) {
    for (Contestant& contestant : contestants) {
      Worker& worker = contestant.worker;
      PrepareOptions options = {.stopwatch = &stopwatch};
      if (loaded.format == worker.info().format) options.original_file = loaded.file;
      const RunResult run = worker.Run(loaded.test_case.graph, loaded.test_case.inputs,
                                       settings.timeout + stopwatch.duration, options);
      if (!run) return ReportFailedRun(worker, run.error());
      contestant.Add(stopwatch.timing);
    }
  }

  PrintTimes(contestants);
  if (!out) return EXIT_SUCCESS;
  Json report = {{"schema_version", kBenchSchemaVersion},
                 {"model", flags.model.native()},
                 {"threads", flags.threads}};
  for (const Contestant& each : contestants)
    report["targets"][each.worker.target()] = Describe(each);
  out->SetAside(std::array<std::string, 1>{kBenchFile});
  WriteFile(out->path() / kBenchFile, FileText(report));
  return EXIT_SUCCESS;
}

}  // namespace lockstep::cli
