#include "harness/workers/heap.h"

#include <malloc.h>

#include <atomic>

namespace lockstep {

void KeepFreedMemory() {
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 32 << 20);
}

void TrimHeapNowAndThen() {
  constexpr unsigned kPeriod = 200;
  static std::atomic<unsigned> calls = 0;
  if (++calls % kPeriod == 0) malloc_trim(0);
}

}  // namespace lockstep
