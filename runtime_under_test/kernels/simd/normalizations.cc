// Softmax, and the normalisation of a row.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime_under_test/kernels/simd/normalizations.cc"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle)

#include "runtime_under_test/kernels/simd/exp_log-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lockstep::runtime::simd::HWY_NAMESPACE {
namespace {

// Visits `end / step` vectors. Along a row they hold one softmax between them, and the last may be
// partial. Down columns each lane holds a softmax of its own, and all have `width` lanes.
template <bool kLog, bool kAlongRow, class T>
HWY_INLINE void SoftmaxOfVectors(const T* x, T* y, size_t end, size_t step, size_t width) {
  const hn::ScalableTag<T> d;
  using V = hn::Vec<decltype(d)>;
  const auto lanes_at = [&](size_t i) { return kAlongRow ? end - i : width; };

  // Max may drop a NaN, which then reaches every result through the sum.
  V peak = Splat<V>(-Limits<V>::infinity());
  for (size_t i = 0; i < end; i += step) {
    peak = hn::Max(peak, FirstOr(LoadUpTo(d, x + i, lanes_at(i)), lanes_at(i), peak));
  }
  if (kAlongRow) peak = hn::MaxOfLanes(d, peak);

  V sum = hn::Zero(d);
  for (size_t i = 0; i < end; i += step) {
    const V shifted = hn::Sub(LoadUpTo(d, x + i, lanes_at(i)), peak);
    const V power = Exp(shifted);
    sum = hn::Add(sum, FirstOr(power, lanes_at(i), hn::Zero(d)));
    StoreUpTo(kLog ? shifted : power, d, y + i, lanes_at(i));
  }
  if (kAlongRow) sum = hn::SumOfLanes(d, sum);

  const V norm = kLog ? Log(sum) : hn::Div(Splat<V>(1), sum);
  for (size_t i = 0; i < end; i += step) {
    const V v = LoadUpTo(d, y + i, lanes_at(i));
    StoreUpTo(kLog ? hn::Sub(v, norm) : hn::Mul(v, norm), d, y + i, lanes_at(i));
  }
}

template <bool kLog, class T>
void Softmax(const void* input, void* result, size_t length, size_t columns) {
  const auto* x = static_cast<const T*>(input);
  auto* y = static_cast<T*>(result);
  const size_t lanes = hn::Lanes(hn::ScalableTag<T>());
  if (columns == 1) return SoftmaxOfVectors<kLog, true>(x, y, length, lanes, lanes);
  for (size_t c = 0; c < columns; c += lanes) {
    SoftmaxOfVectors<kLog, false>(x + c, y + c, length * columns, columns, columns - c);
  }
}

template <bool kCentred, class T>
HWY_FLATTEN void LayerNorm(const void* input, const void* scale, const void* bias, void* result,
                           size_t length, double epsilon) {
  const hn::ScalableTag<T> d;
  using V = hn::Vec<decltype(d)>;
  const auto load = [&](const void* row, size_t i) HWY_ATTR {
    return LoadUpTo(d, static_cast<const T*>(row) + i, length - i);
  };
  const V count = hn::Set(d, static_cast<T>(length));

  V sum = hn::Zero(d);
  for (size_t i = 0; kCentred && i < length; i += hn::Lanes(d)) sum = hn::Add(sum, load(input, i));
  const V mean = hn::Div(hn::SumOfLanes(d, sum), count);

  V squares = hn::Zero(d);
  for (size_t i = 0; i < length; i += hn::Lanes(d)) {
    const V deviation = FirstOr(hn::Sub(load(input, i), mean), length - i, hn::Zero(d));
    squares = hn::MulAdd(deviation, deviation, squares);
  }
  const V variance = hn::Div(hn::SumOfLanes(d, squares), count);
  const V factor = hn::Div(Splat<V>(1), hn::Sqrt(hn::Add(variance, Constant<V>(epsilon))));

  for (size_t i = 0; i < length; i += hn::Lanes(d)) {
    V y = hn::Mul(hn::Sub(load(input, i), mean), factor);
    if (scale) y = hn::Mul(y, load(scale, i));
    if (bias) y = hn::Add(y, load(bias, i));
    StoreUpTo(y, d, static_cast<T*>(result) + i, length - i);
  }
}

constexpr auto kSoftmaxRows = std::to_array<Row<SoftmaxRoutine>>({
    MakeRow<SoftmaxRoutine>("softmax", kFloats, []<class T>(T) { return Softmax<false, T>; }),
    MakeRow<SoftmaxRoutine>("log_softmax", kFloats, []<class T>(T) { return Softmax<true, T>; }),
});

constexpr auto kLayerNormRows = std::to_array<Row<LayerNormRoutine>>({
    MakeRow<LayerNormRoutine>("layer_norm", kFloats, []<class T>(T) { return LayerNorm<true, T>; }),
    MakeRow<LayerNormRoutine>("rms_norm", kFloats, []<class T>(T) { return LayerNorm<false, T>; }),
});

}  // namespace

Rows<SoftmaxRoutine> SoftmaxRows() { return kSoftmaxRows; }
Rows<LayerNormRoutine> LayerNormRows() { return kLayerNormRows; }

}  // namespace lockstep::runtime::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
