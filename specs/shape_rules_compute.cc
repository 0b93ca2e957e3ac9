#include <algorithm>
#include <functional>

#include "specs/shape_rules.h"
#include "specs/window.h"

namespace lockstep::shape_rules {
namespace {

Shape CheckedBroadcast(std::span<const int64_t> a, std::span<const int64_t> b) {
  std::optional<Shape> shape = BroadcastShapes(a, b);
  Require(shape.has_value(), rule::kBroadcast, "shapes {} and {}", a, b);
  return *std::move(shape);
}

Shape CommonShape(Operands operands) {
  Shape shape = operands[0].shape;
  for (const TensorType& other : operands.subspan(1)) shape = CheckedBroadcast(shape, other.shape);
  return shape;
}

Shape ReducedShape(const TensorType& x, const Ints& axes, const Attributes& attributes) {
  for (int64_t axis : axes) CheckedAxis(axis, x);
  Require(std::ranges::adjacent_find(axes, std::greater_equal()) == axes.end(), rule::kAxes,
          "axes {}", axes);
  Shape shape;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (!std::ranges::contains(axes, axis)) {
      shape.push_back(x.shape[axis]);
    } else if (attributes.Flag(Attr::kKeepDims)) {
      shape.push_back(1);
    }
  }
  return shape;
}

Shape ChosenShape(const TensorType& x, const Ints& axes, const Attributes& attributes) {
  Shape shape = ReducedShape(x, axes, attributes);
  for (int64_t axis : axes) Require(x.shape[axis] > 0, rule::kNotEmpty, "axis {} of {}", axis, x);
  return shape;
}

Shape WindowedShape(int64_t batch, int64_t channels, const Window& window) {
  Shape shape = {batch, channels};
  for (const WindowAxis& axis : window) shape.push_back(axis.output());
  return shape;
}

bool EveryWindowHoldsAnElement(const WindowAxis& axis) {
  const int64_t last_start = (axis.output() - 1) * axis.stride - axis.pad_start;
  if (axis.input == 0 || axis.pad_start >= axis.extent() || last_start >= axis.input) return false;
  if (axis.dilation <= axis.input) return true;
  // The taps are so far apart that a window which starts in the padding can straddle the input.
  for (int64_t start = -axis.pad_start; start < 0 && start <= last_start; start += axis.stride) {
    if ((start % axis.dilation + axis.dilation) % axis.dilation >= axis.input) return false;
  }
  return true;
}

}  // namespace

Results Elementwise(Operands operands, const Attributes& /*attributes*/) {
  return {{operands[0].dtype, CommonShape(operands)}};
}

Results Predicate(Operands operands, const Attributes& /*attributes*/) {
  return {{DType::kBool, CommonShape(operands)}};
}

Results Where(Operands operands, const Attributes& /*attributes*/) {
  Require(operands[0].dtype == DType::kBool, rule::kCondition, "it is {}", operands[0]);
  return {{operands[1].dtype, CommonShape(operands)}};
}

Results Cast(Operands operands, const Attributes& attributes) {
  const DType from = operands[0].dtype;
  const DType to = attributes.Type(Attr::kTo);
  const auto overflow = attributes.Chosen<Overflow>(Attr::kOverflow);
  const bool rule_applies =
      kIntegers.contains(to) && (overflow != Overflow::kWrap || !HasFloatScalars(from));
  Require(overflow == Overflow::kUnspecified || rule_applies, rule::kOverflow, "{} from {} to {}",
          SpecOf(Attr::kOverflow).choices[static_cast<size_t>(overflow)], from, to);
  return {{to, operands[0].shape}};
}

Results Reinterpret(Operands operands, const Attributes& attributes) {
  return {{operands[0].dtype, operands[0].shape,
           std::get<std::optional<Quantization>>(attributes.At(Attr::kQuantization))}};
}

Results ComplexPart(Operands operands, const Attributes& /*attributes*/) {
  return {{ScalarDType(operands[0].dtype), operands[0].shape}};
}

Results Complex(Operands operands, const Attributes& /*attributes*/) {
  return {{operands[0].dtype == DType::kF32 ? DType::kC64 : DType::kC128, CommonShape(operands)}};
}

