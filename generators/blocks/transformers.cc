#include <array>
#include <cmath>
#include <ranges>

#include "generators/blocks/draws.h"
#include "generators/random/shapes.h"
#include "generators/random/values.h"

namespace lockstep::blocks {
namespace {

using enum Op;

Symbol Projected(const Draws& draws, const Symbol& x, int64_t features) {
  const int64_t depth = x.shape().back();
  return x(kMatMul, {draws.Weights(x, {depth, features}, depth)});
}

Symbol WithBias(const Draws& draws, const Symbol& x) { return x + draws.PerFeature(x); }

// From [B, S, heads * D] to [B, S, heads, D], and from [B, heads, S, D] back.
Symbol InHeads(const Symbol& x, int64_t heads) {
  return x.Reshaped({x.shape()[0], x.shape()[1], heads, x.shape()[2] / heads});
}
Symbol MergedHeads(const Symbol& x) {
  const Shape& shape = x.shape();
  return x.Transposed({0, 2, 1, 3}).Reshaped({shape[0], shape[2], shape[1] * shape[3]});
}

Symbol TokensOfHeads(const Draws& draws, int64_t heads) {
  Random& random = draws.random;
  return draws.Input({random.Between(1, 2), random.Between(2, 5), heads * random.Pick({4, 8, 16})});
}

Symbol FeedForward(Draws& draws, const Symbol& x) {
  const Symbol hidden = Linear(draws, x, RandomDimension(draws.random, 5));
  Symbol gated = Activation(draws, hidden);
  if (draws.Sometimes()) gated = gated * Linear(draws, x, hidden.shape().back());
  const Symbol y = Linear(draws, gated, x.shape().back());
  return draws.Either() ? y + x : y;
}

// With a factor before it or behind it, as in attention and in low-rank adapters.
Symbol ScaledProduct(Draws& draws, const Symbol& x) {
  const auto scaled = [&](const Symbol& y) {
    const double factor = draws.random.Pick({0.125, 2.0, std::sqrt(8.0)});
    return draws.random.Pick({y, y, y * factor, factor * y, y / factor});
  };
  const Symbol left = scaled(x);
  const Symbol other = draws.Input({x.shape()[0], draws.random.Between(1, 5), x.shape()[2]});
  const Symbol right = scaled(other.Transposed({0, 2, 1}));
  return scaled(left(kMatMul, {right}));
}

Symbol Classifier(Draws& draws, const Symbol& x) {
  const Symbol first = x(kGather, {IntegerConstant({0}, {})}, {{Attr::kAxis, int64_t{1}}});
  const Symbol y = Linear(draws, first, RandomDimension(draws.random, 3));
  if (draws.Sometimes()) return y + draws.Input(y.shape());
  return draws.Either() ? y(kTanh) : Activation(draws, y);
}

// Weights of 4 bits, in blocks.
Symbol LowBitLinear(Draws& draws) {
  if (draws.dtype == DType::kF64) draws.dtype = DType::kF32;
  Random& random = draws.random;
  const int64_t block = random.Pick({16, 32});
  const int64_t blocks = random.Between(1, 3);
  const int64_t features = RandomDimension(random, 3);
  const Symbol x = draws.Input({1, random.Between(1, 4), blocks * block});
  const auto codes = [&](DType dtype, const Shape& shape) {
    return Symbol::Constant(RandomTensor(random, {dtype, shape}));
  };
  // Older opsets lack these dtypes.
  draws.spelling = draws.spelling - Spelling{Respelling::kOlderVersion, Respelling::kOldestVersion};
  if (draws.Either()) {
    draws.spelling.Insert(Respelling::kRuntimeOperators);
    const std::vector weights = {codes(DType::kI4, {features, blocks * block}),
                                 draws.Weights(x, {features, blocks}, 16 * block)};
    return WithBias(draws, x(kBlockMatMul, weights, {{Attr::kBlockSize, block}}));
  }
  const Symbol stored =
      codes(random.Pick({DType::kI4, DType::kU4, DType::kI8}), {blocks * block, features});
  const Symbol weights =
      stored(kDequantizeBlocks, {draws.Weights(x, {blocks, features}, 16 * block)},
             {{Attr::kAxis, int64_t{0}}, {Attr::kBlockSize, block}});
  const Symbol y = x(kMatMul, {weights});
  return draws.Either() ? WithBias(draws, y) : y;
}

// For [B, heads, S, D]. Each pair is a feature and the one half a row on, or two neighbours.
Symbol Rotary(Draws& draws, const Symbol& x) {
  const int64_t half = x.shape()[3] / 2;
  const Shape table = {1, 1, x.shape()[2], 2 * half};
  const Symbol angles = draws.Either() ? draws.Input(table) : draws.Weights(x, table);
  if (!draws.Sometimes()) {
    const Symbol turned = Joined({x.Sliced(3, half, half)(kNeg), x.Sliced(3, 0, half)}, 3);
    return x * angles(kCos) + turned * angles(kSin);
  }
  Shape pairs = x.shape();
  pairs[3] = half;
  pairs.push_back(1);
  const Symbol turned = Joined(
      {x.Sliced(3, 1, half, 2)(kNeg).Reshaped(pairs), x.Sliced(3, 0, half, 2).Reshaped(pairs)}, 4);
  return x * angles(kCos) + turned.Reshaped(x.shape()) * angles(kSin);
}

Symbol RotaryAlone(Draws& draws) {
  return Rotary(draws, InHeads(TokensOfHeads(draws, 2), 2).Transposed({0, 2, 1, 3}));
}

// BERT's: 0 where the input is 1, and far below 0 where it is 0.
Symbol PaddingMask(const Draws& draws, const Symbol& scores) {
  const int64_t batch = scores.shape()[0];
  const int64_t keys = scores.shape()[3];
  const Symbol mask =
      draws.Indices({batch, keys}, 2).Reshaped({batch, 1, keys}).Reshaped({batch, 1, 1, keys});
  return (1 - mask.As(scores.type().dtype)) * -10000;
}

Symbol Masked(const Draws& draws, const Symbol& scores) {
  if (draws.Sometimes()) return scores;
  if (draws.Either()) return scores + PaddingMask(draws, scores);
  const int64_t queries = scores.shape()[2];
  const int64_t keys = scores.shape()[3];
  const Symbol hidden = scores.Number(draws.random.Pick({-HUGE_VAL, -10000.0}));
  const Symbol visible = Triangle(queries, keys, keys - queries, false);
  return draws.Either() ? visible(kWhere, {scores, hidden})
                        : visible(kNot)(kWhere, {hidden, scores});
}

// All are [B, heads, S, D].
Symbol Attend(Draws& draws, const Symbol& query, const Symbol& key, const Symbol& value) {
  const double root = std::sqrt(static_cast<double>(query.shape()[3]));
  const Symbol keys = key.Transposed({0, 1, 3, 2});
  const double share = 1 / std::sqrt(root);
  const Symbol scores =
      draws.random.Pick({query(kMatMul, {keys}) / root, (query * (1 / root))(kMatMul, {keys}),
                         (query * share)(kMatMul, {keys * share})});
  return MergedHeads(Softmax(draws, Masked(draws, scores))(kMatMul, {value}));
}

// One product gives the query, the key and the value.
Symbol PackedAttention(Draws& draws) {
  const int64_t heads = draws.random.Between(1, 3);
  const Symbol x = TokensOfHeads(draws, heads);
  const int64_t width = x.shape()[2];
  const Symbol packed = Linear(draws, x, 3 * width);
  std::vector<Symbol> parts;
  if (draws.Either()) {
    const Symbol stacked = packed.Reshaped({x.shape()[0], x.shape()[1], 3, heads, width / heads})
                               .Transposed({2, 0, 3, 1, 4});
    for (int64_t k : {0, 1, 2})
      parts.push_back(stacked(kGather, {IntegerConstant({k}, {})}, {{Attr::kAxis, int64_t{0}}}));
  } else {
    parts = Symbol::Results(kSplit, {packed},
                            {{Attr::kAxis, int64_t{2}}, {Attr::kSizes, Ints(3, width)}});
    for (Symbol& part : parts) part = InHeads(part, heads).Transposed({0, 2, 1, 3});
  }
  return Attend(draws, parts[0], parts[1], parts[2]);
}

// Llama's: rotary embedding, a cache, and fewer heads of keys than of queries.
Symbol DecoderAttention(Draws& draws) {
  Random& random = draws.random;
  const Shape shape = {1, random.Between(1, 2), random.Between(1, 5), random.Pick({8, 16})};
  const int64_t repeats = random.Between(1, 3);
  const int64_t past = random.Between(1, 4);
  const auto cached = [&](const Symbol& fresh) {
    const int64_t length = past + shape[2];
    const Symbol all = Joined({draws.Input({1, shape[1], past, shape[3]}), fresh}, 2);
    draws.further_outputs.push_back(all);
    return all
        .Reshaped({1, shape[1], 1, length, shape[3]})(
            kBroadcast, {}, {{Attr::kShape, Ints{1, shape[1], repeats, length, shape[3]}}})
        .Reshaped({1, shape[1] * repeats, length, shape[3]});
  };
  const Symbol query = draws.Input({1, shape[1] * repeats, shape[2], shape[3]});
  const Symbol key =
      cached(draws.Either() ? Rotary(draws, draws.Input(shape)) : draws.Input(shape));
  const Symbol value = cached(draws.Input(shape));
  return Attend(draws, query, key, value);
}

Symbol Embeddings(Draws& draws, const Symbol& like) {
  const Shape ids = {like.shape()[0], like.shape()[1]};
  const int64_t width = like.shape()[2];
  const auto looked_up = [&](int64_t rows, const Symbol& indices) {
    return draws.Weights(like, {rows, width})(kGather, {indices}, {{Attr::kAxis, int64_t{0}}});
  };
  const Symbol words = looked_up(7, draws.Indices(ids, 7));
  const Ints places(std::from_range, std::views::iota(int64_t{0}, ids[1]));
  const Symbol sum = words + looked_up(ids[1], IntegerConstant(places, {1, ids[1]}));
  return draws.Sometimes() ? sum : sum + looked_up(2, draws.Indices(ids, 2));
}

Symbol NormalisedEmbeddings(Draws& draws, const Symbol& like) {
  return LayerNorm(draws, Embeddings(draws, like));
}

// Node for node as PyTorch's exporter wrote it, for optimisers accept nothing else.
Symbol BertAttention(Draws& draws) {
  using enum Respelling;
  const int64_t heads = draws.random.Between(2, 3);
  const Symbol tokens = TokensOfHeads(draws, heads);
  const Symbol input = draws.Either() ? Embeddings(draws, tokens) : tokens;
  const Symbol x = PyTorchLayerNorm(draws, input);
  draws.spelling = {kOlderVersion, kOldestVersion, kImpliedSizes, kRareSynonyms, kOpenShapes};
  const int64_t width = x.shape()[2];
  const auto head = [&](const Ints& order) {
    return InHeads(WithBias(draws, Projected(draws, x, width)), heads).Transposed(order);
  };
  const Symbol query = head({0, 2, 1, 3});
  const Symbol key = head({0, 2, 3, 1});
  const Symbol value = head({0, 2, 1, 3});
  const Symbol scores = query(kMatMul, {key}) / std::sqrt(static_cast<double>(query.shape()[3]));
  const Symbol weights =
      (scores + PaddingMask(draws, scores))(kSoftmax, {}, {{Attr::kAxis, int64_t{3}}});
  const Symbol y = WithBias(draws, Projected(draws, MergedHeads(weights(kMatMul, {value})), width));
  return y + x;
}

// The end of each half of a layer.
Symbol ProjectionAndNorm(Draws& draws, const Symbol& x) {
  // With fixed sizes, an optimiser would first join the product and its bias.
  if (!draws.Sometimes()) draws.spelling.Insert(Respelling::kOpenShapes);
  const Symbol y = Linear(draws, x, x.shape().back());
  const Symbol skip = draws.Either() ? x : draws.Input({1, x.shape()[1], x.shape()[2]});
  return LayerNorm(draws, draws.Either() ? y + skip : skip + y);
}

// A sentence embedding: the mean over the tokens that are no padding.
Symbol MeanPooling(Draws& draws, const Symbol& x) {
  const Symbol mask =
      draws.Indices({x.shape()[0], x.shape()[1]}, 2)
          .Reshaped({x.shape()[0], x.shape()[1], 1})(kBroadcast, {}, {{Attr::kShape, x.shape()}})
          .As(x.type().dtype);
  return (x * mask).Reduced(kReduceSum, {1}) / Apply(kMaximum, mask.Reduced(kReduceSum, {1}), 1e-4);
}

}  // namespace

Symbol Linear(Draws& draws, const Symbol& x, int64_t features) {
  const int64_t depth = x.shape().back();
  // PyTorch stores the weights the other way round.
  Symbol y = draws.Sometimes()
                 ? x(kMatMul, {draws.Weights(x, {features, depth}, depth).Transposed({1, 0})})
                 : Projected(draws, x, features);
  if (draws.Sometimes()) return y;
  const Symbol bias = draws.PerFeature(y);
  return draws.Either() ? y + bias : bias + y;
}

BlockTable TransformerBlocks() {
  static constexpr auto kBlocks = std::to_array<Weighted<Block>>({
      {OnTokens<FeedForward>, 3},
      {OnTokens<ScaledProduct>, 4},
      {OnTokens<Classifier>, 3},
      {OnTokens<NormalisedEmbeddings>, 1},
      {OnTokens<ProjectionAndNorm>, 3},
      {OnTokens<MeanPooling>, 0.5},
      {LowBitLinear, 2},
      {RotaryAlone, 1},
      {PackedAttention, 2},
      {DecoderAttention, 1.5},
      {BertAttention, 2},
  });
  return kBlocks;
}

}  // namespace lockstep::blocks
