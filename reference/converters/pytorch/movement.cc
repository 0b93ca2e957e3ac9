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
  const Shape& from = e.x.shape;
  const Shape& to = e.y.shape;
  if (e.synonym() < 2) return e.Reshaped(e.self, to);
  if (WithoutOnes(from) != WithoutOnes(to)) {
    if (e.synonym() == 3) return Torch("view_as", Torch("contiguous", e.self), e.Filled("0"));
    return Torch("unflatten", Torch("flatten", e.self), 0, e.Sizes(to));
  }
  Ints ones;
  for (const auto& [axis, size] : std::views::enumerate(from)) {
    if (size == 1) ones.push_back(axis);
  }
  Code y = e.synonym() == 2 ? Torch("squeeze", e.self) : Torch("squeeze", e.self, e.Axes(ones));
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
    return Torch("transpose", e.self, sources[0], sources[1]);
  if (e.synonym() == 2) return Torch("movedim", e.self, sources, places);
  if (e.synonym() == 3 && std::ranges::is_sorted(order, std::greater()))
    return Torch("numpy_T", e.self);
  return Torch("permute", e.self, e.Axes(order));
}

Code Stretched(Emitter& e) {
  if (e.Uses(Respelling::kInPlace)) return Torch("copy_", e.Filled("0"), e.self);
  if (e.synonym() == 3)
    return e.Unpack(Torch("broadcast_tensors", std::vector{e.self, e.Filled("0")}), 2)[0];
  Shape sizes = e.y.shape;
  const int64_t kept = e.synonym() == 0 ? -1 : 1;
  for (auto [size, was] :
       std::views::zip(sizes | std::views::reverse, e.x.shape | std::views::reverse)) {
    if (size == was && (e.synonym() > 0 || e.Uses(Respelling::kImpliedSizes))) size = kept;
  }
  return Torch(e.Pick({"expand", "repeat", "tile"}), e.self, e.Sizes(sizes));
}

// PyTorch's steps are positive.
Code SliceOfAxis(Emitter& e, Code x, int64_t axis, int64_t start, int64_t size, int64_t step) {
  const int64_t length = e.x.shape[axis];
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
  Code y = e.self;
  for (const auto& [axis, size] : std::views::enumerate(e.y.shape)) {
    y = SliceOfAxis(e, y, axis, e.attributes.List(Attr::kStarts)[axis], size,
                    steps.empty() ? 1 : steps[axis]);
  }
  return y;
}

