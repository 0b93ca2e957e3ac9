#include <cstring>

#include "runtime_under_test/kernels/factories.h"
#include "runtime_under_test/kernels/loop_nest.h"

namespace lockstep::runtime {
namespace {

// Sums each slab [length, inner] in place, in the result.
class CumSum {
 public:
  CumSum(const Operation& operation, const InstructionSet& isa)
      : x_(operation.operands[0].shape, operation.attributes.Int(Attr::kAxis)),
        row_(x_.inner * BytesOf(operation.dtype())),
        exclusive_(operation.attributes.Flag(Attr::kExclusive)),
        reverse_(operation.attributes.Flag(Attr::kReverse)),
        add_(isa.maps.Find("add", operation.dtype())) {}

  int64_t scratch_bytes() const { return RowsFillVectors() ? 0 : x_.length * row_; }

  void operator()(const Buffers& buffers) const {
    for (int64_t o = 0; o < x_.outer; ++o) {
      std::byte* y = buffers.results[0] + o * x_.length * row_;
      CopyTerms(buffers.operands[0] + o * x_.length * row_, y);
      if (RowsFillVectors()) {
        SumRowByRow(y);
      } else {
        SumByDoubling(y, buffers.scratch);
      }
    }
  }

 private:
  bool RowsFillVectors() const { return row_ >= kAlignment; }

  // The offset of `count` rows, of which the sums reach `skipped` others first.
  int64_t At(int64_t skipped, int64_t count) const {
    return (reverse_ ? x_.length - skipped - count : skipped) * row_;
  }

  // An exclusive sum is the inclusive sum of terms that are moved along by one.
  void CopyTerms(const std::byte* x, std::byte* y) const {
    const int64_t zeros = exclusive_ ? 1 : 0;
    const int64_t kept = x_.length - zeros;
    std::memset(y + At(0, zeros), 0, zeros * row_);
    std::memcpy(y + At(zeros, kept), x + At(0, kept), kept * row_);
  }

  void SumRowByRow(std::byte* y) const {
    for (int64_t i = 1; i < x_.length; ++i) {
      add_({{{y + At(i, 1)}, {y + At(i - 1, 1)}}}, y + At(i, 1), x_.inner);
    }
  }

  // Vectors run along the axis. Each pass doubles the number of terms that a sum holds.
  void SumByDoubling(std::byte* y, std::byte* earlier) const {
    for (int64_t terms = 1; terms < x_.length; terms *= 2) {
      const int64_t rows = x_.length - terms;
      std::memcpy(earlier, y + At(0, rows), rows * row_);
      add_({{{y + At(terms, rows)}, {earlier}}}, y + At(terms, rows), rows * x_.inner);
    }
  }

  AroundAxis x_;
  int64_t row_;
  bool exclusive_;
  bool reverse_;
  simd::MapRoutine* add_;
};

}  // namespace

Kernel CumSumKernel(const Operation& operation, const InstructionSet& isa) {
  return KernelOf(CumSum(operation, isa));
}

}  // namespace lockstep::runtime
