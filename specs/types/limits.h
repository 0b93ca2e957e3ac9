// Limits on the size of Lockstep's input. docs/formats.md states the same for users.
#pragma once

#include <cstdint>
#include <string_view>

#include "specs/types/shape.h"

namespace lockstep {

// Of a file, an unpacked archive, a tensor, and a graph's constants or inputs together. Graphs and
// tensors reach a worker as FlatBuffers, which hold no more.
inline constexpr int64_t kMaxBytes = (int64_t{1} << 31) - 1;

// Both of a file's own operators, once its calls are inlined, and of the graph that they become.
inline constexpr int64_t kMaxNodes = 500'000;
// Of all of a model's loops together. They are unrolled, and one may never end.
inline constexpr int64_t kMaxIterations = 100'000;

// Of functions, branches and loops. A damaged file may nest one within itself.
inline constexpr int kMaxNesting = 64;
// Of lists and objects, in JSON or in a pickle.
inline constexpr int kMaxDataNesting = 200;

// For the process that loads a model which is a program, such as TorchScript. Each reader copies
// the weights a few times.
inline constexpr int64_t kMaxProgramBytes = int64_t{4} << 30;
inline constexpr int64_t kMaxProgramBytesPerFileByte = 10;
inline constexpr int kMaxProgramSeconds = 300;

// Each throws past its limit. Call it before the work or the allocation that the count stands for.
inline void CheckByteCount(uint64_t count, std::string_view of_what) {
  if (count > kMaxBytes)
    Fail("the size of {}, {} bytes, is past the limit of 2 GiB", of_what, count);
}

inline void CheckNodeCount(uint64_t count) {
  if (count > kMaxNodes) Fail("the model is past the limit of {} nodes", kMaxNodes);
}

inline void CheckNesting(int depth) {
  if (depth > kMaxNesting) Fail("functions and branches nest past the limit of {}", kMaxNesting);
}

inline void CheckDataNesting(int depth) {
  if (depth > kMaxDataNesting) Fail("lists and objects nest past the limit of {}", kMaxDataNesting);
}

}  // namespace lockstep
