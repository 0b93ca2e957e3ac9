#pragma once

#include <cstdint>
#include <expected>
#include <memory>
#include <span>
#include <string>

#include "harness/process/child_process.h"
#include "harness/runner/messages.h"
#include "harness/runner/run_result.h"

namespace lockstep {

// The supervisor's side of the process in which a target runs. It tries everything once; Runner
// decides what is tried again. Any wait throws Interrupted if a stop is requested.
class Worker {
 public:
  Worker(std::string target, int64_t memory_mib)
      : target_(std::move(target)), memory_mib_(memory_mib) {}

  // False until Start, and after the process has died.
  bool IsRunning() const { return process_ != nullptr; }
  std::expected<TargetInfo, RunFailure> Start(Seconds limit);

  // `request` has this many steps, and each gets the limit.
  RunResult Run(std::span<const std::byte> request, size_t steps, Seconds limit);

  // Ends the process that does the work. A fork server lives on, and forks another.
  void Retire();
  // Ends all of its processes.
  void Stop() { process_.reset(); }

 private:
  // Sends the request, unless it is empty, and awaits a reply of the status kDone.
  std::expected<Reply, RunFailure> Exchange(std::span<const std::byte> request, Seconds limit);
  // Gives the process `grace` to exit, and returns how it ended.
  RunFailure Reap(std::chrono::milliseconds grace);

  std::string target_;
  int64_t memory_mib_;
  std::unique_ptr<ChildProcess> process_;
};

}  // namespace lockstep
