// Quotients and remainders. None traps, whatever the divisor.
#if defined(LOCKSTEP_SIMD_DIVISION_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LOCKSTEP_SIMD_DIVISION_INL_H
#undef LOCKSTEP_SIMD_DIVISION_INL_H
#else
#define LOCKSTEP_SIMD_DIVISION_INL_H
#endif

#include <cmath>

#include "runtime_under_test/kernels/simd/map-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lockstep::runtime::simd::HWY_NAMESPACE {

template <class V>
HWY_INLINE V TruncatedQuotient(V a, V b) {
  using T = hn::TFromV<V>;
  if constexpr (hwy::IsFloat<T>()) {
    return hn::Trunc(hn::Div(a, b));
  } else {
    if constexpr (hwy::IsSigned<T>()) {
      // Negation wraps where division by -1 would trap.
      const auto negates = hn::Eq(b, Splat<V>(-1));
      a = hn::IfThenElse(negates, hn::Neg(a), a);
      b = hn::IfThenZeroElse(negates, b);
    }
    b = hn::IfThenElse(hn::Eq(b, Splat<V>(0)), Splat<V>(1), b);
    if constexpr (sizeof(T) == 8) {
      return PerLane([](T x, T y) { return x / y; }, a, b);
    } else {
      return hn::Div(a, b);
    }
  }
}

// For a quotient of fewer than half the float's bits, its products with the two halves of b are
// exact, and so are the differences. A longer quotient is left to the C library.
template <class V>
HWY_INLINE V FloatRemainder(V a, V b) {
  using T = hn::TFromV<V>;
  constexpr int kHalf = std::numeric_limits<T>::digits / 2;
  const hn::DFromV<V> d;
  const hn::RebindToUnsigned<decltype(d)> du;
  const V x = hn::Abs(a);
  const V y = hn::Abs(b);
  const V high = hn::BitCast(d, hn::ShiftLeft<kHalf>(hn::ShiftRight<kHalf>(hn::BitCast(du, y))));
  const V q = hn::Trunc(hn::Div(x, y));
  const V r = hn::NegMulAdd(q, hn::Sub(y, high), hn::NegMulAdd(q, high, x));
  // The division may have rounded up to the next integer.
  const V size = hn::IfThenElse(hn::Lt(r, hn::Zero(d)), hn::Add(r, y), r);
  const auto exact = hn::And(hn::Lt(q, Splat<V>(1 << (kHalf - 2))), hn::IsFinite(r));
  if (HWY_LIKELY(hn::AllTrue(d, exact))) return hn::CopySign(size, a);
  return PerLane([](T dividend, T divisor) { return std::fmod(dividend, divisor); }, a, b);
}

template <class V>
HWY_INLINE V TruncatedRemainder(V a, V b) {
  if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
    return FloatRemainder(a, b);
  } else {
    return hn::Sub(a, hn::Mul(TruncatedQuotient(a, b), b));
  }
}

// Where the truncated quotient, which left that remainder, is above the floored one.
template <class V>
HWY_INLINE auto WasRoundedUp(V remainder, V b) {
  const V zero = Splat<V>(0);
  return hn::AndNot(hn::Eq(remainder, zero), hn::Xor(hn::Lt(remainder, zero), hn::Lt(b, zero)));
}

template <class V>
HWY_INLINE V FlooredQuotient(V a, V b) {
  if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
    return hn::Floor(hn::Div(a, b));
  } else {
    const V q = TruncatedQuotient(a, b);
    return hn::Sub(q, hn::IfThenElseZero(WasRoundedUp(hn::Sub(a, hn::Mul(q, b)), b), Splat<V>(1)));
  }
}

template <class V>
HWY_INLINE V FlooredRemainder(V a, V b) {
  const V r = TruncatedRemainder(a, b);
  return hn::IfThenElse(WasRoundedUp(r, b), hn::Add(r, b), r);
}

}  // namespace lockstep::runtime::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
