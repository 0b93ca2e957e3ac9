// The register tile that every matrix product and convolution is computed in.
#if defined(LOCKSTEP_SIMD_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LOCKSTEP_SIMD_TILE_INL_H
#undef LOCKSTEP_SIMD_TILE_INL_H
#else
#define LOCKSTEP_SIMD_TILE_INL_H
#endif

#include <algorithm>
#include <utility>

#include "runtime_under_test/kernels/simd/lanes-inl.h"

// Sums stay in registers only if every index into them is a constant.
#define LOCKSTEP_UNROLLED _Pragma("GCC unroll 32")

HWY_BEFORE_NAMESPACE();
namespace lockstep::runtime::simd::HWY_NAMESPACE {

// NEON multiplies by one lane of a vector. So its tile holds four steps of each row of A in a
// vector, beside eight rows of two vectors of sums.
inline constexpr bool kMultipliesByLane = (HWY_TARGET & HWY_ALL_NEON) != 0;
// Elsewhere the sums, one step of a panel and one element of A fill the registers between them.
inline constexpr size_t kSumsThatFit = HWY_REGISTERS >= 32 ? 24 : 12;
inline constexpr size_t kSumVectors = kMultipliesByLane ? 16 : kSumsThatFit;
inline constexpr size_t kPanelVectors = kSumVectors / 6;

template <class T, size_t kRowCount, size_t kVectorCount>
struct Tile {
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  static constexpr size_t kRows = kRowCount;
  static constexpr size_t kVectors = kVectorCount;
  static constexpr size_t kLanes = hn::MaxLanes(D());

  // How many lanes of vector v hold columns. Only the last can be short.
  HWY_INLINE size_t Width(size_t v) const { return v + 1 < kVectors ? kLanes : last_width; }

  // Vector v of the tile's columns of a list.
  HWY_INLINE V Load(const T* list, size_t v) const {
    return LoadUpTo(D(), list + column + v * kLanes, Width(v));
  }

