// What a tile does with its finished sums, while they are in registers.
#if defined(LOCKSTEP_SIMD_STAGES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LOCKSTEP_SIMD_STAGES_INL_H
#undef LOCKSTEP_SIMD_STAGES_INL_H
#else
#define LOCKSTEP_SIMD_STAGES_INL_H
#endif

#include "runtime_under_test/kernels/simd/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lockstep::runtime::simd::HWY_NAMESPACE {

// For a bound that is not NaN. x86 gives its second operand if either is NaN, and so keeps x's.
template <class V>
HWY_INLINE V AtLeast(V x, V low) {
  return HWY_ARCH_X86 ? hn::Max(low, x) : Maximum(x, low);
}
template <class V>
HWY_INLINE V AtMost(V x, V high) {
  return HWY_ARCH_X86 ? hn::Min(high, x) : Minimum(x, high);
}

template <class Sums, class Combine>
HWY_INLINE void ByColumn(Sums& tile, Stream operand, Combine combine) {
  const auto* list = static_cast<const float*>(operand.data);
  LOCKSTEP_UNROLLED
  for (size_t v = 0; v < Sums::kVectors; ++v) {
    const auto other = operand.repeats ? Splat<typename Sums::V>(*list) : tile.Load(list, v);
    LOCKSTEP_UNROLLED
    for (auto& row : tile.sums) row[v] = combine(row[v], other);
  }
}

template <class Sums, class T>
HWY_INLINE void AddMatrix(Sums& tile, const T* matrix, size_t stride) {
  LOCKSTEP_UNROLLED
  for (size_t r = 0; r < Sums::kRows; ++r) {
    LOCKSTEP_UNROLLED
    for (size_t v = 0; v < Sums::kVectors; ++v) {
      tile.sums[r][v] = hn::Add(tile.sums[r][v], tile.Load(matrix + (tile.row + r) * stride, v));
    }
  }
}

template <class Sums>
HWY_INLINE void Apply(Sums& tile, const Stage& stage, size_t stride) {
  using V = Sums::V;
  const Stream other = stage.operand;
  switch (stage.kind) {
    case Stage::Kind::kAdd:
      return ByColumn(tile, other, [](V x, V y) HWY_ATTR { return hn::Add(x, y); });
    case Stage::Kind::kMul:
      return ByColumn(tile, other, [](V x, V y) HWY_ATTR { return hn::Mul(x, y); });
    case Stage::Kind::kPrelu:
      return ByColumn(tile, other, [](V x, V slope) HWY_ATTR {
        return hn::IfThenElse(hn::Gt(x, Splat<V>(0)), x, hn::Mul(slope, x));
      });
    case Stage::Kind::kAtLeast:
      return ByColumn(tile, other, [](V x, V low) HWY_ATTR { return AtLeast(x, low); });
    case Stage::Kind::kAtMost:
      return ByColumn(tile, other, [](V x, V high) HWY_ATTR { return AtMost(x, high); });
    case Stage::Kind::kAddMatrix:
      return AddMatrix(tile, static_cast<const float*>(other.data), stride);
  }
}

template <class Sums>
HWY_INLINE void ApplyStages(Sums& tile, const PanelProduct& product) {
  for (const Stage& stage : product.stages) Apply(tile, stage, product.c_stride);
}

template <class Sums>
HWY_INLINE void StoreSums(const Sums& tile, const PanelProduct& product) {
  auto* c = reinterpret_cast<hn::TFromV<typename Sums::V>*>(product.c);
  c += tile.row * product.c_stride + tile.column;
  LOCKSTEP_UNROLLED
  for (size_t r = 0; r < Sums::kRows; ++r, c += product.c_stride) {
    LOCKSTEP_UNROLLED
    for (size_t v = 0; v < Sums::kVectors; ++v) {
      StoreUpTo(tile.sums[r][v], typename Sums::D(), c + v * Sums::kLanes, tile.Width(v));
    }
  }
}

}  // namespace lockstep::runtime::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
