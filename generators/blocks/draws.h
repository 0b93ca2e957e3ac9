// What the functions that write blocks work with.
#pragma once

#include <span>
#include <vector>

#include "generators/random/odds.h"
#include "reference/converters/common/symbol.h"

namespace lockstep::blocks {

// As with Random, no expression may draw twice.
struct Draws {
  Random& random;
  DType dtype;
  InputMode mode;
  // A block may change these.
  Spelling spelling;
  std::vector<Symbol> further_outputs;

  bool Sometimes() const { return random.Chance(0.3); }
  bool Either() const { return random.Chance(0.5); }

  Symbol Input(const Shape& shape) const;
  // An input of [batch, sequence, features], or of [batch, channels, height, width].
  Symbol Tokens() const;
  Symbol Image(int64_t channels) const;
  Symbol Image() const;
  // A constant in the dtype of `like`, which sums of so many terms keep at the size of their data.
  Symbol Weights(const Symbol& like, const Shape& shape, int64_t fan_in = 1) const;
  // A constant of one value for each feature, which is each place on the last axis.
  Symbol PerFeature(const Symbol& x) const { return Weights(x, {x.shape().back()}); }
  // An input of whole numbers from 0 to `count` - 1.
  Symbol Indices(const Shape& shape, int64_t count) const;
  double Epsilon() const;
};

Symbol IntegerConstant(const Ints& values, const Shape& shape);
Symbol Joined(const std::vector<Symbol>& pieces, int64_t axis);
// A bool constant that is true up to this diagonal, or from it on.
Symbol Triangle(int64_t rows, int64_t columns, int64_t diagonal, bool upper);

// These work on the last axis, in one of the ways in which exporters write them.
Symbol Linear(Draws& draws, const Symbol& x, int64_t features);
Symbol LayerNorm(Draws& draws, const Symbol& x);
Symbol RmsNorm(Draws& draws, const Symbol& x);
Symbol Gelu(Draws& draws, const Symbol& x);
Symbol Softmax(Draws& draws, const Symbol& x);
Symbol Activation(Draws& draws, const Symbol& x);
// As PyTorch's exporter writes it before opset 17.
Symbol PyTorchLayerNorm(Draws& draws, const Symbol& x);

using Block = Symbol (*)(Draws& draws);
using BlockTable = std::span<const Weighted<Block>>;

BlockTable ActivationBlocks();
BlockTable ImageBlocks();
BlockTable NormBlocks();
BlockTable TensorBlocks();
BlockTable TransformerBlocks();

template <Symbol (*kLayer)(Draws&, const Symbol&)>
Symbol OnTokens(Draws& draws) {
  return kLayer(draws, draws.Tokens());
}

}  // namespace lockstep::blocks