  std::array<std::array<V, kVectors>, kRows> sums;
  size_t row;
  size_t column;
  size_t last_width;
};

// An Arithmetic has:
//   Sum                     the type of a lane
//   Start(tile, product)    sets the sums, and returns the panel's first step
//   Read<V>(a, v)           what vector v takes from a row of A in one step
//   MulAdd(x, w, sum)
//   MulAddLane<i>(x, w, sum)  optional: the same for lane i of x, which holds several steps of A
//   Finish(tile, product)   stores the sums
template <class Arithmetic, class Sums>
HWY_INLINE void AddStep(Sums& tile, const std::array<const std::byte*, Sums::kRows>& a, int64_t at,
                        const typename Arithmetic::Sum* w) {
  using V = Sums::V;
  LOCKSTEP_UNROLLED
  for (size_t r = 0; r < Sums::kRows; ++r) {
    LOCKSTEP_UNROLLED
    for (size_t v = 0; v < Sums::kVectors; ++v) {
      const V weights = hn::LoadU(typename Sums::D(), w + v * Sums::kLanes);
      tile.sums[r][v] =
          Arithmetic::MulAdd(Arithmetic::template Read<V>(a[r] + at, v), weights, tile.sums[r][v]);
    }
  }
}

// Adds the steps from lane kLane of `x` on.
template <class Arithmetic, size_t kLane, class Sums>
HWY_INLINE void AddLanes(Sums& tile, const std::array<typename Sums::V, Sums::kRows>& x,
                         const typename Arithmetic::Sum* w) {
  LOCKSTEP_UNROLLED
  for (size_t v = 0; v < Sums::kVectors; ++v, w += Sums::kLanes) {
    const auto weights = hn::LoadU(typename Sums::D(), w);
    LOCKSTEP_UNROLLED
    for (size_t r = 0; r < Sums::kRows; ++r)
      tile.sums[r][v] = Arithmetic::template MulAddLane<kLane>(x[r], weights, tile.sums[r][v]);
  }
  if constexpr (kLane + 1 < Sums::kLanes) AddLanes<Arithmetic, kLane + 1>(tile, x, w);
}

// As many steps as a vector has lanes.
template <class Arithmetic, class Sums>
HWY_INLINE void AddVectorOfSteps(Sums& tile, const std::array<const std::byte*, Sums::kRows>& a,
                                 int64_t at, const typename Arithmetic::Sum* w) {
  std::array<typename Sums::V, Sums::kRows> x;
  LOCKSTEP_UNROLLED
  for (size_t r = 0; r < Sums::kRows; ++r) std::memcpy(&x[r].raw, a[r] + at, sizeof(x[r]));
  AddLanes<Arithmetic, 0>(tile, x, w);
}

// This computes kRows rows at a time while as many remain, and returns the first row that is left.
template <class Arithmetic, size_t kRows, size_t kVectors>
HWY_NOINLINE size_t MultiplyTiles(const PanelProduct& shared, size_t first_row) {
  using T = Arithmetic::Sum;
  using Sums = Tile<T, kRows, kVectors>;
  using V = Sums::V;
  constexpr size_t kStepBytes = kVectors * sizeof(V);
  constexpr size_t kStepLanes = kVectors * Sums::kLanes;
  constexpr size_t kLineBytes = 64;
  // A copy cannot alias C, so its fields are not read again after each store.
  const PanelProduct product = shared;
  const size_t panel_bytes = product.runs.size() * product.run_length * kStepBytes;
  // The first tiles fetch what follows the panel, which is the next one, a line for each step.
  const std::byte* ahead = product.panel + panel_bytes;

  Sums tile;
  tile.column = product.first_column;
  tile.last_width = product.columns - (kVectors - 1) * Sums::kLanes;
  for (tile.row = first_row; tile.row + kRows <= product.row_starts.size(); tile.row += kRows) {
    std::array<const std::byte*, kRows> a;
    LOCKSTEP_UNROLLED
    for (size_t r = 0; r < kRows; ++r) a[r] = product.a + product.row_starts[tile.row + r];
    if (ahead >= product.panel + 2 * panel_bytes) ahead = product.panel + panel_bytes;
    const auto* w = reinterpret_cast<const T*>(Arithmetic::Start(tile, product));

    for (const int64_t run : product.runs) {
      const int64_t end = run + product.run_length * sizeof(T);
      int64_t at = run;
      if constexpr (kMultipliesByLane &&
                    requires(V x) { Arithmetic::template MulAddLane<0>(x, x, x); }) {
        for (; end - at >= int64_t{sizeof(V)}; at += sizeof(V), w += Sums::kLanes * kStepLanes)
          AddVectorOfSteps<Arithmetic>(tile, a, at, w);
      }
      for (; at != end; at += sizeof(T), w += kStepLanes) {
        if constexpr (kVectors == kPanelVectors && kRows > 2) {
          __builtin_prefetch(std::exchange(ahead, ahead + kLineBytes), 0, 2);
        }
        AddStep<Arithmetic>(tile, a, at, w);
      }
    }
    Arithmetic::Finish(tile, product);
  }
  return tile.row;
}

// Takes a panel of up to kVectors.
template <class Arithmetic, size_t kVectors = kPanelVectors>
void MultiplyPanel(const PanelProduct& product) {
  if constexpr (kVectors > 1) {
    const size_t lanes = hn::Lanes(hn::ScalableTag<typename Arithmetic::Sum>());
    if (product.columns <= (kVectors - 1) * lanes)
      return MultiplyPanel<Arithmetic, kVectors - 1>(product);
  }
  // Each row also takes a general register.
  constexpr size_t kTallest = std::min<size_t>(kSumVectors / kVectors, 8);
  const size_t rows = product.row_starts.size();
  size_t row = 0;
  if (rows >= kTallest) row = MultiplyTiles<Arithmetic, kTallest, kVectors>(product, row);
  if (rows >= row + 4) row = MultiplyTiles<Arithmetic, 4, kVectors>(product, row);
  if (rows >= row + 2) row = MultiplyTiles<Arithmetic, 2, kVectors>(product, row);
  if (rows > row) MultiplyTiles<Arithmetic, 1, kVectors>(product, row);
}

// One lane's worth of bytes, in every lane.
template <class V>
HWY_INLINE V Spread(const std::byte* bytes) {
  hn::TFromV<V> lane;
  std::memcpy(&lane, bytes, sizeof(lane));
  return Splat<V>(lane);
}

}  // namespace lockstep::runtime::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
