#include "harness/process/spawn.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <expected>
#include <system_error>

#include "harness/process/scratch_folder.h"
#include "specs/types/error.h"

namespace lockstep {
namespace {

// Gives the error's number if the program cannot start. With no folder, it runs in ours.
std::expected<pid_t, int> Spawn(const char* program, const Command& command,
                                std::span<const Redirection> redirections, bool detached) {
  std::vector<char*> argv;
  argv.reserve(command.words.size() + 1);
  for (const std::string& word : command.words) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  if (!command.folder.empty()) posix_spawn_file_actions_addchdir_np(&files, command.folder.c_str());
  for (const auto& [ours, its] : redirections) posix_spawn_file_actions_adddup2(&files, ours, its);
  if (detached) {
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  }
  pid_t id = 0;
  const int error = posix_spawnp(&id, program, &files, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) return std::unexpected(error);
  return id;
}

[[noreturn]] void ThrowCannotStart(int error) {
  throw std::system_error(error, std::generic_category(), "cannot start a worker");
}

}  // namespace

pid_t StartSelf(std::span<const std::string> arguments, std::span<const Redirection> redirections) {
  Command command = {{program_invocation_name}};
  command.words.append_range(arguments);
  // The link still leads to this very program after a rebuild has replaced its file.
  const auto id = Spawn("/proc/self/exe", command, redirections, /*detached=*/true);
  if (!id) ThrowCannotStart(id.error());
  return *id;
}

pid_t StartCommand(const Command& command, int socket) {
  // It becomes the command's TMPDIR.
  ScratchFolder();
  std::vector<Redirection> redirections;
  if (socket >= 0) redirections = {{socket, STDIN_FILENO}, {socket, STDOUT_FILENO}};
  const std::string& program = command.words.front();
  const auto id = Spawn(program.c_str(), command, redirections, /*detached=*/false);
  if (!id) Fail("cannot run {:?}: {}", program, std::generic_category().message(id.error()));
  return *id;
}

pid_t Fork() {
  const pid_t id = fork();
  if (id < 0) ThrowCannotStart(errno);
  if (id == 0) prctl(PR_SET_PDEATHSIG, SIGKILL);
  return id;
}

int WaitFor(pid_t child) {
  int wait_status = 0;
  while (waitpid(child, &wait_status, 0) < 0 && errno == EINTR) {
  }
  return wait_status;
}

std::string DescribeExit(int wait_status) {
  if (!WIFSIGNALED(wait_status)) {
    return "exited with status " + std::to_string(WEXITSTATUS(wait_status));
  }
  const char* name = sigabbrev_np(WTERMSIG(wait_status));
  return name ? std::string("died of SIG") + name
              : "died of signal " + std::to_string(WTERMSIG(wait_status));
}

}  // namespace lockstep
