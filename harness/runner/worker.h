#pragma once

#include <chrono>
#include <cstdint>
#include <expected>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "harness/api/target.h"
#include "harness/process/channel.h"
#include "harness/process/child_process.h"
#include "reports/model/finding.h"

namespace lockstep {

using Seconds = std::chrono::duration<double>;

// The target cannot be started at all. The message has its own words.
class TargetUnavailable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Why a run gave no tensors.
struct RunFailure {
  // None if the target does not claim to run the graph.
  std::optional<FindingKind> kind;
  std::string message;
  // The two ends of what it printed.
  std::string output;
  // Of an unsupported graph: those nodes that the target refuses alone, and what it says of each.
  std::map<NodeId, std::string> refused_nodes;
};

using RunResult = std::expected<std::vector<Tensor>, RunFailure>;

// The message, and the first line that was printed: a runtime often gives its reason only there.
std::string ReasonOf(const RunFailure& failure);

// Whether the target turned the graph down, rightly or not, and is none the worse for it.
inline bool IsRefusal(const RunResult& run) {
  return !run && run.error().kind.value_or(FindingKind::kRefused) == FindingKind::kRefused;
}

// A target in a long-lived process of its own, which is replaced whenever it dies. Linux ends that
// process with the thread that started it, so a Worker must stay on one thread.
class Worker {
 public:
  // Throws TargetUnavailable.
  Worker(std::string target, int64_t memory_mib);

  const std::string& target() const { return target_; }
  const TargetInfo& info() const { return info_; }

  // A process that is killed from outside is replaced and asked again. Throws Interrupted.
  RunResult Run(const Graph& graph, std::span<const Tensor> inputs, Seconds limit,
                const PrepareOptions& options = {});

  // The next run gets a new process.
  void Renew();

  // A target that has run out of something may refuse everything, as if it lacked it. So if the
  // last run was refused, this repeats one that gave tensors, and renews a process that refuses
  // that too. Returns whether it did. Throws TargetUnavailable if new processes do no better.
  bool RenewIfWornOut(Seconds limit);

  // What the last worn-out process said, if there was one since the last call.
  std::optional<std::string> TakeWear() { return std::exchange(wear_, {}); }

  // Those of the first graph that has run since the last call.
  std::vector<std::string> TakeForeignOperators() { return std::exchange(foreign_operators_, {}); }

  // The mean time of the runs that gave tensors.
  Seconds TypicalTime() const { return healthy_time_ / std::max<int64_t>(healthy_runs_, 1); }

 private:
  struct Death {
    RunFailure failure;
    bool from_outside;
  };

  TargetInfo Start();
  RunResult Ask(const Message& request, Seconds limit, Stopwatch* stopwatch);
  // Sends the request, if there is one, and returns the reply.
  std::expected<Message, Death> Exchange(const Message* request, Seconds limit);
  std::expected<RunResult, Death> ReadReply(Stopwatch* stopwatch, Message reply);
  Death Bury(std::optional<Seconds> exceeded_limit);
  static Death DeathFrom(int wait_status, std::string output);

  std::string target_;
  int64_t memory_mib_;
  std::optional<ChildProcess> process_;
  // From the first process, so that references into it outlast a crash.
  TargetInfo info_;
  std::vector<std::string> foreign_operators_;
  // The smallest request that gave tensors.
  std::optional<Message> canary_;
  bool has_just_refused_ = false;
  std::optional<std::string> wear_;
  Seconds healthy_time_{};
  int64_t healthy_runs_ = 0;
};

}  // namespace lockstep
