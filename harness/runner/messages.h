// What the supervisor and a worker say. The worker begins with a Status and its TargetInfo. Then
// each order to run (graph, inputs, options) gets a Status, the outputs, the foreign operators and
// any Timing. kDied is followed by a wait status instead, and any other but kDone by a text.
#pragma once

#include <cstdint>
#include <string_view>

#include "harness/api/target.h"
#include "harness/process/channel.h"

namespace lockstep {

// A worker is started as `PROGRAM --worker TARGET MEMORY_MIB`, with its socket on this descriptor.
inline constexpr std::string_view kWorkerFlag = "--worker";
inline constexpr int kWorkerSocket = 3;

enum class Order : uint8_t { kRun, kRetire };
enum class Status : uint8_t { kDone, kUnsupported, kRefused, kOutOfMemory, kBroken, kDied };

void PutTargetInfo(Message& message, const TargetInfo& info);
TargetInfo TakeTargetInfo(Message& message);

// What a request asks of the stopwatch.
struct TimingOrder {
  std::chrono::duration<double> duration{};
  // None if the run is not timed.
  int threads = 0;
};

void PutTiming(Message& message, const Timing& timing);
Timing TakeTiming(Message& message);

}  // namespace lockstep
