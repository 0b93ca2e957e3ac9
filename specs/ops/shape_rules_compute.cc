#include <algorithm>
#include <functional>

#include "specs/ops/shape_rules.h"
#include "specs/ops/signature.h"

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

}  // namespace

Results Elementwise(Operands operands, const Attributes& /*attributes*/) {
  return {operands[0].WithShape(CommonShape(operands))};
}

Results Predicate(Operands operands, const Attributes& /*attributes*/) {
  return {{DType::kBool, CommonShape(operands)}};
}

Results Where(Operands operands, const Attributes& /*attributes*/) {
  Require(operands[0].dtype == DType::kBool, rule::kCondition, "it is {}", operands[0]);
  return {operands[1].WithShape(CommonShape(operands))};
}

Results Cast(Operands operands, const Attributes& attributes) {
  const DType from = operands[0].dtype;
  const DType to = attributes.Type(Attr::kTo);
  const auto overflow = attributes.Chosen<Overflow>(Attr::kOverflow);
  Require(CastMayName(overflow, from, to), rule::kOverflow, "{} from {} to {}",
          SpecOf(Attr::kOverflow).choices[static_cast<size_t>(overflow)], from, to);
  const auto rounding = attributes.Chosen<Rounding>(Attr::kRounding);
  Require(rounding == Rounding::kCeil || (to == DType::kF8E8M0 && rounding != Rounding::kHalfDown),
          rule::kRounding, "{} to {}",
          SpecOf(Attr::kRounding).choices[static_cast<size_t>(rounding)], to);
  return {{to, operands[0].shape}};
}

Results Reinterpret(Operands operands, const Attributes& attributes) {
  return {{operands[0].dtype, operands[0].shape, attributes.ResultQuantization()}};
}

Results Quantize(Operands operands, const Attributes& attributes) {
  const TensorType result = {attributes.Type(Attr::kTo), operands[0].shape,
                             attributes.ResultQuantization()};
  const bool requantizes = operands[0].quantization.has_value();
  const DTypeSet dtypes = requantizes ? kActivations : kQuantizable;
  Require(dtypes.contains(result.dtype), rule::kQuantized, "the result's {} is not one of {}",
          result.dtype, dtypes);
  Require(result.quantization.has_value(), rule::kResultQuantization, "the result is {}", result);
  Require(!requantizes || (!operands[0].quantization->axis && !result.quantization->axis),
          rule::kPerTensor, "{} to {}", operands[0], result);
  return {result};
}

Results Dequantize(Operands operands, const Attributes& /*attributes*/) {
  return {{DType::kF32, operands[0].shape}};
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
  return {
      operands[0].WithShape(ChosenShape(operands[0], attributes.List(Attr::kAxes), attributes))};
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
  return {x.WithShape(shape), {DType::kI64, shape}};
}

Results MatMul(Operands operands, const Attributes& /*attributes*/) {
  const std::span a(operands[0].shape);
  const std::span b(operands[1].shape);
  Require(a.size() >= 2 && b.size() >= 2, rule::kRank, "{} and {} are not both matrices", a, b);
  Require(a.back() == b[b.size() - 2], rule::kContraction, "shapes {} and {}", a, b);
  Shape shape = CheckedBroadcast(a.first(a.size() - 2), b.first(b.size() - 2));
  shape.push_back(a[a.size() - 2]);
  shape.push_back(b.back());
  if (operands.size() == 3) {
    Require(operands[2].shape == Shape{b.back()}, rule::kBias, "bias {} for {} columns",
            operands[2].shape, b.back());
  }
  return {{operands[0].dtype, shape}};
}

}  // namespace lockstep::shape_rules
