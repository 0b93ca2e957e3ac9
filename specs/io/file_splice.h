#pragma once

#include <cstddef>
#include <span>

#include "specs/types/tensor.h"

namespace lockstep {

// A small change to a large file: `removed` bytes at `offset` give way to `inserted`.
struct FileSplice {
  size_t offset;
  size_t removed;
  Bytes inserted;
};

// The splices must be in order, and within the file.
inline Bytes Spliced(std::span<const std::byte> file, std::span<const FileSplice> splices) {
  size_t size = file.size();
  for (const FileSplice& splice : splices) size += splice.inserted.size();
  Bytes result;
  result.reserve(size);
  size_t done = 0;
  for (const auto& [offset, removed, inserted] : splices) {
    result.append_range(file.subspan(done, offset - done));
    result.append_range(inserted);
    done = offset + removed;
  }
  result.append_range(file.subspan(done));
  return result;
}

}  // namespace lockstep
