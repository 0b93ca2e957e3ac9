// To and from quantised integers, and the fixed-point products of docs/quantization.md. A row is
// found by the stored dtype, be that its operand's or its result's.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime_under_test/kernels/simd/quantization.cc"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle)

#include "runtime_under_test/kernels/simd/map-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lockstep::runtime::simd::HWY_NAMESPACE {
namespace {

template <class To, class V>
HWY_INLINE auto Promoted(V x) {
  if constexpr (std::is_same_v<hn::TFromV<V>, To>) {
    return x;
  } else {
    return hn::PromoteTo(TagFor<To, V>(), x);
  }
}

template <class V>
HWY_INLINE auto AsI32(V whole) {
  if constexpr (sizeof(hn::TFromV<V>) == 4) {
    return hn::ConvertTo(TagFor<int32_t, V>(), whole);
  } else {
    return hn::DemoteTo(TagFor<int32_t, V>(), whole);
  }
}

// A whole float as the nearest T. NaN becomes 0.
template <class T, class V>
HWY_INLINE auto Saturated(V whole) {
  const auto wide = AsI32(hn::IfThenZeroElse(hn::IsNaN(whole), whole));
  if constexpr (sizeof(T) == 4) {
    return wide;
  } else {
    return hn::DemoteTo(TagFor<T, V>(), wide);
  }
}

template <class V>
HWY_INLINE V RoundTiesAway(V x) {
  const V whole = hn::Trunc(x);
  const auto away = hn::Ge(hn::Abs(hn::Sub(x, whole)), Splat<V>(0.5));
  return hn::Add(whole, hn::IfThenElseZero(away, hn::CopySign(Splat<V>(1), x)));
}

// Zero points come in a float that holds the difference of any two values of T.
template <class T>
using ZeroPoint = std::conditional_t<sizeof(T) == 4, double, float>;

template <class T, bool kTiesAway>
struct Quantize {
  template <class Floats, class Wide>
  HWY_INLINE auto operator()(Floats x, Floats scale, Wide zero_point) const {
    const Floats steps = hn::Div(x, scale);
    const Floats whole = kTiesAway ? RoundTiesAway(steps) : hn::Round(steps);
    return Saturated<T>(hn::Add(Promoted<ZeroPoint<T>>(whole), zero_point));
  }
};

struct Dequantize {
  template <class V, class Floats, class Wide>
  HWY_INLINE Floats operator()(V q, Floats scale, Wide zero_point) const {
    if constexpr (std::is_same_v<Wide, Floats>) {
      const Floats stored = hn::ConvertTo(hn::DFromV<Floats>(), Promoted<int32_t>(q));
      return hn::Mul(hn::Sub(stored, zero_point), scale);
    } else {
      const Wide steps = hn::Sub(Promoted<double>(q), zero_point);
      return hn::DemoteTo(hn::DFromV<Floats>(), hn::Mul(steps, Promoted<double>(scale)));
    }
  }
};

template <class T>
struct NearestStep {
  template <class V, class Doubles>
  HWY_INLINE auto operator()(V sum, Doubles factor, Doubles zero_point) const {
    const Doubles steps = hn::Mul(hn::ConvertTo(hn::DFromV<Doubles>(), sum), factor);
    return Saturated<T>(hn::Add(hn::Round(steps), zero_point));
  }
};

struct Centre {
  template <class V, class Wide>
  HWY_INLINE Wide operator()(V q, Wide zero_point) const {
    using T = hn::TFromV<Wide>;
    return hn::Sub(Promoted<T>(Promoted<hwy::SignedFromSize<HWY_MIN(sizeof(T), 4)>>(q)),
                   zero_point);
  }
};

template <class T>
struct Uncentre {
  template <class V>
  HWY_INLINE auto operator()(V steps, V zero_point) const {
    return hn::DemoteTo(TagFor<T, V>(), hn::Add(steps, zero_point));
  }
};

// x / 2^shift, with ties rounded up.
template <class V>
HWY_INLINE V RoundingShift(V x, V shift) {
  return hn::Shr(hn::Add(x, hn::ShiftRight<1>(hn::Shl(Splat<V>(1), shift))), shift);
}

// x * multiplier / 2^shift, rounded at bit 31 with ties up, and then with ties away from zero.
template <class V>
HWY_INLINE V RoundTwice(V x, V multiplier, V shift) {
  const V first = hn::Min(shift, Splat<V>(31));
  const V high = RoundingShift(hn::Mul(x, multiplier), first);
  const V size = RoundingShift(hn::Abs(high), hn::Sub(shift, first));
  return hn::IfNegativeThenElse(high, hn::Neg(size), size);
}

// The same, rounded once with ties up. The shift may be a little below zero.
template <class V>
HWY_INLINE V RoundOnce(V x, V multiplier, V shift) {
  const V right = hn::Max(shift, Splat<V>(0));
  const V y = RoundingShift(hn::Mul(x, multiplier), right);
  // Anything this large saturates, and must not overflow on the way.
  const V limit = Splat<V>(1 << 30);
  return hn::Shl(hn::Clamp(y, hn::Neg(limit), limit), hn::Sub(right, shift));
}

constexpr Types<int8_t, uint8_t, int16_t, uint16_t> kData;
constexpr auto kStored = kData | Types<int32_t>();

// clang-format off
constexpr auto kRows = std::to_array<Row<MapRoutine>>({
  MakeRow<MapRoutine>("quantize", kStored,
                      []<class T>(T) { return Map<Quantize<T, false>, T, float, float, ZeroPoint<T>>; }),
  MakeRow<MapRoutine>("quantize_away", kStored,
                      []<class T>(T) { return Map<Quantize<T, true>, T, float, float, ZeroPoint<T>>; }),
  MakeRow<MapRoutine>("dequantize", kStored,
                      []<class T>(T) { return Map<Dequantize, float, T, float, ZeroPoint<T>>; }),
  MakeRow<MapRoutine>("nearest_step", kData,
                      []<class T>(T) { return Map<NearestStep<T>, T, int64_t, double, double>; }),
  MakeRow<MapRoutine>("centre_i16", Types<int8_t, uint8_t>(),
                      []<class T>(T) { return Map<Centre, int16_t, T, int16_t>; }),
  MakeRow<MapRoutine>("centre_i32", Types<int8_t, uint8_t>(),
                      []<class T>(T) { return Map<Centre, int32_t, T, int32_t>; }),
  MakeRow<MapRoutine>("centre_i64", kData,
                      []<class T>(T) { return Map<Centre, int64_t, T, int64_t>; }),
  MakeRow<MapRoutine>("uncentre", kData,
                      []<class T>(T) { return Map<Uncentre<T>, T, int64_t, int64_t>; }),
  Ternary("round_twice", Types<int64_t>(), [](auto... x) HWY_ATTR { return RoundTwice(x...); }),
  Ternary("round_once", Types<int64_t>(), [](auto... x) HWY_ATTR { return RoundOnce(x...); }),
});
// clang-format on

}  // namespace

Rows<MapRoutine> QuantizationRows() { return kRows; }

}  // namespace lockstep::runtime::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
