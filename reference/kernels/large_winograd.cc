// Along one axis, result i of a tile is the sum over the points p of p^i g(p) (L_p . d), where g is
// the filter as a polynomial, L_p holds the coefficients of p's Lagrange polynomial, and d is the
// tile. The point at infinity adds the last tap times (M . d), where M is the polynomial that is 0
// at every other point. So the terms' magnitudes add up to at most K G max|d|, where G is the sum
// of |g| and K is the largest sum of |p|^k |L_p|, and of |M|, over the powers k. On two axes K is
// squared.
#include "reference/kernels/large_winograd.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <vector>

#include "reference/kernels/winograd.h"
#include "specs/ops/window.h"

namespace lockstep::reference {
namespace {

constexpr int64_t kLargestTile = 8;
// Beside the sum over the channels: a sum along each of two axes in each of three transforms, the
// product, and the bias.
constexpr int64_t kTileRoundings = 6 * kLargestTile + 2;

// The sum of the coefficients' magnitudes, for the polynomial that has these roots.
double MassOfPolynomial(std::ranges::range auto&& roots) {
  std::vector<double> coefficients = {1};
  for (double root : roots) {
    coefficients.push_back(0);
    for (size_t k = coefficients.size() - 1; k > 0; --k)
      coefficients[k] -= root * coefficients[k - 1];
  }
  return std::ranges::fold_left(coefficients, 0.0,
                                [](double sum, double c) { return sum + std::abs(c); });
}

double Amplification(std::span<const double> points) {
  std::vector<double> by_power(points.size() + 1);
  by_power.back() = MassOfPolynomial(points);
  for (double p : points) {
    auto others = points | std::views::filter([p](double q) { return q != p; });
    double mass = MassOfPolynomial(others);
    for (double q : others) mass /= std::abs(p - q);
    for (double& sum : by_power) {
      sum += mass;
      mass *= std::abs(p);
    }
  }
  return std::ranges::max(by_power);
}

// Over the points that runtimes use. A smaller tile takes the first of a row.
double LargestAmplification() {
  constexpr std::array<std::array<double, kLargestTile - 1>, 2> kPoints = {
      {{0, 1, -1, 2, -2, 0.5, -0.5}, {0, 0.5, -0.5, 1, -1, 1.5, -1.5}}};
  double largest = 0;
  for (const auto& points : kPoints) {
    for (size_t count : {3, 5, 7}) {
      largest = std::max(largest, Amplification(std::span(points).first(count)));
    }
  }
  return largest;
}

template <class Real>
Real SizeOf(const Interval<Real>& x) {
  return x.IsFinite() ? x.Magnitude() : kInf<Real>;
}

// The pixels of an axis that share some tile with the window at this position.
auto PixelsInReach(const WindowAxis& axis, int64_t position) {
  const int64_t start = position - axis.pad_start;
  const auto inside = [&](int64_t pixel) { return std::clamp<int64_t>(pixel, 0, axis.input); };
  return std::views::iota(inside(start + axis.kernel - kLargestTile), inside(start + kLargestTile));
}

// For each channel of each image, and each position of the window.
template <class Real>
std::vector<Real> LargestInReach(std::span<const Interval<Real>> pixels, int64_t planes,
                                 const Window& window) {
  std::vector<Real> largest;
  for (const auto [plane, y, x] : std::views::cartesian_product(
           std::views::iota(int64_t{0}, planes), std::views::iota(int64_t{0}, window[0].output()),
           std::views::iota(int64_t{0}, window[1].output()))) {
    Real& size = largest.emplace_back();
    for (const auto [row, column] :
         std::views::cartesian_product(PixelsInReach(window[0], y), PixelsInReach(window[1], x))) {
      size = std::max(size,
                      SizeOf(pixels[(plane * window[0].input + row) * window[1].input + column]));
    }
  }
  return largest;
}

}  // namespace

bool MayUseLargeWinograd(const Accuracy& accuracy, const Shape& weights,
                         const Attributes& attributes) {
  return accuracy.large_winograd_channels && IsDenseSquareWindow(weights, attributes) &&
         weights[2] > 1 && weights[2] < kLargestTile &&
         static_cast<double>(weights[1]) >= *accuracy.large_winograd_channels;
}

template <class Real>
void AllowForLargeWinograd(Call<Real>& call) {
  const auto& x = call.x();
  const auto& weights = call.operands[1];
  if (!HasFloatScalars(call.dtype) ||
      !MayUseLargeWinograd(call.accuracy, weights.shape, call.attributes))
    return;
  static const double kGain = std::pow(LargestAmplification(), 2);
  const Arithmetic<Real>& arithmetic = call.arithmetic;
  // An underflow in a transform is no worse than one rounding of a number this large.
  const Real smallest = arithmetic.u > 0 ? arithmetic.underflow / arithmetic.u : 0;

  const int64_t filters = weights.shape[0];
  const int64_t channels = weights.shape[1];
  const int64_t taps = weights.shape[2] * weights.shape[3];
  std::vector<Real> of_filters(filters * channels, smallest);
  for (const auto& [i, weight] : std::views::enumerate(weights.values))
    of_filters[i / taps] += SizeOf(weight);
  const Window window = WindowOf(x.shape, std::span(weights.shape).subspan(2), call.attributes);
  const std::vector<Real> of_tiles = LargestInReach(x.values, x.shape[0] * x.shape[1], window);

  const int64_t positions = window[0].output() * window[1].output();
  const int64_t filters_in_group = filters / call.attributes.Int(Attr::kGroups);
  for (const auto& [i, y] : std::views::enumerate(call.y().values)) {
    const int64_t filter = i / positions % filters;
    const int64_t first_plane = i / positions / filters_in_group * channels;
    Real magnitude =
        smallest + (call.operands.size() == 3 ? SizeOf(call.operands[2].values[filter]) : 0);
    Real largest = 0;
    for (int64_t c = 0; c < channels; ++c) {
      const Real data =
          kGain * (of_tiles[(first_plane + c) * positions + i % positions] + smallest);
      const Real filter_mass = of_filters[filter * channels + c];
      magnitude += data * filter_mass + kGain * smallest;
      largest = std::max<Real>({largest, data, kGain * filter_mass});
    }
    // The transforms add pixels that the definition keeps apart, so infinities may cancel.
    y = 2 * std::max(magnitude, largest) < arithmetic.max
            ? y.Widened(arithmetic.Gamma(channels + kTileRoundings) * magnitude)
            : Interval<Real>::Anything(call.dtype);
  }
}

template void AllowForLargeWinograd(Call<double>&);
template void AllowForLargeWinograd(Call<Scalar>&);

}  // namespace lockstep::reference
