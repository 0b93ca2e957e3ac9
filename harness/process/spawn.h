// Every process that Lockstep starts is started here.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace lockstep {

struct Command {
  // The program, which is looked for on the PATH, and its arguments. No shell reads them.
  std::vector<std::string> words;
  // Where it runs.
  std::filesystem::path folder;
};

// Gives a child one of our descriptors under another number, or under the same.
struct Redirection {
  int ours;
  int its;
};

// This program again, in a new process group and with nothing on its standard input.
pid_t StartSelf(std::span<const std::string> arguments, std::span<const Redirection> redirections);

// Someone else's program, from a worker. It joins the worker's process group and so ends with it.
// `socket` is its standard input and output, unless that is -1. Throws an Error if it cannot start.
pid_t StartCommand(const Command& command, int socket = -1);

// As fork(), but the child dies with the calling thread. Throws if there can be none.
pid_t Fork();

// Returns the child's wait status.
int WaitFor(pid_t child);

// For example "died of SIGSEGV" or "exited with status 1".
std::string DescribeExit(int wait_status);

}  // namespace lockstep
