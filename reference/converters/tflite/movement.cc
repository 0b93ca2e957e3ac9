#include <algorithm>
#include <ranges>

#include "reference/converters/tflite/lowering.h"

namespace lockstep::tflite {
namespace {

// As converters write it for a model with open sizes: those that the data has are taken from it.
TensorIndex ComputedShape(const Emitter& e, const Shape& shape) {
  const TensorIndex known = e.ShapeOf(e.In(0));
  const Options one_entry = OptionsOf(wire::CreateStridedSliceOptions, 0, 0, 0, 0,
                                      /*shrink_axis_mask=*/1, false);
  Tensors sizes;
  for (int64_t size : shape) {
    const int64_t axis = std::ranges::find(e.x().shape, size) - e.x().shape.begin();
    sizes.push_back(axis == e.x().rank()
                        ? e.Int(size)
                        : e.Add({Code::STRIDED_SLICE, one_entry},
                                {known, e.List({axis}), e.List({axis + 1}), e.List({1})},
                                {DType::kI32, {}}));
  }
  return e.Add({Code::PACK, OptionsOf(wire::CreatePackOptions, shape.size(), 0)}, sizes,
               {DType::kI32, {std::ssize(shape)}});
}

Tensors WriteReshape(const Emitter& e) {
  Shape shape = e.y().shape;
  if (e.Spells(Respelling::kImpliedSizes) && !shape.empty() && e.y().element_count() > 0) {
    shape.back() = -1;
  }
  const Options options = ListOption(wire::CreateReshapeOptionsDirect, shape);
  // As an option, [0] would mean a scalar.
  if (e.Spells(Respelling::kOldestVersion) && shape != Shape{0}) return e.Own({e.In(0)}, options);
  if (e.Spells(Respelling::kComputedShapes) && !shape.empty()) {
    return e.Own({e.In(0), ComputedShape(e, shape)});
  }
  return e.Own({e.In(0), e.List(shape)}, options);
}

// The axis of size 1 that `longer` has and `shorter` lacks, if that is all their difference.
std::optional<int64_t> ExtraAxis(const Shape& longer, const Shape& shorter) {
  const int64_t axis = std::ranges::mismatch(longer, shorter).in1 - longer.begin();
  const bool fits = longer.size() == shorter.size() + 1 && longer[axis] == 1 &&
                    std::equal(shorter.begin() + axis, shorter.end(), longer.begin() + axis + 1);
  return fits ? std::optional(axis) : std::nullopt;
}

UnsupportedReason DropsAxis(const Site& site) {
  return Unless(ExtraAxis(site.x().shape, site.y().shape).has_value(), "it drops no axis");
}

Tensors Squeeze(const Emitter& e) {
  const int64_t axis = e.Spelled(*ExtraAxis(e.x().shape, e.y().shape));
  return e.Own({e.In(0)}, ListOption(wire::CreateSqueezeOptionsDirect, {axis}));
}

UnsupportedReason AddsAxis(const Site& site) {
  return Unless(ExtraAxis(site.y().shape, site.x().shape).has_value(), "it adds no axis");
}

Tensors ExpandDims(const Emitter& e) {
  const int64_t axis = *ExtraAxis(e.y().shape, e.x().shape);
  return e.Own({e.In(0), e.Int(e.Spells(Respelling::kNegativeAxes) ? axis - e.y().rank() : axis)});
}

Tensors WriteTranspose(const Emitter& e) {
  // LiteRT's TRANSPOSE leaves a scalar's result unwritten.
  if (e.x().rank() == 0) return {e.Relabel(e.In(0), e.y())};
  return {e.listing.AddTranspose(e.In(0), e.attributes().List(Attr::kPermutation))};
}

Tensors BroadcastTo(const Emitter& e) {
  TensorIndex shape = e.List(e.y().shape);
  if (e.Spells(Respelling::kComputedShapes) && e.variant.Has(Code::BROADCAST_ARGS)) {
    shape = e.Add({Code::BROADCAST_ARGS}, {e.ShapeOf(e.In(0)), shape}, e.TypeOf(shape));
  }
  return e.Own({e.In(0), shape});
}

UnsupportedReason OfOneElement(const Site& site) {
  return Unless(site.x().element_count() == 1, "it has several values");
}

Tensors Fill(const Emitter& e) { return e.Own({e.List(e.y().shape), e.Reshape(e.In(0), {})}); }

Tensors Tile(const Emitter& e) {
  Shape from = e.x().shape;
  from.insert(from.begin(), e.y().rank() - e.x().rank(), 1);
  Ints multiples = e.y().shape;
  for (auto [multiple, size] : std::views::zip(multiples, from))
    multiple = size == 1 ? multiple : 1;
  return e.Own({e.Reshape(e.In(0), from), e.List(multiples)});
}

Ints StepsOf(const Site& site) {
  const Ints& steps = site.attributes().List(Attr::kSteps);
  return steps.empty() ? Ints(site.x().rank(), 1) : steps;
}

// The start of an empty slice may be anywhere.
Ints StartsOf(const Site& site) {
  Ints starts = site.attributes().List(Attr::kStarts);
  for (auto [start, size] : std::views::zip(starts, site.y().shape)) start = size == 0 ? 0 : start;
  return starts;
}

UnsupportedReason IsContiguous(const Site& site) {
  return Unless(std::ranges::count(StepsOf(site), 1) == site.x().rank(), "it has steps");
}

Tensors WriteSlice(const Emitter& e) {
  const Ints starts = StartsOf(e);
  Ints sizes = e.y().shape;
  for (auto [size, start, length] : std::views::zip(sizes, starts, e.x().shape)) {
    if (e.Spells(Respelling::kImpliedSizes) && start + size == length) size = -1;
  }
  return e.Own({e.In(0), e.List(starts), e.List(sizes)});
}

UnsupportedReason ReversesOneAxis(const Site& site) {
  const Ints steps = StepsOf(site);
  return Unless(site.x() == site.y() && std::ranges::count(steps, -1) == 1 &&
                    std::ranges::count(steps, 1) == site.x().rank() - 1,
                "it is no reversal");
}

Tensors Reverse(const Emitter& e) {
  const Ints steps = StepsOf(e);
  return e.Own({e.In(0), e.List({e.Spelled(std::ranges::find(steps, -1) - steps.begin())})});
}

Tensors StridedSlice(const Emitter& e) {
  const Ints steps = StepsOf(e);
  Ints begin = StartsOf(e);
  Ints end = begin;
  const bool masks = e.Spells(Respelling::kImpliedSizes);
  const bool relative = e.Spells(Respelling::kRareSynonyms) && !masks &&
                        std::ranges::all_of(steps, [](int64_t step) { return step > 0; });
  int32_t begin_mask = 0;
  int32_t end_mask = 0;
  for (const auto& [axis, length] : std::views::enumerate(e.x().shape)) {
    const int64_t size = e.y().shape[axis];
    if (size == 0) continue;
    const bool forwards = steps[axis] > 0;
    end[axis] += (size - 1) * steps[axis] + (forwards ? 1 : -1);
    if (masks && begin[axis] == (forwards ? 0 : length - 1)) begin_mask |= 1 << axis;
    if (masks && end[axis] == (forwards ? length : -1)) end_mask |= 1 << axis;
    // An end of -1 would count from the back.
    if (end[axis] < 0) end[axis] -= length;
    if (relative) end[axis] -= begin[axis];
    if (e.Spells(Respelling::kNegativeAxes)) begin[axis] -= length;
  }
  return e.Own({e.In(0), e.List(begin), e.List(end), e.List(steps)},
               OptionsOf(wire::CreateStridedSliceOptions, begin_mask, end_mask, 0, 0, 0, relative),
               relative ? 8 : 1);
}

Tensors Concatenation(const Emitter& e) {
  return e.Own(e.Inputs(),
               OptionsOf(wire::CreateConcatenationOptions, e.Spelled(e.axis()), e.activation));
}

Shape WithoutAxis(Shape shape, int64_t axis) {
  shape.erase(shape.begin() + axis);
  return shape;
}

// Of a concat or a split.
UnsupportedReason HasUnitPieces(const Site& site) {
  const auto is_unit = [&](ValueId id) { return site.graph.TypeOf(id).shape[site.axis()] == 1; };
  return Unless(std::ranges::all_of(
                    site.node.op == Op::kConcat ? site.node.operands : site.node.results, is_unit),
                "a piece is thicker than 1");
}

Tensors Pack(const Emitter& e) {
  Tensors pieces = e.Inputs();
  for (TensorIndex& piece : pieces) piece = e.Reshape(piece, WithoutAxis(e.y().shape, e.axis()));
  return e.Own(pieces, OptionsOf(wire::CreatePackOptions, pieces.size(), e.Spelled(e.axis())));
}

Tensors Unpack(const Emitter& e) {
  const size_t count = e.node.results.size();
  Tensors pieces =
      e.AddMany({e.code, OptionsOf(wire::CreateUnpackOptions, count, e.Spelled(e.axis()))},
                {e.In(0)}, std::vector(count, e.x().WithShape(WithoutAxis(e.x().shape, e.axis()))));
  for (TensorIndex& piece : pieces) piece = e.Reshape(piece, e.y().shape);
  return pieces;
}

UnsupportedReason HasEqualPieces(const Site& site) {
  const Ints& sizes = site.attributes().List(Attr::kSizes);
  return Unless(std::ranges::count(sizes, sizes.front()) == std::ssize(sizes), "the pieces differ");
}

Tensors Split(const Emitter& e) {
  return e.Own({e.Int(e.Spelled(e.axis())), e.In(0)},
               OptionsOf(wire::CreateSplitOptions, e.node.results.size()));
}

Tensors SplitV(const Emitter& e) {
  Ints sizes = e.attributes().List(Attr::kSizes);
  if (e.Spells(Respelling::kImpliedSizes)) sizes[sizes.size() / 2] = -1;
  return e.Own({e.In(0), e.List(sizes), e.Int(e.Spelled(e.axis()))},
               OptionsOf(wire::CreateSplitVOptions, sizes.size()));
}

TensorIndex PadPairs(const Emitter& e) {
  const Tensor by_end =
      IntegerTensor(e.attributes().List(Attr::kPads), DType::kI32, Shape{2, e.x().rank()});
  return e.listing.AddConstant(Transposed(by_end, {1, 0}));
}

PadMode ModeOf(const Site& site) { return site.attributes().Chosen<PadMode>(Attr::kMode); }

UnsupportedReason HasFill(const Site& site) {
  return Unless(ModeOf(site) == PadMode::kConstant, "it pads only with a constant or a mirror");
}

UnsupportedReason FillsWithZero(const Site& site) {
  const std::optional<Quantization>& quantization = site.x().quantization;
  const Tensor zero = IntegerTensor({quantization ? quantization->zero_points.front() : 0},
                                    site.x().dtype, Shape());
  return Unless(!HasFill(site) && site.constant(1) &&
                    std::ranges::equal(site.constant(1)->bytes(), zero.bytes()),
                "the fill is not zero");
}

Tensors Pad(const Emitter& e) { return e.Own({e.In(0), PadPairs(e)}); }

Tensors PadV2(const Emitter& e) { return e.Own({e.In(0), PadPairs(e), e.In(1)}); }

Tensors PadAsUpdate(const Emitter& e) {
  const Ints& pads = e.attributes().List(Attr::kPads);
  const TensorIndex filled = e.Add({Code::FILL}, {e.List(e.y().shape), e.In(1)}, e.y());
  return e.Own({filled, e.In(0), e.List({pads.begin(), pads.begin() + e.x().rank()})});
}

UnsupportedReason Mirrors(const Site& site) {
  return Unless(ModeOf(site) == PadMode::kReflect || ModeOf(site) == PadMode::kSymmetric,
                "it does not mirror");
}

Tensors MirrorPad(const Emitter& e) {
  using enum wire::MirrorPadMode;
  return e.Own({e.In(0), PadPairs(e)},
               OptionsOf(wire::CreateMirrorPadOptions,
                         ModeOf(e) == PadMode::kReflect ? REFLECT : SYMMETRIC));
}

}  // namespace

std::span<const Lowering> MovementLowerings() {
  using enum Code;
  using enum Op;
  using enum Respelling;
  static constexpr auto kLowerings = std::to_array<Lowering>({
      {kReshape, SQUEEZE, Squeeze, DropsAxis, kSynonyms},
      {kReshape, EXPAND_DIMS, ExpandDims, AddsAxis, kSynonyms},
      {kReshape, RESHAPE, WriteReshape},
      {kTranspose, TRANSPOSE, WriteTranspose},
      {kBroadcast, FILL, Fill, OfOneElement, kSynonyms},
      {kBroadcast, TILE, Tile, nullptr, kOlderVersion},
      {kBroadcast, BROADCAST_TO, BroadcastTo},
      {kSlice, STRIDED_SLICE, StridedSlice, nullptr, kSynonyms},
      {kSlice, REVERSE_V2, Reverse, ReversesOneAxis},
      {kSlice, SLICE, WriteSlice, IsContiguous},
      {kSlice, STRIDED_SLICE, StridedSlice},
      {kConcat, PACK, Pack, HasUnitPieces, kSynonyms},
      {kConcat, CONCATENATION, Concatenation},
      {kSplit, UNPACK, Unpack, HasUnitPieces, kSynonyms},
      {kSplit, SPLIT, Split, HasEqualPieces},
      {kSplit, SPLIT_V, SplitV},
      {kPad, DYNAMIC_UPDATE_SLICE, PadAsUpdate, HasFill, kRareSynonyms},
      {kPad, MIRROR_PAD, MirrorPad, Mirrors},
      {kPad, PAD, Pad, FillsWithZero},
      {kPad, PADV2, PadV2, HasFill},
  });
  return kLowerings;
}

}  // namespace lockstep::tflite
