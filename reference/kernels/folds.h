// Bounds on folding a group of elements into one, in any order.
#pragma once

#include <functional>

#include "reference/kernels/integers.h"
#include "reference/kernels/kernel.h"
#include "reference/kernels/sum.h"

namespace lockstep::reference {

template <class Real>
Interval<Real> FoldWrapping(const Intervals<Real>& group, Real identity, DType dtype, auto f) {
  auto result = Interval<Real>::Of(identity);
  for (const Interval<Real>& x : group) result = Wrapping(result, x, dtype, f);
  return result;
}

template <class Real>
Sum<Real> SumOf(const Intervals<Real>& group) {
  Sum<Real> sum;
  for (const Interval<Real>& x : group) sum.Add(x);
  return sum;
}

inline constexpr auto kSum = []<class Real>(const Intervals<Real>& group, const Call<Real>& call) {
  if (HasFloatScalars(call.dtype)) return SumOf(group).Bound(call.arithmetic);
  return FoldWrapping<Real>(group, 0, call.dtype, std::plus());
};

inline constexpr auto kMean = [](const auto& group, const auto& call) {
  return SumOf(group).MeanBound(std::ssize(group), call.arithmetic);
};

inline constexpr auto kProduct = []<class Real>(const Intervals<Real>& group,
                                                const Call<Real>& call) {
  if (!HasFloatScalars(call.dtype))
    return FoldWrapping<Real>(group, 1, call.dtype, std::multiplies());
  if (group.size() == 1) return group[0];
  auto exact = Interval<Real>::Of(1);
  // No partial product is larger, in any order.
  Real largest = 1;
  bool whole_numbers = true;
  for (const Interval<Real>& x : group) {
    if (x.IsOnlyNaN()) return x;
    exact = exact * x;
    largest *= std::max<Real>(x.Magnitude(), 1);
    whole_numbers = whole_numbers && x.IsWholeNumber();
  }
  const Arithmetic<Real>& arithmetic = call.arithmetic;
  if (whole_numbers && arithmetic.SumsExactly(largest)) return exact;
  // (1 + u)^n - 1, since every rounding scales the whole product.
  const Real relative = std::expm1(arithmetic.Gamma(std::ssize(group)));
  if (largest * (1 + relative) > arithmetic.max) return Interval<Real>::Anything(call.dtype);
  // What a partial product loses to underflow is scaled by the remaining factors.
  return exact.Widened(static_cast<Real>(group.size()) * arithmetic.underflow * largest, relative);
};

inline constexpr auto kMax = [](const auto& group, const auto& /*call*/) {
  auto result = group.front();
  for (const auto& x : group) result = Maximum(result, x);
  return result;
};

inline constexpr auto kMin = [](const auto& group, const auto& /*call*/) {
  auto result = group.front();
  for (const auto& x : group) result = Minimum(result, x);
  return result;
};

}  // namespace lockstep::reference
