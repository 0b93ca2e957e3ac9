#include "harness/process/interruption.h"

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace lockstep {
namespace {

std::atomic<bool> stop_requested = false;
static_assert(std::atomic<bool>::is_always_lock_free, "it is set in a signal handler");

}  // namespace

void StopOnSignals() {
  for (int signal : {SIGINT, SIGTERM}) {
    std::signal(signal, [](int /*signal*/) { stop_requested = true; });
  }
}

bool StopRequested() { return stop_requested; }

}  // namespace lockstep
