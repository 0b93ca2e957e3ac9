#include "harness/process/child_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <thread>
#include <utility>

#include "harness/process/scratch_folder.h"
#include "harness/process/spawn.h"
#include "reports/model/text.h"

namespace lockstep {
namespace {

constexpr size_t kOutputKept = 4096;

// A pipe signals its reader's owner when the last writer closes. Unlike PR_SET_PDEATHSIG, that can
// reach a whole group, and so an adapter that hangs.
void KillGroupWhenPipeCloses(pid_t group, const Descriptor& read_end) {
  fcntl(read_end.get(), F_SETOWN, -group);
  fcntl(read_end.get(), F_SETSIG, SIGKILL);
  fcntl(read_end.get(), F_SETFL, O_ASYNC);
}

}  // namespace

ChildProcess::ChildProcess(std::span<const std::string> arguments, int socket_in_child) {
  // So that End can wait for the child's own children too, and their CPU time counts.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  Descriptor its_socket;
  Descriptor its_printing;
  Descriptor watched;
  std::tie(socket_, its_socket) = OpenSocketPair();
  std::tie(printing_, its_printing) = OpenPipe();
  std::tie(watched, kill_on_close_) = OpenPipe();
  // The child keeps this under the same number, which must not be one that it needs otherwise.
  watched = Descriptor(fcntl(watched.get(), F_DUPFD_CLOEXEC, socket_in_child + 1));
  fcntl(printing_.get(), F_SETFL, O_NONBLOCK);
  id_ = StartSelf(arguments, std::to_array<Redirection>({{its_printing.get(), STDOUT_FILENO},
                                                         {its_printing.get(), STDERR_FILENO},
                                                         {its_socket.get(), socket_in_child},
                                                         {watched.get(), watched.get()}}));
  KillGroupWhenPipeCloses(id_, watched);
}

bool ChildProcess::WaitForSocket(short events, std::chrono::milliseconds limit) {
  std::array<pollfd, 2> watched = {{{socket_.get(), events}, {printing_.get(), POLLIN}}};
  if (poll(watched.data(), watched.size(), static_cast<int>(limit.count())) == 0 && HasExited()) {
    // Something that the child forked still holds the socket open.
    shutdown(socket_.get(), SHUT_RDWR);
    return true;
  }
  if (watched[1].revents != 0) CollectOutput();
  return watched[0].revents != 0;
}

std::string ChildProcess::TakeOutput() { return std::exchange(output_, {}); }

int ChildProcess::End(std::chrono::milliseconds grace) {
  if (id_ == 0) return status_;
#ifdef LOCKSTEP_COVERAGE
  // A worker writes its counts as it exits, which it does once its socket closes.
  shutdown(socket_.get(), SHUT_RDWR);
  grace = std::chrono::seconds(10);
#endif
  const auto deadline = std::chrono::steady_clock::now() + grace;
  while (!HasExited() && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  // Before the child is reaped, its id cannot have passed to anyone else.
  kill(-id_, SIGKILL);
  status_ = WaitFor(id_);
  while (waitpid(-id_, nullptr, 0) > 0 || errno == EINTR) {
  }
  std::error_code ignored;
  std::filesystem::remove_all(ScratchFolderOf(id_), ignored);
  id_ = 0;
  CollectOutput();
  return status_;
}

bool ChildProcess::HasExited() const {
  siginfo_t info = {};
  return waitid(P_PID, id_, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0;
}

// One read empties a pipe, and returns even if the child never stops printing.
void ChildProcess::CollectOutput() {
  std::array<char, 1 << 16> chunk;
  const ssize_t size = read(printing_.get(), chunk.data(), chunk.size());
  if (size == 0) printing_.Close();
  if (size <= 0) return;
  output_.append(chunk.data(), size);
  output_ = Ends(output_, kOutputKept);
}

}  // namespace lockstep
