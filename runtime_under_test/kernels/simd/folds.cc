// Sums, products and extrema, for reductions and pools. A row is named after the binary operator.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime_under_test/kernels/simd/folds.cc"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle)

#include "runtime_under_test/kernels/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lockstep::runtime::simd::HWY_NAMESPACE {
namespace {

struct Sum {
  template <class T>
  static constexpr T kIdentity = 0;
  template <class V>
  static HWY_INLINE V Of(V a, V b) {
    return hn::Add(a, b);
  }
};

struct Product {
  template <class T>
  static constexpr T kIdentity = 1;
  template <class V>
  static HWY_INLINE V Of(V a, V b) {
    return hn::Mul(a, b);
  }
};

struct Greatest {
  template <class T, class Limits = std::numeric_limits<T>>
  static constexpr T kIdentity = Limits::has_infinity ? -Limits::infinity() : Limits::min();
  template <class V>
  static HWY_INLINE V Of(V a, V b) {
    return Maximum(a, b);
  }
};

struct Least {
  template <class T, class Limits = std::numeric_limits<T>>
  static constexpr T kIdentity = Limits::has_infinity ? Limits::infinity() : Limits::max();
  template <class V>
  static HWY_INLINE V Of(V a, V b) {
    return Minimum(a, b);
  }
};

template <class F, class T>
HWY_INLINE T FoldRow(const T* x, size_t count) {
  const hn::ScalableTag<T> d;
  constexpr size_t kLanes = hn::MaxLanes(d);
  const auto identity = hn::Set(d, F::template kIdentity<T>);
  auto total = identity;
  size_t i = 0;
  // Pairs halve the chain of operations that wait for each other.
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
    total = F::Of(total, F::Of(hn::LoadU(d, x + i), hn::LoadU(d, x + i + kLanes)));
  }
  for (; i < count; i += kLanes) {
    total = F::Of(total, FirstOr(LoadUpTo(d, x + i, count - i), count - i, identity));
  }
  std::array<T, 2 * kLanes> lanes = {};
  for (size_t half = std::bit_ceil(HWY_MIN(count, kLanes)) / 2; half > 0; half /= 2) {
    hn::StoreU(total, d, lanes.data());
    total = F::Of(total, hn::LoadU(d, lanes.data() + half));
  }
  return hn::GetLane(total);
}

template <class F, class T>
HWY_INLINE void FoldColumns(const T* x, T* result, size_t terms, size_t stride, size_t columns) {
  // Few enough rows at a time for the prefetcher to follow them all.
  constexpr size_t kRowsPerSweep = 16;
  const hn::ScalableTag<T> d;
  for (size_t first = 0; first == 0 || first < terms; first += kRowsPerSweep) {
    const size_t last = HWY_MIN(first + kRowsPerSweep, terms);
    for (size_t c = 0; c < columns; c += hn::Lanes(d)) {
      auto total =
          first == 0 ? hn::Set(d, F::template kIdentity<T>) : LoadUpTo(d, result + c, columns - c);
      for (size_t t = first; t < last; ++t) {
        total = F::Of(total, LoadUpTo(d, x + t * stride + c, columns - c));
      }
      StoreUpTo(total, d, result + c, columns - c);
    }
  }
}

template <class F, class T>
void Fold(const void* x, void* result, size_t terms, size_t stride, size_t columns) {
  if (stride == 1 && columns == 1) {
    *static_cast<T*>(result) = FoldRow<F>(static_cast<const T*>(x), terms);
  } else {
    FoldColumns<F>(static_cast<const T*>(x), static_cast<T*>(result), terms, stride, columns);
  }
}

template <class F>
constexpr Row<FoldRoutine> Folding(std::string_view name, auto types) {
  return MakeRow<FoldRoutine>(name, types, []<class T>(T) { return Fold<F, T>; });
}

constexpr auto kRows = std::to_array<Row<FoldRoutine>>({
    Folding<Sum>("add", kBits | kFloats),
    Folding<Product>("mul", kBits | kFloats),
    Folding<Greatest>("maximum", kNumbers),
    Folding<Least>("minimum", kNumbers),
});

}  // namespace

Rows<FoldRoutine> FoldRows() { return kRows; }

}  // namespace lockstep::runtime::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
