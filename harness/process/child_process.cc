#include "harness/process/child_process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <format>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "reports/model/text.h"

namespace lockstep {
namespace {

constexpr size_t kOutputKept = 4096;

[[noreturn]] void ThrowCannotStart(int error) {
  throw std::system_error(error, std::generic_category(), "cannot start a worker");
}

pid_t Spawn(std::span<const std::string> arguments, int socket, int socket_in_child, int printing) {
  std::vector<char*> argv = {program_invocation_name};
  for (const std::string& argument : arguments) argv.push_back(const_cast<char*>(argument.c_str()));
  argv.push_back(nullptr);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, printing, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, printing, STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&files, socket, socket_in_child);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

  pid_t id = 0;
  // The link still leads to this very program after a rebuild has replaced its file.
  const int error = posix_spawn(&id, "/proc/self/exe", &files, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) ThrowCannotStart(error);
  return id;
}

}  // namespace

std::filesystem::path ScratchFolderOf(pid_t child) {
  const char* folder = std::getenv("TMPDIR");
  return std::filesystem::path(folder ? folder : "/tmp") /
         ("lockstep-worker-" + std::to_string(child));
}

void Descriptor::Reset(int descriptor) {
  if (descriptor_ >= 0) close(descriptor_);
  descriptor_ = descriptor;
}

ChildProcess::ChildProcess(std::span<const std::string> arguments, int socket_in_child) {
  // So that End can wait for the child's own children too, and their CPU time counts.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  std::array<int, 2> ends = {};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) ThrowCannotStart(errno);
  socket_.Reset(ends[0]);
  const Descriptor childs_socket(ends[1]);
  if (pipe2(ends.data(), O_CLOEXEC) != 0) ThrowCannotStart(errno);
  printing_.Reset(ends[0]);
  const Descriptor childs_printing(ends[1]);
  fcntl(printing_.get(), F_SETFL, O_NONBLOCK);
  id_ = Spawn(arguments, childs_socket.get(), socket_in_child, childs_printing.get());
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
  while (waitpid(id_, &status_, 0) < 0 && errno == EINTR) {
  }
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
  if (size == 0) printing_.Reset();
  if (size <= 0) return;
  output_.append(chunk.data(), size);
  output_ = Ends(output_, kOutputKept);
}

}  // namespace lockstep
