#include <algorithm>
#include <array>
#include <ranges>

#include "reference/converters/common/constants.h"
#include "reference/converters/common/rewrites/rewrites.h"
#include "reference/evaluation/evaluate.h"

namespace lockstep::rewrites {
namespace {

// Which index of the operand each index of the result has on this axis. The reference works it out,
// by moving a tensor of the indices themselves.
Ints SourceIndices(const Rewriter& r, const Shape& shape, int64_t axis) {
  const int64_t stride = ElementCount(std::span(shape).subspan(axis + 1));
  Ints coordinates(ElementCount(shape));
  for (auto [at, index] : std::views::enumerate(coordinates)) index = at / stride % shape[axis];
  const Bounds x(IntegerTensor(coordinates, DType::kI32, shape));
  const Tensor moved = EvaluateOp(r.node.op, std::array{&x}, r.attributes())[0].Representative();
  const int64_t result_stride = ElementCount(std::span(moved.shape()).subspan(axis + 1));
  return {std::from_range, moved.As<int32_t>() | std::views::stride(result_stride) |
                               std::views::take(moved.shape()[axis])};
}

// For an operator that picks on each axis independently of the others.
Values AsGathers(Rewriter& r) {
  if (r.node.operands.size() > 1 || r.results[0].element_count() == 0) return {};
  Shape shape = r.x.shape;
  shape.insert(shape.begin(), r.results[0].shape.size() - shape.size(), 1);
  ValueId x = r.Reshape(r.operand(0), shape);
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    const Ints indices = SourceIndices(r, shape, axis);
    if (std::ranges::equal(indices, std::views::iota(int64_t{0}, shape[axis]))) continue;
    x = r.Add(Op::kGather, {x, r.Constant(IntegerTensor(indices, DType::kI32))},
              {{Attr::kAxis, axis}});
  }
  return {x};
}

Values SplitAsSlices(Rewriter& r) {
  Values pieces;
  int64_t start = 0;
  for (int64_t size : r.attributes().List(Attr::kSizes)) {
    pieces.push_back(r.SliceAxis(r.operand(0), r.attributes().Int(Attr::kAxis), start, size));
    start += size;
  }
  return pieces;
}

// Space is taken as [N, C, outer 1, block 1, outer 2, block 2, ...], and its axes are reordered.
Values BlocksByTransposing(Rewriter& r) {
  const Op op = r.node.op;
  const bool from_space = op == Op::kSpaceToDepth || op == Op::kSpaceToBatch;
  const Shape& space = from_space ? r.x.shape : r.results[0].shape;
  Shape cut = {space[0], space[1]};
  Ints outers;
  Ints blocks;
  for (const auto& [i, block] : std::views::enumerate(r.attributes().List(Attr::kBlock))) {
    outers.push_back(std::ssize(cut));
    blocks.push_back(std::ssize(cut) + 1);
    cut.append_range(std::array{space[i + 2] / block, block});
  }
  Ints order = {0, 1};
  int64_t place = 0;
  if (r.attributes().Find(Attr::kBlocksFirst)) {
    place = r.attributes().Flag(Attr::kBlocksFirst) ? 1 : 2;
  }
  order.insert_range(order.begin() + place, blocks);
  order.append_range(outers);

  if (!from_space) {
    cut = Transposed(TensorType{.shape = cut}, order).shape;
    const Ints forward = order;
    for (const auto& [to, from] : std::views::enumerate(forward)) order[from] = to;
  }
  return {r.Reshape(r.Transpose(r.Reshape(r.operand(0), cut), order), r.results[0].shape)};
}

// Axes that stay side by side are one axis, and those of size 1 are none.
Values TransposeOfLowerRank(Rewriter& r) {
  Ints order;
  Shape shape;
  for (int64_t axis : r.attributes().List(Attr::kPermutation)) {
    if (r.x.shape[axis] != 1) order.push_back(axis);
  }
  Ints firsts;
  for (const auto& [i, axis] : std::views::enumerate(order)) {
    const auto between = [&](int64_t other) { return order[i - 1] < other && other < axis; };
    if (i == 0 || order[i - 1] > axis || std::ranges::any_of(order, between))
      firsts.push_back(axis);
  }
  if (std::ssize(firsts) == r.x.rank()) return {};
  for (const auto& [axis, size] : std::views::enumerate(r.x.shape)) {
    if (std::ranges::contains(firsts, axis)) shape.push_back(1);
    if (size != 1) shape.back() *= size;
  }
  Ints permutation;
  for (int64_t first : firsts) {
    permutation.push_back(
        std::ranges::count_if(firsts, [&](int64_t axis) { return axis < first; }));
  }
  const ValueId x =
      firsts.size() < 2 ? r.operand(0) : r.Transpose(r.Reshape(r.operand(0), shape), permutation);
  return {r.Reshape(x, r.results[0].shape)};
}

Values OnlyOperand(Rewriter& r) {
  return r.node.operands.size() == 1 && r.results[0] == r.x ? Values{r.operand(0)} : Values();
}

}  // namespace

std::span<const Rewrite> OfMovement() {
  using enum Op;
  static constexpr auto kTable = std::to_array<Rewrite>({
      {{kConcat, kReshape}, OnlyOperand},
      {{kTranspose}, TransposeOfLowerRank},
      {{kSplit}, SplitAsSlices, true},
      {{kSpaceToDepth, kDepthToSpace, kSpaceToBatch, kBatchToSpace}, BlocksByTransposing, true},
      {{kSlice, kPad, kBroadcast, kResizeNearest}, AsGathers},
  });
  return kTable;
}

}  // namespace lockstep::rewrites
