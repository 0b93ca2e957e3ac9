#pragma once

#include <sys/types.h>

#include <deque>
#include <span>
#include <string>

#include "harness/process/descriptor.h"
#include "harness/process/spawn.h"
#include "harness/targets/adapter_protocol.h"

namespace lockstep {

// One running adapter process. The supervisor's time limit ends any wait for it. Once a method has
// thrown TargetBroken or Disconnected, the process is of no further use.
class AdapterProcess {
 public:
  explicit AdapterProcess(const Command& command);
  AdapterProcess(const AdapterProcess&) = delete;
  AdapterProcess& operator=(const AdapterProcess&) = delete;
  ~AdapterProcess();

  adapter::Greeting AwaitGreeting();
  // The request is in parts, so that a large model need not be copied into one.
  adapter::Reply Ask(std::deque<std::span<const std::byte>> request);
  bool IsBroken() const { return id_ == 0; }

 private:
  template <class Message>
  Message Take(Message (adapter::Decoder::*take)());
  size_t Read(std::span<char> buffer);
  void TakeStray(std::string_view text);
  // Returns its wait status.
  int End(int signal);

  Descriptor socket_;
  pid_t id_ = 0;
  // Whether the end of the process may be a crash of the runtime.
  bool may_be_runtime_ = false;
  bool was_asked_ = false;
  std::deque<std::span<const std::byte>> unsent_;
  // What the adapter wrote to standard output before its greeting. It is dropped at the first
  // request. It is kept apart from standard error, so that an error message can have the last line
  // of each.
  std::string banner_;
  adapter::Decoder decoder_{[this](std::span<char> buffer) { return Read(buffer); },
                            [this](std::string_view text) { TakeStray(text); }};
};

}  // namespace lockstep
