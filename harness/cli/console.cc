#include "harness/cli/console.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <indicators/progress_bar.hpp>
#include <iostream>
#include <memory>

#include "reports/model/proposals.h"
#include "reports/model/text.h"

namespace lockstep::cli {
namespace {

constexpr size_t kMostListed = 20;
constexpr size_t kMostSymptomsListed = 4;
constexpr size_t kMostPlacesListed = 2;
constexpr size_t kLongestMessageShown = 400;
constexpr double kSecondsPerLogLine = 60;
constexpr std::chrono::seconds kTimePerProbeLine{10};

double ShareDone(const Report& report) {
  const Config& config = report.config;
  double share = config.seconds ? report.wall_seconds / *config.seconds : 0;
  if (config.cases) {
    share =
        std::max(share, static_cast<double>(report.tally.outcomes.cases() * config.shard.count) /
                            static_cast<double>(*config.cases));
  }
  return std::min(share, 1.0);
}

std::string Plural(int64_t count, std::string_view noun) {
  return StrFormat("{} {}{}", count, noun, count == 1 ? "" : "s");
}

// Findings that only the witness showed are left out: they say nothing of the named targets.
// Further symptoms of a cause are not counted either.
int64_t CountFindings(const Report& report, bool known) {
  return std::ranges::count_if(report.findings, [&](const Finding& finding) {
    return finding.known == known && finding.cause.empty() &&
           IsOfNamedTarget(report.config, finding);
  });
}

std::string Status(const Report& report) {
  return StrFormat("{}, {}", Plural(report.tally.outcomes.cases(), "case"),
                   Plural(CountFindings(report, false), "new finding"));
}

std::string Headline(const Finding& finding) {
  return OneLine(StrFormat("{}  {}: {}", finding.id, finding.target, Title(finding)));
}

class Progress {
 public:
  ~Progress() { Erase(); }

  void Show(const Report& report, const Finding* first_seen) {
    if (first_seen) {
      Erase();
      if (Decides(report.config, *first_seen)) Log("found " + Headline(*first_seen));
    } else if (on_terminal_) {
      bar_.set_option(indicators::option::PostfixText(Status(report)));
      // Stop at 99: at 100 the bar would end its line, and could no longer be erased.
      bar_.set_progress(static_cast<size_t>(99 * ShareDone(report)));
    } else if (report.wall_seconds >= next_line_at_) {
      next_line_at_ = report.wall_seconds + kSecondsPerLogLine;
      Log(StrFormat("{:3.0f}%  {}", 100 * ShareDone(report), Status(report)));
    }
  }

 private:
  void Erase() const {
    if (on_terminal_) std::cerr << "\r\033[K";
  }

