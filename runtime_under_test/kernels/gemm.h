// The cache blocking around the register tiles of simd/products.cc.
#pragma once

#include <algorithm>

#include "runtime_under_test/kernels/epilogue.h"
#include "runtime_under_test/kernels/taps.h"

namespace lockstep::runtime {

// A tile's rows of A stay in the first-level cache, and a block of B in the second.
inline constexpr int64_t kBlockDepth = 256;
inline constexpr int64_t kBlockColumns = 256;

// Room for rows of B, cut into panels: [panels, depth, columns of a panel].
class PanelLayout {
 public:
  PanelLayout(DType dtype, int64_t depth, const InstructionSet& isa)
      : size_(BytesOf(dtype)), row_bytes_(isa.panel_bytes), depth_(depth) {}

  Shape ShapeFor(int64_t columns) const { return {PanelsFor(columns), depth_, row_bytes_ / size_}; }
  int64_t BytesFor(int64_t columns) const { return PanelsFor(columns) * depth_ * row_bytes_; }
  int64_t panel_stride() const { return depth_ * row_bytes_ / size_; }
  // Of a column that starts a panel.
  int64_t OffsetOf(int64_t k, int64_t column) const { return BytesFor(column) + k * row_bytes_; }

  // Spreads row k over the panels, and pads the last one with zeros.
  void Pack(const std::byte* row, int64_t k, int64_t columns, std::byte* panels) const;

 private:
  int64_t PanelsFor(int64_t columns) const {
    return (columns * size_ + row_bytes_ - 1) / row_bytes_;
  }

  int64_t size_;
  int64_t row_bytes_;
  int64_t depth_;
};

// C [rows, columns] = epilogue(A [rows, depth] * B [depth, columns]). A and C are dense, and B is
// packed into panels, beforehand or a block at a time.
class Gemm {
 public:
  struct Sizes {
    int64_t rows;
    int64_t columns;
    int64_t depth;
  };

  struct Task {
    const Buffers& buffers;
    const std::byte* a;
    std::byte* c;
    // What the epilogue calls C's first row.
    int64_t first_row = 0;
  };

  Gemm(const Operation& operation, Sizes sizes, const InstructionSet& isa);

  const Sizes& sizes() const { return sizes_; }
  int64_t scratch_bytes() const {
    return prepacked_ ? 0 : Aligned(layout_.BytesFor(std::min(sizes_.columns, kBlockColumns)));
  }

  // For an operation with packed weights.
  void Multiply(const Task& task, const std::byte* panels) const;

  // row_of_b(k, columns) points to those columns of B's row k, until it is next called.
  template <class RowOfB>
  void PackAndMultiply(const Task& task, RowOfB row_of_b) const {
    ForEachBlock([&](Range depth, Range columns) {
      for (int64_t k = depth.begin; k < depth.end; ++k) {
        layout_.Pack(row_of_b(k, columns), k - depth.begin, columns.size(), task.buffers.scratch);
      }
      MultiplyBlock(task, task.buffers.scratch, depth, columns);
    });
  }

 private:
  // With no depth there is still one block, which writes the zeros.
  template <class Visit>
  void ForEachBlock(Visit visit) const {
    for (int64_t column = 0; column < sizes_.columns; column += kBlockColumns) {
      for (int64_t k = 0; k == 0 || k < sizes_.depth; k += kBlockDepth) {
        visit(Range{k, std::min(k + kBlockDepth, sizes_.depth)},
              Range{column, std::min(column + kBlockColumns, sizes_.columns)});
      }
    }
  }

  void MultiplyBlock(const Task& task, const std::byte* panels, Range depth, Range columns) const;

  Sizes sizes_;
  int64_t size_;
  bool prepacked_;
  PanelLayout layout_;
  simd::ProductRoutine* multiply_;
  Epilogue epilogue_;
};

}  // namespace lockstep::runtime
