#include "harness/process/heap.h"

#include <malloc.h>

#include <atomic>

namespace lockstep {

void KeepFreedMemory() {
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  // Each large block would first have the fast bins' small ones merged.
  mallopt(M_MXFAST, 0);
}

void KeepLargeFreedBlocks() {
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, 512 << 20);
}

void TrimHeap() { malloc_trim(0); }

void TrimHeapNowAndThen() {
  constexpr unsigned kPeriod = 2000;
  static std::atomic<unsigned> calls = 0;
  if (++calls % kPeriod == 0) TrimHeap();
}

}  // namespace lockstep
