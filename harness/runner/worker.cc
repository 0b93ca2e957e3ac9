#include "harness/runner/worker.h"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <functional>
#include <utility>

#include "harness/process/spawn.h"
#include "harness/process/interruption.h"
#include "harness/runner/messages.h"
#include "reports/model/text.h"
#include "specs/lsir.h"

namespace lockstep {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Loading LibTorch from a cold network file system is slow.
constexpr Seconds kStartLimit = 120s;
// How often a wait looks for a request to stop.
constexpr auto kWaitSlice = 20ms;
// A process that is killed this often in a row is being killed for a reason.
constexpr int kMostKills = 8;
// Enough that a refusal by chance does not end a campaign.
constexpr int kMostRenewals = 4;
constexpr auto kSignalsFromOutside = std::to_array({SIGKILL, SIGTERM, SIGINT, SIGHUP});

struct TimedOut : std::exception {};

std::string FirstLine(std::string_view text) {
  return std::string(text.substr(0, text.find('\n')));
}

RunFailure FailureFrom(Status status, const std::string& text, std::string output) {
  RunFailure failure = {.message = FirstLine(text), .output = std::move(output)};
  if (text.contains('\n')) failure.output += text;
  if (status == Status::kRefused) failure.kind = FindingKind::kRefused;
  if (status == Status::kOutOfMemory) failure.kind = FindingKind::kMemory;
  if (status == Status::kBroken) failure.kind = FindingKind::kCrash;
  return failure;
}

}  // namespace

std::string ReasonOf(const RunFailure& failure) {
  const std::string printed = FirstLine(failure.output);
  return printed.empty() ? failure.message : std::format("{} ({})", failure.message, printed);
}

Worker::Worker(std::string target, int64_t memory_mib)
    : target_(std::move(target)), memory_mib_(memory_mib), info_(Start()) {}

TargetInfo Worker::Start() {
  const std::array arguments = {std::string(kWorkerFlag), target_, std::to_string(memory_mib_)};
  std::string cause;
  for (int kills = 0; kills < kMostKills; ++kills) {
    process_.emplace(arguments, kWorkerSocket);
    std::expected<Message, Death> greeting = Exchange(nullptr, kStartLimit);
    if (greeting && greeting->Take<Status>() == Status::kDone) {
      process_->TakeOutput();
      return TakeTargetInfo(*greeting);
    }
    if (greeting) {
      cause = FirstLine(greeting->TakeText());
      process_->End();
      if (const std::string last = LastLine(process_->TakeOutput()); !last.empty())
        cause += ": " + last;
      break;
    }
    const RunFailure& failure = greeting.error().failure;
    cause = failure.message + (failure.output.empty() ? "" : ": " + LastLine(failure.output));
    if (!greeting.error().from_outside) break;
  }
  process_.reset();
  throw TargetUnavailable(std::format("target {:?} cannot start: {}", target_, cause));
}

RunResult Worker::Run(const Graph& graph, std::span<const Tensor> inputs, Seconds limit,
                      const PrepareOptions& options) {
  Message request;
  request.Put(Order::kRun);
  request.PutBytes(EncodeGraph(graph));
  request.PutBytes(EncodeTensors(inputs));
  request.PutTexts(options.disabled_passes);
  request.Put(options.spelling);
  request.PutBytes(options.original_file);
  Stopwatch* stopwatch = options.stopwatch;
  request.Put(stopwatch ? TimingOrder{stopwatch->duration, stopwatch->threads} : TimingOrder());
  RunResult run = Ask(request, limit, stopwatch);
  has_just_refused_ = IsRefusal(run);
  if (run && !stopwatch && (!canary_ || request.size() < canary_->size())) {
    canary_ = std::move(request);
  }
  return run;
}

