// Turns a function of vectors into a row of map routines.
#if defined(LOCKSTEP_SIMD_MAP_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LOCKSTEP_SIMD_MAP_INL_H
#undef LOCKSTEP_SIMD_MAP_INL_H
#else
#define LOCKSTEP_SIMD_MAP_INL_H
#endif

#include <utility>

#include "runtime_under_test/kernels/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lockstep::runtime::simd::HWY_NAMESPACE {

// Vectors hold bools and 16-bit floats as their bits.
template <class T>
using Stored = std::conditional_t<std::is_same_v<T, bool> || hwy::IsSpecialFloat<T>(),
                                  hwy::UnsignedFromSize<sizeof(T)>, T>;

template <class D>
HWY_INLINE hn::Vec<D> Read(D d, Stream stream, size_t start, size_t count) {
  const auto* data = static_cast<const hn::TFromD<D>*>(stream.data);
  if (HWY_UNLIKELY(stream.repeats)) return hn::Set(d, *data);
  return LoadUpTo(d, data + start, count);
}

template <class... T>
constexpr size_t WidestSize() {
  return std::bit_floor((sizeof(T) | ...));
}

template <class F, class Out, class... In, size_t... kIndex>
HWY_INLINE void MapLoop(Streams operands, Out* result, size_t count,
                        std::index_sequence<kIndex...> /*indices*/) {
  using Widest = hn::ScalableTag<hwy::UnsignedFromSize<WidestSize<Out, In...>()>>;
  const hn::Rebind<Out, Widest> d;
  for (size_t i = 0; i < count; i += hn::Lanes(d)) {
    const auto y = F()(Read(hn::Rebind<In, Widest>(), operands[kIndex], i, count - i)...);
    StoreUpTo(hn::BitCast(d, y), d, result + i, count - i);
  }
}

template <class F, class Out, class... In>
HWY_FLATTEN void Map(const Streams& operands, void* result, size_t count) {
  MapLoop<F, Stored<Out>, Stored<In>...>(operands, static_cast<Stored<Out>*>(result), count,
                                         std::index_sequence_for<In...>());
}

// Makes bytes of 0 and 1 from the mask that F returns.
template <class F>
struct AsBools {
  template <class V, class... More>
  HWY_INLINE auto operator()(V x, More... more) const {
    const hn::DFromV<V> d;
    const hn::RebindToUnsigned<decltype(d)> bits;
    const auto ones = hn::IfThenElseZero(hn::RebindMask(bits, F()(x, more...)), hn::Set(bits, 1));
    if constexpr (sizeof(hn::TFromV<V>) == 1) {
      return ones;
    } else {
      return hn::TruncateTo(hn::Rebind<uint8_t, decltype(d)>(), ones);
    }
  }
};

template <class F>
constexpr Row<MapRoutine> Unary(std::string_view name, auto types, F /*f*/) {
  return MakeRow<MapRoutine>(name, types, []<class T>(T) { return Map<F, T, T>; });
}

template <class F>
constexpr Row<MapRoutine> Binary(std::string_view name, auto types, F /*f*/) {
  return MakeRow<MapRoutine>(name, types, []<class T>(T) { return Map<F, T, T, T>; });
}

template <class F>
constexpr Row<MapRoutine> Ternary(std::string_view name, auto types, F /*f*/) {
  return MakeRow<MapRoutine>(name, types, []<class T>(T) { return Map<F, T, T, T, T>; });
}

template <class F>
constexpr Row<MapRoutine> Predicate(std::string_view name, auto types, F /*f*/) {
  return MakeRow<MapRoutine>(name, types, []<class T>(T) { return Map<AsBools<F>, bool, T>; });
}

template <class F>
constexpr Row<MapRoutine> Comparison(std::string_view name, auto types, F /*f*/) {
  return MakeRow<MapRoutine>(name, types, []<class T>(T) { return Map<AsBools<F>, bool, T, T>; });
}

}  // namespace lockstep::runtime::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
