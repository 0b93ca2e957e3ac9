#pragma once

#include <atomic>
#include <functional>

namespace lockstep {

// Lets a worker recover from a crash in the time of a fork, where starting again would take as long
// as loading its target. A child does the work. If it dies during a request, the parent reports
// that and forks another.
class ForkServer {
 public:
  ForkServer();

  // Returns only in a child, and once in each. The parent calls `report` with the wait status of
  // each child that died during a request.
  void ContinueInChild(const std::function<void(int wait_status)>& report);

  // True from when a request has been read until just before a reply is sent.
  void SetOwesReply(bool owes) { *owes_reply_ = owes; }

 private:
  // In a page that the parent and its children share.
  std::atomic<bool>* owes_reply_;
};

}  // namespace lockstep
