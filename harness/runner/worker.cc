#include "harness/runner/worker.h"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "harness/process/channel.h"
#include "harness/process/interruption.h"
#include "harness/process/spawn.h"
#include "reports/model/text.h"

namespace lockstep {
namespace {

using namespace std::chrono_literals;

// How often a wait looks for a request to stop.
constexpr auto kWaitSlice = 20ms;
constexpr size_t kLongestMessage = 1000;
constexpr size_t kMostPrintedInReason = 400;
constexpr auto kSignalsFromOutside = std::to_array({SIGKILL, SIGTERM, SIGINT, SIGHUP});

struct DeadlinePassed : std::exception {};

// Some runtimes give only a place in their source on the first line, and the reason further down.
std::string Flattened(std::string_view text, size_t limit) {
  std::vector<std::string> lines = Lines(text);
  std::erase(lines, "");
  return Ends(Join(lines, " "), limit);
}

RunFailure FailureOfExit(int wait_status) {
  const int signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
  // Runner retries after a SIGKILL. If that keeps happening, the kernel's out-of-memory killer is
  // the cause.
  return {.kind = signal == SIGKILL ? RunFailure::Kind::kOutOfMemory : RunFailure::Kind::kCrashed,
          .message = DescribeExit(wait_status),
          .killed = std::ranges::contains(kSignalsFromOutside, signal)};
}

RunFailure FailureIn(const Reply& reply, std::string output) {
  using enum RunFailure::Kind;
  // By Reply::Status, from kUnsupported to kDisconnected.
  constexpr std::array kKinds = {kUnsupported, kRejected, kOutOfMemory, kCrashed, kCrashed};
  RunFailure failure = reply.status == Reply::Status::kDied
                           ? FailureOfExit(reply.wait_status)
                           : RunFailure{kKinds[std::to_underlying(reply.status) - 1],
                                        Flattened(reply.text, kLongestMessage)};
  failure.disconnected = reply.status == Reply::Status::kDisconnected;
  failure.output = std::move(output);
  if (reply.text.size() > kLongestMessage) failure.output += reply.text;
  return failure;
}

}  // namespace

std::string RunFailure::Reason() const {
  const std::string printed = Flattened(output, kMostPrintedInReason);
  return printed.empty() ? message : StrFormat("{} ({})", message, printed);
}

std::expected<TargetInfo, RunFailure> Worker::Start(Seconds limit) {
  const std::array arguments = {std::string(kWorkerFlag), target_, std::to_string(memory_mib_)};
  process_ = std::make_unique<ChildProcess>(arguments, kWorkerSocket);
  std::expected<Reply, RunFailure> greeting = Exchange({}, limit);
  if (greeting) {
    process_->TakeOutput();
    return greeting->info.value();
  }
  // An adapter's last output may come after the worker's reply.
  if (process_) greeting.error().output += Reap(0ms).output;
  return std::unexpected(std::move(greeting.error()));
}

RunResult Worker::Run(std::span<const std::byte> request, size_t steps, Seconds limit) {
  RunOutputs outputs;
  while (outputs.steps.size() < steps) {
    std::expected<Reply, RunFailure> reply = Exchange(std::exchange(request, {}), limit);
    if (!reply) {
      reply.error().steps_done = outputs.steps.size();
      return std::unexpected(std::move(reply.error()));
    }
    outputs.steps.push_back(std::move(reply->outputs));
    outputs.coverage = std::move(reply->coverage);
    if (reply->overwritten_input) outputs.overwritten_input = reply->overwritten_input;
    if (reply->timing) outputs.timing = *std::move(reply->timing);
  }
  process_->TakeOutput();
  return outputs;
}

void Worker::Retire() {
  if (process_) std::ignore = Exchange(EncodeExitRequest(), 1s);
}

std::expected<Reply, RunFailure> Worker::Exchange(std::span<const std::byte> request,
                                                  Seconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  const Channel channel(process_->socket(), [&](short events) {
    while (!StopRequested()) {
      if (process_->WaitForSocket(events, kWaitSlice)) return;
      if (std::chrono::steady_clock::now() > deadline) throw DeadlinePassed();
    }
    throw Interrupted();
  });
  try {
    if (!request.empty()) channel.Send(request);
    Reply reply = DecodeReply(channel.Receive());
    if (reply.status == Reply::Status::kDone) return reply;
    return std::unexpected(FailureIn(reply, process_->TakeOutput()));
  } catch (const DeadlinePassed&) {
    return std::unexpected(RunFailure{RunFailure::Kind::kTimedOut,
                                      StrFormat("gave no answer within {} s", limit.count()),
                                      Reap(0ms).output});
  } catch (const ChannelBroken&) {
    return std::unexpected(Reap(2s));
  } catch (const Error&) {
    return std::unexpected(
        RunFailure{RunFailure::Kind::kCrashed, "corrupted its worker's reply", Reap(0ms).output});
  }
}

RunFailure Worker::Reap(std::chrono::milliseconds grace) {
  RunFailure failure = FailureOfExit(process_->End(grace));
  failure.output = process_->TakeOutput();
  process_.reset();
  return failure;
}

}  // namespace lockstep
