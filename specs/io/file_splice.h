#pragma once

#include <cstddef>

#include "specs/types/tensor.h"

namespace lockstep {

// A small change to a large file: `removed` bytes at `offset` give way to `inserted`.
struct FileSplice {
  size_t offset;
  size_t removed;
  Bytes inserted;
};

}  // namespace lockstep
