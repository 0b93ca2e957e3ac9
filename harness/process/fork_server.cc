#include "harness/process/fork_server.h"

#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdlib>
#include <new>

#include "harness/process/spawn.h"

namespace lockstep {
namespace {

[[noreturn]] void EndWith(int wait_status) {
  if (WIFSIGNALED(wait_status)) {
    std::signal(WTERMSIG(wait_status), SIG_DFL);
    std::raise(WTERMSIG(wait_status));
  }
  std::_Exit(WEXITSTATUS(wait_status));
}

}  // namespace

ForkServer::ForkServer() {
  void* page = mmap(nullptr, sizeof(*owes_reply_), PROT_READ | PROT_WRITE,
                    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) throw std::bad_alloc();
  owes_reply_ = new (page) std::atomic<bool>(false);
}

void ForkServer::ContinueInChild(const std::function<void(int wait_status)>& report) {
  while (const pid_t child = Fork()) {
    const int wait_status = WaitFor(child);
    // Half a message may be on the socket, so the supervisor must start afresh.
    if (!owes_reply_->exchange(false)) EndWith(wait_status);
    report(wait_status);
  }
}

}  // namespace lockstep
