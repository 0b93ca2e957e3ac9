#include "reference/spread/tiled_product.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

namespace lockstep::reference {
namespace {

// A tile of this many rows and two vectors fits in 16 registers.
constexpr size_t kTileRows = 6;
// So many rows of the left factor stay in the cache.
constexpr size_t kBlockRows = 32 * kTileRows;

template <size_t kLanes>
struct TileRow {
  using Vector [[gnu::vector_size(kLanes * sizeof(double))]] = double;
  Vector low;
  Vector high;
};

template <size_t kLanes>
[[gnu::always_inline]] inline void MultiplyTile(const Factors& factors, size_t row,
                                                const double* panel, size_t width, double* product,
                                                size_t stride) {
  std::array<const double*, kTileRows> a = {};
  for (size_t i = 0; i < kTileRows; ++i) {
    a[i] = &factors.left[std::min(row + i, factors.rows - 1) * factors.depth];
  }
  std::array<TileRow<kLanes>, kTileRows> sums = {};
  for (size_t k = 0; k < factors.depth; ++k) {
    TileRow<kLanes> b;
    std::memcpy(&b.low, &panel[2 * k * kLanes], sizeof b.low);
    std::memcpy(&b.high, &panel[(2 * k + 1) * kLanes], sizeof b.high);
#pragma GCC unroll 6
    for (size_t i = 0; i < kTileRows; ++i) {
      sums[i].low += a[i][k] * b.low;
      sums[i].high += a[i][k] * b.high;
    }
  }
#pragma GCC unroll 6
  for (size_t i = 0; i < kTileRows; ++i) {
    const TileRow<kLanes> done = {sums[i].low, sums[i].high};
    if (row + i < factors.rows)
      std::memcpy(&product[(row + i) * stride], &done, width * sizeof(double));
  }
}

template <size_t kLanes>
[[gnu::always_inline]] inline void MultiplyWith(const Factors& factors, double* product,
                                                size_t stride) {
  constexpr size_t kColumns = 2 * kLanes;
  const auto& [left, right, rows, depth, columns] = factors;
  std::vector<double> panel(depth * kColumns);
  for (size_t block = 0; block < rows; block += kBlockRows) {
    for (size_t column = 0; column < columns; column += kColumns) {
      const size_t width = std::min(kColumns, columns - column);
      for (size_t k = 0; k < depth; ++k) {
        const double* source = &right[k * columns + column];
        // A copy of a fixed size is inlined.
        if (width == kColumns) {
          std::memcpy(&panel[k * kColumns], source, kColumns * sizeof(double));
        } else {
          std::copy_n(source, width, &panel[k * kColumns]);
        }
      }
      for (size_t row = block; row < std::min(block + kBlockRows, rows); row += kTileRows) {
        MultiplyTile<kLanes>(factors, row, panel.data(), width, product + column, stride);
      }
    }
  }
}

#ifdef __x86_64__
[[gnu::target("avx512f")]] void MultiplyWithAvx512(const Factors& factors, double* product,
                                                   size_t stride) {
  MultiplyWith<8>(factors, product, stride);
}

[[gnu::target("avx2")]] void MultiplyWithAvx2(const Factors& factors, double* product,
                                              size_t stride) {
  MultiplyWith<4>(factors, product, stride);
}
#endif

}  // namespace

void MultiplyInTiles(const Factors& factors, double* product, size_t stride) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) {
    MultiplyWithAvx512(factors, product, stride);
    return;
  }
  if (__builtin_cpu_supports("avx2")) {
    MultiplyWithAvx2(factors, product, stride);
    return;
  }
#endif
  MultiplyWith<2>(factors, product, stride);
}

}  // namespace lockstep::reference
