#include "harness/targets/adapter_process.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <utility>

#include "harness/process/disconnected.h"
#include "reports/model/text.h"

namespace lockstep {
namespace {

constexpr size_t kBannerKept = 4096;
// An adapter that is silent for so long may never greet, and its banner may say why.
constexpr int kBannerHeldMs = 10'000;
// ssh exits so when it loses its connection, but also when its command dies of a signal.
constexpr int kSshFailed = 255;

void Print(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

}  // namespace

AdapterProcess::AdapterProcess(const Command& command) {
  Descriptor its_end;
  std::tie(socket_, its_end) = OpenSocketPair();
  id_ = StartCommand(command, its_end.get());
}

AdapterProcess::~AdapterProcess() { End(SIGKILL); }

adapter::Greeting AdapterProcess::AwaitGreeting() {
  adapter::Greeting greeting = Take(&adapter::Decoder::TakeGreeting);
  may_be_runtime_ = !greeting.reports_crashes;
  return greeting;
}

// The request goes out while the reply is awaited, since an adapter may print before it reads.
adapter::Reply AdapterProcess::Ask(std::deque<std::span<const std::byte>> request) {
  was_asked_ = true;
  unsent_ = std::move(request);
  banner_.clear();
  return Take(&adapter::Decoder::TakeReply);
}

template <class Message>
Message AdapterProcess::Take(Message (adapter::Decoder::*take)()) {
  std::string cause;
  bool is_disconnected = false;
  try {
    return (decoder_.*take)();
  } catch (const adapter::StreamEnded&) {
    const int status = End(/*signal=*/0);
    cause = DescribeExit(status);
    is_disconnected = WIFEXITED(status) && WEXITSTATUS(status) == kSshFailed && !may_be_runtime_;
  } catch (const Error& error) {
    cause = StrFormat("broke the protocol: {}", error.what());
  }
  if (const std::string last = LastLine(banner_); !last.empty()) {
    cause += StrFormat(" after printing {:?}", last);
  }
  End(SIGKILL);
  if (is_disconnected) throw Disconnected("its adapter " + cause);
  throw TargetBroken("its adapter " + cause);
}

size_t AdapterProcess::Read(std::span<char> buffer) {
  pollfd readable = {socket_.get(), POLLIN};
  if (!banner_.empty() && poll(&readable, 1, kBannerHeldMs) == 0) {
    Print(std::exchange(banner_, {}));
  }
  while (!unsent_.empty()) {
    pollfd watched = {socket_.get(), POLLIN | POLLOUT};
    poll(&watched, 1, -1);
    if (watched.revents != POLLOUT) break;
    std::span<const std::byte>& part = unsent_.front();
    const ssize_t sent = send(socket_.get(), part.data(), part.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    part = part.subspan(std::max<ssize_t>(sent, 0));
    if (part.empty()) unsent_.pop_front();
  }
  return std::max<ssize_t>(read(socket_.get(), buffer.data(), buffer.size()), 0);
}

void AdapterProcess::TakeStray(std::string_view text) {
  if (!was_asked_) {
    banner_ = Ends(banner_.append(text), kBannerKept);
  } else {
    Print(text);
  }
}

int AdapterProcess::End(int signal) {
  if (id_ == 0) return 0;
  kill(id_, signal);
  return WaitFor(std::exchange(id_, 0));
}

}  // namespace lockstep
