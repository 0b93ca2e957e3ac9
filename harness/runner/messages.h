// The messages of worker.fbs as C++ values.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/api/target.h"
#include "harness/runner/run_result.h"
#include "harness/runner/user_model.h"
#include "specs/io/file_splice.h"

namespace lockstep {

// A worker is started as `PROGRAM --worker TARGET MEMORY_MIB`, with its socket on this descriptor.
inline constexpr std::string_view kWorkerFlag = "--worker";
inline constexpr int kWorkerSocket = 3;

// `model` may be null. It is the one that the graph derives from, and any `original_file` is its.
// The target gets that file with the splices made.
Bytes EncodeRunRequest(const Case& test_case, const Steps& steps, const PrepareOptions& options,
                       const UserModel* model, std::span<const FileSplice> splices = {});
Bytes EncodeExitRequest();

// Its views point into the message, `shared` or `spliced_file`.
struct RunRequest {
  SharedBytes shared;
  SharedBytes spliced_file;
  Graph graph;
  // For DecodeTensors.
  std::vector<std::span<const std::byte>> steps;
  // Without the stopwatch.
  PrepareOptions options;
  std::optional<double> timed_seconds;
  // Set if the case has a sequence.
  std::optional<std::vector<State>> state;
};

// Nothing for a request to exit.
std::optional<RunRequest> DecodeRequest(std::span<const std::byte> message);

struct Reply {
  enum class Status : uint8_t {
    kDone,
    kUnsupported,
    kRejected,
    kOutOfMemory,
    kBroken,
    kDisconnected,
    kDied
  };

  Status status = Status::kDone;
  // The target's error message, for any status but kDone and kDied.
  std::string text;
  // For kDied, which a fork server sends in the place of its child.
  int wait_status = 0;
  // In the first reply.
  std::optional<TargetInfo> info;
  std::vector<Tensor> outputs;
  std::optional<size_t> overwritten_input;
  RunCoverage coverage;
  std::optional<Timing> timing;
};

Bytes EncodeReply(const Reply& reply);
// Throws an Error if the message is damaged, as it may be by a target that overwrites memory.
Reply DecodeReply(std::span<const std::byte> message);

}  // namespace lockstep
