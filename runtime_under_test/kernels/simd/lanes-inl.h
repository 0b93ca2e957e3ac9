// What all routines share: partial vectors, and the making of table rows.
// Highway includes this once per instruction set, hence the guard that toggles.
#if defined(LOCKSTEP_SIMD_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LOCKSTEP_SIMD_LANES_INL_H
#undef LOCKSTEP_SIMD_LANES_INL_H
#else
#define LOCKSTEP_SIMD_LANES_INL_H
#endif

#include <hwy/highway.h>

#include <bit>
#include <cstring>
#include <limits>
#include <type_traits>

#include "runtime_under_test/kernels/simd/exports.h"

HWY_BEFORE_NAMESPACE();
namespace lockstep::runtime::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class V>
HWY_INLINE V Splat(hn::TFromV<V> value) {
  return hn::Set(hn::DFromV<V>(), value);
}

template <class To, class V>
using TagFor = hn::Rebind<To, hn::DFromV<V>>;

// Out of line, because every routine has a tail and none spends its time there.
HWY_NOINLINE inline void CopyTail(void* to, const void* from, size_t bytes) {
  std::memcpy(to, from, bytes);
}

// The lanes from `count` on are zero.
template <class D>
HWY_INLINE hn::Vec<D> LoadUpTo(D d, const hn::TFromD<D>* from, size_t count) {
  if (HWY_LIKELY(count >= hn::Lanes(d))) return hn::LoadU(d, from);
#if HWY_MEM_OPS_MIGHT_FAULT
  std::array<hn::TFromD<D>, HWY_MAX_LANES_D(D)> lanes = {};
  CopyTail(lanes.data(), from, count * sizeof(*from));
  return hn::LoadU(d, lanes.data());
#else
  return hn::LoadN(d, from, count);
#endif
}

template <class D>
HWY_INLINE void StoreUpTo(hn::Vec<D> v, D d, hn::TFromD<D>* to, size_t count) {
  if (HWY_LIKELY(count >= hn::Lanes(d))) return hn::StoreU(v, d, to);
#if HWY_MEM_OPS_MIGHT_FAULT
  std::array<hn::TFromD<D>, HWY_MAX_LANES_D(D)> lanes;
  hn::StoreU(v, d, lanes.data());
  CopyTail(to, lanes.data(), count * sizeof(*to));
#else
  hn::StoreN(v, d, to, count);
#endif
}

// The lanes of `v` below `count`, and the rest of `otherwise`.
template <class V>
HWY_INLINE V FirstOr(V v, size_t count, V otherwise) {
  const hn::DFromV<V> d;
  if (HWY_LIKELY(count >= hn::Lanes(d))) return v;
  return hn::IfThenElse(hn::FirstN(d, count), v, otherwise);
}

// Highway leaves the Max and Min of a NaN to the instruction set; these propagate it.
template <class V>
HWY_INLINE V Maximum(V a, V b) {
  if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
    return hn::IfThenElse(hn::Or(hn::Gt(a, b), hn::IsNaN(a)), a, b);
  } else {
    return hn::Max(a, b);
  }
}

template <class V>
HWY_INLINE V Minimum(V a, V b) {
  if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
    return hn::IfThenElse(hn::Or(hn::Lt(a, b), hn::IsNaN(a)), a, b);
  } else {
    return hn::Min(a, b);
  }
}

// Says that a routine for the unsigned T serves the signed type too: the bits come out the same.
template <class T>
struct AnySign {};

template <class... Entries>
struct Types {};

inline constexpr Types<float, double> kFloats;
inline constexpr Types<AnySign<uint8_t>, AnySign<uint16_t>, AnySign<uint32_t>, AnySign<uint64_t>>
    kBits;
inline constexpr Types<int8_t, int16_t, int32_t, int64_t> kSigned;
inline constexpr Types<uint8_t, uint16_t, uint32_t, uint64_t> kUnsigned;

template <class... A, class... B>
constexpr Types<A..., B...> operator|(Types<A...> /*a*/, Types<B...> /*b*/) {
  return {};
}

inline constexpr auto kNumbers = kSigned | kUnsigned | kFloats;

template <class T>
constexpr size_t LaneIndex() {
  if (std::is_same_v<T, bool>) return static_cast<size_t>(Lane::kBool);
  if (std::is_same_v<T, hwy::float16_t>) return static_cast<size_t>(Lane::kF16);
  if (std::is_same_v<T, hwy::bfloat16_t>) return static_cast<size_t>(Lane::kBF16);
  if (std::is_same_v<T, float>) return static_cast<size_t>(Lane::kF32);
  if (std::is_same_v<T, double>) return static_cast<size_t>(Lane::kF64);
  const Lane narrowest = std::is_signed_v<T> ? Lane::kI8 : Lane::kU8;
  return static_cast<size_t>(narrowest) + std::countr_zero(sizeof(T));
}

template <class Routine, class Instantiate, class T>
constexpr void Enter(Row<Routine>& row, Instantiate instantiate, Types<T> /*entry*/) {
  row.by_lane[LaneIndex<T>()] = instantiate(T());
}

template <class Routine, class Instantiate, class T>
constexpr void Enter(Row<Routine>& row, Instantiate instantiate, Types<AnySign<T>> /*entry*/) {
  row.by_lane[LaneIndex<T>()] = instantiate(T());
  row.by_lane[LaneIndex<std::make_signed_t<T>>()] = instantiate(T());
}

// `instantiate` takes a value of each type, and returns the routine for that type.
template <class Routine, class Instantiate, class... Entries>
constexpr Row<Routine> MakeRow(std::string_view name, Types<Entries...> /*types*/,
                               Instantiate instantiate) {
  Row<Routine> row = {name};
  (Enter(row, instantiate, Types<Entries>()), ...);
  return row;
}

}  // namespace lockstep::runtime::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
