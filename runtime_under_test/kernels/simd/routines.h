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

// C [rows, columns] = A [rows, depth] * B [depth, columns]. B is cut into panels of a fixed number
// of columns, each row-major and the last one padded. Strides count elements.
struct BlockProduct {
  const void* a;
  size_t a_stride;
  const void* panels;
  size_t panel_stride;
  void* c;
  size_t c_stride;
  size_t rows;
  size_t columns;
  size_t depth;
  bool add_to_c;
};
using ProductRoutine = void(const BlockProduct& block);

}  // namespace lockstep::runtime::simd
