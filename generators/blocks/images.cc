#include <array>

#include "generators/blocks/draws.h"
#include "generators/random/values.h"

namespace lockstep::blocks {
namespace {

using enum Op;

// With a stride of 1, it keeps the image's size.
Symbol Convolved(const Draws& draws, const Symbol& x, int64_t filters, int64_t kernel,
                 int64_t groups = 1, int64_t stride = 1) {
  const int64_t channels = x.shape()[1] / groups;
  std::vector operands = {
      draws.Weights(x, {filters, channels, kernel, kernel}, channels * kernel * kernel)};
  if (draws.Either()) operands.push_back(draws.Weights(x, {filters}));
  return x(kConv, operands,
           {{Attr::kPads, Ints(kernel > 1 ? 4 : 0, kernel / 2)},
            {Attr::kStrides, Ints(stride > 1 ? 2 : 0, stride)},
            {Attr::kGroups, groups}});
}

Symbol AnyConvolution(const Draws& draws, const Symbol& x) {
  const int64_t channels = x.shape()[1];
  const int64_t kernel = draws.random.Pick({1, 3});
  return Convolved(draws, x, channels, kernel, draws.Sometimes() ? channels : 1);
}

// As an operator, or as a converter leaves it.
Symbol BatchNorm(const Draws& draws, const Symbol& x) {
  const int64_t channels = x.shape()[1];
  if (draws.Sometimes()) {
    const Shape each = draws.Either() ? Shape{channels, 1, 1} : Shape{1, channels, 1, 1};
    const Symbol scaled = x * draws.Weights(x, each);
    return scaled + draws.Weights(x, each);
  }
  const Symbol variance = Symbol::Constant(
      RandomTensor(draws.random, {x.type().dtype, {channels}}, {.non_negative = true}));
  return x(kBatchNorm, {draws.Weights(x, {channels}), draws.Weights(x, {channels}),
                        draws.Weights(x, {channels}), variance});
}

Symbol ConvNormActivation(Draws& draws) {
  return Activation(draws, BatchNorm(draws, AnyConvolution(draws, draws.Image())));
}

Symbol Residual(Draws& draws) {
  const Symbol x = draws.Image();
  Symbol y = AnyConvolution(draws, x);
  if (draws.Either()) y = BatchNorm(draws, y);
  if (draws.Sometimes()) y = AnyConvolution(draws, y(kRelu));
  const Symbol shortcut = draws.Either() ? Convolved(draws, x, x.shape()[1], 1) : x;
  return Activation(draws, draws.Either() ? y + shortcut : shortcut + y);
}

Symbol SqueezeAndExcite(Draws& draws) {
  const Symbol x = AnyConvolution(draws, draws.Image());
  const Symbol squeezed = Convolved(draws, x.Reduced(kReduceMean, {2, 3}), 4, 1)(kRelu);
  const Symbol gate = Convolved(draws, squeezed, x.shape()[1], 1);
  return x * gate(draws.Either() ? kSigmoid : kHardSigmoid);
}

// TensorFlow's SAME, as an exporter to another format pads for it.
Symbol PaddedWindow(Draws& draws) {
  const Symbol x = draws.Image();
  const int64_t start = draws.random.Between(0, 1);
  const Symbol padded =
      x(kPad, {x.Number(0)}, {{Attr::kPads, Ints{0, 0, start, start, 0, 0, 1, 1}}});
  if (draws.Either()) return Convolved(draws, padded, 4, 3, 1, 2);
  return padded(draws.Either() ? kMaxPool : kAvgPool, {},
                {{Attr::kKernel, Ints{3, 3}}, {Attr::kStrides, Ints{2, 2}}});
}

// A model that was converted from NHWC has a transpose on both sides of each convolution.
Symbol ChannelsLast(Draws& draws) {
  const Shape shape = draws.Image().shape();
  const auto layer = [&](const Symbol& x) {
    return AnyConvolution(draws, x.Transposed({0, 3, 1, 2})).Transposed({0, 2, 3, 1});
  };
  const Symbol x = draws.Input({shape[0], shape[2], shape[3], shape[1]});
  const Symbol y = layer(x);
  const Symbol biased = Activation(draws, y + draws.PerFeature(y));
  return draws.random.Pick({layer(biased), biased + x, biased.Reduced(kReduceMean, {1, 2})});
}

// U-Net's and YOLO's way up, or Inception's branches.
Symbol JoinedBranches(Draws& draws) {
  const Symbol x = AnyConvolution(draws, draws.Image());
  const Op pool = draws.Either() ? kMaxPool : kAvgPool;
  Symbol other = x(pool, {}, {{Attr::kKernel, Ints{3, 3}}, {Attr::kPads, Ints(4, 1)}});
  if (draws.Either()) {
    const Symbol small = x(pool, {}, {{Attr::kKernel, Ints{2, 2}}, {Attr::kStrides, Ints{2, 2}}});
    other = draws.random.Pick({small(kResizeLinear, {}, {{Attr::kShape, x.shape()}}),
                               small(kResizeNearest, {},
                                     {{Attr::kShape, x.shape()},
                                      {Attr::kCoordinates, Coordinates::kAsymmetric},
                                      {Attr::kRounding, Rounding::kFloor}})});
  }
  return draws.Sometimes() ? x + other : Convolved(draws, Joined({x, other}, 1), 4, 1);
}

// YOLO's first layer, which is space_to_depth in slices.
Symbol Focus(Draws& draws) {
  const Symbol x = draws.Image(3);
  std::vector<Symbol> quarters;
  for (int64_t k : {0, 1, 2, 3}) {
    quarters.push_back(
        x.Sliced(2, k % 2, x.shape()[2] / 2, 2).Sliced(3, k / 2, x.shape()[3] / 2, 2));
  }
  const Symbol y = Joined(quarters, 1);
  return draws.Either() ? Convolved(draws, y, 4, 3) : y;
}

// ShuffleNet's of channels, or that of pixels in super-resolution.
Symbol Shuffle(Draws& draws) {
  const Symbol x = AnyConvolution(draws, draws.Image(8));
  const Shape& shape = x.shape();
  if (draws.Either()) {
    return x.Reshaped({shape[0], 2, 4, shape[2], shape[3]})
        .Transposed({0, 2, 1, 3, 4})
        .Reshaped(shape);
  }
  return x.Reshaped({shape[0], 2, 2, 2, shape[2], shape[3]})
      .Transposed({0, 1, 4, 2, 5, 3})
      .Reshaped({shape[0], 2, 2 * shape[2], 2 * shape[3]});
}

Symbol ClassifierHead(Draws& draws) {
  const Symbol x = draws.Image();
  const Symbol pooled = x.Reduced(kReduceMean, {2, 3}).Reshaped({x.shape()[0], x.shape()[1]});
  const Symbol y = Linear(draws, pooled, 5);
  if (draws.Either()) return Softmax(draws, y);
  const Symbol folded = Linear(draws, pooled, 5).Reshaped({x.shape()[0], 5, 1, 1});
  return BatchNorm(draws, folded);
}

}  // namespace

BlockTable ImageBlocks() {
  static constexpr auto kBlocks = std::to_array<Weighted<Block>>({
      {ConvNormActivation, 3},
      {Residual, 3},
      {SqueezeAndExcite, 1},
      {PaddedWindow, 2},
      {ChannelsLast, 2},
      {JoinedBranches, 2},
      {Focus, 1},
      {Shuffle, 1},
      {ClassifierHead, 1},
  });
  return kBlocks;
}

}  // namespace lockstep::blocks
