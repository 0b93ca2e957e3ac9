#include "generators/native/onnx_draft.h"

#include <algorithm>
#include <array>
#include <ranges>

namespace lockstep::onnx_native {
namespace {

Shape AnyShape(Random& random) {
  return Sizes(random, random.Pick({0, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5}));
}
Shape WithAxes(Random& random) { return Sizes(random, random.Between(1, 4)); }
Shape Matrices(Random& random) { return Sizes(random, random.Between(2, 4)); }

template <int kLeastAxes, int kMostAxes>
Shape Image(Random& random) {
  const Shape batch_and_channels = {random.Between(1, 2), random.Pick({1, 1, 2, 3, 4})};
  return Joined(batch_and_channels, Sizes(random, random.Between(kLeastAxes, kMostAxes), 1, 7));
}

template <int kRank>
Shape OfRank(Random& random) {
  return Sizes(random, kRank);
}

Shape Signal(Random& random) {
  return {random.Between(1, 2), random.Between(1, 20), random.Pick({1, 1, 2})};
}

struct ShapeRow {
  std::string_view ops;
  Shape (*draw)(Random& random);
};

constexpr auto kShapes = std::to_array<ShapeRow>({
    {"AveragePool BatchNormalization Col2Im Conv ConvInteger ConvTranspose GlobalAveragePool "
     "GlobalLpPool GlobalMaxPool GroupNormalization InstanceNormalization LpPool MaxPool MaxUnpool "
     "QLinearConv",
     Image<1, 3>},
    {"AffineGrid GridSample", Image<2, 3>},
    {"DeformConv DepthToSpace LRN MeanVarianceNormalization RoiAlign SpaceToDepth", Image<2, 2>},
    {"Resize Upsample", Image<0, 3>},
    {"EyeLike Gemm", OfRank<2>},
    {"GRU LSTM RNN", OfRank<3>},
    {"Det NegativeLogLikelihoodLoss ReverseSequence SoftmaxCrossEntropyLoss Trilu", Matrices},
    {"ArgMax ArgMin Compress Concat CumProd CumSum Gather GatherElements GatherND Hardmax "
     "LayerNormalization LogSoftmax LpNormalization MatMul MatMulInteger Pad QLinearMatMul "
     "RMSNormalization Scatter ScatterElements ScatterND Slice Softmax Split TopK",
     WithAxes},
    {"DFT STFT", Signal},
});

Shape ShapeFor(Random& random, std::string_view op) {
  const auto* row =
      std::ranges::find_if(kShapes, [&](const ShapeRow& each) { return Lists(each.ops, op); });
  return row == kShapes.end() ? AnyShape(random) : row->draw(random);
}

}  // namespace

Draft::Draft(Random& draws, std::string name, int version)
    : random(draws),
      op(std::move(name)),
      opset(version),
      x(ShapeFor(random, op)),
      kernel(Sizes(random, rank() - 2, 1, 3)) {}

Ints Draft::List(const std::string& name, Ints otherwise) {
  const auto* array = std::get_if<Array>(&Part(name));
  return array != nullptr ? Ints(array->values.begin(), array->values.end()) : std::move(otherwise);
}

int64_t Draft::Int(const std::string& name, int64_t otherwise) {
  return List(name, {otherwise}).front();
}

std::string Draft::Text(const std::string& name, const std::string& otherwise) {
  const auto* texts = std::get_if<Texts>(&Part(name));
  return texts != nullptr ? texts->front() : otherwise;
}

Shape Draft::ShapeOf(const std::string& operand) {
  const auto* array = std::get_if<Array>(&Part(operand));
  return array != nullptr ? array->shape : Shape();
}

bool Lists(std::string_view words, std::string_view word) {
  return std::ranges::contains(words | std::views::split(' '), word,
                               [](auto each) { return std::string_view(each); });
}

Shape Sizes(Random& random, int64_t count, int64_t least, int64_t most) {
  Shape sizes(std::max<int64_t>(count, 0));
  for (int64_t& size : sizes) size = random.Between(least, most);
  return sizes;
}

Shape Joined(Shape first, const Shape& second, const Shape& third) {
  first.append_range(second);
  first.append_range(third);
  return first;
}

Shape From(const Shape& shape, int64_t axis) {
  return {std::from_range, shape | std::views::drop(axis)};
}

Shape Before(const Shape& shape, int64_t axis) {
  return {std::from_range, shape | std::views::take(axis)};
}

Array Indices(Draft& draft, const Shape& shape, int64_t low, int64_t high) {
  return {shape, {std::from_range, Sizes(draft.random, ElementCount(shape), low, high)}, false};
}

Array Data(Draft& draft, const Shape& shape, int64_t low, int64_t high) {
  Array array = Indices(draft, shape, 8 * low, 8 * high);
  for (Scalar& x : array.values) x /= 8;
  return array;
}

Array Broadcasting(Draft& draft, Shape shape, int64_t low, int64_t high) {
  if (draft.random.Chance(0.5)) {
    shape = From(shape, draft.random.Below(std::ssize(shape) + 1));
    for (int64_t& size : shape) size = draft.random.Chance(0.3) ? 1 : size;
  }
  return Data(draft, shape, low, high);
}

Array One(Scalar value) { return {{}, {value}}; }

}  // namespace lockstep::onnx_native
