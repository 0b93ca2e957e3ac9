// What comes of loading a model on a target and running it.
#pragma once

#include <chrono>
#include <cstdint>
#include <expected>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/api/target.h"

namespace lockstep {

using Seconds = std::chrono::duration<double>;

// What a target made of a graph.
struct RunCoverage {
  // The operators of the target's format that the graph became.
  std::vector<std::string> foreign_operators;
  PassResults passes;
};

struct RunOutputs {
  // The outputs of each step.
  std::vector<std::vector<Tensor>> steps;
  // The position of an input that some step wrote to.
  std::optional<size_t> overwritten_input;
  RunCoverage coverage;
  // Under `bench`.
  Timing timing;

  // How many steps came before the case's own.
  size_t earlier = 0;

  // Those of the first run on the case's own inputs.
  const std::vector<Tensor>& first() const { return steps[earlier]; }
};

struct RunFailure {
  enum class Kind : uint8_t {
    // The target does not claim to run the graph. This alone is no fault.
    kUnsupported,
    // It gave an error.
    kRejected,
    kCrashed,
    kTimedOut,
    kOutOfMemory,
    kWrongOutputCount,
  };

  Kind kind;
  // One line.
  std::string message;
  // The start and the end of what the target printed.
  std::string output;
  // How many steps had succeeded.
  size_t steps_done = 0;
  // Whether the process died of a signal that usually comes from outside, such as SIGTERM.
  bool killed = false;
  // Whether it was the connection to the target that failed.
  bool disconnected = false;
  // For an unsupported graph, with the target's message for each: the nodes that it refuses alone,
  // and the respellings in which it refuses a node that it otherwise runs.
  std::map<NodeId, std::string> refused_nodes;
  std::map<Respelling, std::string> refused_spellings;
  // The nodes in which it refuses those respellings.
  std::vector<NodeId> respelled_nodes;

  // The message, and the start of what was printed: a runtime often gives its reason only there.
  std::string Reason() const;
};

using RunResult = std::expected<RunOutputs, RunFailure>;

inline bool FailedAs(const RunResult& run, RunFailure::Kind kind) {
  return !run && run.error().kind == kind;
}

// Whether the target declined the graph, rightly or not, and its process is unharmed.
inline bool IsRefusal(const RunResult& run) {
  return FailedAs(run, RunFailure::Kind::kUnsupported) ||
         FailedAs(run, RunFailure::Kind::kRejected);
}

}  // namespace lockstep
