// Each worker has a folder for temporary files, which the supervisor removes when the worker ends.
#pragma once

#include <sys/types.h>

#include <filesystem>

namespace lockstep {

std::filesystem::path ScratchFolderOf(pid_t worker);

// In a worker: its own. The first call creates it, and sets TMPDIR to it.
const std::filesystem::path& ScratchFolder();

}  // namespace lockstep
