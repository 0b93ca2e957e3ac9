#pragma once

#include <cstddef>
#include <span>

namespace lockstep::reference {

// Row-major matrices, [rows, depth] and [depth, columns].
struct Factors {
  std::span<const double> left;
  std::span<const double> right;
  size_t rows;
  size_t depth;
  size_t columns;
};

// The rows of the product are `stride` apart. Each element is the plain sum of its terms in order,
// so every processor gives the same bits.
void MultiplyInTiles(const Factors& factors, double* product, size_t stride);

}  // namespace lockstep::reference
