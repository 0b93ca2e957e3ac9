#pragma once

#include "runtime_under_test/kernels/kernel.h"
#include "runtime_under_test/kernels/loop_nest.h"

namespace lockstep::runtime {

// Folds [outer, length, inner] to [outer, inner]. The elements have `size` bytes.
inline void FoldAxis(simd::FoldRoutine* fold, const AroundAxis& x, int64_t size,
                     const std::byte* from, std::byte* to) {
  const int64_t slab = x.inner * size;
  for (int64_t o = 0; o < x.outer; ++o) {
    fold(from + o * x.length * slab, to + o * slab, x.length, x.inner, x.inner);
  }
}

// The types of a tensor seen around an axis, and of its fold along that axis.
inline TensorType WholeOf(const AroundAxis& x, DType dtype) {
  return {dtype, {x.outer, x.length, x.inner}};
}
inline TensorType FoldOf(const AroundAxis& x, DType dtype) {
  return {dtype, {x.outer, 1, x.inner}};
}

}  // namespace lockstep::runtime
