// Kernels from functions of one or two intervals.
#pragma once

#include <algorithm>

#include "reference/intervals/offsets.h"
#include "reference/kernels/corners.h"
#include "reference/kernels/kernel.h"

namespace lockstep::reference {

// `Function` maps an interval and the call to the exact image; the operator's budget is added here.
template <class Function, class Real>
void MapIntervals(Call<Real>& call) {
  const Arithmetic<Real>& arithmetic = call.arithmetic;
  std::ranges::transform(call.x().values, call.y().values.begin(), [&](const Interval<Real>& x) {
    const Interval<Real> y = Function()(x, call);
    return arithmetic.ulps > 0 ? arithmetic.WithUlps(y, arithmetic.ulps) : y;
  });
}

template <class Function>
constexpr Kernel OnIntervals(Op op, Function /*stateless*/) {
  return {op, MapIntervals<Function>, MapIntervals<Function>};
}

// For a function of a number that is monotone on each side of zero.
template <class Function>
constexpr Kernel Monotone(Op op, Function /*stateless*/) {
  return OnIntervals(op, [](const auto& x, const auto& /*call*/) { return Image(x, Function()); });
}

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
    y[i] = Function()(a[i], b[i], call);
    if (arithmetic.ulps > 0) y[i] = arithmetic.WithUlps(y[i], arithmetic.ulps);
  }
}

template <class Function>
constexpr Kernel Pairwise(Op op, Function /*stateless*/) {
  return {op, MapPairs<Function>, MapPairs<Function>};
}

}  // namespace lockstep::reference
