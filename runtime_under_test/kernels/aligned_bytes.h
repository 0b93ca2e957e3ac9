#pragma once

#include <cstddef>
#include <memory>

#include "runtime_under_test/kernels/kernel.h"

namespace lockstep::runtime {

struct FreeAligned {
  void operator()(std::byte* block) const;

  int64_t bytes = 0;
};
using AlignedBytes = std::unique_ptr<std::byte, FreeAligned>;

// Not initialised, and never null. A large block asks for huge pages, and goes back to the system
// when it is freed.
AlignedBytes AllocateAligned(int64_t bytes);

}  // namespace lockstep::runtime