Results Accumulation(Operands operands, const Attributes& attributes) {
  return {{operands[0].dtype, ReducedShape(operands[0], attributes.List(Attr::kAxes), attributes)}};
}

Results Extremum(Operands operands, const Attributes& attributes) {
  return {{operands[0].dtype, ChosenShape(operands[0], attributes.List(Attr::kAxes), attributes)}};
}

Results ArgExtremum(Operands operands, const Attributes& attributes) {
  return {{DType::kI64, ChosenShape(operands[0], {attributes.Int(Attr::kAxis)}, attributes)}};
}

Results TopK(Operands operands, const Attributes& attributes) {
  const TensorType& x = operands[0];
  const int64_t axis = CheckedAxis(attributes.Int(Attr::kAxis), x);
  const int64_t k = attributes.Int(Attr::kK);
  Require(k >= 0 && k <= x.shape[axis], rule::kTopK, "k is {} on axis {} of {}", k, axis, x);
  Shape shape = x.shape;
  shape[axis] = k;
  return {{x.dtype, shape}, {DType::kI64, shape}};
}

Results Softmax(Operands operands, const Attributes& attributes) {
  CheckedAxis(attributes.Int(Attr::kAxis), operands[0]);
  return {operands[0]};
}

Results LayerNorm(Operands operands, const Attributes& attributes) {
  const TensorType& x = operands[0];
  const auto normalised = std::span(x.shape).subspan(CheckedAxis(attributes.Int(Attr::kAxis), x));
  const double epsilon = attributes.Real(Attr::kEpsilon);
  Require(epsilon >= 0, rule::kEpsilon, "it is {}", epsilon);
  for (const TensorType& affine : operands.subspan(1)) {
    Require(std::ranges::equal(affine.shape, normalised), rule::kAffine, "{} should be {}",
            affine.shape, normalised);
  }
  return {x};
}

Results MatMul(Operands operands, const Attributes& /*attributes*/) {
  const std::span a(operands[0].shape);
  const std::span b(operands[1].shape);
  Require(a.size() >= 2 && b.size() >= 2, rule::kRank, "{} and {} are not both matrices", a, b);
  Require(a.back() == b[b.size() - 2], rule::kContraction, "shapes {} and {}", a, b);
  Shape shape = CheckedBroadcast(a.first(a.size() - 2), b.first(b.size() - 2));
  shape.push_back(a[a.size() - 2]);
  shape.push_back(b.back());
  return {{operands[0].dtype, shape}};
}

Results Conv(Operands operands, const Attributes& attributes) {
  const Shape& x = operands[0].shape;
  const Shape& weights = operands[1].shape;
  Require(x.size() >= 3 && weights.size() == x.size(), rule::kRank, "input {} and weights {}", x,
          weights);
  const Window window = WindowOf(x, std::span(weights).subspan(2), attributes);
  const int64_t groups = attributes.Int(Attr::kGroups);
  const int64_t filters = weights[0];
  Require(groups > 0 && filters % groups == 0 && x[1] == weights[1] * groups, rule::kGroups,
          "{} groups, input {}, weights {}", groups, x, weights);
  if (operands.size() == 3) {
    Require(operands[2].shape == Shape{filters}, rule::kBias, "bias {} for {} filters",
            operands[2].shape, filters);
  }
  return {{operands[0].dtype, WindowedShape(x[0], filters, window)}};
}

Results Pool(Operands operands, const Attributes& attributes) {
  const Shape& x = operands[0].shape;
  const Window window = WindowOf(x, attributes.List(Attr::kKernel), attributes);
  for (const WindowAxis& axis : window) {
    Require(EveryWindowHoldsAnElement(axis), rule::kWindowCovers,
            "length {}, kernel {}, dilation {}, pads {} and {}", axis.input, axis.kernel,
            axis.dilation, axis.pad_start, axis.pad_end);
  }
  return {{operands[0].dtype, WindowedShape(x[0], x[1], window)}};
}

}  // namespace lockstep::shape_rules
