#include "runtime_under_test/kernels/gemm.h"

#include <cstring>

namespace lockstep::runtime {

void PanelLayout::Pack(const std::byte* row, int64_t k, int64_t columns, std::byte* panels) const {
  const int64_t bytes = columns * size_;
  for (int64_t start = 0; start < bytes; start += row_bytes_) {
    std::byte* to = panels + start * depth_ + k * row_bytes_;
    const int64_t used = std::min(row_bytes_, bytes - start);
    std::memcpy(to, row + start, used);
    if (used < row_bytes_) std::memset(to + used, 0, row_bytes_ - used);
  }
}

Gemm::Gemm(const Operation& operation, Sizes sizes, const InstructionSet& isa)
    : sizes_(sizes),
      size_(BytesOf(operation.dtype())),
      prepacked_(operation.packed_weights),
      layout_(operation.dtype(), prepacked_ ? sizes.depth : std::min(sizes.depth, kBlockDepth),
              isa),
      multiply_(isa.products.Find("matmul", operation.dtype())),
      epilogue_(operation, isa) {}

void Gemm::Multiply(const Task& task, const std::byte* panels) const {
  ForEachBlock([&](Range depth, Range columns) {
    MultiplyBlock(task, panels + layout_.OffsetOf(depth.begin, columns.begin), depth, columns);
  });
}

void Gemm::MultiplyBlock(const Task& task, const std::byte* panels, Range depth,
                         Range columns) const {
  // Whole tiles, and few enough that the epilogue finds their sums in the cache.
  constexpr int64_t kStripRows = 12;
  const auto c_at = [&](int64_t row) {
    return task.c + (row * sizes_.columns + columns.begin) * size_;
  };
  for (int64_t first = 0; first < sizes_.rows; first += kStripRows) {
    const int64_t rows = std::min(kStripRows, sizes_.rows - first);
    multiply_({.a = task.a + (first * sizes_.depth + depth.begin) * size_,
               .a_stride = static_cast<size_t>(sizes_.depth),
               .panels = panels,
               .panel_stride = static_cast<size_t>(layout_.panel_stride()),
               .c = c_at(first),
               .c_stride = static_cast<size_t>(sizes_.columns),
               .rows = static_cast<size_t>(rows),
               .columns = static_cast<size_t>(columns.size()),
               .depth = static_cast<size_t>(depth.size()),
               .add_to_c = depth.begin > 0});
    if (depth.end < sizes_.depth) continue;
    for (int64_t row = first; row < first + rows; ++row) {
      epilogue_(task.buffers, c_at(row), task.first_row + row, columns.begin, columns.size());
    }
  }
}

}  // namespace lockstep::runtime
