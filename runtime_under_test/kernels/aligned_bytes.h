#pragma once

#include <cstddef>
#include <memory>
#include <new>

#include "runtime_under_test/kernels/kernel.h"

namespace lockstep::runtime {

struct FreeAligned {
  void operator()(std::byte* bytes) const { operator delete(bytes, std::align_val_t{kAlignment}); }
};
using AlignedBytes = std::unique_ptr<std::byte, FreeAligned>;

// Not initialised, and never null.
inline AlignedBytes AllocateAligned(int64_t bytes) {
  return AlignedBytes(static_cast<std::byte*>(operator new(bytes, std::align_val_t{kAlignment})));
}

}  // namespace lockstep::runtime
