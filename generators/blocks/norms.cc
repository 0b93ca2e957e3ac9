#include <array>

#include "generators/blocks/draws.h"
#include "generators/random/shapes.h"

namespace lockstep::blocks {
namespace {

using enum Op;

Symbol MeanOfRows(const Symbol& x) { return x.Reduced(kReduceMean, {x.rank() - 1}); }
Symbol Squared(const Symbol& x) { return Apply(kPow, x, 2); }

// Models in 16 bits mostly take their statistics in f32.
Symbol ForStatistics(const Draws& draws, const Symbol& x) {
  return kHalves.contains(x.type().dtype) && !draws.Sometimes() ? x.As(DType::kF32) : x;
}

// TensorFlow's converter folds the scale into the inverse deviation, and the mean into the shift.
Symbol KerasLayerNorm(Draws& draws, const Symbol& x) {
  const Symbol mean = MeanOfRows(x);
  const Symbol centred = x - mean;
  const Symbol inverse = (MeanOfRows(centred * centred) + draws.Epsilon())(kRsqrt);
  const Symbol factor = inverse * draws.PerFeature(x);
  return x * factor + (draws.PerFeature(x) - mean * factor);
}

Symbol FusedLayerNorm(Draws& draws, const Symbol& x) {
  const std::vector parameters = {draws.PerFeature(x), draws.PerFeature(x)};
  return x(kLayerNorm, parameters,
           {{Attr::kAxis, x.rank() - 1}, {Attr::kEpsilon, draws.Epsilon()}});
}

Symbol L2Norm(Draws& draws, const Symbol& x) {
  if (draws.Either()) return x * Apply(kMaximum, (x * x).Reduced(kReduceSum, {2}), 1e-12)(kRsqrt);
  const Symbol norm = Apply(kMaximum, Squared(x).Reduced(kReduceSum, {2})(kSqrt), 1e-12);
  return x / norm(kBroadcast, {}, {{Attr::kShape, x.shape()}});
}

// The sum may go on to the next layer too.
Symbol ResidualNorm(Draws& draws, const Symbol& x) {
  const Symbol biased = draws.Either() ? x + draws.PerFeature(x) : x;
  Shape skip = x.shape();
  if (draws.Sometimes()) skip[0] = 1;
  const Symbol sum = biased + draws.Input(skip);
  if (draws.Sometimes()) draws.further_outputs.push_back(sum);
  return draws.Sometimes() ? RmsNorm(draws, sum) : LayerNorm(draws, sum);
}

// ConvNeXt's, over the channels of an image.
Symbol ChannelNorm(Draws& draws) {
  const Symbol x = draws.Image();
  if (draws.Either()) return LayerNorm(draws, x.Transposed({0, 2, 3, 1})).Transposed({0, 3, 1, 2});
  const Symbol centred = x - x.Reduced(kReduceMean, {1});
  const Symbol y = centred / (Squared(centred).Reduced(kReduceMean, {1}) + draws.Epsilon())(kSqrt);
  const Symbol scaled = draws.Weights(x, {x.shape()[1], 1, 1}) * y;
  return scaled + draws.Weights(x, {x.shape()[1], 1, 1});
}

Symbol GroupNormByInstanceNorm(Draws& draws) {
  const Symbol x = draws.Image();
  const int64_t channels = x.shape()[1];
  const int64_t groups = RandomDivisor(draws.random, channels);
  const Symbol rows =
      x.Reshaped({x.shape()[0], groups, x.type().element_count() / x.shape()[0] / groups});
  const Symbol y = rows(kInstanceNorm).Reshaped(x.shape()) * draws.Weights(x, {channels, 1, 1});
  const Symbol shifted = y + draws.Weights(x, {channels, 1, 1});
  return draws.Either() ? shifted * shifted(kSigmoid) : shifted;
}

}  // namespace

Symbol PyTorchLayerNorm(Draws& draws, const Symbol& x) {
  const Symbol wide = ForStatistics(draws, x);
  const Symbol mean = MeanOfRows(wide);
  const Symbol centred = wide - mean;
  // Older exporters subtract twice.
  const Symbol again = draws.Sometimes() ? wide - mean : centred;
  const Symbol y = again / (MeanOfRows(Squared(centred)) + draws.Epsilon())(kSqrt);
  const Symbol scaled = y.As(x.type().dtype) * draws.PerFeature(x);
  return scaled + draws.PerFeature(x);
}

Symbol LayerNorm(Draws& draws, const Symbol& x) {
  return draws.random.Pick({PyTorchLayerNorm, PyTorchLayerNorm, PyTorchLayerNorm, KerasLayerNorm,
                            FusedLayerNorm})(draws, x);
}

Symbol RmsNorm(Draws& draws, const Symbol& x) {
  const Symbol wide = ForStatistics(draws, x);
  const Symbol mean_square = MeanOfRows(Squared(wide)) + draws.Epsilon();
  const Symbol root = mean_square(kSqrt);
  const Symbol y = draws.random.Pick({wide / root, wide / root, wide / root, wide * (1 / root),
                                      wide * root(kReciprocal), wide * mean_square(kRsqrt)});
  const Symbol scale = draws.PerFeature(x);
  return draws.Either() ? scale * y.As(x.type().dtype) : y.As(x.type().dtype) * scale;
}

BlockTable NormBlocks() {
  static constexpr auto kBlocks = std::to_array<Weighted<Block>>({
      {OnTokens<LayerNorm>, 6},
      {OnTokens<RmsNorm>, 5},
      {OnTokens<ResidualNorm>, 5},
      {OnTokens<L2Norm>, 1},
      {ChannelNorm, 1},
      {GroupNormByInstanceNorm, 1},
  });
  return kBlocks;
}

}  // namespace lockstep::blocks
