#include "harness/process/limits.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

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

// The sixth field has the pages that RLIMIT_DATA counts.
int64_t MemoryInUse() {
  std::ifstream fields("/proc/self/statm");
  int64_t pages = 0;
  for (int i = 0; i < 6; ++i) fields >> pages;
  return pages * getpagesize();
}

}  // namespace lockstep
