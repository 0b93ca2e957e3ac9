#include "generators/blocks/draws.h"

#include "generators/random/shapes.h"
#include "generators/random/values.h"
#include "specs/types/scalars.h"

namespace lockstep::blocks {

Symbol Draws::Input(const Shape& shape) const {
  return Symbol::Input(RandomTensor(random, {dtype, shape}, {.mode = mode}));
}

Symbol Draws::Tokens() const {
  return Input(
      {random.Between(1, 2), random.Between(1, 7), RandomDimension(random, random.Between(3, 6))});
}

Symbol Draws::Image(int64_t channels) const {
  return Input({random.Pick({1, 1, 2}), channels, random.Pick({2, 4, 6}), random.Pick({2, 4, 6})});
}

// Layout optimisers want whole vectors of channels.
Symbol Draws::Image() const { return Image(random.Pick({2, 3, 4, 6, 8, 16, 16, 32})); }

Symbol Draws::Weights(const Symbol& like, const Shape& shape, int64_t fan_in) const {
  const InputMode of_weights = mode == InputMode::kExact ? mode : InputMode::kOrdinary;
  return Symbol::Constant(
      RandomTensor(random, {like.type().dtype, shape}, {.mode = of_weights, .fan_in = fan_in}));
}

Symbol Draws::Indices(const Shape& shape, int64_t count) const {
  std::vector<double> indices(ElementCount(shape));
  for (double& index : indices) index = static_cast<double>(random.Below(count));
  return Symbol::Input(MakeTensor({Sometimes() ? DType::kI32 : DType::kI64, shape}, indices));
}

double Draws::Epsilon() const { return random.Pick({1e-5, 1e-5, 1e-6, 1e-12, 1e-3, 0.25}); }

Symbol IntegerConstant(const Ints& values, const Shape& shape) {
  return Symbol::Constant(
      MakeTensor({DType::kI64, shape}, std::vector<double>(std::from_range, values)));
}

Symbol Joined(const std::vector<Symbol>& pieces, int64_t axis) {
  return Symbol::Results(Op::kConcat, pieces, {{Attr::kAxis, axis}}).front();
}

Symbol Triangle(int64_t rows, int64_t columns, int64_t diagonal, bool upper) {
  std::vector<double> mask(rows * columns);
  for (int64_t i = 0; i < rows * columns; ++i) {
    const int64_t above = i % columns - i / columns - diagonal;
    mask[i] = above == 0 || (above > 0) == upper ? 1 : 0;
  }
  return Symbol::Constant(MakeTensor({DType::kBool, {rows, columns}}, mask));
}

}  // namespace lockstep::blocks
