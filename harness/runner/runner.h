// Runs cases on one target. Every retry, restart and time limit is decided here.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "harness/runner/refusals.h"
#include "harness/runner/worker.h"

namespace lockstep {

// The target cannot be used at all. The message includes the target's own error.
class TargetUnavailable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class WorkLimitReached : public std::exception {};

struct RunLimits {
  // For one run.
  Seconds timeout{10};
  int64_t memory_mib = 4096;
};

// The defaults are the simplest way to run a case. See PrepareOptions.
struct RunOptions {
  std::vector<std::string> disabled_passes;
  int threads = 1;
  bool guard_memory = true;
  // For a case's first runs: one timeout may only mean that the machine was busy.
  bool retry_timeout = false;
  // For a quick runtime's known faults: a few seconds without an answer count as a hang.
  bool expects_hang = false;
  bool reload_optimized = false;

  bool operator==(const RunOptions&) const = default;
};

// Of all its values. The time and memory that its bounds take follow this.
int64_t TotalElements(const Graph& graph);

// A failure, unless each step gave that many outputs.
RunResult WithOutputsCounted(RunResult run, size_t expected);

// Any method may throw TargetUnavailable, and Interrupted.
class Runner {
 public:
  // Starts the target's process.
  explicit Runner(std::string target, RunLimits limits = {});

  const std::string& target() const { return target_; }
  const TargetInfo& info() const { return info_; }
  Seconds timeout() const { return limits_.timeout; }
  // How often it has had the target load and run a model.
  int64_t runs() const { return runs_; }
  // How often the connection to the target was lost since the last call.
  int64_t TakeLostConnections() { return std::exchange(lost_connections_, 0); }

  // The respellings that its description allows, and those of them that it is still given.
  Spelling DescribedSpellings() const;
  Spelling UsedSpellings() const { return DescribedSpellings() - refused_spellings_; }
  void StopUsing(Spelling refused) { refused_spellings_ = refused; }

  // Forgets what held only for the last case. If the case is a user's model, a target that reads
  // its format is given the file in the place of its graph. The model must outlive the case.
  void BeginCase(const UserModel* model = nullptr);
  bool SendsUserFile(const Graph& graph) const;
  bool SendsNativeFile(const Graph& graph) const;

  // A model that gave wrong results may also have damaged the process, and a later case would be
  // blamed for that. See PrepareOptions::follows_fault.
  void NoteFault() { follows_fault_ = true; }
  // Frees all the memory that the target holds. The next run starts it again.
  void Stop() { worker_.Stop(); }

  // Whether it can run the case's sequence.
  bool TakesSteps(const Case& test_case) const;

  // Loads the case and runs its steps, or those that are given. A rejection comes back as
  // unsupported if the target lacks one of the nodes.
  RunResult Run(const Case& test_case, const RunOptions& options = {});
  RunResult Run(const Case& test_case, const Steps& steps, const RunOptions& options);

  // For a user's model, which may be too large to ask about node by node: a rejection stays one,
  // and the outputs are not counted. If the target gets the user's file, the splices are made in
  // it.
  RunResult RunUserModel(const Case& test_case, const Steps& steps, const RunOptions& options,
                         std::span<const FileSplice> splices = {});
  // Until the next case or call, runs throw WorkLimitReached once their graphs have held this many
  // elements together. Unlike a limit on time, that does not depend on the machine.
  void LimitWork(std::optional<int64_t> elements) { work_left_ = elements; }
  // One run, and the target's answer as it is. For probing.
  RunResult Attempt(const Case& test_case, const RunOptions& options = {});
  // The target's refusal of the case, if it refuses it.
  std::optional<RunFailure> RefusalOf(const Case& test_case, const RunOptions& options);
  // One run as the target is deployed, for the commands that judge nothing.
  RunResult Execute(const Case& test_case, Stopwatch* stopwatch = nullptr);

  // In what follows, `fails` runs a case and tells whether it went wrong.
  using Trial = std::function<bool()>;

  // Whether it fails on each of several reruns, starting in a new process: an earlier case may have
  // damaged the old one. There are fewer reruns if each failure ends the process.
  bool FailsEveryTime(const Trial& fails, bool costs_process);
  // Whether it fails on any of a few dozen runs.
  static bool FailsSometimes(const Trial& fails);
  // The same with some hundred runs, if they are quick. For deciding that a fault is fixed.
  bool FailsEver(const Trial& fails) const;

  // Waiting out --timeout for each run of a frequent hang would take all night. So once a run has
  // hung, later ones get a short limit, and a timeout counts only if this confirms it at the full
  // one. If it does not, the short limit was too short, and is raised for the rest of the case.
  bool ConfirmHang(const Trial& hangs);
  // Whether a timeout may now come from a run that is merely slow.
  bool LimitIsShort() const { return Limit() < limits_.timeout; }

  // A target that has leaked some resource may come to refuse everything. If the last run was
  // refused, this repeats one that succeeded, and restarts the process if it refuses that too.
  // Returns whether it restarted.
  bool RestartIfDegraded();
  // The error message of the last degraded process, if there was one since the last call.
  std::optional<std::string> TakeDegradation() { return std::exchange(degradation_, {}); }

 private:
  struct Request {
    Bytes message;
    size_t steps;
  };

  TargetInfo Start();
  Seconds Limit() const;
  RunResult Send(const Request& request, Seconds limit);
  RunResult Submit(const Case& test_case, const Steps& steps, PrepareOptions options, Seconds limit,
                   std::span<const FileSplice> splices = {});
  RunResult Submit(const Case& test_case, const Steps& steps, const RunOptions& options,
                   Seconds limit, std::span<const FileSplice> splices = {});

  std::string target_;
  RunLimits limits_;
  Worker worker_;
  bool has_started_ = false;
  // From the first process, so that references into it outlast a crash.
  TargetInfo info_;
  Spelling refused_spellings_;
  int64_t runs_ = 0;
  int64_t lost_connections_ = 0;

  // These are reset for each case.
  const UserModel* user_model_ = nullptr;
  std::optional<int64_t> work_left_;
  RefusalMemo refusals_;
  bool case_has_hung_ = false;
  double short_limit_factor_ = 1;

  bool follows_fault_ = false;
  bool has_confirmed_hang_ = false;
  bool confirms_hang_ = false;
  // The total time and the number of the runs that gave outputs.
  Seconds healthy_time_{};
  int64_t healthy_runs_ = 0;

  // The smallest request that gave outputs, for RestartIfDegraded.
  std::optional<Request> known_good_;
  bool last_was_refused_ = false;
  std::optional<std::string> degradation_;
};

}  // namespace lockstep
