#include <algorithm>
#include <numeric>
#include <ranges>

#include "specs/shape_rules.h"

namespace lockstep::shape_rules {
namespace {

int64_t LongestPad(PadMode mode, int64_t length) {
  if (mode == PadMode::kConstant) return kMaxElements;
  if (length == 0) return 0;
  return mode == PadMode::kReflect ? length - 1 : kMaxElements;
}

}  // namespace

Results Reshape(Operands operands, const Attributes& attributes) {
  const Shape& shape = attributes.List(Attr::kShape);
  ValidateShape(shape);
  Require(ElementCount(shape) == operands[0].element_count(), rule::kElementCount, "{} to {}",
          operands[0].shape, shape);
  return {operands[0].WithShape(shape)};
}

Results Transpose(Operands operands, const Attributes& attributes) {
  const TensorType& x = operands[0];
  const Ints& permutation = attributes.List(Attr::kPermutation);
  Require(std::ranges::is_permutation(permutation, std::views::iota(int64_t{0}, x.rank())),
          rule::kPermutation, "{} for {}", permutation, x);
  Shape shape;
  for (int64_t axis : permutation) shape.push_back(x.shape[axis]);
  return {x.WithShape(shape)};
}

Results Broadcast(Operands operands, const Attributes& attributes) {
  const Shape& shape = attributes.List(Attr::kShape);
  Require(BroadcastShapes(operands[0].shape, shape) == shape, rule::kBroadcast, "{} to {}",
          operands[0].shape, shape);
  return {operands[0].WithShape(shape)};
}

Results Slice(Operands operands, const Attributes& attributes) {
  const TensorType& x = operands[0];
  const Ints& starts = attributes.List(Attr::kStarts);
  const Ints& sizes = attributes.List(Attr::kSizes);
  const Ints& steps = attributes.List(Attr::kSteps);
  Require(starts.size() == x.rank() && sizes.size() == x.rank() &&
              (steps.empty() || steps.size() == x.rank()),
          rule::kPerAxis, "starts {}, sizes {} and steps {} for {}", starts, sizes, steps, x);
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const int64_t step = steps.empty() ? 1 : steps[axis];
    const auto inside = [&](int64_t index) { return index >= 0 && index < x.shape[axis]; };
    const bool fits =
        sizes[axis] > 0 && inside(starts[axis]) && inside(starts[axis] + (sizes[axis] - 1) * step);
    Require(step != 0 && (sizes[axis] == 0 || fits), rule::kSlice,
            "start {}, size {} and step {} on axis {} of {}", starts[axis], sizes[axis], step, axis,
            x);
  }
  return {x.WithShape(sizes)};
}

Results Concat(Operands operands, const Attributes& attributes) {
  const int64_t axis = CheckedAxis(attributes.Int(Attr::kAxis), operands[0]);
  Shape shape = operands[0].shape;
  int64_t total = 0;
  for (const TensorType& piece : operands) {
    if (piece.rank() == shape.size()) shape[axis] = piece.shape[axis];
    Require(piece.shape == shape, rule::kConcat, "{} and {} along axis {}", operands[0].shape,
            piece.shape, axis);
    total += piece.shape[axis];
  }
  shape[axis] = total;
  return {operands[0].WithShape(shape)};
}

Results Split(Operands operands, const Attributes& attributes) {
  const TensorType& x = operands[0];
  const int64_t axis = CheckedAxis(attributes.Int(Attr::kAxis), x);
  const Ints& sizes = attributes.List(Attr::kSizes);
  Require(!sizes.empty() && std::ranges::min(sizes) >= 0 &&
              std::reduce(sizes.begin(), sizes.end()) == x.shape[axis],
          rule::kSplit, "sizes {} on axis {} of {}", sizes, axis, x);
  Results pieces(sizes.size(), x);
  for (size_t i = 0; i < sizes.size(); ++i) pieces[i].shape[axis] = sizes[i];
  return pieces;
}

Results Pad(Operands operands, const Attributes& attributes) {
  const TensorType& x = operands[0];
  const Ints& pads = attributes.List(Attr::kPads);
  const auto mode = attributes.Chosen<PadMode>(Attr::kMode);
  const bool has_fill = operands.size() == 2;
  Require(has_fill == (mode == PadMode::kConstant) && (!has_fill || operands[1].rank() == 0),
          rule::kFill, "{} mode with operands {}",
          SpecOf(Attr::kMode).choices[static_cast<size_t>(mode)], operands);
  Require(pads.size() == 2 * x.rank(), rule::kPerAxis, "pads {} for {}", pads, x);
  Shape shape = x.shape;
  for (size_t i = 0; i < pads.size(); ++i) {
    const size_t axis = i % shape.size();
    Require(pads[i] >= 0 && pads[i] <= LongestPad(mode, x.shape[axis]), rule::kPads,
            "{} on axis {} of {}", pads[i], axis, x);
    shape[axis] += pads[i];
  }
  return {x.WithShape(shape)};
}

Results Gather(Operands operands, const Attributes& attributes) {
  const TensorType& x = operands[0];
  const TensorType& indices = operands[1];
  const int64_t axis = CheckedAxis(attributes.Int(Attr::kAxis), x);
  Require((indices.dtype == DType::kI32 || indices.dtype == DType::kI64) && !indices.quantization,
          rule::kIndices, "they are {}", indices);
  Require(x.shape[axis] > 0 || indices.element_count() == 0, rule::kNotEmpty, "axis {} of {}", axis,
          x);
  Shape shape = x.shape;
  shape.insert_range(shape.erase(shape.begin() + axis), indices.shape);
  return {x.WithShape(shape)};
}

}  // namespace lockstep::shape_rules
