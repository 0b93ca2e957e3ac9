#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "runtime_under_test/kernels/instruction_set.h"
#include "specs/ops/attributes.h"

namespace lockstep::runtime {

// A cast between any two dtypes, as a chain of direct conversions that is run block by block.
// Where overflow is unspecified, floats saturate and integers wrap.
class Conversion {
 public:
  Conversion(DType from, DType to, const InstructionSet& isa,
             Overflow overflow = Overflow::kUnspecified, Rounding rounding = Rounding::kCeil);

  // The buffers may be one if the dtypes have the same width.
  void operator()(const std::byte* from, std::byte* to, int64_t count) const;

  struct Stage {
    simd::MapRoutine* routine;
    int scalars_per_element = 1;
    // The bounds of a clamp. A routine for a narrower integer reads their low bytes.
    int64_t low = 0;
    uint64_t high = 0;
  };

 private:
  std::vector<Stage> stages_;
  int from_bits_;
  int to_bits_;
};

// Constants of a kernel, in the dtype that a routine reads them in.
class Numbers {
 public:
  Numbers() = default;
  Numbers(std::span<const double> values, DType dtype, const InstructionSet& isa);
  Numbers(double value, DType dtype, const InstructionSet& isa)
      : Numbers(std::span(&value, 1), dtype, isa) {}

  const std::byte* data() const { return bytes_.data(); }
  simd::Stream Repeated(int64_t index = 0) const { return {data() + index * size_, true}; }

 private:
  int64_t size_ = 0;
  std::vector<std::byte> bytes_;
};

}  // namespace lockstep::runtime
