// The element-wise operators that take a few instructions. A row is named after its operator.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime_under_test/kernels/simd/arithmetic.cc"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle)

#include "runtime_under_test/kernels/simd/division-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lockstep::runtime::simd::HWY_NAMESPACE {
namespace {

template <class V>
HWY_INLINE V Sign(V x) {
  const V zero = Splat<V>(0);
  return hn::Sub(hn::IfThenElseZero(hn::Gt(x, zero), Splat<V>(1)),
                 hn::IfThenElseZero(hn::Lt(x, zero), Splat<V>(1)));
}

template <class V>
HWY_INLINE V Clamped(V x, V low, V high) {
  return Minimum(Maximum(x, low), high);
}

// Highway's shifts are undefined for any other count.
template <class V>
HWY_INLINE V ShiftCount(V count) {
  return hn::And(count, Splat<V>(8 * sizeof(hn::TFromV<V>) - 1));
}

// Narrower integers are divided and shifted as i32.
constexpr Types<int32_t, int64_t, uint32_t, uint64_t> kWide;

struct Select {
  template <class Bools, class V>
  HWY_INLINE V operator()(Bools condition, V a, V b) const {
    const hn::DFromV<V> d;
    if constexpr (sizeof(hn::TFromV<V>) == 1) {
      return hn::IfThenElse(hn::Eq(condition, hn::Zero(d)), b, a);
    } else {
      return hn::IfThenElse(hn::Eq(hn::PromoteTo(d, condition), hn::Zero(d)), b, a);
    }
  }
};

// clang-format off
constexpr auto kRows = std::to_array<Row<MapRoutine>>({
  Unary("neg", kBits, []<class V>(V x) HWY_ATTR { return hn::Sub(Splat<V>(0), x); }),
  Unary("neg", kFloats, [](auto x) HWY_ATTR { return hn::Neg(x); }),
  Unary("abs", kSigned | kFloats, [](auto x) HWY_ATTR { return hn::Abs(x); }),
  Unary("abs", kUnsigned, [](auto x) HWY_ATTR { return x; }),
  Unary("sign", kNumbers, [](auto x) HWY_ATTR { return Sign(x); }),
  Unary("round", kFloats, [](auto x) HWY_ATTR { return hn::Round(x); }),
  Unary("floor", kFloats, [](auto x) HWY_ATTR { return hn::Floor(x); }),
  Unary("ceil", kFloats, [](auto x) HWY_ATTR { return hn::Ceil(x); }),
  Unary("trunc", kFloats, [](auto x) HWY_ATTR { return hn::Trunc(x); }),
  Unary("reciprocal", kFloats, []<class V>(V x) HWY_ATTR { return hn::Div(Splat<V>(1), x); }),
  Unary("sqrt", kFloats, [](auto x) HWY_ATTR { return hn::Sqrt(x); }),
  Unary("rsqrt", kFloats, []<class V>(V x) HWY_ATTR { return hn::Div(Splat<V>(1), hn::Sqrt(x)); }),
  Binary("prelu", kFloats, []<class V>(V x, V slope) HWY_ATTR {
    return hn::IfThenElse(hn::Gt(x, Splat<V>(0)), x, hn::Mul(slope, x));
  }),
  Ternary("hard_sigmoid", kFloats, []<class V>(V x, V alpha, V beta) HWY_ATTR {
    return Clamped(hn::MulAdd(alpha, x, beta), Splat<V>(0), Splat<V>(1));
  }),
  // x + 3 is exact where it cancels.
  Unary("hard_swish", kFloats, []<class V>(V x) HWY_ATTR {
    const V six = Splat<V>(6);
    return hn::Mul(x, hn::Div(Clamped(hn::Add(x, Splat<V>(3)), Splat<V>(0), six), six));
  }),

  Binary("add", kBits | kFloats, [](auto a, auto b) HWY_ATTR { return hn::Add(a, b); }),
  Binary("sub", kBits | kFloats, [](auto a, auto b) HWY_ATTR { return hn::Sub(a, b); }),
  Binary("mul", kBits | kFloats, [](auto a, auto b) HWY_ATTR { return hn::Mul(a, b); }),
  Binary("div", kFloats, [](auto a, auto b) HWY_ATTR { return hn::Div(a, b); }),
  Binary("trunc_div", kWide | kFloats, [](auto... x) HWY_ATTR { return TruncatedQuotient(x...); }),
  Binary("floor_div", kWide | kFloats, [](auto... x) HWY_ATTR { return FlooredQuotient(x...); }),
  Binary("fmod", kWide | kFloats, [](auto... x) HWY_ATTR { return TruncatedRemainder(x...); }),
  Binary("remainder", kWide | kFloats, [](auto... x) HWY_ATTR { return FlooredRemainder(x...); }),
  Binary("maximum", kNumbers, [](auto a, auto b) HWY_ATTR { return Maximum(a, b); }),
  Binary("minimum", kNumbers, [](auto a, auto b) HWY_ATTR { return Minimum(a, b); }),
  Ternary("clamp", kNumbers, [](auto... x) HWY_ATTR { return Clamped(x...); }),

  Unary("not", Types<bool>(), []<class V>(V x) HWY_ATTR { return hn::Xor(x, Splat<V>(1)); }),
  Unary("not", kBits, [](auto x) HWY_ATTR { return hn::Not(x); }),
  Binary("and", kBits, [](auto a, auto b) HWY_ATTR { return hn::And(a, b); }),
  Binary("or", kBits, [](auto a, auto b) HWY_ATTR { return hn::Or(a, b); }),
  Binary("xor", kBits, [](auto a, auto b) HWY_ATTR { return hn::Xor(a, b); }),
  Binary("shift_left", Types<AnySign<uint32_t>, AnySign<uint64_t>>(), [](auto a, auto b) HWY_ATTR {
    return hn::Shl(a, ShiftCount(b));
  }),
  Binary("shift_right", kWide, [](auto a, auto b) HWY_ATTR { return hn::Shr(a, ShiftCount(b)); }),

  Predicate("is_nan", kFloats, [](auto x) HWY_ATTR { return hn::IsNaN(x); }),
  Comparison("equal", kBits | kFloats, [](auto a, auto b) HWY_ATTR { return hn::Eq(a, b); }),
  // Highway's Ne of a NaN is false on some instruction sets.
  Comparison("not_equal", kBits | kFloats, [](auto a, auto b) HWY_ATTR {
    return hn::Not(hn::Eq(a, b));
  }),
  Comparison("less", kNumbers, [](auto a, auto b) HWY_ATTR { return hn::Lt(a, b); }),
  Comparison("less_equal", kNumbers, [](auto a, auto b) HWY_ATTR { return hn::Le(a, b); }),
  MakeRow<MapRoutine>("where", kUnsigned, []<class T>(T) { return Map<Select, T, bool, T, T>; }),

  // Parts of the norms and of resize_linear.
  Ternary("multiply_add", kFloats, [](auto... x) HWY_ATTR { return hn::MulAdd(x...); }),
  Ternary("subtract_multiply", kFloats, [](auto a, auto b, auto c) HWY_ATTR {
    return hn::Mul(hn::Sub(a, b), c);
  }),
  Ternary("interpolate", kFloats, []<class V>(V a, V b, V t) HWY_ATTR {
    return hn::MulAdd(b, t, hn::Mul(a, hn::Sub(Splat<V>(1), t)));
  }),
});
// clang-format on

}  // namespace

Rows<MapRoutine> ArithmeticRows() { return kRows; }

}  // namespace lockstep::runtime::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
