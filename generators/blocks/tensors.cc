// What exporters make of indexing and of views.
#include <array>
#include <ranges>

#include "generators/blocks/draws.h"
#include "generators/random/shapes.h"
#include "specs/types/scalars.h"

namespace lockstep::blocks {
namespace {

using enum Op;

// PyTorch's unbind and chunk: a gather or a slice for each part of an axis.
Symbol TakenApart(Draws& draws, const Symbol& x) {
  const int64_t axis = draws.random.Between(0, 1);
  std::vector<Symbol> parts;
  for (int64_t k = 0; k < x.shape()[axis]; ++k) {
    const int64_t index = draws.Sometimes() ? k - x.shape()[axis] : k;
    const Symbol scalar = x(kGather, {IntegerConstant({index}, {})}, {{Attr::kAxis, axis}});
    const Symbol listed = x(kGather, {IntegerConstant({index}, {1})}, {{Attr::kAxis, axis}});
    parts.push_back(draws.random.Pick({scalar, scalar, listed, x.Sliced(axis, k, 1)})(kRelu));
  }
  draws.further_outputs.append_range(parts | std::views::drop(1));
  return parts.front();
}

// A chain of views, whose sizes an exporter computes from those of the input.
Symbol Views(Draws& draws, const Symbol& x) {
  draws.spelling = draws.spelling | Spelling{Respelling::kComputedShapes, Respelling::kOpenShapes};
  const Shape& shape = x.shape();
  const int64_t heads = RandomDivisor(draws.random, shape[2]);
  Symbol y = draws.Either() ? x.Reshaped({shape[0], shape[1], heads, shape[2] / heads})
                            : x.Reshaped({shape[0] * shape[1], shape[2]});
  if (draws.Either()) y = Activation(draws, y);
  return draws.Either() ? y.Reshaped(RandomReshape(draws.random, shape)) : y;
}

// x[:, :n] where n is only known when the model runs.
Symbol GatheredRange(Draws& draws, const Symbol& x) {
  draws.spelling = draws.spelling | Spelling{Respelling::kComputedShapes, Respelling::kOpenShapes};
  const int64_t count = draws.random.Between(1, x.shape()[1]);
  const Ints range(std::from_range, std::views::iota(x.shape()[1] - count, x.shape()[1]));
  return x(kGather, {IntegerConstant(range, {count})}, {{Attr::kAxis, int64_t{1}}});
}

Symbol TriangleOf(Draws& draws, const Symbol& x) {
  draws.spelling.Insert(Respelling::kSynonyms);
  const int64_t diagonal = draws.random.Between(-3, 3);
  return Triangle(x.shape()[1], x.shape()[2], diagonal, draws.Either())(kWhere, {x, x.Number(0)});
}

Symbol OneHot(Draws& draws) {
  draws.spelling.Insert(Respelling::kSynonyms);
  const int64_t classes = draws.random.Between(2, 9);
  std::vector<double> table(classes * classes, draws.Sometimes() ? -0.5 : 0);
  for (int64_t k = 0; k < classes; ++k) table[k * classes + k] = 1;
  const Symbol indices = draws.Indices(RandomShape(draws.random, 2, 3), classes);
  // A negative index counts from the end.
  const Symbol shifted = draws.Either() ? indices - static_cast<double>(classes) : indices;
  return Symbol::Constant(MakeTensor({draws.dtype, {classes, classes}}, table))(
      kGather, {shifted}, {{Attr::kAxis, draws.random.Between(0, 1)}});
}

Symbol MaskedFill(Draws& draws, const Symbol& x) {
  const Symbol mask = draws.Indices({x.shape()[0], x.shape()[1], 1}, 2);
  const Symbol is_set = draws.random.Pick({mask.As(DType::kBool), Apply(kEqual, mask, 0)(kNot)});
  return is_set(kWhere, {x.Number(draws.random.Pick({0.0, -10000.0})), x});
}

// Reciprocals and factors that an optimiser gathers into one.
Symbol Ratios(Draws& draws, const Symbol& x) {
  const Symbol other = draws.Input(x.shape());
  return draws.random.Pick({1 / other * x, x * (1 / other), x * 2 / 3 + 1 - 4, x / other(kSqrt),
                            (x + 0) * 1, x * other + x * 3});
}

}  // namespace

BlockTable TensorBlocks() {
  static constexpr auto kBlocks = std::to_array<Weighted<Block>>({
      {OnTokens<TakenApart>, 2},
      {OnTokens<Views>, 2},
      {OnTokens<GatheredRange>, 1},
      {OnTokens<TriangleOf>, 1.5},
      {OnTokens<MaskedFill>, 1},
      {OnTokens<Ratios>, 1},
      {OneHot, 1.5},
  });
  return kBlocks;
}

}  // namespace lockstep::blocks
