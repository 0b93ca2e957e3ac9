#include <algorithm>
#include <numeric>
#include <ranges>

#include "specs/ops/shape_rules.h"
#include "specs/ops/signature.h"

namespace lockstep::shape_rules {
namespace {

const Ints& CheckedBlock(const TensorType& x, const Attributes& attributes) {
  const Ints& block = attributes.List(Attr::kBlock);
  Require(x.rank() >= 3 && x.rank() <= 5, rule::kRank,
          "input {} is not [N, C] and 1 to 3 spatial axes", x.shape);
  Require(block.size() == x.rank() - 2, rule::kPerAxis, "block {} for {}", block, x);
  Require(std::ranges::min(block) > 0, rule::kBlock, "block {}", block);
  ValidateShape(block);
  return block;
}

Results FromSpace(const TensorType& x, const Attributes& attributes, size_t to_axis) {
  const Ints& block = CheckedBlock(x, attributes);
  Shape shape = x.shape;
  shape[to_axis] *= ElementCount(block);
  for (size_t i = 0; i < block.size(); ++i) {
    Require(shape[i + 2] % block[i] == 0, rule::kBlock, "block {} for {}", block, x);
    shape[i + 2] /= block[i];
  }
  return {x.WithShape(shape)};
}

Results ToSpace(const TensorType& x, const Attributes& attributes, size_t from_axis) {
  const Ints& block = CheckedBlock(x, attributes);
  Shape shape = x.shape;
  Require(shape[from_axis] % ElementCount(block) == 0, rule::kBlock, "block {} for {}", block, x);
  shape[from_axis] /= ElementCount(block);
  for (size_t i = 0; i < block.size(); ++i) shape[i + 2] *= block[i];
  return {x.WithShape(shape)};
}

}  // namespace

Results Reshape(Operands operands, const Attributes& attributes) {
  // Internal callers leave it out.
  if (const auto* follows = std::get_if<Ints>(attributes.Find(Attr::kFollows))) {
    Require(std::ssize(*follows) <= kMaxRank, rule::kPerAxis, "follows {}", *follows);
  }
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

Results SpaceToDepth(Operands operands, const Attributes& attributes) {
  return FromSpace(operands[0], attributes, 1);
}

Results DepthToSpace(Operands operands, const Attributes& attributes) {
  return ToSpace(operands[0], attributes, 1);
}

Results SpaceToBatch(Operands operands, const Attributes& attributes) {
  return FromSpace(operands[0], attributes, 0);
}

Results BatchToSpace(Operands operands, const Attributes& attributes) {
  return ToSpace(operands[0], attributes, 0);
}

}  // namespace lockstep::shape_rules
