#pragma once

#include <atomic>

#include "harness/process/channel.h"

namespace lockstep {

// Lets a worker recover from a crash in the time of a fork, where starting again would take as long
// as loading its target. The work goes on in a copy of the process. The original stands by, and if
// the copy dies while it owes a reply, says so in its place and makes another.
class Standby {
 public:
  Standby();

  // Returns only in a copy, and once in each.
  void ContinueInCopy(const Channel& channel);

  // True from when a request has been read until just before its reply is sent.
  void SetOwesReply(bool owes) { *owes_reply_ = owes; }

 private:
  // In a page that all copies share until the process ends.
  std::atomic<bool>* owes_reply_;
};

}  // namespace lockstep
