// Operators that fold a group of elements into one: reductions over axes, and pools.
#include <functional>

#include "reference/kernels/integers.h"
#include "reference/kernels/kernel.h"
#include "reference/kernels/offsets.h"
#include "reference/kernels/sum.h"

namespace lockstep::reference {
namespace {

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

constexpr auto kSum = []<class Real>(const Intervals<Real>& group, const Call<Real>& call) {
  if (HasFloatScalars(call.dtype)) return SumOf(group).Bound(call.arithmetic);
  return FoldWrapping<Real>(group, 0, call.dtype, std::plus());
};

constexpr auto kMean = [](const auto& group, const auto& call) {
  return SumOf(group).MeanBound(std::ssize(group), call.arithmetic);
};

constexpr auto kProduct = []<class Real>(const Intervals<Real>& group, const Call<Real>& call) {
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

constexpr auto kMax = [](const auto& group, const auto& /*call*/) {
  auto result = group.front();
  for (const auto& x : group) result = Maximum(result, x);
  return result;
};

constexpr auto kMin = [](const auto& group, const auto& /*call*/) {
  auto result = group.front();
  for (const auto& x : group) result = Minimum(result, x);
  return result;
};

template <class Fold, class Real>
void Reduce(Call<Real>& call) {
  const auto [starts, members] = GroupsAlong(call.x().shape, call.attributes.List(Attr::kAxes));
  Intervals<Real> group;
  for (size_t g = 0; g < starts.size(); ++g) {
    group.clear();
    for (int64_t member : members) group.push_back(call.x().values[starts[g] + member]);
    call.y().values[g] = Fold()(group, call);
  }
}

template <class Fold, class Real>
void Pool(Call<Real>& call) {
  const Attributes& attributes = call.attributes;
  const Ints& kernel = attributes.List(Attr::kKernel);
  const Ints taps = WindowTaps(WindowOf(call.x().shape, kernel, attributes));
  const bool count_padding =
      attributes.Find(Attr::kCountPadding) != nullptr && attributes.Flag(Attr::kCountPadding);
  const int64_t channel_size = ElementCount(std::span(call.x().shape).subspan(2));
  const size_t window_size = ElementCount(kernel);
  const size_t positions = taps.size() / window_size;

  Intervals<Real>& y = call.y().values;
  Intervals<Real> group;
  for (size_t i = 0; i < y.size(); ++i) {
    const auto channel = call.x().values.subspan(i / positions * channel_size);
    group.clear();
    for (int64_t tap : std::span(taps).subspan(i % positions * window_size, window_size)) {
      if (tap >= 0) group.push_back(channel[tap]);
    }
    if (count_padding) group.resize(window_size, Interval<Real>::Of(0));
    y[i] = Fold()(group, call);
  }
}

template <class Fold>
constexpr Kernel OverAxes(Op op, Fold /*stateless*/) {
  return {op, Reduce<Fold>, Reduce<Fold>};
}

template <class Fold>
constexpr Kernel OverWindows(Op op, Fold /*stateless*/) {
  return {op, Pool<Fold>, Pool<Fold>};
}

}  // namespace

std::span<const Kernel> ReductionKernels() {
  static constexpr auto kKernels = std::to_array<Kernel>({
      OverAxes(Op::kReduceSum, kSum),
      OverAxes(Op::kReduceMean, kMean),
      OverAxes(Op::kReduceProd, kProduct),
      OverAxes(Op::kReduceMax, kMax),
      OverAxes(Op::kReduceMin, kMin),
      OverWindows(Op::kMaxPool, kMax),
      OverWindows(Op::kAvgPool, kMean),
  });
  return kKernels;
}

}  // namespace lockstep::reference
