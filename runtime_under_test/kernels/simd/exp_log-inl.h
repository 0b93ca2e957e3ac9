// Exponentials and logarithms of f32 and f64 vectors, over the whole range, with or without FMA.
#if defined(LOCKSTEP_SIMD_EXP_LOG_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LOCKSTEP_SIMD_EXP_LOG_INL_H
#undef LOCKSTEP_SIMD_EXP_LOG_INL_H
#else
#define LOCKSTEP_SIMD_EXP_LOG_INL_H
#endif

#include <numbers>

#include "runtime_under_test/kernels/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lockstep::runtime::simd::HWY_NAMESPACE {

template <class V>
using Limits = std::numeric_limits<hn::TFromV<V>>;

template <class V>
inline constexpr bool kIsF32 = std::is_same_v<hn::TFromV<V>, float>;

template <class V>
inline constexpr int kFractionBits = Limits<V>::digits - 1;

template <class V>
HWY_INLINE V Constant(double value) {
  return Splat<V>(static_cast<hn::TFromV<V>>(value));
}

constexpr double Factorial(int n) {
  double product = 1;
  for (int i = 2; i <= n; ++i) product *= i;
  return product;
}

// The sum of coefficient(i) * x^i for i below kTerms.
template <int kTerms, class V, class Coefficient>
HWY_INLINE V Polynomial(V x, Coefficient /*coefficient*/) {
  static constexpr auto kCoefficients = [] {
    std::array<hn::TFromV<V>, kTerms> all = {};
    for (int i = 0; i < kTerms; ++i) all[i] = static_cast<hn::TFromV<V>>(Coefficient()(i));
    return all;
  }();
  V sum = Splat<V>(kCoefficients.back());
#pragma GCC unroll 16
  for (int i = kTerms - 2; i >= 0; --i) sum = hn::MulAdd(sum, x, Splat<V>(kCoefficients[i]));
  return sum;
}

// Adding this to a small number rounds it to an integer, and leaves that in the sum's lowest bits.
template <class V>
inline constexpr double kShifter = 1.5 / Limits<V>::epsilon();

template <class V>
HWY_INLINE V RoundedProduct(V x, double factor) {
  const V shifter = Constant<V>(kShifter<V>);
  return hn::Sub(hn::MulAdd(x, Constant<V>(factor), shifter), shifter);
}

// 2^n, for a whole n that makes it a normal number.
template <class V>
HWY_INLINE V PowerOfTwo(V n) {
  const hn::DFromV<V> d;
  const V biased = hn::Add(n, Constant<V>(kShifter<V> + Limits<V>::max_exponent - 1));
  const auto bits = hn::BitCast(hn::RebindToUnsigned<decltype(d)>(), biased);
  return hn::BitCast(d, hn::ShiftLeft<kFractionBits<V>>(bits));
}

// ln 2 in two parts. The first is so short that its product with any exponent is exact.
template <class V>  // NOLINTNEXTLINE(modernize-use-std-numbers)
inline constexpr double kLn2High = kIsF32<V> ? 0x1.62e4p-1 : 0x1.62e42feep-1;
template <class V>
inline constexpr double kLn2Low = kIsF32<V> ? 0x1.7f7d1cp-20 : 0x1.a39ef35793c76p-33;

// e^r - 1 for r = x - n ln 2. With |r| <= ln(2) / 2, Taylor's series is cut off below u / 4.
template <class V>
HWY_INLINE V ReducedExpMinusOne(V x, V n) {
  const V r =
      hn::NegMulAdd(n, Constant<V>(kLn2Low<V>), hn::NegMulAdd(n, Constant<V>(kLn2High<V>), x));
  const V tail = Polynomial<(kIsF32<V> ? 7 : 12)>(r, [](int i) { return 1 / Factorial(i + 2); });
  return hn::MulAdd(hn::Mul(r, r), tail, r);
}

