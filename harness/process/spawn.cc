#include "harness/process/spawn.h"

#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <system_error>

#include "harness/process/child_process.h"
#include "specs/error.h"

namespace lockstep {

const std::filesystem::path& ScratchFolder() {
  static const std::filesystem::path kFolder = [] {
    std::filesystem::path folder = std::filesystem::absolute(ScratchFolderOf(getpgrp()));
    // What is there is left from a killed run. If it is somebody else's, both calls fail.
    std::filesystem::remove_all(folder);
    if (mkdir(folder.c_str(), S_IRWXU) != 0) {
      Fail("cannot create {:?}: {}", folder.native(), std::generic_category().message(errno));
    }
    setenv("TMPDIR", folder.c_str(), /*overwrite=*/1);
    return folder;
  }();
  return kFolder;
}

pid_t StartCommand(const Command& command, int socket) {
  ScratchFolder();
  std::vector<char*> argv;
  argv.reserve(command.words.size() + 1);
  for (const std::string& word : command.words) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addchdir_np(&files, command.folder.c_str());
  if (socket >= 0) {
    posix_spawn_file_actions_adddup2(&files, socket, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, socket, STDOUT_FILENO);
  }
  pid_t id = 0;
  const int error = posix_spawnp(&id, argv[0], &files, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) {
    Fail("cannot run {:?}: {}", command.words.front(), std::generic_category().message(error));
  }
  return id;
}

int WaitForCommand(pid_t id) {
  int wait_status = 0;
  while (waitpid(id, &wait_status, 0) < 0 && errno == EINTR) {
  }
  return wait_status;
}

std::string EndOfProcess(int wait_status) {
  if (!WIFSIGNALED(wait_status))
    return std::format("exited with status {}", WEXITSTATUS(wait_status));
  const char* name = sigabbrev_np(WTERMSIG(wait_status));
  return name ? std::format("died of SIG{}", name)
              : std::format("died of signal {}", WTERMSIG(wait_status));
}

}  // namespace lockstep
