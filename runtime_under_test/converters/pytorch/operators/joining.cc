// Operators that copy elements to places that are known beforehand.
#include <algorithm>
#include <ranges>

#include "runtime_under_test/converters/common/arithmetic.h"
#include "runtime_under_test/converters/pytorch/operators.h"

namespace lockstep::runtime::pytorch {
namespace {

std::vector<ValueId> PromotedPieces(const Call& c) {
  std::vector<ValueId> pieces = c.Values(0);
  // Here a tensor of rank 0 counts like any other.
  std::vector<Datum> with_axes;
  with_axes.reserve(pieces.size());
  for (ValueId id : pieces)
    with_axes.emplace_back(c.to.RankOf(id) > 0 ? id : Reshape(c.to, id, {1}));
  const DType dtype = CommonDType(c.to, with_axes);
  for (ValueId& id : pieces) id = Converted(c.to, id, dtype);
  return pieces;
}

ValueId Concatenate(const Call& c, std::vector<ValueId> pieces, int64_t axis) {
  const ValueId first = pieces.front();
  // A tensor of the shape [0] may stand beside any others.
  std::erase_if(pieces, [&](ValueId id) { return c.to.ShapeOf(id) == Shape{0}; });
  if (pieces.empty()) return first;
  return c.to.Add(Op::kConcat, pieces,
                  {{Attr::kAxis, PositiveAxis(axis, c.to.RankOf(pieces.front()))}});
}

// Each piece is first given at least this rank.
std::vector<ValueId> PiecesOfRank(const Call& c, int64_t rank) {
  std::vector<ValueId> pieces = PromotedPieces(c);
  for (ValueId& id : pieces) {
    while (c.to.RankOf(id) < rank) id = Unsqueeze(c.to, id, {0});
  }
  return pieces;
}

ValueId SideBySide(const Call& c) {
  const std::vector<ValueId> pieces = PiecesOfRank(c, 1);
  return Concatenate(c, pieces, c.to.RankOf(pieces.front()) == 1 ? 0 : 1);
}

// The amounts are pairs that begin with the last axis. Negative ones cut.
ValueId PadInMode(const Call& c, PadMode mode) {
  const Ints pairs = c.IntList(1);
  const int64_t rank = c.rank();
  if (pairs.size() % 2 != 0 || std::ssize(pairs) > 2 * rank)
    Fail("the padding {} for {}", pairs, c.shape());
  Ints pads(2 * rank);
  Ints starts(rank);
  Ints cuts(rank);
  for (const auto& [i, amount] : std::views::enumerate(pairs)) {
    const int64_t axis = rank - 1 - i / 2;
    pads[i % 2 * rank + axis] = std::max<int64_t>(amount, 0);
    const int64_t cut = -std::clamp<int64_t>(amount, -kMaxElements, 0);
    if (i % 2 == 0) starts[axis] = cut;
    cuts[axis] += cut;
  }
  const auto cut = [&](ValueId x) {
    if (cuts == Ints(rank)) return x;
    Shape sizes = c.to.ShapeOf(x);
    std::ranges::transform(sizes, cuts, sizes.begin(), std::minus());
    return c.to.Add(Op::kSlice, {x}, {{Attr::kStarts, starts}, {Attr::kSizes, sizes}});
  };
  const Attributes attributes = {{Attr::kPads, pads}, {Attr::kMode, mode}};
  if (mode == PadMode::kWrap) return c.to.Add(Op::kPad, {cut(c.x())}, attributes);
  std::vector operands = {c.x()};
  if (mode == PadMode::kConstant)
    operands.push_back(Converted(c.to, c.Has("value") ? c["value"] : 0, c.dtype()));
  return cut(c.to.Add(Op::kPad, operands, attributes));
}

ValueId PadByName(const Call& c) {
  // In the order of PadMode. PyTorch has no symmetric padding.
  constexpr std::array<std::string_view, 5> kNames = {"constant", "reflect", "replicate", "",
                                                      "circular"};
  const std::string mode = c.Text("mode");
  const auto* name = std::ranges::find(kNames, mode);
  if (name == kNames.end() || mode.empty()) Fail("there is no padding mode {:?}", mode);
  return PadInMode(c, static_cast<PadMode>(name - kNames.begin()));
}

// The shorter of the shape and the multiples is lengthened at its start.
ValueId Repeat(const Call& c) {
  Ints multiples = c.IntList(1);
  Shape shape = c.shape();
  const size_t rank = std::max(shape.size(), multiples.size());
  multiples.insert(multiples.begin(), rank - multiples.size(), 1);
  shape.insert(shape.begin(), rank - shape.size(), 1);
  return Tile(c.to, Reshape(c.to, c.x(), shape), multiples);
}

ValueId RepeatEach(const Call& c) {
  const ValueId x = c.Has("dim") ? c.x() : Reshape(c.to, c.x(), {ElementCount(c.shape())});
  const int64_t axis = PositiveAxis(c.IntOr("dim", 0), c.to.RankOf(x));
  const int64_t length = c.to.ShapeOf(x)[axis];
  const Ints counts =
      c.to.KnownInts(BroadcastTo(c.to, Converted(c.to, c[1], DType::kI64), {length}));
  Ints sources;
  for (const auto& [i, count] : std::views::enumerate(counts)) {
    ValidateShape({count, length});
    sources.insert(sources.end(), count, i);
  }
  return c.to.Add(Op::kGather, {x, IntsConstant(c.to, sources, {std::ssize(sources)}, DType::kI64)},
                  {{Attr::kAxis, axis}});
}

ValueId Roll(const Call& c) {
  const Ints shifts = c.IntList("shifts");
  Ints axes = c.IntList("dims");
  if (ElementCount(c.shape()) == 0) return c.x();
  ValueId x = axes.empty() ? Reshape(c.to, c.x(), {-1}) : c.x();
  if (axes.empty()) axes = {0};
  for (const auto& [shift, named] : std::views::zip(shifts, axes)) {
    const int64_t axis = PositiveAxis(named, c.to.RankOf(x));
    const int64_t cut = -(shift % c.to.ShapeOf(x)[axis]);
    x = c.to.Add(
        Op::kConcat,
        {SliceAxis(c.to, x, axis, {.start = cut}), SliceAxis(c.to, x, axis, {.stop = cut})},
        {{Attr::kAxis, axis}});
  }
  return Reshape(c.to, x, c.shape());
}

// Any axes before the last three are the batch.
template <Op kOp>
ValueId ShufflePixels(const Call& c) {
  const Shape shape = c.shape();
  const auto image = shape.begin() + PositiveAxis(-3, c.rank());
  Shape batch(shape.begin(), image);
  const ValueId images = Reshape(c.to, c.x(), {ElementCount(batch), image[0], image[1], image[2]});
  const ValueId moved = c.to.Add(kOp, {images}, {{Attr::kBlock, Ints(2, c.Int(1))}});
  batch.append_range(c.to.ShapeOf(moved) | std::views::drop(1));
  return Reshape(c.to, moved, batch);
}

ValueId ShuffleChannels(const Call& c) {
  const Shape shape = c.shape();
  const int64_t inner = ElementCount(std::span(shape).subspan(PositiveAxis(2, c.rank())));
  return Reshape(c.to, MoveAxis(c.to, Reshape(c.to, c.x(), {shape[0], c.Size(1), -1, inner}), 1, 2),
                 shape);
}

// Clears the elements whose column, less their row, compares so with the diagonal.
template <Op kCleared>
ValueId Triangle(const Call& c) {
  const Term rows = {c.to, Places(c.to, {c.shape()[PositiveAxis(-2, c.rank())], 1})};
  const Term columns = {c.to, Places(c.to, {c.shape().back()})};
  return rows.With(c.x()).Unless((columns - rows)(kCleared, c.Real("diagonal")), 0).id;
}

}  // namespace

Operators JoiningOperators() {
  using C = const Call&;
  // clang-format off
  return {
    {"cat concat concatenate", [](C c) { return Concatenate(c, PromotedPieces(c), c.Int("dim")); }},
    {"hstack", SideBySide},
    {"vstack row_stack", [](C c) { return Concatenate(c, PiecesOfRank(c, 2), 0); }},
    {"stack", [](C c) { return Stack(c.to, PromotedPieces(c), c.Int("dim")); }},
    {"pad", PadByName},
    {"constant_pad_nd", [](C c) { return PadInMode(c, PadMode::kConstant); }},
    {"reflection_pad1d reflection_pad2d reflection_pad3d", [](C c) { return PadInMode(c, PadMode::kReflect); }},
    {"replication_pad1d replication_pad2d replication_pad3d", [](C c) { return PadInMode(c, PadMode::kEdge); }},
    {"repeat tile", Repeat},
    {"repeat_interleave", RepeatEach},
    {"flip", [](C c) { return c.rank() == 0 ? c.x() : Reverse(c.to, c.x(), c.IntList(1)); }},
    {"roll", Roll},
    {"pixel_shuffle", ShufflePixels<Op::kDepthToSpace>},
    {"pixel_unshuffle", ShufflePixels<Op::kSpaceToDepth>},
    {"channel_shuffle", ShuffleChannels},
    {"tril", Triangle<Op::kGreater>},
    {"triu", Triangle<Op::kLess>},
  };
  // clang-format on
}

}  // namespace lockstep::runtime::pytorch