template <class V>
HWY_INLINE V Exp(V x) {
  // Past these limits the result is 0 or infinite anyway.
  const double limit = kIsF32<V> ? 105 : 750;
  x = Minimum(Maximum(x, Constant<V>(-limit)), Constant<V>(limit));
  const V n = RoundedProduct(x, std::numbers::log2e);
  const V significand = hn::Add(ReducedExpMinusOne(x, n), Splat<V>(1));
  // 2^n may be out of range where its two halves are not. Only the second product rounds.
  const V half = RoundedProduct(n, 0.5);
  return hn::Mul(hn::Mul(significand, PowerOfTwo(half)), PowerOfTwo(hn::Sub(n, half)));
}

// e^x - 1, for x up to 80. It rounds to -1 before -40.
template <class V>
HWY_INLINE V ExpMinusOne(V x) {
  x = Maximum(x, Splat<V>(-40));
  const V n = RoundedProduct(x, std::numbers::log2e);
  const V scale = PowerOfTwo(n);
  return hn::MulAdd(scale, ReducedExpMinusOne(x, n), hn::Sub(scale, Splat<V>(1)));
}

// tanh |x| = t / (t + 2) for t = e^(2|x|) - 1, which cancels nowhere. It rounds to 1 before 20.
template <class V>
HWY_INLINE V Tanh(V x) {
  const V size = Minimum(hn::Abs(x), Splat<V>(20));
  const V t = ExpMinusOne(hn::Add(size, size));
  return hn::CopySign(hn::Div(t, hn::Add(t, Splat<V>(2))), x);
}

template <class V>
HWY_INLINE V Log(V x) {
  const hn::DFromV<V> d;
  const hn::RebindToUnsigned<decltype(d)> du;
  const V zero = hn::Zero(d);
  const V one = Splat<V>(1);
  const V infinity = Splat<V>(Limits<V>::infinity());

  // x = 2^n * m with m in [sqrt(1/2), sqrt(2)). Subnormals are scaled up first.
  const auto tiny = hn::Lt(x, Splat<V>(Limits<V>::min()));
  const auto bits = hn::BitCast(du, hn::IfThenElse(tiny, hn::Mul(x, Constant<V>(0x1p64)), x));
  const auto one_bits = hn::BitCast(du, one);
  const auto carry = hn::Sub(one_bits, hn::BitCast(du, Constant<V>(std::numbers::sqrt2 / 2)));
  const auto exponent = hn::ShiftRight<kFractionBits<V>>(hn::Add(bits, carry));
  const V m =
      hn::BitCast(d, hn::Sub(hn::Add(bits, one_bits), hn::ShiftLeft<kFractionBits<V>>(exponent)));
  const V shifted = hn::Or(hn::BitCast(d, exponent), Constant<V>(kShifter<V>));
  const V n = hn::Sub(hn::Sub(shifted, Constant<V>(kShifter<V> + Limits<V>::max_exponent - 1)),
                      hn::IfThenElseZero(tiny, Splat<V>(64)));

  // log(1 + f) = 2 atanh(s) for s = f / (2 + f), and 2s = f - sf keeps the first term exact.
  const V f = hn::Sub(m, one);
  const V s = hn::Div(f, hn::Add(m, one));
  const V z = hn::Mul(s, s);
  const V tail = Polynomial<(kIsF32<V> ? 4 : 10)>(z, [](int i) { return 2.0 / (2 * i + 3); });
  const V log_m = hn::NegMulAdd(s, hn::NegMulAdd(z, tail, f), f);
  const V y =
      hn::MulAdd(n, Constant<V>(kLn2High<V>), hn::MulAdd(n, Constant<V>(kLn2Low<V>), log_m));

  const V not_positive =
      hn::IfThenElse(hn::Eq(x, zero), hn::Neg(infinity), Splat<V>(Limits<V>::quiet_NaN()));
  return hn::IfThenElse(hn::Gt(x, zero), hn::IfThenElse(hn::Eq(x, infinity), x, y), not_positive);
}

}  // namespace lockstep::runtime::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
