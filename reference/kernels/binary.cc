// Element-wise operators of two or three operands, which broadcast.
#include <cmath>
#include <functional>

#include "reference/kernels/exact.h"
#include "reference/kernels/integers.h"
#include "reference/kernels/kernel.h"
#include "reference/kernels/offsets.h"

namespace lockstep::reference {
namespace {

// An operand, indexed like the result.
template <class Real>
class Stretched {
 public:
  Stretched(Call<Real>& call, size_t operand)
      : values_(call.operands[operand].values),
        offsets_(BroadcastOffsets(call.operands[operand].shape, call.y().shape)) {}

  const Interval<Real>& operator[](size_t element) const { return values_[offsets_[element]]; }
  const Interval<Real>& Part(size_t scalar, size_t parts) const {
    return values_[offsets_[scalar / parts] * parts + scalar % parts];
  }

 private:
  std::span<const Interval<Real>> values_;
  Ints offsets_;
};

template <class Function, class Real>
void MapPairs(Call<Real>& call) {
  const Stretched a(call, 0);
  const Stretched b(call, 1);
  const Arithmetic<Real>& arithmetic = call.arithmetic;
  Intervals<Real>& y = call.y().values;
  for (size_t i = 0; i < y.size(); ++i) {
    y[i] = Function()(a[i], b[i], call.dtype);
    if (arithmetic.ulps > 0) y[i] = arithmetic.WithUlps(y[i], arithmetic.ulps);
  }
}

template <class Function>
constexpr Kernel Pairwise(Op op, Function /*stateless*/) {
  return {op, MapPairs<Function>, MapPairs<Function>};
}

template <class Operator>
constexpr Kernel RingOperator(Op op, Operator /*stateless*/) {
  return Pairwise(op, [](const auto& a, const auto& b, DType dtype) {
    return HasFloatScalars(dtype) ? Operator()(a, b) : Wrapping(a, b, dtype, Operator());
  });
}

template <class Operator>
constexpr Kernel Bitwise(Op op, Operator /*stateless*/) {
  return Pairwise(op, []<class Real>(const Interval<Real>& a, const auto& b, DType dtype) {
    if (dtype != DType::kBool) return OnBits(a, b, dtype, Operator());
    return Image(a, b, [](Real x, Real y) -> Real {
      return Operator()(static_cast<int>(x), static_cast<int>(y));
    });
  });
}

template <class Comparison>
constexpr Kernel Ordering(Op op, Comparison /*stateless*/) {
  return Pairwise(op, []<class Real>(const Interval<Real>& a, const auto& b, DType) {
    return Image(a, b, [](Real x, Real y) -> Real { return Comparison()(x, y) ? 1 : 0; });
  });
}

template <class Real>
Interval<Real> Equal(const Interval<Real>& a, const Interval<Real>& b) {
  const bool must = a.IsPoint() && b.IsPoint() && a.lo == b.lo;
  const bool may = a.HasNumbers() && b.HasNumbers() && a.lo <= b.hi && b.lo <= a.hi;
  return {static_cast<Real>(must), static_cast<Real>(may)};
}

template <class Real>
Interval<Real> NotEqual(const Interval<Real>& a, const Interval<Real>& b) {
  return Interval<Real>::Of(1) - Equal(a, b);
}

template <class Real>
Interval<Real> Pow(const Interval<Real>& base, const Interval<Real>& exponent, DType dtype) {
  // A negative base changes sign, or gives NaN, from one exponent to the next.
  if (base.lo < 0 && exponent.lo < exponent.hi) return Interval<Real>::Anything(dtype);
  Interval<Real> power = Image(base, exponent, [](Real x, Real y) { return std::pow(x, y); });
  // The corners miss what happens at 1, where even a NaN exponent gives 1, and at finite negative
  // bases between -inf and -0.
  for (Real inner : {Real{1}, Real{-1}}) {
    if (!base.Contains(inner)) continue;
    power.Include(Image(exponent, [&](Real y) { return std::pow(inner, y); }));
  }
  return power;
}

template <class Real>
void Clamp(Call<Real>& call) {
  const Stretched x(call, 0);
  const Stretched low(call, 1);
  const Stretched high(call, 2);
  Intervals<Real>& y = call.y().values;
  for (size_t i = 0; i < y.size(); ++i) y[i] = Minimum(Maximum(x[i], low[i]), high[i]);
}

template <class Real>
void Where(Call<Real>& call) {
  const Stretched condition(call, 0);
  const Stretched a(call, 1);
  const Stretched b(call, 2);
  const size_t parts = ScalarsPerElement(call.dtype);
  Intervals<Real>& y = call.y().values;
  for (size_t i = 0; i < y.size(); ++i) {
    if (condition[i / parts].Contains(1)) y[i].Include(a.Part(i, parts));
    if (condition[i / parts].Contains(0)) y[i].Include(b.Part(i, parts));
  }
}

template <class Real>
void Complex(Call<Real>& call) {
  const Stretched real(call, 0);
  const Stretched imaginary(call, 1);
  Intervals<Real>& y = call.y().values;
  for (size_t i = 0; i < y.size() / 2; ++i) {
    y[2 * i] = real[i];
    y[2 * i + 1] = imaginary[i];
  }
}

}  // namespace

std::span<const Kernel> BinaryKernels() {
  static constexpr auto kKernels = std::to_array<Kernel>({
      RingOperator(Op::kAdd, [](const auto& a, const auto& b) { return a + b; }),
      RingOperator(Op::kSub, [](const auto& a, const auto& b) { return a - b; }),
      RingOperator(Op::kMul, [](const auto& a, const auto& b) { return a * b; }),
      Pairwise(Op::kDiv, [](auto& a, auto& b, DType) { return a / b; }),
      Pairwise(Op::kPow, [](auto& a, auto& b, DType dtype) { return Pow(a, b, dtype); }),
      Pairwise(Op::kMaximum, [](auto& a, auto& b, DType) { return Maximum(a, b); }),
      Pairwise(Op::kMinimum, [](auto& a, auto& b, DType) { return Minimum(a, b); }),
      Bitwise(Op::kAnd, std::bit_and()),
      Bitwise(Op::kOr, std::bit_or()),
      Bitwise(Op::kXor, std::bit_xor()),
      Pairwise(Op::kEqual, [](auto& a, auto& b, DType) { return Equal(a, b); }),
      Pairwise(Op::kNotEqual, [](auto& a, auto& b, DType) { return NotEqual(a, b); }),
      Ordering(Op::kLess, std::less()),
      Ordering(Op::kLessEqual, std::less_equal()),
      Ordering(Op::kGreater, std::greater()),
      Ordering(Op::kGreaterEqual, std::greater_equal()),
      {Op::kClamp, Clamp, Clamp},
      {Op::kWhere, Where, Where},
      {Op::kComplex, Complex, Complex},
  });
  return kKernels;
}

}  // namespace lockstep::reference
