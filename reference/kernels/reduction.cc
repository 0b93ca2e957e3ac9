// Operators that fold a group of elements into one: reductions over axes, running sums
// and pools.
#include <algorithm>
#include <functional>
#include <ranges>

#include "reference/intervals/offsets.h"
#include "reference/kernels/folds.h"

namespace lockstep::reference {
namespace {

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

template <class Real>
void CumSum(Call<Real>& call) {
  auto [starts, members] = GroupsAlong(call.x().shape, {call.attributes.Int(Attr::kAxis)});
  if (call.attributes.Flag(Attr::kReverse)) std::ranges::reverse(members);
  const bool exclusive = call.attributes.Flag(Attr::kExclusive);
  for (int64_t start : starts) {
    Sum<Real> sum;
    auto so_far = Interval<Real>::Of(0);
    for (int64_t member : members) {
      const Interval<Real> before = so_far;
      const Interval<Real>& x = call.x().values[start + member];
      sum.Add(x);
      so_far = HasFloatScalars(call.dtype) ? sum.Bound(call.arithmetic)
                                           : Wrapping(so_far, x, call.dtype, std::plus());
      call.y().values[start + member] = exclusive ? before : so_far;
    }
  }
}

// The same windows, where the padding is part of the input.
Window OverPaddedInput(Window window) {
  for (WindowAxis& axis : window) {
    axis.input = axis.padded();
    axis.pad_start = axis.pad_end = 0;
  }
  return window;
}

template <class Fold, class Real>
void Pool(Call<Real>& call) {
  const Attributes& attributes = call.attributes;
  const Ints& kernel = attributes.List(Attr::kKernel);
  const Window window = WindowOf(call.x().shape, kernel, attributes);
  Taps taps = Taps::Of(window);
  const bool count_padding =
      attributes.Find(Attr::kCountPadding) != nullptr && attributes.Flag(Attr::kCountPadding);
  Taps counted = count_padding ? Taps::Of(OverPaddedInput(window)) : taps;
  const int64_t channel_size = ElementCount(std::span(call.x().shape).subspan(2));

  Intervals<Real>& y = call.y().values;
  Intervals<Real> group;
  for (int64_t position = 0; position < taps.positions(); ++position) {
    const auto window_taps = std::views::zip(taps.At(position), counted.At(position));
    for (int64_t i = position; i < std::ssize(y); i += taps.positions()) {
      const auto channel = call.x().values.subspan(i / taps.positions() * channel_size);
      group.clear();
      for (const auto [tap, counted_tap] : window_taps) {
        if (counted_tap >= 0) group.push_back(tap >= 0 ? channel[tap] : Interval<Real>::Of(0));
      }
      y[i] = Fold()(group, call);
    }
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
      {Op::kCumSum, CumSum, CumSum},
      OverWindows(Op::kMaxPool, kMax),
      OverWindows(Op::kAvgPool, kMean),
  });
  return kKernels;
}

}  // namespace lockstep::reference
