#include "harness/process/limits.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "specs/types/error.h"

namespace lockstep {
namespace {

void LowerLimit(int resource, rlim_t most) {
  rlimit limit = {};
  getrlimit(resource, &limit);
  limit.rlim_cur = std::min(limit.rlim_cur, most);
  setrlimit(resource, &limit);
}

}  // namespace

void ForbidCoreFiles() { LowerLimit(RLIMIT_CORE, 0); }

void LimitProcessorTime(int seconds) { LowerLimit(RLIMIT_CPU, seconds); }

void LimitMemory([[maybe_unused]] int64_t bytes) {
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
  LowerLimit(RLIMIT_DATA, bytes);
#endif
}

void RequireMemory(uint64_t bytes, std::string_view work) {
  uint64_t available = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * getpagesize();
  // A container's limit. The file says "max" if there is none.
  uint64_t of_group = 0;
  if (std::ifstream("/sys/fs/cgroup/memory.max") >> of_group)
    available = std::min(available, of_group);
  if (bytes <= available) return;
  Fail("{} takes about {} MiB of memory, and this machine has {}", work, bytes >> 20,
       available >> 20);
}

// The sixth field has the pages that RLIMIT_DATA counts.
int64_t MemoryInUse() {
  std::ifstream fields("/proc/self/statm");
  int64_t pages = 0;
  for (int i = 0; i < 6; ++i) fields >> pages;
  return pages * getpagesize();
}

}  // namespace lockstep
