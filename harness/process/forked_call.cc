#include "harness/process/forked_call.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "harness/process/channel.h"
#include "harness/process/descriptor.h"
#include "harness/process/limits.h"
#include "harness/process/spawn.h"

namespace lockstep {
namespace {

// The one message is the result if the fork exits with success, and else the text of an error. No
// exception may unwind into the fork's copy of the caller.
// NOLINTNEXTLINE(bugprone-exception-escape)
[[noreturn]] void WorkAndExit(const Channel& channel, const ProgramLimits& limits,
                              const std::function<Bytes()>& work) noexcept {
  ForbidCoreFiles();
  LimitProcessorTime(limits.seconds);
  LimitMemory(MemoryInUse() + limits.bytes);
  // What the program prints is no part of a command's output.
  dup2(STDERR_FILENO, STDOUT_FILENO);
  std::optional<std::string> error;
  try {
    channel.Send(work());
  } catch (const std::bad_alloc&) {
    error = "it ran out of memory";
  } catch (const std::exception& thrown) {
    error = thrown.what();
  }
  if (error) channel.Send(std::as_bytes(std::span(*error)));
  std::fflush(stdout);
  std::_Exit(error ? EXIT_FAILURE : EXIT_SUCCESS);
}

}  // namespace

Bytes CallInFork(const ProgramLimits& limits, const std::function<Bytes()>& work) {
  auto [ours, its] = OpenSocketPair();
  std::fflush(stdout);
  const pid_t child = Fork();
  if (child == 0) WorkAndExit(Channel(its.get()), limits, work);
  its.Close();

  try {
    Bytes message = Channel(ours.get()).Receive();
    if (WaitFor(child) == 0) return message;
    throw Error(std::string(reinterpret_cast<const char*>(message.data()), message.size()));
  } catch (const ChannelBroken&) {
    const int status = WaitFor(child);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGXCPU) {
      Fail("its program ran past the limit of {} s", limits.seconds);
    }
    Fail("the file is corrupt, or its program fails: the worker {}", DescribeExit(status));
  }
}

}  // namespace lockstep
