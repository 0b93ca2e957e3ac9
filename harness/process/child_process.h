#pragma once

#include <sys/types.h>

#include <chrono>
#include <span>
#include <string>

#include "harness/process/descriptor.h"

namespace lockstep {

// This program started again, with a socket to it and its printing captured. It has a process group
// of its own, so that Ctrl-C reaches only the supervisor. The whole group dies when this object or
// the supervisor does, even of SIGKILL.
class ChildProcess {
 public:
  ChildProcess(std::span<const std::string> arguments, int socket_in_child);
  ~ChildProcess() { End(); }

  int socket() const { return socket_.get(); }

  // Collects the child's printing until the socket is ready or the child is dead; false on timeout.
  bool WaitForSocket(short events, std::chrono::milliseconds limit);

  // The start and the end of what it has printed since the last call.
  std::string TakeOutput();

  // Gives a dying child `grace` to exit by itself, kills what is left, and returns its wait status.
  int End(std::chrono::milliseconds grace = {});

 private:
  bool HasExited() const;
  void CollectOutput();

  pid_t id_ = 0;
  int status_ = 0;
  Descriptor socket_;
  Descriptor printing_;
  // The kernel kills the group when this closes.
  Descriptor kill_on_close_;
  std::string output_;
};

}  // namespace lockstep
