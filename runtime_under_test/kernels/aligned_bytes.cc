#include "runtime_under_test/kernels/aligned_bytes.h"

#include <sys/mman.h>

#include <new>

namespace lockstep::runtime {
namespace {

constexpr int64_t kLeastMappedBytes = 256 << 10;

}  // namespace

void FreeAligned::operator()(std::byte* block) const {
  if (bytes < kLeastMappedBytes) {
    operator delete(block, std::align_val_t{kAlignment});
  } else {
    munmap(block, bytes);
  }
}

AlignedBytes AllocateAligned(int64_t bytes) {
  if (bytes < kLeastMappedBytes)
    return {static_cast<std::byte*>(operator new(bytes, std::align_val_t{kAlignment})), {bytes}};
  void* block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) throw std::bad_alloc();
  madvise(block, bytes, MADV_HUGEPAGE);
  return {static_cast<std::byte*>(block), {bytes}};
}

}  // namespace lockstep::runtime
