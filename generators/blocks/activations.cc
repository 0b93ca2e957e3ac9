#include <array>
#include <cmath>
#include <numbers>

#include "generators/blocks/draws.h"

namespace lockstep::blocks {
namespace {

using enum Op;

// x * (1 + gate) / 2, in each order that exporters have.
Symbol HalfGated(const Draws& draws, const Symbol& x, const Symbol& gate) {
  const Symbol sum = gate + 1;
  return draws.random.Pick({x * sum * 0.5, x * 0.5 * sum, x * 0.5 * sum, x * (sum * 0.5)});
}

Symbol ErfGelu(Draws& draws, const Symbol& x) {
  const Symbol scaled = draws.Sometimes() ? x * (std::numbers::sqrt2 / 2) : x / std::numbers::sqrt2;
  return HalfGated(draws, x, scaled(kErf));
}

Symbol TanhGelu(Draws& draws, const Symbol& x) {
  constexpr double kCubic = 0.044715;
  const double slope = std::sqrt(2 / std::numbers::pi);
  const Symbol inner =
      draws.random.Pick({(x + Apply(kPow, x, 3) * kCubic) * slope, (x + x * x * x * kCubic) * slope,
                         x * slope * (x * kCubic * x + 1)});
  return HalfGated(draws, x, inner(kTanh));
}

Symbol FusedGelu(Draws& draws, const Symbol& x) {
  return x(
      kGelu, {},
      {{Attr::kApproximation, draws.Sometimes() ? Approximation::kTanh : Approximation::kNone}});
}

Symbol Swish(Draws& draws, const Symbol& x) {
  return x * (draws.Either() ? x : x * draws.random.Pick({1.702, 1.702, 1.0, -1.0}))(kSigmoid);
}

Symbol Relu6(const Symbol& x) { return x(kClamp, {x.Number(0), x.Number(6)}); }

Symbol HardSwish(Draws& draws, const Symbol& x) {
  return draws.random.Pick(
      {x * x(kHardSigmoid), x * Relu6(x + 3) / 6, x * Relu6(x + 3) * (1.0 / 6), Relu6(x + 3) / 6});
}

Symbol Rectifier(Draws& draws, const Symbol& x) {
  return draws.random.Pick({x(kRelu), x(kRelu), Relu6(x), Relu6(x(kRelu)), x(kLeakyRelu),
                            Apply(kMaximum, x, x * 0.2), Apply(kMinimum, x(kRelu), 6),
                            Apply(kGreater, x, 0)(kWhere, {x, x * 0.1}),
                            x(kRelu) - x(kNeg)(kRelu) * 0.25});
}

Symbol SoftCap(Draws& /*draws*/, const Symbol& x) { return (x / 30)(kTanh) * 30; }

Symbol BiasedActivation(Draws& draws, const Symbol& x) {
  const Symbol bias = draws.PerFeature(x);
  const Symbol sum = draws.Either() ? x + bias : bias + x;
  return draws.Sometimes() ? Activation(draws, sum) : Gelu(draws, sum);
}

// One half of the features opens the other.
Symbol GatedUnit(Draws& draws, const Symbol& x) {
  const int64_t half = x.shape().back() / 2;
  return x.Sliced(2, 0, half) * Activation(draws, x.Sliced(2, half, half));
}

}  // namespace

Symbol Gelu(Draws& draws, const Symbol& x) {
  return draws.random.Pick({ErfGelu, ErfGelu, TanhGelu, TanhGelu, FusedGelu})(draws, x);
}

Symbol Activation(Draws& draws, const Symbol& x) {
  return draws.random.Pick({Gelu, Swish, Swish, HardSwish, Rectifier, Rectifier, SoftCap})(draws,
                                                                                           x);
}

Symbol Softmax(Draws& draws, const Symbol& x) {
  const int64_t last = x.rank() - 1;
  if (!draws.Sometimes()) return x(kSoftmax, {}, {{Attr::kAxis, last}});
  const Symbol powers = (x - x.Reduced(kReduceMax, {last}))(kExp);
  return powers / powers.Reduced(kReduceSum, {last});
}

BlockTable ActivationBlocks() {
  static constexpr auto kBlocks = std::to_array<Weighted<Block>>({
      {OnTokens<Gelu>, 4},
      {OnTokens<Activation>, 4},
      {OnTokens<BiasedActivation>, 3},
      {OnTokens<GatedUnit>, 1},
      {OnTokens<Softmax>, 0.5},
  });
  return kBlocks;
}

}  // namespace lockstep::blocks
