// The inner loops that are compiled once for each instruction set. They know nothing of the IR,
// touch no byte outside their ranges, and need no alignment beyond that of an element.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace lockstep::runtime::simd {

// What a routine's elements are.
// clang-format off
enum class Lane : uint8_t {
  kBool,
  kI8, kI16, kI32, kI64,
  kU8, kU16, kU32, kU64,
  kF16, kBF16, kF32, kF64,
};
// clang-format on
inline constexpr size_t kLaneCount = static_cast<size_t>(Lane::kF64) + 1;

// One named routine, for each of the lanes that it supports.
template <class Routine>
struct Row {
  std::string_view name;
  std::array<Routine*, kLaneCount> by_lane = {};
};
template <class Routine>
using Rows = std::span<const Row<Routine>>;

// An operand of a map: consecutive elements, or one element over and over.
struct Stream {
  const void* data = nullptr;
  bool repeats = false;
};
using Streams = std::array<Stream, 3>;

// result[i] = f(operands[0][i], ...). The result may replace an operand of the same width.
using MapRoutine = void(const Streams& operands, void* result, size_t count);

// result[c] = x[c] op x[stride + c] op x[2 * stride + c] ..., or op's identity for no terms.
using FoldRoutine = void(const void* x, void* result, size_t terms, size_t stride, size_t columns);

// Normalises each column of x [length, columns].
using SoftmaxRoutine = void(const void* x, void* result, size_t length, size_t columns);

// Normalises one row. Scale and bias may be null.
using LayerNormRoutine = void(const void* x, const void* scale, const void* bias, void* result,
                              size_t length, double epsilon);

// One thing that a tile does to its f32 sums while they are in registers.
struct Stage {
  enum class Kind : uint8_t { kAdd, kMul, kPrelu, kAtLeast, kAtMost, kAddMatrix };
  Kind kind;
  // One element, or one for each column. That of kAddMatrix is laid out as C is.
  Stream operand;
};

// Takes i32 sums to bytes by the double rounding of docs/quantization.md. The lists have an element
// for each column.
struct Requantization {
  // May be null.
  const int32_t* bias;
  // Each stands for multiplier * 2^(-32 - shift). A whole vector may be read from any place in
  // them.
  const int32_t* multipliers;
  const int32_t* shifts;
  // Values of the result's dtype, i8 or u8.
  int32_t zero_point;
  int32_t low;
  int32_t high;
};

// Takes f32 to the bytes nearest to x * factor + zero_point, with ties to even.
struct ToBytes {
  float factor;
  int32_t zero_point;
  // The range of the dtype, i8 or u8, less the zero point.
  float low;
  float high;
};

// Some columns of C = A * B. The panel holds those columns of B, padded to whole vectors, one step
// of the sums after another. A step takes as much from a row of A as one lane of the panel holds;
// in a depthwise product, it takes an element for each column, and may read a vector past the last.
struct PanelProduct {
  // Row r of A is the runs, each of `run_length` steps, at a + row_starts[r] + runs[i], in bytes.
  const std::byte* a;
  std::span<const int64_t> row_starts;
  std::span<const int64_t> runs;
  size_t run_length;
  // One of integers has an extra first step, with the negated sum of each column.
  const std::byte* panel;
  // C's first row, and how many elements on the next one is.
  std::byte* c;
  size_t c_stride;
  size_t first_column;
  size_t columns;
  bool add_to_c;
  std::span<const Stage> stages;
  // The rest is for a product of integers. This is what stands for zero in A.
  int32_t data_zero;
  // With neither, C is f32. With no requantisation, the sums go through the stages as f32.
  const Requantization* requantization;
  const ToBytes* to_bytes;
};
using ProductRoutine = void(const PanelProduct& product);

// The transforms of Winograd's F(2x2, 3x3), for one tile.
struct WinogradRoutines {
  static constexpr size_t kPoints = 16;

  // From the channels of 4x4 pixels to those of each point, one point after another.
  void (*transform_data)(const std::array<const float*, kPoints>& pixels, float* points,
                         size_t channels);
  // From a whole panel's width of sums for each point to four rows of the product's C, with its
  // stages applied. A negative row is left out.
  void (*transform_sums)(const float* points, const std::array<int64_t, 4>& rows,
                         const PanelProduct& product);
};

// Some blocks of a whole panel of 4-bit weights. A block has a step for each eight terms, whose
// codes fill a lane from its low end. Then come an f32 scale for each column, and a zero point in a
// byte.
struct BlockPanel {
  static constexpr size_t kCodesInLane = 8;
  static constexpr size_t ColumnBytes(size_t terms) { return terms / 2 + sizeof(float) + 1; }

  const std::byte* first;
  size_t blocks;
  size_t block_size;
};

struct BlockRoutines {
  // Writes the first so many vectors of each step as an f32 panel.
  void (*dequantize)(const BlockPanel& weights, float* panel, size_t vectors);
  // Computes that row of the product's C from a row of data, and applies its stages.
  void (*multiply_row)(const float* data, const BlockPanel& weights, size_t row,
                       const PanelProduct& product);
};

}  // namespace lockstep::runtime::simd
