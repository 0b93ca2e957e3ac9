#include "reference/converters/common/constants.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "specs/ops/operand_types.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

// Replaces each of a quantised tensor's numbers by change(number, scale, zero point).
void ForEachStep(const TensorType& type, std::span<double> numbers, auto change) {
  const auto& [scales, zero_points, axis] = *type.quantization;
  const size_t run = axis ? ElementCount(std::span(type.shape).subspan(*axis + 1)) : numbers.size();
  for (size_t start = 0, c = 0; start < numbers.size(); start += run, c = (c + 1) % scales.size()) {
    const auto zero = static_cast<double>(zero_points[c]);
    for (double& number : numbers.subspan(start, run)) number = change(number, scales[c], zero);
  }
}

}  // namespace

TensorType Transposed(const TensorType& type, const Ints& permutation) {
  TensorType result = type;
  for (const auto& [place, axis] : std::views::enumerate(permutation)) {
    result.shape[place] = type.shape[axis];
    if (type.quantization && type.quantization->axis == axis) result.quantization->axis = place;
  }
  return result;
}

// NOLINTNEXTLINE(misc-no-recursion): once, to unpack.
Tensor Transposed(const Tensor& tensor, const Ints& permutation) {
  const TensorType type = Transposed(tensor.type(), permutation);
  if (kPacked.contains(type.dtype)) {
    const Tensor wide = MakeTensor({DType::kF16, tensor.shape()}, ReadScalars<double>(tensor));
    return MakeTensor(type, ReadScalars<double>(Transposed(wide, permutation)));
  }
  Ints strides;
  for (int64_t axis : permutation) {
    strides.push_back(ElementCount(std::span(tensor.shape()).subspan(axis + 1)));
  }
  Tensor result(type);
  const int64_t width = BitsOf(type.dtype) / 8;
  for (int64_t to = 0, count = type.element_count(); to < count; ++to) {
    int64_t from = 0;
    int64_t rest = to;
    for (int64_t axis = type.rank(); axis-- > 0; rest /= type.shape[axis]) {
      from += rest % type.shape[axis] * strides[axis];
    }
    std::ranges::copy(tensor.bytes().subspan(from * width, width), &result.bytes()[to * width]);
  }
  return result;
}

Ints MovingAxis(int64_t rank, int64_t from, int64_t place) {
  Ints permutation(std::from_range, std::views::iota(int64_t{0}, rank));
  std::erase(permutation, from);
  permutation.insert(permutation.begin() + place, from);
  return permutation;
}

Tensor IntegerTensor(const Ints& values, DType dtype, std::optional<Shape> shape) {
  return MakeTensor({dtype, std::move(shape).value_or(Shape{std::ssize(values)})},
                    std::vector<Scalar>(values.begin(), values.end()));
}

std::vector<double> RealsOf(const Tensor& tensor) {
  std::vector<double> reals = ReadScalars<double>(tensor);
  if (tensor.type().quantization) {
    ForEachStep(tensor.type(), reals,
                [](double q, float scale, double zero) { return (q - zero) * scale; });
  }
  return reals;
}

Tensor TensorOfReals(const TensorType& type, std::vector<double> reals) {
  if (type.quantization) {
    ForEachStep(type, reals, [](double real, float scale, double zero) {
      return std::nearbyint(static_cast<float>(real) / scale) + zero;
    });
  }
  if (!HasFloatScalars(type.dtype)) {
    const auto lowest = static_cast<double>(LowestInteger(type.dtype));
    // The greatest 64-bit integers round up to a double that is out of range.
    auto highest = static_cast<double>(HighestInteger(type.dtype));
    if (BitsOf(type.dtype) == 64) highest = std::nextafter(highest, 0);
    for (double& real : reals) real = std::fmin(std::fmax(std::nearbyint(real), lowest), highest);
  }
  return MakeTensor(type, reals);
}

Window WindowOf(const Graph& graph, const Node& node) {
  const Shape& x = graph.TypeOf(node.operands[0]).shape;
  if (!kWeightedOps.contains(node.op)) {
    return WindowOf(x, node.attributes.List(Attr::kKernel), node.attributes);
  }
  return WindowOf(x, std::span(graph.TypeOf(node.operands[1]).shape).subspan(2), node.attributes);
}

bool HasValidPadding(const Window& window) {
  return std::ranges::all_of(window, [](const WindowAxis& axis) {
    return axis.pad_start == 0 && (axis.output() - 1) * axis.stride + axis.extent() <= axis.input &&
           axis.output() * axis.stride + axis.extent() > axis.input;
  });
}

bool HasSamePadding(const Window& window) {
  return std::ranges::all_of(window, [](const WindowAxis& axis) {
    const int64_t total = (axis.output() - 1) * axis.stride + axis.extent() - axis.input;
    return axis.output() == (axis.input + axis.stride - 1) / axis.stride &&
           axis.pad_start == std::max<int64_t>(total, 0) / 2;
  });
}

}  // namespace lockstep
