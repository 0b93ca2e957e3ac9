#include <cmath>

#include "reference/kernels/elementwise.h"
#include "reference/kernels/exact.h"
#include "reference/kernels/integers.h"
#include "reference/kernels/rounding.h"

namespace lockstep::reference {
namespace {

enum class Towards : uint8_t { kZero, kMinusInfinity };

// Whether the remainder that truncation leaves has the wrong sign for flooring.
template <Towards kTowards>
bool Overshoots(auto remainder, auto divisor) {
  return kTowards == Towards::kMinusInfinity && remainder != 0 && (remainder < 0) != (divisor < 0);
}

template <Towards kTowards, class Real>
Real IntegerQuotient(Real a, Real b) {
  const auto dividend = static_cast<Int128>(a);
  const auto divisor = static_cast<Int128>(b);
  const Int128 quotient = dividend / divisor;
  return static_cast<Real>(quotient - (Overshoots<kTowards>(dividend % divisor, divisor) ? 1 : 0));
}

// The whole number may be taken from the exact quotient, or from one that has been rounded.
template <Towards kTowards, class Real>
Interval<Real> FloatQuotient(Real a, Real b, const Call<Real>& call) {
  constexpr bool kFloors = kTowards == Towards::kMinusInfinity;
  const Real exact = a / b;
  auto quotient = Interval<Real>::Of(exact);
  if (std::isnan(exact) || b == 0) return quotient;
  if (std::isinf(a)) return {exact, exact, kFloors};
  // Real has rounded it to a whole number, or b is infinite.
  if (std::rint(exact) == exact && std::fmod(a, b) != 0) {
    quotient = {std::nextafter(exact, -kInf<Real>), std::nextafter(exact, kInf<Real>)};
    if (exact == 0) (std::signbit(exact) ? quotient.hi : quotient.lo) = 0;
  }
  for (Real near : Corners(Enclose(exact))) {
    const Real single = RoundToFloat(near, call.dtype == DType::kF64 ? DType::kF64 : DType::kF32);
    quotient.Include(single);
    quotient.Include(RoundToFloat(single, call.dtype));
  }
  if (call.accuracy.flush_subnormals) quotient = OrFlushed(quotient, call.arithmetic.min_normal);
  // (a - fmod(a, b)) / b rounds twice. That misses the nearest whole number only if it is this
  // large.
  const Arithmetic<Real>& arithmetic = call.arithmetic;
  if (kFloors && 4 * arithmetic.u * std::abs(exact) >= 1) {
    quotient = quotient.Widened(1, 3 * arithmetic.u);
  }
  return Image(quotient, [](Real x) { return kFloors ? std::floor(x) : std::trunc(x); });
}

// NOLINTBEGIN(modernize-avoid-c-style-cast): it takes kTowards in a generic lambda for a cast.
template <Towards kTowards>
constexpr auto kQuotient =
    []<class Real>(const Interval<Real>& a, const Interval<Real>& b, const Call<Real>& call) {
      if (HasFloatScalars(call.dtype)) {
        const auto divide = [&](Real x, Real y) { return FloatQuotient<kTowards>(x, y, call); };
        Interval<Real> quotient = Image(a, b, divide);
        // An infinite divisor floors a finite dividend to -1, which neither 0 nor infinity shows.
        for (Real finite : {-1, 1}) {
          if (a.Contains(finite)) quotient.Include(Image(Interval<Real>::Of(finite), b, divide));
        }
        return quotient;
      }
      if (b.Contains(0)) return Interval<Real>::Anything(call.dtype);
      const Interval<Real> exact = Image(a, b, IntegerQuotient<kTowards, Real>);
      Interval<Real> quotient = Wrapped(exact, call.dtype);
      const auto highest = static_cast<Real>(HighestInteger(call.dtype));
      if (call.accuracy.saturated_quotient && exact.hi > highest) quotient.Include(highest);
      return quotient;
    };

// fmod is exact, so only the step to a flooring remainder can round.
template <Towards kTowards, class Real>
Interval<Real> PointRemainder(Real a, Real b) {
  const auto remainder = Interval<Real>::Of(std::fmod(a, b));
  if (remainder.nan || !Overshoots<kTowards>(remainder.lo, b)) return remainder;
  return remainder + Interval<Real>::Of(b);
}

template <Towards kTowards>
constexpr auto kRemainder = []<class Real>(const Interval<Real>& a, const Interval<Real>& b,
                                           const Call<Real>& call) -> Interval<Real> {
  const bool floats = HasFloatScalars(call.dtype);
  if (!floats && b.Contains(0)) return Interval<Real>::Anything(call.dtype);
  if (a.IsOnlyNaN() || b.IsOnlyNaN()) return {.nan = true};
  if (a.IsPoint() && b.IsPoint()) return PointRemainder<kTowards>(a.lo, b.lo);
  if (!a.IsFinite() || !b.IsFinite() || b.Contains(0)) return Interval<Real>::Anything(call.dtype);
  // While the whole quotient stays the same, the remainder is linear in both operands.
  const Interval<Real> quotient = (a / b).Widened(0, 4 * std::numeric_limits<Real>::epsilon());
  if (std::floor(quotient.lo) == std::floor(quotient.hi)) {
    return Image(a, b, PointRemainder<kTowards, Real>);
  }
  const Interval<Real>& signed_like = kTowards == Towards::kZero ? a : b;
  return {signed_like.lo < 0 ? -b.Magnitude() : 0, signed_like.hi > 0 ? b.Magnitude() : 0};
};
// NOLINTEND(modernize-avoid-c-style-cast)

}  // namespace

std::span<const Kernel> DivisionKernels() {
  static constexpr auto kKernels = std::to_array<Kernel>({
      Pairwise(Op::kDiv, [](auto& a, auto& b, auto&) { return a / b; }),
      Pairwise(Op::kTruncDiv, kQuotient<Towards::kZero>),
      Pairwise(Op::kFloorDiv, kQuotient<Towards::kMinusInfinity>),
      Pairwise(Op::kFmod, kRemainder<Towards::kZero>),
      Pairwise(Op::kRemainder, kRemainder<Towards::kMinusInfinity>),
  });
  return kKernels;
}

}  // namespace lockstep::reference
