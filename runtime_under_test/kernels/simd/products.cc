// The register-blocked core of matrix multiplication and convolution.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime_under_test/kernels/simd/products.cc"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle)

#include <hwy/cache_control.h>

#include "runtime_under_test/kernels/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lockstep::runtime::simd::HWY_NAMESPACE {
namespace {

// A tile's sums, one row of a panel and one element of A fill the registers between them.
constexpr size_t kTileRows = 6;
constexpr size_t kPanelVectors = HWY_REGISTERS >= 32 ? 4 : 2;

// Computes kRows rows of C from `row`, by kVectors vectors from `column`. Only a tile of one vector
// may reach past the last column.
template <size_t kRows, size_t kVectors, class T>
HWY_NOINLINE void MultiplyTile(const BlockProduct& block, size_t row, size_t column) {
  const hn::ScalableTag<T> d;
  using V = hn::Vec<decltype(d)>;
  constexpr size_t kLanes = hn::MaxLanes(d);
  constexpr size_t kPanelColumns = kPanelVectors * kLanes;
  const size_t a_stride = block.a_stride;
  const size_t c_stride = block.c_stride;
  const size_t width = kVectors == 1 ? block.columns - column : kLanes;
  const T* a = static_cast<const T*>(block.a) + row * a_stride;
  const T* b = static_cast<const T*>(block.panels) + column / kPanelColumns * block.panel_stride +
               column % kPanelColumns;
  T* c = static_cast<T*>(block.c) + row * c_stride + column;

  std::array<V, kRows * kVectors> sums;
#pragma GCC unroll 32
  for (size_t i = 0; i < sums.size(); ++i) {
    sums[i] = hn::Zero(d);
    hwy::Prefetch(c + i / kVectors * c_stride + i % kVectors * kLanes);
  }

#pragma GCC unroll 2
  for (const T* end = a + block.depth; a != end; ++a, b += kPanelColumns) {
#pragma GCC unroll 32
    for (size_t i = 0; i < sums.size(); ++i) {
      sums[i] = hn::MulAdd(hn::Set(d, a[i / kVectors * a_stride]),
                           hn::LoadU(d, b + i % kVectors * kLanes), sums[i]);
    }
  }

  const bool add_to_c = block.add_to_c;
#pragma GCC unroll 32
  for (size_t i = 0; i < sums.size(); ++i) {
    T* to = c + i / kVectors * c_stride + i % kVectors * kLanes;
    StoreUpTo(add_to_c ? hn::Add(sums[i], LoadUpTo(d, to, width)) : sums[i], d, to, width);
  }
}

// Computes kRows rows at a time while as many remain, and returns the first row that is left.
template <size_t kRows, class T>
size_t MultiplyRows(const BlockProduct& block, size_t row) {
  const size_t lanes = hn::Lanes(hn::ScalableTag<T>());
  for (; row + kRows <= block.rows; row += kRows) {
    size_t column = 0;
    for (; column + kPanelVectors * lanes <= block.columns; column += kPanelVectors * lanes) {
      MultiplyTile<kRows, kPanelVectors, T>(block, row, column);
    }
    for (; column < block.columns; column += lanes) MultiplyTile<kRows, 1, T>(block, row, column);
  }
  return row;
}

template <class T>
void Multiply(const BlockProduct& block) {
  MultiplyRows<1, T>(block, MultiplyRows<2, T>(block, MultiplyRows<kTileRows, T>(block, 0)));
}

constexpr auto kRows = std::to_array<Row<ProductRoutine>>({
    MakeRow<ProductRoutine>("matmul", kFloats | Types<AnySign<uint32_t>, AnySign<uint64_t>>(),
                            []<class T>(T) { return Multiply<T>; }),
});

}  // namespace

Rows<ProductRoutine> ProductRows() { return kRows; }
size_t PanelBytes() { return kPanelVectors * hn::Lanes(hn::ScalableTag<uint8_t>()); }

}  // namespace lockstep::runtime::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
