// Other people's programs. They join the worker's process group, and so end with it.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

namespace lockstep {

struct Command {
  // The program, which is looked for on the PATH, and its arguments. No shell reads them.
  std::vector<std::string> words;
  // Where it runs.
  std::filesystem::path folder;
};

// The worker's scratch folder, which is also the TMPDIR of its commands.
const std::filesystem::path& ScratchFolder();

// With `socket` as its standard input and output, if that is not -1. Throws if it cannot start.
pid_t StartCommand(const Command& command, int socket = -1);

int WaitForCommand(pid_t id);

// For example "died of SIGSEGV" or "exited with status 1".
std::string EndOfProcess(int wait_status);

}  // namespace lockstep
