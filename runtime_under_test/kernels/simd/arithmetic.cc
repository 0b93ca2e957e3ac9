// The element-wise operators that take a few instructions. A row is named after its operator.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime_under_test/kernels/simd/arithmetic.cc"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle)

#include "runtime_under_test/kernels/simd/map-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lockstep::runtime::simd::HWY_NAMESPACE {
namespace {

template <class V>
HWY_INLINE V Sign(V x) {
  const V zero = Splat<V>(0);
  return hn::Sub(hn::IfThenElseZero(hn::Gt(x, zero), Splat<V>(1)),
                 hn::IfThenElseZero(hn::Lt(x, zero), Splat<V>(1)));
}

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
  Unary("relu", kNumbers, []<class V>(V x) HWY_ATTR { return Maximum(x, Splat<V>(0)); }),
  Binary("leaky_relu", kFloats, []<class V>(V x, V alpha) HWY_ATTR {
    return hn::IfThenElse(hn::Gt(x, Splat<V>(0)), x, hn::Mul(alpha, x));
  }),

  Binary("add", kBits | kFloats, [](auto a, auto b) HWY_ATTR { return hn::Add(a, b); }),
  Binary("sub", kBits | kFloats, [](auto a, auto b) HWY_ATTR { return hn::Sub(a, b); }),
  Binary("mul", kBits | kFloats, [](auto a, auto b) HWY_ATTR { return hn::Mul(a, b); }),
  Binary("div", kFloats, [](auto a, auto b) HWY_ATTR { return hn::Div(a, b); }),
  Binary("maximum", kNumbers, [](auto a, auto b) HWY_ATTR { return Maximum(a, b); }),
  Binary("minimum", kNumbers, [](auto a, auto b) HWY_ATTR { return Minimum(a, b); }),
  Ternary("clamp", kNumbers, [](auto x, auto low, auto high) HWY_ATTR {
    return Minimum(Maximum(x, low), high);
  }),

  Unary("not", Types<bool>(), []<class V>(V x) HWY_ATTR { return hn::Xor(x, Splat<V>(1)); }),
  Unary("not", kBits, [](auto x) HWY_ATTR { return hn::Not(x); }),
  Binary("and", kBits, [](auto a, auto b) HWY_ATTR { return hn::And(a, b); }),
  Binary("or", kBits, [](auto a, auto b) HWY_ATTR { return hn::Or(a, b); }),
  Binary("xor", kBits, [](auto a, auto b) HWY_ATTR { return hn::Xor(a, b); }),

  Predicate("is_nan", kFloats, [](auto x) HWY_ATTR { return hn::IsNaN(x); }),
  Comparison("equal", kBits | kFloats, [](auto a, auto b) HWY_ATTR { return hn::Eq(a, b); }),
  // Highway's Ne of a NaN is false on some instruction sets.
  Comparison("not_equal", kBits | kFloats, [](auto a, auto b) HWY_ATTR {
    return hn::Not(hn::Eq(a, b));
  }),
  Comparison("less", kNumbers, [](auto a, auto b) HWY_ATTR { return hn::Lt(a, b); }),
  Comparison("less_equal", kNumbers, [](auto a, auto b) HWY_ATTR { return hn::Le(a, b); }),
  Comparison("greater", kNumbers, [](auto a, auto b) HWY_ATTR { return hn::Gt(a, b); }),
  Comparison("greater_equal", kNumbers, [](auto a, auto b) HWY_ATTR { return hn::Ge(a, b); }),
  MakeRow<MapRoutine>("where", kUnsigned, []<class T>(T) { return Map<Select, T, bool, T, T>; }),
});
// clang-format on

}  // namespace

Rows<MapRoutine> ArithmeticRows() { return kRows; }

}  // namespace lockstep::runtime::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
