// What a run found. The saved report is also the campaign's state: --resume continues from it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "reports/model/finding.h"
#include "reports/model/support_record.h"
#include "reports/model/tally.h"
#include "specs/ir/support.h"
#include "specs/ops/contract.h"

namespace lockstep {

inline constexpr int kReportSchemaVersion = 1;

struct Environment {
  std::string lockstep_version;
  std::string compiler;
  std::string system;
  std::string cpu;

  bool operator==(const Environment&) const = default;
};

struct TargetRecord {
  std::string name;
  std::string family;
  std::string version;
  // False for PyTorch when it is only the witness; its findings then do not decide the status.
  bool named = true;
  Contract contract;
  // What a reader should know, such as the dtypes that the target computes in a wider one.
  std::vector<std::string> notes;
  // The foreign format in which it takes graphs, if any.
  std::string format;
  // The workarounds with which its files are written.
  std::vector<std::string> workarounds;
  // The respellings that it refused when it was probed, and was not given after that.
  std::vector<std::string> refused_spellings;
  // As in TargetInfo.
  std::string variant;

  bool operator==(const TargetRecord&) const = default;
};

// Shard I of N runs the cases whose index is I modulo N.
struct Shard {
  int64_t index = 0;
  int64_t count = 1;

  bool operator==(const Shard&) const = default;
};

struct Config {
  // "fuzz", "conform" or "check".
  std::string command;
  std::vector<TargetRecord> targets;
  // The target that --against names, if any. It is among `targets`.
  std::string against;
  double timeout_seconds = 0;
  int64_t memory_mib = 0;

  // For check: the paths, in the order of their case indices. For fuzz: those of --from.
  std::vector<std::string> paths;
  // With --from: the values of --shape, and a hash of the models as they were read.
  std::vector<std::string> shapes;
  std::string models_hash;

  // For fuzz and conform. With these, a case follows from its index.
  int generator_version = 0;
  uint64_t seed = 0;
  int64_t nodes = 0;
  OpSet ops;
  DTypeSet dtypes;
  // With --native: the foreign operators whose native nodes are the only cases.
  std::vector<std::string> native_ops;
  // Those that the user named by a flag. Each must run.
  OpSet required_ops;
  DTypeSet required_dtypes;
  // What the named targets all support.
  Support support;
  // The limits: cases over all shards, and wall time for each.
  std::optional<int64_t> cases;
  std::optional<double> seconds;
  Shard shard;

  bool operator==(const Config&) const = default;
};

// A baseline entry whose reproducer was run again.
struct Replay {
  std::string id;
  std::string target;
  std::string title;
  std::string note;
  // Whether its fault has gone. A flaky fault that did not show is not fixed, and nor is a shipped
  // one on a variant of its target, which may never have had it.
  bool fixed = false;
  // Whether it failed.
  bool reproduced = false;
  // Whether the entry is in a shipped baseline, and not in the user's.
  bool shipped = false;
  // Whether it failed, but with other outputs than the entry records.
  bool changed = false;
  // Whether one of the entry's near misses failed, and no other entry explains that.
  bool near_miss_failed = false;
  // Those that the reproducer needs. They stand in for an entry's own if it has none.
  Conditions conditions;

  bool operator==(const Replay&) const = default;
};

// What kept one of the models of `check` from passing on one target, other than a finding.
struct ModelProblem {
  std::string path;
  std::string target;
  std::string message;

  bool operator==(const ModelProblem&) const = default;
};

struct OutputRecord {
  std::string name;
  // Whether a check that could have failed was made on it.
  bool judged = false;
  // The RMS distance from the true values, as a share of their RMS. PyTorch's is measured only on
  // a small model.
  std::optional<double> error;
  std::optional<double> pytorch_error;

  bool operator==(const OutputRecord&) const = default;
};

// How much of one model `check` judged on one target.
struct ModelRecord {
  std::string path;
  std::string target;
  // Those that depend on the inputs, and those of them that were judged alone.
  int64_t nodes = 0;
  int64_t judged_nodes = 0;
  // The first few of the others, and why, if they have one reason.
  std::vector<NodeName> unjudged_nodes;
  std::string note;
  std::vector<OutputRecord> outputs;

  bool operator==(const ModelRecord&) const = default;
};

// For the console and the page: what was judged, and then a line for whatever stands out.
std::vector<std::string> LinesOf(const ModelRecord& model);

// How often the named targets loaded and ran a model, after they were probed.
struct ModelRuns {
  int64_t total = 0;
  // Those that replayed a baseline, or examined a failure which proved to be known.
  int64_t on_known_faults = 0;

  void operator+=(const ModelRuns& other) {
    total += other.total;
    on_known_faults += other.on_known_faults;
  }
  bool operator==(const ModelRuns&) const = default;
};

struct Report {
  Environment environment;
  Config config;
  // False while the run goes on, and after it was interrupted.
  bool complete = false;
  // Why it is not complete, where that is known.
  std::vector<std::string> stop_reasons;
  // A shard counts its cases in order, so tally.outcomes.cases() also says where to resume.
  Tally tally;
  // Summed over the workers, and over every resumed part.
  double cpu_seconds = 0;
  double wall_seconds = 0;
  ModelRuns model_runs;
  // In order of first_case, then of id.
  std::vector<Finding> findings;
  std::vector<Replay> replays;
  // Whether it ran with a baseline of the user's. Earlier releases did not say.
  bool had_baseline = true;
  // Stored outputs that a named target did not reproduce.
  std::vector<ModelProblem> unmet_outputs;
  // Models that were unsupported or inconclusive on a named target.
  std::vector<ModelProblem> unjudged;
  std::vector<ModelRecord> models;
  // What the targets run, among the chosen operators and dtypes. It is measured only if a baseline
  // may be updated from this report.
  SupportRecords support;

  // Whether the targets have started and been probed. Until then, only their names are known.
  bool Started() const { return !config.support.dtypes().empty(); }

  bool operator==(const Report&) const = default;
};

// Keeps the findings in order. Two with one id become one: their counts add, their targets and
// symptoms unite, and the worse severity stays. PrecedenceOf, and then the lower first_case, decide
// which supplies the rest.
void AddFinding(std::vector<Finding>& findings, Finding finding);

// Throws if the report has no such target.
const TargetRecord& RecordOf(const Config& config, const std::string& target);

// Whether a named target showed it, and not only the witness.
bool IsOfNamedTarget(const Config& config, const Finding& finding);

// Whether the finding fails the run: it is new, and a named target showed it.
bool Decides(const Config& config, const Finding& finding);

// Each way in which the run falls short of judging all that it was asked to, as one line.
std::vector<std::string> ReasonsForNoVerdict(const Report& report);

inline constexpr int kExitFailed = 1;
inline constexpr int kExitNoVerdict = 3;

// 1 if a finding decides or a stored output is unmet; else 3 if there is a reason for it; else 0.
int ExitStatus(const Report& report);

// The first setting that makes two runs different campaigns, as in "nodes differs: 10 versus 20".
// The shard's index does not count, nor do the limits: a resumed campaign may be given longer.
std::optional<std::string> Difference(const Config& a, const Config& b);

}  // namespace lockstep
