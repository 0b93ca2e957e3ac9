#include "harness/process/scratch_folder.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "specs/types/error.h"

namespace lockstep {

std::filesystem::path ScratchFolderOf(pid_t worker) {
  const char* folder = std::getenv("TMPDIR");
  return std::filesystem::path(folder ? folder : "/tmp") /
         ("lockstep-worker-" + std::to_string(worker));
}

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

}  // namespace lockstep
