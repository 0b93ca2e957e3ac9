// Operators that move, gather or scatter elements.
#include <algorithm>

#include "reference/converters/common/constants.h"
#include "reference/converters/pytorch/emitter.h"

namespace lockstep::torchscript {
namespace {

Shape WithoutOnes(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

Code NewShape(Emitter& e) {
  const Shape& from = e.input.shape;
  const Shape& to = e.output.shape;
  if (e.synonym() < 2) return e.Reshaped(e.x, to);
  if (WithoutOnes(from) != WithoutOnes(to)) {
    if (e.synonym() == 3) return Torch("view_as", Torch("contiguous", e.x), e.Filled("0"));
    return Torch("unflatten", Torch("flatten", e.x), 0, e.Sizes(to));
  }
  Ints ones;
  for (const auto& [axis, size] : std::views::enumerate(from)) {
    if (size == 1) ones.push_back(axis);
  }
  Code y = e.synonym() == 2 ? Torch("squeeze", e.x) : Torch("squeeze", e.x, e.Axes(ones));
  // unsqueeze_ changes the tensor that it is given, here a view of its own.
  const std::string_view function = e.Uses(Respelling::kInPlace) ? "unsqueeze_" : "unsqueeze";
  for (const auto& [axis, size] : std::views::enumerate(to)) {
    if (size == 1) y = Torch(function, y, axis);
  }
  return y;
}

Code Permuted(Emitter& e) {
  const Ints& order = e.attributes.List(Attr::kPermutation);
  Ints sources;
  Ints places;
  for (const auto& [place, axis] : std::views::enumerate(order)) {
    if (place == axis) continue;
    sources.push_back(e.Axis(axis));
    places.push_back(place);
  }
  if (e.synonym() == 1 && sources.size() == 2)
    return Torch("transpose", e.x, sources[0], sources[1]);
  if (e.synonym() == 2) return Torch("movedim", e.x, sources, places);
  if (e.synonym() == 3 && std::ranges::is_sorted(order, std::greater()))
    return Torch("numpy_T", e.x);
  return Torch("permute", e.x, e.Axes(order));
}

Code Stretched(Emitter& e) {
  if (e.Uses(Respelling::kInPlace)) return Torch("copy_", e.Filled("0"), e.x);
  if (e.synonym() == 3)
    return e.Unpack(Torch("broadcast_tensors", std::vector{e.x, e.Filled("0")}), 2)[0];
  Shape sizes = e.output.shape;
  const int64_t kept = e.synonym() == 0 ? -1 : 1;
  for (auto [size, was] :
       std::views::zip(sizes | std::views::reverse, e.input.shape | std::views::reverse)) {
    if (size == was && (e.synonym() > 0 || e.Uses(Respelling::kImpliedSizes))) size = kept;
  }
  return Torch(e.Pick({"expand", "repeat", "tile"}), e.x, e.Sizes(sizes));
}

// PyTorch's steps are positive.
Code SliceOfAxis(Emitter& e, Code x, int64_t axis, int64_t start, int64_t size, int64_t step) {
  const int64_t length = e.input.shape[axis];
  const int64_t dim = e.Axis(axis);
  if (size == 0) return Torch("slice", x, dim, 0, 0);
  if (e.synonym() == 3)
    return Torch("index_select", x, dim, Torch("arange", start, start + size * step, step));
  if (step < 0) {
    x = Torch("flip", x, Ints{dim});
    start = length - 1 - start;
    step = -step;
  }
  if (size == length) return x;
  const int64_t first = e.Uses(Respelling::kNegativeAxes) ? start - length : start;
  if (e.synonym() == 1 && step == 1) return Torch("narrow", x, dim, first, size);
  if (e.synonym() == 2 && size == 1) return Torch("unsqueeze", Torch("select", x, dim, first), dim);
  const bool implied = e.Uses(Respelling::kImpliedSizes);
  const int64_t end = start + size * step;
  return Torch("slice", x, dim, implied && start == 0 ? "None" : Literal(first),
               implied && end >= length ? "None" : Literal(end), step);
}

Code Sliced(Emitter& e) {
  const Ints& steps = e.attributes.List(Attr::kSteps);
  Code y = e.x;
  for (const auto& [axis, size] : std::views::enumerate(e.output.shape)) {
    y = SliceOfAxis(e, y, axis, e.attributes.List(Attr::kStarts)[axis], size,
                    steps.empty() ? 1 : steps[axis]);
  }
  return y;
}

Code Joined(Emitter& e) {
  const int64_t axis = e.Axis(e.axis());
  const bool computes = !kUnsigned.contains(e.input.dtype) || e.input.dtype == DType::kU8;
  std::vector<Code> pieces;
  Ints sizes;
  for (size_t i = 0; i < e.node.operands.size(); ++i) {
    pieces.push_back(e.operand(i));
    sizes.push_back(e.TypeOf(i).shape[e.axis()]);
  }
  if (computes && e.Uses(Respelling::kInPlace)) {
    Code y = e.Filled("0");
    int64_t start = 0;
    for (const auto& [piece, size] : std::views::zip(pieces, sizes)) {
      if (e.synonym() % 2 == 0) {
        e.Let(Torch("copy_", Torch("narrow", y, axis, start, size), piece));
      } else {
        y = e.Let(Torch("slice_scatter", y, piece, axis, start, start + size));
      }
      start += size;
    }
    return y;
  }
  if (e.synonym() == 2 && sizes == Ints(sizes.size(), sizes.front()) && e.input.rank() < kMaxRank) {
    return Torch("flatten", Torch("stack", pieces, e.axis()), e.axis(), e.axis() + 1);
  }
  if (e.synonym() < 3) return Torch(e.Pick({"cat", "concat"}), pieces, axis);
  const Code list = e.Let("annotate(List[Tensor], [])");
  for (const Code& piece : pieces) e.Let(Torch("append", list, piece));
  return Torch("cat", list, axis);
}

Code Pieces(Emitter& e) {
  const Ints& sizes = e.attributes.List(Attr::kSizes);
  const int64_t axis = e.Axis(e.axis());
  const bool even = sizes.front() > 0 && sizes == Ints(sizes.size(), sizes.front());
  if (even && e.synonym() == 1) return Torch("split", e.x, sizes.front(), axis);
  if (even && e.synonym() == 2) return Torch("chunk", e.x, std::ssize(sizes), axis);
  if (even && e.synonym() == 3 && e.input.rank() < kMaxRank) {
    return Torch("unbind", Torch("unflatten", e.x, axis, Ints{std::ssize(sizes), sizes.front()}),
                 e.axis());
  }
  return Torch("split_with_sizes", e.x, e.Sizes(sizes), axis);
}

// A fill that is a tensor cannot be an argument of pad.
Code PaddedByCopying(Emitter& e) {
  Code y = e.Let(Torch("copy_", e.Filled("0"), e.operand(1)));
  Code inside = y;
  for (const auto& [axis, size] : std::views::enumerate(e.input.shape)) {
    inside = Torch("narrow", inside, axis, e.attributes.List(Attr::kPads)[axis], size);
  }
  e.Let(Torch("copy_", inside, e.x));
  return y;
}

Code Padded(Emitter& e) {
  const auto mode = e.attributes.Chosen<PadMode>(Attr::kMode);
  const Ints& pads = e.attributes.List(Attr::kPads);
  const int64_t rank = e.input.rank();
  Ints pairs;
  for (int64_t axis = rank - 1; axis >= (mode == PadMode::kConstant ? 0 : 2); --axis) {
    pairs.append_range(std::array{pads[axis], pads[rank + axis]});
  }
  const bool by_name = e.Uses(Respelling::kOtherPadding);
  if (mode == PadMode::kWrap) return Torch("pad", e.x, pairs, Quoted("circular"));
  if (mode != PadMode::kConstant) {
    const bool reflects = mode == PadMode::kReflect;
    if (by_name) return Torch("pad", e.x, pairs, Quoted(reflects ? "reflect" : "replicate"));
    return Torch(StrFormat("{}_pad{}d", reflects ? "reflection" : "replication", rank - 2), e.x,
                 pairs);
  }
  const std::optional<Code> fill = e.Number(1);
  if (!fill || e.input.element_count() == 0 || e.Uses(Respelling::kInPlace))
    return PaddedByCopying(e);
  if (by_name && kFloats.contains(e.input.dtype))
    return Torch("pad", e.x, pairs, Quoted("constant"), *fill);
  return Torch("constant_pad_nd", e.x, pairs, *fill);
}

Code Gathered(Emitter& e) {
  if (e.synonym() == 1) return Torch("index", e.x, IndexList({e.operand(1)}, e.axis()));
  if (e.synonym() > 1 && e.input.rank() == 1) return Torch("take", e.x, IndicesFromStart(e));
  if (e.synonym() > 1 && e.input.rank() == 2 && e.axis() == 0)
    return Torch("embedding", e.x, IndicesFromStart(e));
  return e.Reshaped(
      Torch("index_select", e.x, e.Axis(e.axis()), Torch("flatten", IndicesFromStart(e))),
      e.output.shape);
}

// One tensor for each axis that the rows of indices pick on.
std::vector<Code> IndexColumns(Emitter& e) {
  const size_t last = e.node.operands.size() - 1;
  return e.Unpack(Torch("unbind", Torch("to", e.operand(last), DType::kI64), -1),
                  e.TypeOf(last).shape.back());
}

Code ScatteredAlong(Emitter& e, const Code& x, int64_t axis, const Code& indices,
                    const Code& updates) {
  constexpr std::array kNames = {"", "sum", "prod", "amax", "amin"};
  const auto reduction = e.attributes.Chosen<Reduction>(Attr::kReduction);
  const bool in_place = e.Uses(Respelling::kInPlace);
  const auto call = [&](const std::string& name, const auto&... more) {
    return Torch(in_place ? name + "_" : name, in_place ? Torch("clone", x) : x, axis, indices,
                 updates, more...);
  };
  if (reduction == Reduction::kNone) return call("scatter");
  if (reduction == Reduction::kAdd && e.synonym() > 0) return call("scatter_add");
  return call("scatter_reduce", Quoted(kNames[static_cast<size_t>(reduction)]));
}

Code ScatteredSlices(Emitter& e) {
  if (e.TypeOf(1).element_count() == 0) return e.x;
  const auto reduction = e.attributes.Chosen<Reduction>(Attr::kReduction);
  const std::vector<Code> columns = IndexColumns(e);
  // Those round to 16 bits after each addition.
  const bool has_own_operator = reduction == Reduction::kNone ||
                                (reduction == Reduction::kAdd && !kHalves.contains(e.input.dtype));
  if (has_own_operator && e.synonym() < 2) {
    return Torch("index_put", e.x, IndexList(columns), e.operand(1), reduction == Reduction::kAdd);
  }
  // As a matrix, with one row for each slice.
  Code rows = "0";
  for (const auto& [column, length] : std::views::zip(columns, e.input.shape)) {
    rows = Torch("add", Torch("remainder", column, length), Torch("mul", rows, length));
  }
  const int64_t width = ElementCount(std::span(e.input.shape).subspan(columns.size()));
  const Code matrix = Torch("reshape", e.x, Ints{-1, width});
  const Code updates = e.Let(Torch("reshape", e.operand(1), Ints{-1, width}));
  const Code y =
      has_own_operator
          ? Torch(reduction == Reduction::kAdd ? "index_add" : "index_copy", matrix, 0,
                  Torch("flatten", rows), updates)
          : ScatteredAlong(e, matrix, 0,
                           Torch("expand_as", Torch("reshape", rows, Ints{-1, 1}), updates),
                           updates);
  return Torch("reshape_as", y, e.x);
}

}  // namespace

Code IndicesFromStart(const Emitter& e) {
  const Code indices = Torch("to", e.operand(e.node.operands.size() - 1), DType::kI64);
  return Torch("remainder", indices, std::max<int64_t>(e.input.shape[e.axis()], 1));
}

Code IndexList(std::vector<Code> indices, int64_t whole_axes) {
  indices.insert(indices.begin(), whole_axes, "None");
  return StrFormat("annotate(List[Optional[Tensor]], {})", Literal(indices));
}

std::vector<Speller> MovementSpellers() {
  using enum Op;
  using E = Emitter&;
  // clang-format off
  return {
    {{kReshape}, NewShape},
    {{kTranspose}, Permuted},
    {{kBroadcast}, Stretched},
    {{kSlice}, Sliced},
    {{kConcat}, Joined},
    {{kSplit}, Pieces},
    {{kPad}, Padded},
    {{kSpaceToDepth}, [](E e) { return Torch("pixel_unshuffle", e.x, e.attributes.List(Attr::kBlock)[0]); }},
    {{kDepthToSpace}, [](E e) { return Torch("pixel_shuffle", e.x, e.attributes.List(Attr::kBlock)[0]); }},
    {{kGather}, Gathered},
    {{kGatherElements}, [](E e) { return Torch("gather", e.x, e.Axis(e.axis()), IndicesFromStart(e)); }},
    {{kGatherNd}, [](E e) { return Torch("index", e.x, IndexList(IndexColumns(e))); }},
    {{kScatterElements}, [](E e) { return ScatteredAlong(e, e.x, e.Axis(e.axis()), IndicesFromStart(e), e.operand(1)); }},
    {{kScatterNd}, ScatteredSlices},
  };
  // clang-format on
}

}  // namespace lockstep::torchscript
