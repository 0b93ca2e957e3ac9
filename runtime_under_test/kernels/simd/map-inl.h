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

template <class V>
using Lanes = std::array<hn::TFromV<V>, HWY_MAX_LANES_V(V)>;

template <class V>
HWY_INLINE Lanes<V> LanesOf(V v) {
  Lanes<V> lanes;
  hn::StoreU(v, hn::DFromV<V>(), lanes.data());
  return lanes;
}

// Applies a scalar function of the C library.
template <class F, class V, class... More>
HWY_INLINE V PerLane(F f, V x, More... more) {
  Lanes<V> lanes = LanesOf(x);
  for (size_t i = 0; i < lanes.size(); ++i) lanes[i] = f(lanes[i], LanesOf(more)[i]...);
  return hn::LoadU(hn::DFromV<V>(), lanes.data());
}

template <class D>
HWY_INLINE hn::Vec<D> Read(D d, Stream stream, size_t start) {
  const auto* data = static_cast<const hn::TFromD<D>*>(stream.data);
  if (HWY_UNLIKELY(stream.repeats)) return hn::Set(d, *data);
  return hn::LoadU(d, data + start);
}

// The lanes of a map's vectors, and the sizes of its elements. A missing operand has size 0.
struct MapLayout {
  uint8_t lanes;
  uint8_t result_size;
  std::array<uint8_t, std::tuple_size_v<Streams>> operand_sizes;
};

// Runs the map on padded copies of what is left after its whole vectors. All maps share this,
// because partial vectors would be most of their code.
HWY_NOINLINE inline void MapTail(MapRoutine* map, MapLayout layout, const Streams& operands,
                                 void* result, size_t count) {
  const hn::ScalableTag<uint8_t> d;
  using Bytes = std::array<uint8_t, hn::MaxLanes(d)>;
  const size_t left = count & (layout.lanes - 1U);
  const size_t done = count - left;
  HWY_ALIGN std::array<Bytes, std::tuple_size_v<Streams>> copies;
  Streams padded = operands;
  for (size_t i = 0; i < padded.size(); ++i) {
    const size_t size = layout.operand_sizes[i];
    if (size == 0 || padded[i].repeats) continue;
    const auto* from = static_cast<const uint8_t*>(padded[i].data) + done * size;
    hn::Store(LoadUpTo(d, from, left * size), d, copies[i].data());
    padded[i].data = copies[i].data();
  }
  HWY_ALIGN Bytes last = {};
  map(padded, last.data(), layout.lanes);
  StoreUpTo(hn::Load(d, last.data()), d, static_cast<uint8_t*>(result) + done * layout.result_size,
            left * layout.result_size);
}

template <class F, class D, class... In, size_t... kIndex>
HWY_INLINE void MapVectors(Streams operands, hn::TFromD<D>* result, size_t count,
                           std::index_sequence<kIndex...> /*indices*/) {
  const D d;
  for (size_t i = 0; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
    const auto y = F()(Read(hn::Rebind<In, D>(), operands[kIndex], i)...);
    hn::StoreU(hn::BitCast(d, y), d, result + i);
  }
}

template <class F, class Out, class... In>
HWY_FLATTEN void Map(const Streams& operands, void* result, size_t count) {
  using Widest = hwy::UnsignedFromSize<std::bit_floor((sizeof(In) | ... | sizeof(Out)))>;
  using D = hn::Rebind<Stored<Out>, hn::ScalableTag<Widest>>;
  constexpr MapLayout kLayout = {hn::MaxLanes(D()), sizeof(Out), {sizeof(In)...}};
  MapVectors<F, D, Stored<In>...>(operands, static_cast<Stored<Out>*>(result), count,
                                  std::index_sequence_for<In...>());
  if (count % kLayout.lanes != 0) MapTail(Map<F, Out, In...>, kLayout, operands, result, count);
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
