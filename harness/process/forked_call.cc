#include "harness/process/forked_call.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <system_error>

#include "harness/process/spawn.h"
#include "harness/process/child_process.h"

namespace lockstep {
namespace {

Channel BlockingChannel(const Descriptor& end) {
  return {end.get(), [socket = end.get()](short events) {
            pollfd watched = {socket, events};
            poll(&watched, 1, -1);
          }};
}

// The sixth field has the pages that RLIMIT_DATA counts.
rlim_t BytesHeld() {
  std::ifstream fields("/proc/self/statm");
  rlim_t pages = 0;
  for (int i = 0; i < 6; ++i) fields >> pages;
  return pages * getpagesize();
}

void LowerLimit(int resource, rlim_t most) {
  rlimit limit = {};
  getrlimit(resource, &limit);
  limit.rlim_cur = std::min(limit.rlim_cur, most);
  setrlimit(resource, &limit);
}

Message FailureOfWork(std::string_view cause) {
  Message reply;
  reply.Put(false);
  reply.PutText(cause);
  return reply;
}

Message OutcomeOf(const std::function<void(Message&)>& work) {
  try {
    Message reply;
    reply.Put(true);
    work(reply);
    return reply;
  } catch (const std::bad_alloc&) {
    return FailureOfWork("it ran out of memory");
  } catch (const std::exception& error) {
    return FailureOfWork(error.what());
  }
}

// No exception may unwind into the fork's copy of the caller.
// NOLINTNEXTLINE(bugprone-exception-escape)
[[noreturn]] void WorkAndExit(const Descriptor& end, const ProgramLimits& limits,
                              const std::function<void(Message&)>& work) noexcept {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  LowerLimit(RLIMIT_CORE, 0);
  LowerLimit(RLIMIT_CPU, limits.seconds);
  LowerLimit(RLIMIT_DATA, BytesHeld() + limits.bytes);
  // What the program prints is no part of a command's output.
  dup2(STDERR_FILENO, STDOUT_FILENO);
  BlockingChannel(end).Send(OutcomeOf(work));
  std::fflush(stdout);
  std::_Exit(EXIT_SUCCESS);
}

[[noreturn]] void ThrowCannotFork() {
  throw std::system_error(errno, std::generic_category(), "cannot start a worker");
}

}  // namespace

Message InProgramWorker(const ProgramLimits& limits, const std::function<void(Message&)>& work) {
  std::array<int, 2> ends = {};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) ThrowCannotFork();
  const Descriptor ours(ends[0]);
  Descriptor theirs(ends[1]);
  std::fflush(stdout);
  const pid_t worker = fork();
  if (worker < 0) ThrowCannotFork();
  if (worker == 0) WorkAndExit(theirs, limits, work);
  theirs.Reset();

  int status = 0;
  try {
    Message reply = BlockingChannel(ours).Receive();
    waitpid(worker, &status, 0);
    if (!reply.Take<bool>()) throw Error(reply.TakeText());
    return reply;
  } catch (const ChannelBroken&) {
    waitpid(worker, &status, 0);
  }
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGXCPU) {
    Fail("its program ran past the limit of {} s", limits.seconds);
  }
  Fail("the file is corrupt, or its program fails: the worker {}", EndOfProcess(status));
}

Message InProgramWorker(const Format& format, ByteView file,
                        const std::function<void(Message&)>& work) {
  format.warm_up();
  return InProgramWorker({kMaxProgramBytes + kMaxProgramBytesPerFileByte * std::ssize(file)}, work);
}

}  // namespace lockstep
