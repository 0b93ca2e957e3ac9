// The transcendental element-wise operators. A row is named after its operator.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime_under_test/kernels/simd/functions.cc"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle)

#include <cmath>

#include "runtime_under_test/kernels/simd/exp_log-inl.h"
#include "runtime_under_test/kernels/simd/map-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lockstep::runtime::simd::HWY_NAMESPACE {
namespace {

constexpr double Alternating(int i) { return i % 2 == 0 ? 1 : -1; }

// sin(x + kQuarterTurns * pi / 2).
template <int kQuarterTurns, class V>
HWY_INLINE V Sine(V x) {
  // pi / 2 in three parts. Below kLimit, the products of n with the first two are exact.
  constexpr auto kParts = kIsF32<V>
                              ? std::array{0x1.92p0, 0x1.fb4p-12, 0x1.4442d2p-24}
                              : std::array{0x1.921fb544p0, 0x1.0b4611a6p-34, 0x1.3198a2e037073p-69};
  constexpr double kLimit = kIsF32<V> ? 0x1p13 : 0x1p20;
  const V n = RoundedProduct(x, 2 / std::numbers::pi);
  V r = x;
  for (double part : kParts) r = hn::NegMulAdd(n, Constant<V>(part), r);

  // With |r| <= pi / 4, Taylor's series are cut off below u / 4.
  const V z = hn::Mul(r, r);
  const V sine_tail = Polynomial<(kIsF32<V> ? 4 : 8)>(
      z, [](int i) { return Alternating(i) / Factorial(2 * i + 3); });
  const V sine = hn::NegMulAdd(hn::Mul(r, z), sine_tail, r);
  const V cosine =
      Polynomial<(kIsF32<V> ? 6 : 9)>(z, [](int i) { return Alternating(i) / Factorial(2 * i); });

  const hn::DFromV<V> d;
  const hn::RebindToUnsigned<decltype(d)> du;
  const auto quadrant = hn::BitCast(du, hn::Add(n, Constant<V>(kShifter<V> + kQuarterTurns)));
  const auto odd = hn::RebindMask(d, hn::TestBit(quadrant, hn::Set(du, 1)));
  const auto negative = hn::RebindMask(d, hn::TestBit(quadrant, hn::Set(du, 2)));
  const V size = hn::IfThenElse(odd, cosine, sine);
  const V y = hn::IfThenElse(negative, hn::Neg(size), size);

  // The last product is rounded, which shows in r unless r is much the larger.
  const auto cancels = hn::Lt(hn::Abs(r), hn::Mul(hn::Abs(n), Constant<V>(8 * kParts.back())));
  const auto hard = hn::Or(cancels, hn::Gt(hn::Abs(x), Constant<V>(kLimit)));
  if (HWY_LIKELY(hn::AllFalse(d, hard))) return y;
  const auto scalar = [](auto lane) {
    return kQuarterTurns == 0 ? std::sin(lane) : std::cos(lane);
  };
  return hn::IfThenElse(hard, PerLane(scalar, x), y);
}

// The arctangent of an x that is not negative.
template <class V>
HWY_INLINE V FirstQuadrantAngle(V x) {
  // The angle is r's plus 0, pi / 4 or pi / 2, whichever makes |r| at most tan(pi / 8).
  const V one = Splat<V>(1);
  const auto middle = hn::Gt(x, Constant<V>(std::numbers::sqrt2 - 1));
  const auto steep = hn::Gt(x, Constant<V>(std::numbers::sqrt2 + 1));
  const V r =
      hn::Div(hn::IfThenElse(steep, hn::Neg(one), hn::IfThenElse(middle, hn::Sub(x, one), x)),
              hn::IfThenElse(steep, x, hn::IfThenElse(middle, hn::Add(x, one), one)));
  const V base = hn::IfThenElse(steep, Constant<V>(std::numbers::pi / 2),
                                hn::IfThenElseZero(middle, Constant<V>(std::numbers::pi / 4)));
  // Taylor's series is cut off below u / 4.
  const V z = hn::Mul(r, r);
  const V tail =
      Polynomial<(kIsF32<V> ? 8 : 19)>(z, [](int i) { return Alternating(i) / (2 * i + 3); });
  return hn::Add(base, hn::NegMulAdd(hn::Mul(r, z), tail, r));
}

template <class V>
HWY_INLINE V Atan2(V y, V x) {
  const V rise = hn::Abs(y);
  const V run = hn::Abs(x);
  // Two zeros have the slope 0, and two infinities 1.
  const V if_equal = hn::IfThenZeroElse(hn::Eq(rise, Splat<V>(0)), Splat<V>(1));
  const V angle =
      FirstQuadrantAngle(hn::IfThenElse(hn::Eq(rise, run), if_equal, hn::Div(rise, run)));
  const V mirrored = hn::Sub(Constant<V>(std::numbers::pi), angle);
  return hn::CopySign(hn::IfThenElse(hn::IsNegative(x), mirrored, angle), y);
}

// A minimax fit of erf(x) / x by a quotient of polynomials in x^2, up to where erf rounds to 1.
// Over all f32 the result is within 3.4 ULP, with or without FMA.
constexpr double kErfIsOne = 3.92;
constexpr std::array kErfNumerator = {1.12837911,    0.190406889,    0.0527487844,
                                      0.00376563706, 0.000284883456, 2.05008769e-06};
constexpr std::array kErfDenominator = {1.0,          0.502076447,   0.114109293,
                                        0.0149692567, 0.00116254087, 3.80917554e-05};

template <class V>
HWY_INLINE V Erf(V x) {
  if constexpr (kIsF32<V>) {
    const V one = Splat<V>(1);
    const V size = hn::Abs(x);
    const V z = hn::Mul(x, x);
    const V y = hn::Mul(
        size,
        hn::Div(Polynomial<kErfNumerator.size()>(z, [](int i) { return kErfNumerator[i]; }),
                Polynomial<kErfDenominator.size()>(z, [](int i) { return kErfDenominator[i]; })));
    const auto is_one = hn::Or(hn::Ge(size, Constant<V>(kErfIsOne)), hn::Gt(y, one));
    return hn::CopySign(hn::IfThenElse(is_one, one, y), x);
  } else {
    return PerLane([](double lane) { return std::erf(lane); }, x);
  }
}

// numerator * sigmoid(x).
template <class V>
HWY_INLINE V Gate(V numerator, V x) {
  return hn::Div(numerator, hn::Add(Splat<V>(1), Exp(hn::Neg(x))));
}

template <class V>
HWY_INLINE V Gelu(V x) {
  const V half = Constant<V>(0.5);
  return hn::Mul(x, hn::MulAdd(Erf(hn::Mul(x, Constant<V>(std::numbers::sqrt2 / 2))), half, half));
}

// (1 + tanh(t)) / 2 = sigmoid(2t).
template <class V>
HWY_INLINE V TanhGelu(V x) {
  constexpr double kScale = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  const V slope = hn::MulAdd(hn::Mul(x, x), Constant<V>(0.044715 * kScale), Constant<V>(kScale));
  return Gate(x, hn::Mul(x, slope));
}

// max(x, 0) + log(1 + t) for t = e^-|x|. The quotient gives back what 1 + t rounded away.
template <class V>
HWY_INLINE V Softplus(V x) {
  const V t = Exp(hn::Neg(hn::Abs(x)));
  const V sum = hn::Add(Splat<V>(1), t);
  const V lost = hn::Sub(t, hn::Sub(sum, Splat<V>(1)));
  return hn::Add(Maximum(x, Splat<V>(0)), hn::Add(Log(sum), hn::Div(lost, sum)));
}

// Exporters write squares and cubes as powers.
template <class V>
HWY_INLINE V Power(V base, V exponent) {
  const V square = hn::Mul(base, base);
  const auto is_square = hn::Eq(exponent, Splat<V>(2));
  const auto is_product = hn::Or(is_square, hn::Eq(exponent, Splat<V>(3)));
  const V product = hn::IfThenElse(is_square, square, hn::Mul(square, base));
  if (hn::AllTrue(hn::DFromV<V>(), is_product)) return product;
  return hn::IfThenElse(is_product, product,
                        PerLane([](auto a, auto b) { return std::pow(a, b); }, base, exponent));
}

// clang-format off
constexpr auto kRows = std::to_array<Row<MapRoutine>>({
  Unary("exp", kFloats, [](auto x) HWY_ATTR { return Exp(x); }),
  Unary("log", kFloats, [](auto x) HWY_ATTR { return Log(x); }),
  Unary("sin", kFloats, [](auto x) HWY_ATTR { return Sine<0>(x); }),
  Unary("cos", kFloats, [](auto x) HWY_ATTR { return Sine<1>(x); }),
  Unary("atan", kFloats, [](auto x) HWY_ATTR {
    return hn::CopySign(FirstQuadrantAngle(hn::Abs(x)), x);
  }),
  Binary("atan2", kFloats, [](auto y, auto x) HWY_ATTR { return Atan2(y, x); }),
  Unary("tanh", kFloats, [](auto x) HWY_ATTR { return Tanh(x); }),
  Unary("erf", kFloats, [](auto x) HWY_ATTR { return Erf(x); }),
  Unary("sigmoid", kFloats, []<class V>(V x) HWY_ATTR { return Gate(Splat<V>(1), x); }),
  Unary("silu", kFloats, [](auto x) HWY_ATTR { return Gate(x, x); }),
  Unary("gelu", kFloats, [](auto x) HWY_ATTR { return Gelu(x); }),
  Unary("gelu_tanh", kFloats, [](auto x) HWY_ATTR { return TanhGelu(x); }),
  Unary("softplus", kFloats, [](auto x) HWY_ATTR { return Softplus(x); }),
  Binary("elu", kFloats, []<class V>(V x, V alpha) HWY_ATTR {
    return hn::IfThenElse(hn::Gt(x, Splat<V>(0)), x, hn::Mul(alpha, ExpMinusOne(x)));
  }),
  Binary("pow", kFloats, [](auto a, auto b) HWY_ATTR { return Power(a, b); }),
});
// clang-format on

}  // namespace

Rows<MapRoutine> FunctionRows() { return kRows; }

}  // namespace lockstep::runtime::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
