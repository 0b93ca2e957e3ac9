// A transpose that changes the last axis reads or writes with a stride. So it moves small squares.
#include <algorithm>
#include <cstring>
#include <utility>

#include "runtime_under_test/kernels/factories.h"
#include "runtime_under_test/kernels/loop_nest.h"

namespace lockstep::runtime {
namespace {

// Every instruction set has vectors of this size.
using FourWords = uint32_t __attribute__((vector_size(16)));
constexpr int64_t kSide = 4;

// Element [i, j] of `to` is [j, i] of `from`.
struct Matrices {
  int64_t rows;
  int64_t columns;
  int64_t from_stride;
  int64_t to_stride;
};

void TransposeSquare(const uint32_t* from, uint32_t* to, const Matrices& m) {
  const auto row = [&](int64_t j) {
    FourWords v;
    std::memcpy(&v, from + j * m.from_stride, sizeof(v));
    return v;
  };
  const auto low = [](FourWords a, FourWords b) {
    return __builtin_shufflevector(a, b, 0, 4, 1, 5);
  };
  const auto high = [](FourWords a, FourWords b) {
    return __builtin_shufflevector(a, b, 2, 6, 3, 7);
  };
  const auto store = [&](int64_t i, FourWords v) {
    std::memcpy(to + i * m.to_stride, &v, sizeof(v));
  };
  const FourWords even_low = low(row(0), row(2));
  const FourWords even_high = high(row(0), row(2));
  const FourWords odd_low = low(row(1), row(3));
  const FourWords odd_high = high(row(1), row(3));
  store(0, low(even_low, odd_low));
  store(1, high(even_low, odd_low));
  store(2, low(even_high, odd_high));
  store(3, high(even_high, odd_high));
}

// The last square of a row or column overlaps the one before it. A band of columns fills whole
// cache lines of the result.
void TransposeMatrix(const uint32_t* from, uint32_t* to, Matrices m) {
  constexpr int64_t kBand = 4 * kSide;
  for (int64_t band = 0; band < m.columns; band += kBand) {
    for (int64_t row = 0; row < m.rows; row += kSide) {
      const int64_t i = std::min(row, m.rows - kSide);
      for (int64_t column = band; column < std::min(band + kBand, m.columns); column += kSide) {
        const int64_t j = std::min(column, m.columns - kSide);
        TransposeSquare(from + j * m.from_stride + i, to + i * m.to_stride + j, m);
      }
    }
  }
}

}  // namespace

Kernel TransposeKernel(const Operation& operation, const InstructionSet& isa) {
  const Ints& permutation = operation.attributes.List(Attr::kPermutation);
  Shape shape = operation.results[0].shape;
  const int64_t last = std::ssize(shape) - 1;
  // The axis of the result that was the operand's last.
  const int64_t down = std::ranges::find(permutation, last) - permutation.begin();
  if (BytesOf(operation.dtype()) != sizeof(uint32_t) || down >= last ||
      std::min(shape[down], shape[last]) < kSide) {
    return StridedTransposeKernel(operation, isa);
  }
  const Strides dense = DenseStrides(operation.operands[0].shape);
  std::array<Strides, 2> strides = {Strides(), DenseStrides(shape)};
  for (int64_t axis = 0; axis <= last; ++axis) strides[0][axis] = dense[permutation[axis]];
  const Matrices matrices = {std::exchange(shape[down], 1), std::exchange(shape[last], 1),
                             strides[0][last], strides[1][down]};
  return {[matrices, nest = LoopNest(shape, strides)](const Buffers& buffers) {
    const auto* from = reinterpret_cast<const uint32_t*>(buffers.operands[0]);
    auto* to = reinterpret_cast<uint32_t*>(buffers.results[0]);
    const auto& [count, steps] = nest.row();
    nest.ForEachRow([&](const LoopNest::Offsets& first) {
      for (int64_t n = 0; n < count; ++n)
        TransposeMatrix(from + first[0] + n * steps[0], to + first[1] + n * steps[1], matrices);
    });
  }};
}

}  // namespace lockstep::runtime
