#include "specs/ops/shape_rules.h"

namespace lockstep::shape_rules {
namespace {

Shape ElementsShape(const TensorType& x, const TensorType& indices, const Attributes& attributes) {
  const int64_t axis = CheckedAxis(attributes.Int(Attr::kAxis), x);
  Require(indices.rank() == x.rank(), rule::kRank, "{} and indices {}", x, indices);
  for (int64_t other = 0; other < x.rank(); ++other) {
    Require(other == axis || indices.shape[other] <= x.shape[other], rule::kIndexShape,
            "{} and indices {}", x, indices);
  }
  Require(x.shape[axis] > 0 || indices.element_count() == 0, rule::kNotEmpty, "axis {} of {}", axis,
          x);
  return indices.shape;
}

Shape SlicesShape(const TensorType& x, const TensorType& indices) {
  const int64_t depth = indices.rank() > 0 ? indices.shape.back() : 0;
  Require(depth > 0 && depth <= x.rank(), rule::kIndexShape, "{} and indices {}", x, indices);
  Require(ElementCount(std::span(x.shape).first(depth)) > 0 || indices.element_count() == 0,
          rule::kNotEmpty, "the first {} axes of {}", depth, x);
  Shape shape(indices.shape.begin(), indices.shape.end() - 1);
  shape.append_range(std::span(x.shape).subspan(depth));
  return shape;
}

Results Scattered(Operands operands, const Shape& gathered) {
  Require(operands[1].shape == gathered, rule::kUpdates, "{} should be {}", operands[1].shape,
          gathered);
  return {operands[0]};
}

}  // namespace

Results Gather(Operands operands, const Attributes& attributes) {
  const TensorType& x = operands[0];
  const TensorType& indices = operands[1];
  const int64_t axis = CheckedAxis(attributes.Int(Attr::kAxis), x);
  Require(x.shape[axis] > 0 || indices.element_count() == 0, rule::kNotEmpty, "axis {} of {}", axis,
          x);
  Shape shape = x.shape;
  shape.insert_range(shape.erase(shape.begin() + axis), indices.shape);
  return {x.WithShape(shape)};
}

Results GatherElements(Operands operands, const Attributes& attributes) {
  return {operands[0].WithShape(ElementsShape(operands[0], operands[1], attributes))};
}

Results GatherNd(Operands operands, const Attributes& /*attributes*/) {
  return {operands[0].WithShape(SlicesShape(operands[0], operands[1]))};
}

Results ScatterElements(Operands operands, const Attributes& attributes) {
  return Scattered(operands, ElementsShape(operands[0], operands[2], attributes));
}

Results ScatterNd(Operands operands, const Attributes& /*attributes*/) {
  return Scattered(operands, SlicesShape(operands[0], operands[2]));
}

}  // namespace lockstep::shape_rules
