#include <algorithm>
#include <ranges>

#include "reference/converters/tflite/emitter.h"

namespace lockstep::tflite {
namespace {

// Reads each size that the data also has from its shape, as converters do for dynamic models.
TensorIndex ComputedShape(const Emitter& e, const Shape& shape) {
  const TensorIndex known = e.ShapeOf(e.In(0));
  const Options one_entry = OptionsOf(wire::CreateStridedSliceOptions, 0, 0, 0, 0,
                                      /*shrink_axis_mask=*/1, false);
  Tensors sizes;
  for (int64_t size : shape) {
    const int64_t axis = std::ranges::find(e.x.shape, size) - e.x.shape.begin();
    sizes.push_back(axis == e.x.rank() ? e.Int(size)
                                       : e.Add({Code::STRIDED_SLICE, one_entry},
                                               {known, e.Integers({axis}), e.Integers({axis + 1}),
                                                e.Integers({1})},
                                               {DType::kI32, {}}));
  }
  return e.Add({Code::PACK, OptionsOf(wire::CreatePackOptions, shape.size(), 0)}, sizes,
               {DType::kI32, {std::ssize(shape)}});
}

Tensors WriteReshape(const Emitter& e) {
  Shape shape = e.y.shape;
  if (e.Uses(Respelling::kImpliedSizes) && !shape.empty() && e.y.element_count() > 0) {
    shape.back() = -1;
  }
  const Options options = ListOption(wire::CreateReshapeOptionsDirect, shape);
  // An option cannot be computed.
  if (e.options.is_open) return e.Emit({e.In(0), e.Integers(shape)});
  // As an option, [0] would mean a scalar.
  if (e.Uses(Respelling::kOldestVersion) && shape != Shape{0}) return e.Emit({e.In(0)}, options);
  if (e.Uses(Respelling::kComputedShapes) && !shape.empty()) {
    return e.Emit({e.In(0), ComputedShape(e, shape)});
  }
  return e.Emit({e.In(0), e.Integers(shape)}, options);
}

UnsupportedReason DropsAxis(const NodeView& v) {
  return Unless(ExtraUnitAxis(v.x.shape, v.y.shape).has_value(), "it drops no axis");
}

Tensors Squeeze(const Emitter& e) {
  const int64_t axis = e.Axis(*ExtraUnitAxis(e.x.shape, e.y.shape));
  return e.Emit({e.In(0)}, ListOption(wire::CreateSqueezeOptionsDirect, {axis}));
}

UnsupportedReason AddsAxis(const NodeView& v) {
  return Unless(ExtraUnitAxis(v.y.shape, v.x.shape).has_value(), "it adds no axis");
}

Tensors ExpandDims(const Emitter& e) {
  const int64_t axis = *ExtraUnitAxis(e.y.shape, e.x.shape);
  return e.Emit({e.In(0), e.Int(e.Axis(axis, e.y.rank()))});
}

Tensors WriteTranspose(const Emitter& e) {
  // LiteRT's TRANSPOSE leaves a scalar's result unwritten.
  if (e.x.rank() == 0 && e.Avoids(Workaround::kScalarTranspose)) return {e.Relabel(e.In(0), e.y)};
  return {e.model.AddTranspose(e.In(0), e.attributes.List(Attr::kPermutation))};
}

Tensors BroadcastTo(const Emitter& e) {
  TensorIndex shape = e.Integers(e.y.shape);
  if (e.Uses(Respelling::kComputedShapes) &&
      e.variant.Has(Code::BROADCAST_ARGS, e.options.workarounds)) {
    shape = e.Add({Code::BROADCAST_ARGS}, {e.ShapeOf(e.In(0)), shape}, e.TypeAt(shape));
  }
  return e.Emit({e.In(0), shape});
}

UnsupportedReason OfOneElement(const NodeView& v) {
  return Unless(v.x.element_count() == 1, "it has several values");
}

Tensors Fill(const Emitter& e) { return e.Emit({e.Integers(e.y.shape), e.Reshape(e.In(0), {})}); }

Tensors Tile(const Emitter& e) {
  Shape from = e.x.shape;
  from.insert(from.begin(), e.y.rank() - e.x.rank(), 1);
  Ints multiples = e.y.shape;
  for (auto [multiple, size] : std::views::zip(multiples, from))
    multiple = size == 1 ? multiple : 1;
  return e.Emit({e.Reshape(e.In(0), from), e.Integers(multiples)});
}

// An empty slice may have any start in the graph, so it is written as 0.
Ints StartsOf(const NodeView& v) {
  Ints starts = v.attributes.List(Attr::kStarts);
  for (auto [start, size] : std::views::zip(starts, v.y.shape)) start = size == 0 ? 0 : start;
  return starts;
}

UnsupportedReason IsContiguous(const NodeView& v) {
  return Unless(HasUnitSteps(v), "it has steps");
}

Tensors WriteSlice(const Emitter& e) {
  const Ints starts = StartsOf(e);
  return e.Emit({e.In(0), e.Integers(starts), e.Integers(SliceSizes(e, starts))});
}

UnsupportedReason ReversesOneAxis(const NodeView& v) {
  return Unless(OnlyReversedAxis(v).has_value(), "it is no reversal");
}

Tensors Reverse(const Emitter& e) {
  return e.Emit({e.In(0), e.Integers({e.Axis(*OnlyReversedAxis(e))})});
}

Tensors StridedSlice(const Emitter& e) {
  const Ints steps = StepsOf(e);
  Ints begin = StartsOf(e);
  Ints end = begin;
  const bool masks = e.Uses(Respelling::kImpliedSizes);
  const bool relative = e.Uses(Respelling::kRareSynonyms) && !masks &&
                        std::ranges::all_of(steps, [](int64_t step) { return step > 0; });
  int32_t begin_mask = 0;
  int32_t end_mask = 0;
  for (const auto& [axis, length] : std::views::enumerate(e.x.shape)) {
    const int64_t size = e.y.shape[axis];
    if (size == 0) continue;
    const bool forwards = steps[axis] > 0;
    end[axis] += (size - 1) * steps[axis] + (forwards ? 1 : -1);
    if (masks && begin[axis] == (forwards ? 0 : length - 1)) begin_mask |= 1 << axis;
    if (masks && end[axis] == (forwards ? length : -1)) end_mask |= 1 << axis;
    // An end of -1 would count from the back.
    if (end[axis] < 0) end[axis] -= length;
    if (relative) end[axis] -= begin[axis];
    if (e.Uses(Respelling::kNegativeAxes)) begin[axis] -= length;
  }
  return e.Emit({e.In(0), e.Integers(begin), e.Integers(end), e.Integers(steps)},
                OptionsOf(wire::CreateStridedSliceOptions, begin_mask, end_mask, 0, 0, 0, relative),
                relative ? 8 : 1);
}

Tensors Concatenation(const Emitter& e) {
  return e.Emit(e.operands,
                OptionsOf(wire::CreateConcatenationOptions, e.Axis(e.axis()), e.activation));
}

Shape WithoutAxis(Shape shape, int64_t axis) {
  shape.erase(shape.begin() + axis);
  return shape;
}

// Whether each piece of a concat or a split has size 1 along the axis.
UnsupportedReason HasUnitPieces(const NodeView& v) {
  const auto is_unit = [&](ValueId id) { return v.graph.TypeOf(id).shape[v.axis()] == 1; };
  return Unless(
      std::ranges::all_of(v.node.op == Op::kConcat ? v.node.operands : v.node.results, is_unit),
      "a piece is thicker than 1");
}

Tensors Pack(const Emitter& e) {
  Tensors pieces = e.operands;
  for (TensorIndex& piece : pieces) piece = e.Reshape(piece, WithoutAxis(e.y.shape, e.axis()));
  return e.Emit(pieces, OptionsOf(wire::CreatePackOptions, pieces.size(), e.Axis(e.axis())));
}

Tensors Unpack(const Emitter& e) {
  const size_t count = e.node.results.size();
  Tensors pieces =
      e.AddMany({e.code, OptionsOf(wire::CreateUnpackOptions, count, e.Axis(e.axis()))}, {e.In(0)},
                std::vector(count, e.x.WithShape(WithoutAxis(e.x.shape, e.axis()))));
  for (TensorIndex& piece : pieces) piece = e.Reshape(piece, e.y.shape);
  return pieces;
}

UnsupportedReason HasEqualPieces(const NodeView& v) {
  const Ints& sizes = v.attributes.List(Attr::kSizes);
  return Unless(std::ranges::count(sizes, sizes.front()) == std::ssize(sizes), "the pieces differ");
}

Tensors Split(const Emitter& e) {
  return e.Emit({e.Int(e.Axis(e.axis())), e.In(0)},
                OptionsOf(wire::CreateSplitOptions, e.node.results.size()));
}

Tensors SplitV(const Emitter& e) {
  Ints sizes = e.attributes.List(Attr::kSizes);
  if (e.Uses(Respelling::kImpliedSizes)) sizes[sizes.size() / 2] = -1;
  return e.Emit({e.In(0), e.Integers(sizes), e.Int(e.Axis(e.axis()))},
                OptionsOf(wire::CreateSplitVOptions, sizes.size()));
}

TensorIndex PadPairs(const Emitter& e) {
  return e.Constant(PadPairsTensor(e.attributes.List(Attr::kPads)));
}

PadMode ModeOf(const NodeView& v) { return v.attributes.Chosen<PadMode>(Attr::kMode); }

UnsupportedReason HasFill(const NodeView& v) {
  return Unless(ModeOf(v) == PadMode::kConstant, "it pads only with a constant or a mirror");
}

UnsupportedReason FillsWithZero(const NodeView& v) {
  const std::optional<Quantization>& quantization = v.x.quantization;
  const Tensor zero =
      IntegerTensor({quantization ? quantization->zero_points.front() : 0}, v.x.dtype, Shape());
  return Unless(!HasFill(v) && v.ConstantOf(1) != nullptr &&
                    std::ranges::equal(v.ConstantOf(1)->bytes(), zero.bytes()),
                "the fill is not zero");
}

Tensors Pad(const Emitter& e) { return e.Emit({e.In(0), PadPairs(e)}); }

Tensors PadV2(const Emitter& e) { return e.Emit({e.In(0), PadPairs(e), e.In(1)}); }

Tensors PadAsUpdate(const Emitter& e) {
  const Ints& pads = e.attributes.List(Attr::kPads);
  const TensorIndex filled = e.Add({Code::FILL}, {e.Integers(e.y.shape), e.In(1)}, e.y);
  return e.Emit({filled, e.In(0), e.Integers({pads.begin(), pads.begin() + e.x.rank()})});
}

UnsupportedReason Mirrors(const NodeView& v) {
  return Unless(ModeOf(v) == PadMode::kReflect || ModeOf(v) == PadMode::kSymmetric,
                "it does not mirror");
}

Tensors MirrorPad(const Emitter& e) {
  using enum wire::MirrorPadMode;
  return e.Emit({e.In(0), PadPairs(e)},
                OptionsOf(wire::CreateMirrorPadOptions,
                          ModeOf(e) == PadMode::kReflect ? REFLECT : SYMMETRIC));
}

}  // namespace

std::span<const Row> MovementLowerings() {
  using enum Code;
  using enum Op;
  using enum Respelling;
  static constexpr auto kLowerings = std::to_array<Row>({
      {{kReshape}, SQUEEZE, Squeeze, DropsAxis, kSynonyms},
      {{kReshape}, EXPAND_DIMS, ExpandDims, AddsAxis, kSynonyms},
      {{kReshape}, RESHAPE, WriteReshape},
      {{kTranspose}, TRANSPOSE, WriteTranspose},
      {{kBroadcast}, FILL, Fill, OfOneElement, kSynonyms},
      {{kBroadcast}, TILE, Tile, nullptr, kOlderVersion},
      {{kBroadcast}, BROADCAST_TO, BroadcastTo},
      {{kSlice}, STRIDED_SLICE, StridedSlice, nullptr, kSynonyms},
      {{kSlice}, REVERSE_V2, Reverse, ReversesOneAxis},
      {{kSlice}, SLICE, WriteSlice, IsContiguous},
      {{kSlice}, STRIDED_SLICE, StridedSlice},
      {{kConcat}, PACK, Pack, HasUnitPieces, kSynonyms},
      {{kConcat}, CONCATENATION, Concatenation},
      {{kSplit}, UNPACK, Unpack, HasUnitPieces, kSynonyms},
      {{kSplit}, SPLIT, Split, HasEqualPieces},
      {{kSplit}, SPLIT_V, SplitV},
      {{kPad}, DYNAMIC_UPDATE_SLICE, PadAsUpdate, HasFill, kRareSynonyms},
      {{kPad}, MIRROR_PAD, MirrorPad, Mirrors},
      {{kPad}, PAD, Pad, FillsWithZero},
      {{kPad}, PADV2, PadV2, HasFill},
  });
  return kLowerings;
}

}  // namespace lockstep::tflite
