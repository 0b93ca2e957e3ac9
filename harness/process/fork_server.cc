#include "harness/process/fork_server.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <new>

#include "harness/runner/messages.h"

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

Standby::Standby() {
  void* page = mmap(nullptr, sizeof(*owes_reply_), PROT_READ | PROT_WRITE,
                    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) throw std::bad_alloc();
  owes_reply_ = new (page) std::atomic<bool>(false);
}

// Should a fork fail, the original does the work itself.
void Standby::ContinueInCopy(const Channel& channel) {
  for (pid_t copy = fork(); copy > 0; copy = fork()) {
    int wait_status = 0;
    while (waitpid(copy, &wait_status, 0) < 0 && errno == EINTR) {
    }
    // Half a message may be on the socket, so the supervisor must start afresh.
    if (!owes_reply_->exchange(false)) EndWith(wait_status);
    Message reply;
    reply.Put(Status::kDied);
    reply.Put(wait_status);
    channel.Send(reply);
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL);
}

}  // namespace lockstep