  bool on_terminal_ = isatty(STDERR_FILENO) == 1;
  double next_line_at_ = kSecondsPerLogLine;
  indicators::ProgressBar bar_{indicators::option::BarWidth(30),
                               indicators::option::ShowPercentage(true),
                               indicators::option::Stream(std::cerr)};
};

void PrintFinding(const Finding& finding, std::string_view label,
                  const std::filesystem::path& out) {
  PrintLine("{} {} ({}, {})", label, Headline(finding), ToString(finding.severity),
            Plural(finding.count, "case"));
  const auto detail = [](const std::string& text) { PrintLine("    {}", OneLine(text)); };
  detail((out / DirectoryOf(finding)).native() + ": " +
         Ends(finding.message, kLongestMessageShown));
  for (const Place& place : finding.places | std::views::take(kMostPlacesListed)) {
    detail("Seen in " + Ends(ToString(place), 4 * kLongestMessageShown));
  }
  if (!finding.entry.empty() && !finding.accepted)
    detail("It is the listed fault " + finding.entry + ": " + finding.note);
  if (!finding.avoided_by.empty()) {
    detail("The model passes with this switched off: " + Join(finding.avoided_by, ", or "));
  }
  if (IsOnlyInModel(finding)) {
    detail("It shows only in the whole model, so --update-baseline does not accept it.");
  }
  if (IsUnattributed(finding)) {
    detail("It did not recur and points to no operator, so --update-baseline does not accept it.");
  }
}

void PrintSymptoms(const Report& report, const Finding& cause) {
  size_t count = 0;
  for (const Finding& finding : report.findings) {
    if (finding.cause != cause.id || ++count > kMostSymptomsListed) continue;
    PrintLine("    also {}  {} ({})", finding.id, OneLine(Title(finding)),
              Plural(finding.count, "case"));
  }
  if (count > kMostSymptomsListed) PrintLine("    and {} more", count - kMostSymptomsListed);
}

void PrintProposals(const Report& report) {
  for (const auto& [target, rule, clears] : ProposedRules(report)) {
    PrintLine("PROPOSED for the contract of {}, to clear {}:", OneLine(target), Join(clears, ", "));
    PrintLine("    {}", RuleText(rule));
  }
}

// Nothing for a finding that is only counted.
std::optional<std::string_view> LabelOf(const Config& config, const Finding& finding) {
  if (finding.change == Change::kFixed) return "FIXED";
  if (finding.accepted) return "ACCEPTED";
  if (finding.known) return std::nullopt;
  return Decides(config, finding) ? "NEW" : "WITNESS";
}

void PrintFindings(const Report& report, const std::filesystem::path& out) {
  std::vector<const Finding*> listed;
  for (const Finding& finding : report.findings) {
    if (LabelOf(report.config, finding) && finding.cause.empty()) listed.push_back(&finding);
  }
  std::ranges::stable_sort(listed, [&](const Finding* a, const Finding* b) {
    const bool decides = Decides(report.config, *a);
    return decides != Decides(report.config, *b) ? decides : IsWorse(*a, *b);
  });
  for (const Finding* finding : listed | std::views::take(kMostListed)) {
    PrintFinding(*finding, *LabelOf(report.config, *finding), out);
    PrintSymptoms(report, *finding);
  }
  if (listed.size() > kMostListed) {
    PrintLine("... and {} more in the report", listed.size() - kMostListed);
  }
  PrintProposals(report);
  for (const auto& [path, target, message] : report.unmet_outputs) {
    PrintLine("UNMET {}", OneLine(StrFormat("{} on {}: {}", path, target, message)));
  }
  for (const Replay& replay : report.replays) {
    const std::string entry =
        OneLine(StrFormat("{}  {}: {}", replay.id, replay.target, replay.title));
    if (replay.fixed) PrintLine("FIXED {}", entry);
    if (replay.changed) PrintLine("OFF {}: its reproducer now gives other outputs", entry);
    if (replay.near_miss_failed) PrintLine("OFF {}: a similar case that passed now fails", entry);
  }
  PrintLine("{}, {} known", Plural(CountFindings(report, false), "new finding"),
            CountFindings(report, true));
}

void PrintReasonsForNoVerdict(const Report& report, const OutputFolder& out) {
  for (const std::string& reason : ReasonsForNoVerdict(report)) PrintLine("{}.", OneLine(reason));
  if (report.complete || report.config.command == "check" || !report.Started()) return;
  PrintLine("{}", out.IsMerged() ? "Resume those shards and merge again."
                                 : report.config.command + " --resume goes on with it.");
}

}  // namespace

Scheduler::Observer ProgressDisplay() {
  return
      [progress = std::make_shared<Progress>()](const Report& report, const Finding* first_seen) {
        progress->Show(report, first_seen);
      };
}

ProbeProgress ProbeDisplay() {
  using Clock = std::chrono::steady_clock;
  return [next_line = Clock::now() + kTimePerProbeLine](const std::string& target, size_t done,
                                                        size_t pairs) mutable {
    if (Clock::now() < next_line) return;
    next_line = Clock::now() + kTimePerProbeLine;
    Log(OneLine(StrFormat("probing {}: {} of {} operators and dtypes", target, done, pairs)));
  };
}

void PrintSummary(const Report& report, const OutputFolder& out) {
  const Outcomes& outcomes = report.tally.outcomes;
  PrintLine("{} in {:.1f} s: {} compared, {} unsupported, {} inconclusive",
            Plural(outcomes.cases(), "case"), report.wall_seconds, outcomes.compared,
            outcomes.unsupported, outcomes.inconclusive);
  if (const Config& config = report.config;
      config.command == "conform" && report.complete &&
      (outcomes.cases() + 1) * config.shard.count <= config.cases) {
    PrintLine("--time ended it before all {} cases of the suite had run.", *config.cases);
  }
  for (const auto& [target, passes] : report.tally.passes) {
    const int64_t idle = std::ranges::count(std::views::values(passes), 0);
    if (idle == 0 || report.config.command != "fuzz") continue;
    PrintLine("{}: {} of {} passes changed no case; the report lists them", OneLine(target), idle,
              passes.size());
  }
  for (const ModelRecord& model : report.models) {
    for (const auto& [k, line] : std::views::enumerate(LinesOf(model)))
      PrintLine("{}{}", k == 0 ? "" : "    ", OneLine(line));
  }
  for (const TargetRecord& target : report.config.targets) {
    if (target.name != kWitnessName || !target.version.empty()) continue;
    for (const std::string& why_absent : target.notes) PrintLine("{}", OneLine(why_absent));
  }
  PrintFindings(report, out.path());
  PrintReasonsForNoVerdict(report, out);
  PrintLine("Report: {}", OneLine(std::filesystem::absolute(out.path() / "report.html").native()));
}

void Print(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); }

void Log(std::string line) {
  line += '\n';
  std::fwrite(line.data(), 1, line.size(), stderr);
}

void LogSetAside(const std::filesystem::path& earlier) {
  Log(StrFormat("What an earlier run left is now in {:?}", earlier.native()));
}

void LogNotes(const std::filesystem::path& model, std::span<const std::string> notes) {
  for (const std::string& note : notes) Log(OneLine(StrFormat("{}: {}", model.native(), note)));
}

std::optional<std::string> ConversionNote(const std::string& model_format,
                                          const std::string& target_format) {
  if (target_format.empty() || model_format == target_format || model_format == "lsir") {
    return std::nullopt;
  }
  return StrFormat("It is given Lockstep's conversion of the {} file to {}.", model_format,
                   target_format);
}

}  // namespace lockstep::cli
