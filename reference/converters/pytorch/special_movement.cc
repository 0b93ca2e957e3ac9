// The special cases of nodes that move elements.
#include <algorithm>
#include <numeric>

#include "reference/converters/pytorch/special_cases.h"

namespace lockstep::torchscript {
namespace {

// The result with its last two axes still swapped, in the shape [1, matrix, row, column].
Code BeforeLastSwap(const Emitter& e) {
  Ints order = e.attributes.List(Attr::kPermutation);
  std::swap(order.rbegin()[0], order.rbegin()[1]);
  const auto last = e.y.shape.rbegin();
  return Torch("reshape", Torch("permute", e.self, order), Ints{1, -1, last[0], last[1]});
}

// At these sizes, f32 coordinates cannot miss an element.
bool HasShortLastAxes(const Emitter& e) {
  return e.x.rank() >= 2 && std::ranges::max(std::span(e.y.shape).last(2)) <= 1000;
}

Code SampledAcrossTheDiagonal(Emitter& e) {
  const auto last = e.y.shape.rbegin();
  const bool corners = e.Uses(Respelling::kOtherLayout);
  const Code mirror =
      Torch("tensor", "[[[0., 1., 0.], [1., 0., 0.]]]", Keyword("dtype", e.x.dtype));
  const Code grid = Torch("affine_grid_generator", mirror, Ints{1, 1, last[1], last[0]}, corners);
  const int nearest = 1;
  const int beyond = e.Uses(Respelling::kOtherPadding) ? 2 : 0;
  return Torch("grid_sampler", BeforeLastSwap(e), grid, nearest, beyond, corners);
}

Code ShuffledAsChannels(Emitter& e) {
  const auto last = e.y.shape.rbegin();
  return Torch("channel_shuffle",
               Torch("reshape", BeforeLastSwap(e), Ints{-1, last[0] * last[1], 1}), last[0]);
}

bool GoesForwards(const Emitter& e) { return e.x.rank() > 0 && std::ranges::min(StepsOf(e)) > 0; }

Code SliceFrom(const Emitter& e, Code tensor, const Ints& starts) {
  for (const auto& [axis, start, size, step] :
       std::views::zip(std::views::iota(0), starts, e.y.shape, StepsOf(e))) {
    tensor = Torch("slice", tensor, axis, start, start + size * step, step);
  }
  return tensor;
}

Code RolledToTheStart(Emitter& e) {
  Ints shifts = e.attributes.List(Attr::kStarts);
  for (int64_t& shift : shifts) shift = -shift;
  const Ints axes = AllAxes(e.x.rank());
  return SliceFrom(e, Torch("roll", e.self, shifts, e.Axes(axes)), Ints(axes.size()));
}

Code CutByPadding(Emitter& e) {
  Ints amounts;
  for (int64_t axis = e.x.rank() - 1; axis >= 0; --axis) {
    amounts.append_range(Ints{-e.attributes.List(Attr::kStarts)[axis], 0});
  }
  return SliceFrom(e, Torch("constant_pad_nd", e.self, amounts), Ints(e.x.rank()));
}

Code PickedEvenly(Emitter& e) {
  Code y = e.self;
  for (const auto& [axis, start, size, step] : std::views::zip(
           std::views::iota(0), e.attributes.List(Attr::kStarts), e.y.shape, StepsOf(e))) {
    const Code places =
        Torch("linspace", start, start + (size - 1) * step, size, Keyword("dtype", DType::kF64));
    y = Torch("index_select", y, axis, Torch("to", places, DType::kI64));
  }
  return y;
}

Code PickedByMask(Emitter& e) {
  const Code mask = e.Let(Torch("zeros", e.Sizes(e.x.shape), Keyword("dtype", DType::kBool)));
  e.Let(Torch("fill_", SliceFrom(e, mask, e.attributes.List(Attr::kStarts)), 1));
  if (e.Uses(Respelling::kOtherLayout))
    return Torch("take", e.self, Torch("nonzero", Torch("flatten", mask)));
  return Torch("masked_select", e.self, mask);
}

Code Stacked(Emitter& e) {
  std::vector<Code> pieces(e.operand_count());
  for (auto [i, piece] : std::views::enumerate(pieces)) piece = e.operand(i);
  return Torch(e.axis() == 1 || e.x.rank() == 1 ? "hstack" : "vstack", pieces);
}

Code SplitAtEdges(Emitter& e) {
  const Ints& sizes = e.attributes.List(Attr::kSizes);
  const int64_t axis = e.Axis(e.axis());
  if (std::ranges::is_sorted(sizes, std::greater()) && sizes.front() - sizes.back() <= 1) {
    return Torch("tensor_split", e.self, std::ssize(sizes), axis);
  }
  Ints edges(sizes.size() - 1);
  std::partial_sum(sizes.begin(), sizes.end() - 1, edges.begin());
  return Torch("tensor_split", e.self, edges, axis);
}

Code EachRepeated(Emitter& e) {
  Shape shape = e.x.shape;
  shape.insert(shape.begin(), e.y.rank() - e.x.rank(), 1);
  Code y = Torch("reshape", e.self, shape);
  for (const auto& [axis, size] : std::views::enumerate(e.y.shape)) {
    if (size != shape[axis]) y = Torch("repeat_interleave", y, size, axis);
  }
  return y;
}

Code AsGrid(Emitter& e) {
  const Code copies = Torch("new_zeros", e.self, Ints{e.y.element_count() / e.x.element_count()});
  return e.Unpack(
      Torch("meshgrid", std::vector{copies, Torch("flatten", e.self)}, "indexing=\"ij\""), 2)[1];
}

bool OnlyAddsAxes(const Emitter& e) {
  return std::ranges::equal(e.x.shape, std::span(e.y.shape).last(e.x.shape.size()));
}

bool PicksFromEveryRow(const Emitter& e) {
  Shape shape = e.y.shape;
  shape[e.axis()] = e.x.shape[e.axis()];
  return shape == e.x.shape;
}

bool PicksFromFewRows(const Emitter& e) {
  return PicksFromEveryRow(e) && e.x.element_count() / e.x.shape[e.axis()] <= kLongestSquared;
}

// Indexes each row with the indices of every row. The wanted elements are then on the diagonal.
Code DiagonalOfAllPicks(Emitter& e) {
  const Code indices = AsRows(e, IndicesFromStart(e), e.y.shape);
  const Code all = Torch("index", AsRows(e, e.self, e.x.shape), IndexList({indices}, 1));
  return FromRows(e, Torch("t", Torch("diagonal", all, 0, 0, 1)));
}

// Turns each index into a one-hot mask, so that the masked sum is the indexed element.
Code SummedUnderOneHot(Emitter& e) {
  const Code hot = Torch("one_hot", AsRows(e, IndicesFromStart(e), e.y.shape), e.x.shape[e.axis()]);
  const Code rows = Torch("unsqueeze", AsRows(e, e.self, e.x.shape), 1);
  const Code left = Torch("mul", rows, Torch("type_as", hot, e.self));
  return FromRows(e, Torch("sum", left, Ints{2}, false, Keyword("dtype", e.x.dtype)));
}

// Pads the last axis by unpooling it, as an image of one row, into a longer row of zeros.
Code Unpooled(Emitter& e) {
  const int64_t length = e.x.shape.back();
  const int64_t start = e.attributes.List(Attr::kPads)[e.x.rank() - 1];
  const Code rows = e.Let(Torch("reshape", e.self, Ints{-1, 1, length}));
  const Code places = Torch("expand_as", Torch("arange", start, start + length), rows);
  const Code y =
      Torch("max_unpool2d", rows, Torch("contiguous", places), Ints{1, e.y.shape.back()});
  Shape shape = e.x.shape;
  shape.back() = -1;
  Ints amounts = {0, 0};
  for (int64_t axis = e.x.rank() - 2; axis >= 0; --axis) {
    const Ints& pads = e.attributes.List(Attr::kPads);
    amounts.append_range(Ints{pads[axis], pads[e.x.rank() + axis]});
  }
  return Torch("constant_pad_nd", Torch("reshape", y, shape), amounts);
}

bool PadsWithZeros(const Emitter& e) {
  return e.x.rank() > 0 && e.operand_count() > 1 && e.Number(1) == "0.";
}

bool PutsOneNumber(const Emitter& e) {
  return e.TypeOf(0).rank() > 0 && e.x.rank() == 0 && e.TypeOf(0).shape == e.TypeOf(2).shape &&
         kPlainNumbers.contains(e.y.dtype);
}

}  // namespace

std::vector<SpecialCase> MovingSpecialCases() {
  using enum Op;
  using E = Emitter&;
  using C = const Emitter&;
  // clang-format off
  return {
    {{kTranspose}, kWideFloats, SampledAcrossTheDiagonal, HasShortLastAxes},
    {{kTranspose}, kPlainNumbers, ShuffledAsChannels, HasShortLastAxes},
    {{kSlice}, kPlainNumbers, RolledToTheStart, GoesForwards},
    {{kSlice}, kPlainNumbers, PickedByMask, GoesForwards},
    {{kSlice}, kPlainNumbers, CutByPadding, GoesForwards},
    {{kSlice}, kPlainNumbers, PickedEvenly},
    {{kPad}, kWideFloats, Unpooled, PadsWithZeros},
    {{kConcat}, kPlainNumbers, Stacked, [](C e) { return e.axis() <= 1; }},
    {{kSplit}, kPlainNumbers, SplitAtEdges},
    {{kBroadcast}, kPlainNumbers, EachRepeated},
    {{kBroadcast}, kPlainNumbers, AsGrid, OnlyAddsAxes},
    {{kGatherElements}, kPlainNumbers, [](E e) { return Torch("take_along_dim", e.self, IndicesFromStart(e), e.Axis(e.axis())); }, PicksFromEveryRow},
    {{kGatherElements}, kPlainNumbers, DiagonalOfAllPicks, PicksFromFewRows},
    {{kGatherElements}, kSigned, SummedUnderOneHot, [](C e) { return PicksFromEveryRow(e) && e.x.shape[e.axis()] <= kLongestSquared; }},
    {{kWhere}, kBools, [](E e) { return Torch("index_put", e.operand(2), IndexList({e.self}), e.operand(1)); }, PutsOneNumber},
  };
  // clang-format on
}

}  // namespace lockstep::torchscript