Code Joined(Emitter& e) {
  const int64_t axis = e.Axis(e.axis());

  std::vector<Code> pieces;
  Ints sizes;
  for (size_t i = 0; i < e.operand_count(); ++i) {
    pieces.push_back(e.operand(i));
    sizes.push_back(e.TypeOf(i).shape[e.axis()]);
  }
  if (kComputed.contains(e.x.dtype) && e.Uses(Respelling::kInPlace)) {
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
  if (e.synonym() == 2 && sizes == Ints(sizes.size(), sizes.front()) && e.x.rank() < kMaxRank) {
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
  if (even && e.synonym() == 1) return Torch("split", e.self, sizes.front(), axis);
  if (even && e.synonym() == 2) return Torch("chunk", e.self, std::ssize(sizes), axis);
  if (even && e.synonym() == 3 && e.x.rank() < kMaxRank) {
    return Torch("unbind", Torch("unflatten", e.self, axis, Ints{std::ssize(sizes), sizes.front()}),
                 e.axis());
  }
  return Torch("split_with_sizes", e.self, e.Sizes(sizes), axis);
}

// A fill that is a tensor cannot be an argument of pad.
Code PaddedByCopying(Emitter& e) {
  Code y = e.Let(Torch("copy_", e.Filled("0"), e.operand(1)));
  Code inside = y;
  for (const auto& [axis, size] : std::views::enumerate(e.x.shape)) {
    inside = Torch("narrow", inside, axis, e.attributes.List(Attr::kPads)[axis], size);
  }
  e.Let(Torch("copy_", inside, e.self));
  return y;
}

Code Padded(Emitter& e) {
  const auto mode = e.attributes.Chosen<PadMode>(Attr::kMode);
  const Ints& pads = e.attributes.List(Attr::kPads);
  const int64_t rank = e.x.rank();
  Ints pairs;
  for (int64_t axis = rank - 1; axis >= (mode == PadMode::kConstant ? 0 : 2); --axis) {
    pairs.append_range(std::array{pads[axis], pads[rank + axis]});
  }
  const bool by_name = e.Uses(Respelling::kOtherPadding);
  if (mode == PadMode::kWrap) return Torch("pad", e.self, pairs, Quoted("circular"));
  if (mode != PadMode::kConstant) {
    const bool reflects = mode == PadMode::kReflect;
    if (by_name) return Torch("pad", e.self, pairs, Quoted(reflects ? "reflect" : "replicate"));
    return Torch(StrFormat("{}_pad{}d", reflects ? "reflection" : "replication", rank - 2), e.self,
                 pairs);
  }
  const std::optional<Code> fill = e.Number(1);
  if (!fill || e.x.element_count() == 0 || e.Uses(Respelling::kInPlace)) return PaddedByCopying(e);
  if (by_name && kFloats.contains(e.x.dtype))
    return Torch("pad", e.self, pairs, Quoted("constant"), *fill);
  return Torch("constant_pad_nd", e.self, pairs, *fill);
}

Code Gathered(Emitter& e) {
  if (e.synonym() == 1) return Torch("index", e.self, IndexList({e.operand(1)}, e.axis()));
  if (e.synonym() > 1 && e.x.rank() == 1) return Torch("take", e.self, IndicesFromStart(e));
  if (e.synonym() > 1 && e.x.rank() == 2 && e.axis() == 0)
    return Torch("embedding", e.self, IndicesFromStart(e));
  return e.Reshaped(
      Torch("index_select", e.self, e.Axis(e.axis()), Torch("flatten", IndicesFromStart(e))),
      e.y.shape);
}

// One tensor for each axis that the rows of indices pick on.
std::vector<Code> IndexColumns(Emitter& e) {
  const size_t last = e.operand_count() - 1;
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
  if (e.TypeOf(1).element_count() == 0) return e.self;
  const auto reduction = e.attributes.Chosen<Reduction>(Attr::kReduction);
  const std::vector<Code> columns = IndexColumns(e);
  // index_put and index_add would round f16 and bf16 after each addition.
  const bool has_own_operator = reduction == Reduction::kNone ||
                                (reduction == Reduction::kAdd && !kHalves.contains(e.x.dtype));
  if (has_own_operator && e.synonym() < 2) {
    return Torch("index_put", e.self, IndexList(columns), e.operand(1),
                 reduction == Reduction::kAdd);
  }
  // As a matrix, with one row for each slice.
  Code rows = "0";
  for (const auto& [column, length] : std::views::zip(columns, e.x.shape)) {
    rows = Torch("add", Torch("remainder", column, length), Torch("mul", rows, length));
  }
  const int64_t width = ElementCount(std::span(e.x.shape).subspan(columns.size()));
  const Code matrix = Torch("reshape", e.self, Ints{-1, width});
  const Code updates = e.Let(Torch("reshape", e.operand(1), Ints{-1, width}));
  const Code y =
      has_own_operator
          ? Torch(reduction == Reduction::kAdd ? "index_add" : "index_copy", matrix, 0,
                  Torch("flatten", rows), updates)
          : ScatteredAlong(e, matrix, 0,
                           Torch("expand_as", Torch("reshape", rows, Ints{-1, 1}), updates),
                           updates);
  return Torch("reshape_as", y, e.self);
}

UnsupportedReason CheckPad(const NodeView& v) {
  const auto mode = v.attributes.Chosen<PadMode>(Attr::kMode);
  return Unless(
      mode == PadMode::kConstant || (mode != PadMode::kSymmetric && ChangesOnlySpatialAxes(v)),
      "it mirrors or repeats only the spatial axes of floats, and never symmetrically");
}

UnsupportedReason CheckDepthMove(const NodeView& v) {
  const Ints& block = v.attributes.List(Attr::kBlock);
  return Unless(block.size() == 2 && block[0] == block[1] && !v.attributes.Flag(Attr::kBlocksFirst),
                "it shuffles only square blocks, channels first");
}

}  // namespace

Code IndicesFromStart(const Emitter& e) {
  const Code indices = Torch("to", e.operand(e.operand_count() - 1), DType::kI64);
  return Torch("remainder", indices, std::max<int64_t>(e.x.shape[e.axis()], 1));
}

Code IndexList(std::vector<Code> indices, int64_t whole_axes) {
  indices.insert(indices.begin(), whole_axes, "None");
  return StrFormat("annotate(List[Optional[Tensor]], {})", Literal(indices));
}

std::span<const Row> MovementLowerings() {
  using enum Op;
  using E = Emitter&;
  // clang-format off
  static constexpr auto kLowerings = std::to_array<Row>({
    {{kReshape}, kAllDTypes, NewShape},
    {{kTranspose}, kAllDTypes, Permuted},
    {{kBroadcast}, kComputed, Stretched},
    {{kSlice}, kComputed, Sliced},
    {{kConcat}, kAllDTypes, Joined},
    {{kSplit}, kAllDTypes, Pieces},
    {{kPad}, kComputed, Padded, CheckPad},
    {{kSpaceToDepth}, kComputed, [](E e) { return Torch("pixel_unshuffle", e.self, e.attributes.List(Attr::kBlock)[0]); }, CheckDepthMove},
    {{kDepthToSpace}, kComputed, [](E e) { return Torch("pixel_shuffle", e.self, e.attributes.List(Attr::kBlock)[0]); }, CheckDepthMove},
    {{kGather}, kComputed, Gathered},
    {{kGatherElements}, kComputed, [](E e) { return Torch("gather", e.self, e.Axis(e.axis()), IndicesFromStart(e)); }},
    {{kGatherNd}, kComputed, [](E e) { return Torch("index", e.self, IndexList(IndexColumns(e))); }},
    {{kScatterElements}, kComputed, [](E e) { return ScatteredAlong(e, e.self, e.Axis(e.axis()), IndicesFromStart(e), e.operand(1)); }},
    {{kScatterNd}, kComputed, ScatteredSlices},
  });
  // clang-format on
  return kLowerings;
}

}  // namespace lockstep::torchscript