bool Worker::RenewIfWornOut(Seconds limit) {
  if (!std::exchange(has_just_refused_, false) || !canary_) return false;
  std::vector<std::string> operators = TakeForeignOperators();
  int renewals = 0;
  for (RunResult run; IsRefusal(run = Ask(*canary_, limit, nullptr)); ++renewals) {
    wear_ = ReasonOf(run.error());
    if (renewals == kMostRenewals) {
      throw TargetUnavailable(
          std::format("target {:?} now refuses a graph that it ran before: {}", target_, *wear_));
    }
    Renew();
  }
  // The canary is no part of the case.
  foreign_operators_ = std::move(operators);
  return renewals > 0;
}

RunResult Worker::Ask(const Message& request, Seconds limit, Stopwatch* stopwatch) {
  for (int kills = 1;; ++kills) {
    if (!process_) Start();
    const Clock::time_point start = Clock::now();
    std::expected<RunResult, Death> result =
        Exchange(&request, limit).and_then(std::bind_front(&Worker::ReadReply, this, stopwatch));
    if (!result && result.error().from_outside && kills < kMostKills) continue;
    if (!result) return std::unexpected(std::move(result.error().failure));
    if (result->has_value()) {
      healthy_time_ += Clock::now() - start;
      ++healthy_runs_;
    } else if (result->error().kind == FindingKind::kMemory) {
      Renew();  // It may have leaked its way to the limit.
    }
    return *std::move(result);
  }
}

// A standby answers for its copy and makes another. Any other worker is buried.
void Worker::Renew() {
  Message request;
  request.Put(Order::kRetire);
  if (process_ && Exchange(&request, 1s)) process_->TakeOutput();
}

std::expected<RunResult, Worker::Death> Worker::ReadReply(Stopwatch* stopwatch, Message reply) {
  std::string output = process_->TakeOutput();
  try {
    const auto status = reply.Take<Status>();
    if (status == Status::kDone) {
      RunResult outputs = DecodeTensors(reply.TakeBytes());
      std::vector<std::string> operators = reply.TakeTexts();
      if (foreign_operators_.empty()) foreign_operators_ = std::move(operators);
      if (stopwatch) stopwatch->timing = TakeTiming(reply);
      return outputs;
    }
    if (status == Status::kDied) {
      return std::unexpected(DeathFrom(reply.Take<int>(), std::move(output)));
    }
    return RunResult(std::unexpect, FailureFrom(status, reply.TakeText(), std::move(output)));
  } catch (const std::runtime_error&) {
    process_.reset();
    return std::unexpected(Death{{FindingKind::kCrash, "corrupted its worker's reply"}, false});
  }
}

std::expected<Message, Worker::Death> Worker::Exchange(const Message* request, Seconds limit) {
  const auto deadline = Clock::now() + limit;
  const Channel channel(process_->socket(), [&](short events) {
    while (!StopRequested()) {
      if (process_->WaitForSocket(events, kWaitSlice)) return;
      if (Clock::now() > deadline) throw TimedOut();
    }
    throw Interrupted();
  });
  try {
    if (request) channel.Send(*request);
    return channel.Receive();
  } catch (const TimedOut&) {
    return std::unexpected(Bury(limit));
  } catch (const ChannelBroken&) {
    return std::unexpected(Bury(std::nullopt));
  }
}

Worker::Death Worker::Bury(std::optional<Seconds> exceeded_limit) {
  const int wait_status = process_->End(exceeded_limit ? 0s : 2s);
  std::string output = process_->TakeOutput();
  process_.reset();
  if (!exceeded_limit) return DeathFrom(wait_status, std::move(output));
  return {{FindingKind::kTimeout,
           std::format("gave no answer within {} s", exceeded_limit->count()), std::move(output)},
          false};
}

Worker::Death Worker::DeathFrom(int wait_status, std::string output) {
  const int signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
  // What kills a process again and again with SIGKILL is the kernel, for want of memory.
  return {{signal == SIGKILL ? FindingKind::kMemory : FindingKind::kCrash,
           EndOfProcess(wait_status), std::move(output)},
          std::ranges::contains(kSignalsFromOutside, signal)};
}

}  // namespace lockstep
