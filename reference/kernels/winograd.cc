// Along one axis, a result is (d0 - d2) g0 + (d1 + d2)(g0 + g1 + g2) / 2 + (d2 - d1)(g0 - g1 + g2)
// / 2 or its mirror image. It reads only its own window, and its terms' magnitudes add up to at
// most 2 D G, where D and G are the sums of |d| and |g|. On two axes that is 4 D G for each
// channel.
#include "reference/kernels/winograd.h"

#include <algorithm>

#include "reference/intervals/offsets.h"

namespace lockstep::reference {
namespace {

constexpr int64_t kWinogradTaps = 9;
// Beside the sum over the channels: two in transforming the data, four in the filter, one in the
// product, four in the result, and one for the bias.
constexpr int64_t kTransformRoundings = 12;

// Of one channel's window or filter.
template <class Real>
struct Mass {
  Real sum = 0;
  bool whole_numbers = true;

  void Add(const Interval<Real>& x) {
    sum += x.IsFinite() ? x.Magnitude() : kInf<Real>;
    whole_numbers = whole_numbers && x.IsWholeNumber();
  }
};

template <class Real>
Interval<Real> WithWinogradErrors(const Interval<Real>& direct, std::span<const Mass<Real>> windows,
                                  std::span<const Mass<Real>> filters, const Mass<Real>& bias,
                                  const Arithmetic<Real>& arithmetic) {
  // An underflow in a transform is no worse than one rounding of a number this large.
  const Real smallest = arithmetic.u > 0 ? arithmetic.underflow / arithmetic.u : 0;
  Real magnitude = bias.sum;
  Real largest = 0;
  bool whole_numbers = bias.whole_numbers;
  for (size_t c = 0; c < windows.size(); ++c) {
    magnitude += 4 * (windows[c].sum + smallest) * (filters[c].sum + smallest);
    largest = std::max({largest, windows[c].sum, filters[c].sum});
    whole_numbers = whole_numbers && windows[c].whole_numbers && filters[c].whole_numbers;
  }
  // Whole numbers become quarters.
  if (whole_numbers && arithmetic.SumsExactly(4 * std::max(magnitude, largest))) return direct;
  // The transforms add taps that the definition keeps apart, so infinities may cancel.
  if (!(2 * std::max(magnitude, largest) < arithmetic.max)) return {-kInf<Real>, kInf<Real>, true};
  const int64_t roundings = std::ssize(windows) + kTransformRoundings;
  return direct.Widened(arithmetic.Gamma(roundings) * magnitude +
                        static_cast<Real>(2 * kWinogradTaps * roundings) * arithmetic.underflow);
}

}  // namespace

bool IsDenseSquareWindow(const Shape& weights, const Attributes& attributes) {
  const auto are_ones = [&](Attr attr) {
    return std::ranges::all_of(attributes.List(attr), [](int64_t step) { return step == 1; });
  };
  return weights.size() == 4 && weights[2] == weights[3] && are_ones(Attr::kStrides) &&
         are_ones(Attr::kDilations);
}

bool MayUseWinograd(const Accuracy& accuracy, const Shape& weights, const Attributes& attributes) {
  return accuracy.winograd_channels && IsDenseSquareWindow(weights, attributes) &&
         weights[2] == 3 && static_cast<double>(weights[1]) >= *accuracy.winograd_channels;
}

template <class Real>
void AllowForWinograd(Call<Real>& call) {
  const auto& x = call.x();
  const auto& weights = call.operands[1];
  const int64_t channels = weights.shape[1];
  if (!HasFloatScalars(call.dtype) ||
      !MayUseWinograd(call.accuracy, weights.shape, call.attributes))
    return;

  const int64_t groups = call.attributes.Int(Attr::kGroups);
  const int64_t filters = weights.shape[0] / groups;
  std::vector<Mass<Real>> of_filters(weights.shape[0] * channels);
  for (size_t i = 0; i < weights.values.size(); ++i)
    of_filters[i / kWinogradTaps].Add(weights.values[i]);

  Taps taps = Taps::Of(WindowOf(x.shape, std::span(weights.shape).subspan(2), call.attributes));
  const int64_t area = x.shape[2] * x.shape[3];
  for (int64_t block = 0; block < x.shape[0] * groups; ++block) {
    for (int64_t position = 0; position < taps.positions(); ++position) {
      std::vector<Mass<Real>> windows(channels);
      for (int64_t tap : taps.At(position)) {
        for (int64_t c = 0; tap >= 0 && c < channels; ++c)
          windows[c].Add(x.values[(block * channels + c) * area + tap]);
      }
      for (int64_t i = 0; i < filters; ++i) {
        const int64_t filter = block % groups * filters + i;
        Mass<Real> bias;
        if (call.operands.size() == 3) bias.Add(call.operands[2].values[filter]);
        Interval<Real>& y = call.y().values[(block * filters + i) * taps.positions() + position];
        y = WithWinogradErrors<Real>(y, windows,
                                     std::span(of_filters).subspan(filter * channels, channels),
                                     bias, call.arithmetic);
      }
    }
  }
}

template void AllowForWinograd(Call<double>&);
template void AllowForWinograd(Call<Scalar>&);

}  // namespace lockstep::reference
