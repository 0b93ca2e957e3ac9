#include <algorithm>
#include <ranges>
#include <utility>

#include "reference/converters/common/constants.h"
#include "reference/converters/nnapi/operators.h"
#include "specs/types/scalars.h"

namespace lockstep::nnapi::client {
namespace {

TensorIndex WriteExpansion(const Emitter& e, int64_t axis) {
  Argument place = Int(e.Axis(axis, e.y.rank()));
  if (e.Uses(Respelling::kComputedShapes) && axis == e.x.rank()) {
    place = e.Emit(OperationCode::kRank, {e.In(0)}, {DType::kI32});
  }
  return e.Emit(OperationCode::kExpandDims, {e.In(0), place}, e.y);
}

Tensors WriteReshape(const Emitter& e) {
  if (e.Uses(Respelling::kSynonyms) && e.x.rank() > 0 && e.y.rank() > 0) {
    if (const auto axis = ExtraUnitAxis(e.y.shape, e.x.shape)) return {WriteExpansion(e, *axis)};
    const auto axis = ExtraUnitAxis(e.x.shape, e.y.shape);
    if (axis && kMovable.plain.contains(e.x.dtype)) {
      const bool implied =
          e.Uses(Respelling::kImpliedSizes) && !std::ranges::contains(e.y.shape, 1);
      const OperandSpec axes = implied ? OmittedList() : List({e.Axis(*axis)});
      return {e.Emit(OperationCode::kSqueeze, {e.In(0), axes}, e.y)};
    }
  }
  Shape shape = AtLeastRankOne(e.y.shape);
  if (e.Uses(Respelling::kImpliedSizes)) *std::ranges::max_element(shape) = -1;
  return {e.Emit(OperationCode::kReshape, {e.In(0), List(shape)}, e.y)};
}

Tensors WriteTranspose(const Emitter& e) {
  return {e.model.AddTranspose(e.In(0), e.attributes.List(Attr::kPermutation))};
}

Tensors WriteBroadcast(const Emitter& e) {
  const Shape shape = AtLeastRankOne(e.y.shape);
  if (e.ConstantOf(0) && e.x.element_count() == 1 && kRealsOrWords.plain.contains(e.x.dtype)) {
    return {e.Emit(OperationCode::kFill, {List(shape), ScalarParameter(*e.ConstantOf(0))}, e.y)};
  }
  TensorIndex x = e.In(0);
  Shape from = AtLeastRankOne(e.x.shape);
  while (from.size() < shape.size()) {
    from.insert(from.begin(), 1);
    x = e.Emit(OperationCode::kExpandDims, {x, Int(0)}, e.x.WithShape(from));
  }
  const Ints multiples(std::from_range, std::views::zip_transform(std::divides(), shape, from));
  return {e.Emit(OperationCode::kTile, {x, List(multiples)}, e.y)};
}

bool CanStride(const NodeView& v) { return v.x.dtype != DType::kI32 && v.x.rank() <= 4; }

TensorIndex WriteStridedSlice(const Emitter& e) {
  Ints begin = e.attributes.List(Attr::kStarts);
  Ints steps = StepsOf(e);
  Ints end;
  int64_t begin_mask = 0;
  int64_t end_mask = 0;
  int64_t shrink_mask = 0;
  Shape shrunk;
  for (const auto& [axis, size] : std::views::enumerate(e.y.shape)) {
    const int64_t length = e.x.shape[axis];
    const int64_t bit = int64_t{1} << axis;
    if (size == 1 && e.Uses(Respelling::kRareSynonyms)) {
      shrink_mask |= bit;
      steps[axis] = 1;
    } else {
      shrunk.push_back(size);
    }
    const bool forwards = steps[axis] > 0;
    const bool implied = e.Uses(Respelling::kImpliedSizes) && (shrink_mask & bit) == 0;
    end.push_back(begin[axis] + (size - 1) * steps[axis] + (forwards ? 1 : -1));
    // An end of -1 would count from the back.
    if (end.back() < 0 || (implied && end.back() == length)) end_mask |= bit;
    if (implied && begin[axis] == (forwards ? 0 : length - 1)) begin_mask |= bit;
    if (e.Uses(Respelling::kNegativeAxes)) begin[axis] -= length;
  }
  const Arguments arguments = {e.In(0),         List(begin),   List(end),       List(steps),
                               Int(begin_mask), Int(end_mask), Int(shrink_mask)};
  return e.Reshaped(e.Emit(OperationCode::kStridedSlice, arguments, e.y.WithShape(shrunk)),
                    e.y.shape);
}

Tensors WriteSlice(const Emitter& e) {
  if (CanStride(e) && e.Uses(Respelling::kSynonyms)) return {WriteStridedSlice(e)};
  if (const auto axis = OnlyReversedAxis(e)) {
    return {e.Emit(OperationCode::kReverse, {e.In(0), List({*axis})}, e.y)};
  }
  if (!HasUnitSteps(e)) return {WriteStridedSlice(e)};
  const Ints& starts = e.attributes.List(Attr::kStarts);
  return {e.Emit(OperationCode::kSlice, {e.In(0), List(starts), List(SliceSizes(e, starts))}, e.y)};
}

UnsupportedReason CheckSlice(const NodeView& v) {
  return Unless(CanStride(v) || HasUnitSteps(v) || OnlyReversedAxis(v),
                "steps need a rank of at most 4, and no i32");
}

bool CanPack(const NodeView& v) {
  const auto is_alike = [&](ValueId id) { return v.graph.TypeOf(id) == v.x; };
  return v.x.rank() < 4 && std::ranges::all_of(v.node.operands, is_alike);
}

Tensors WriteConcat(const Emitter& e) {
  const int64_t axis = e.axis();
  Arguments arguments(e.operands.begin(), e.operands.end());
  if (e.x.dtype == DType::kI32 || (CanPack(e) && e.Uses(Respelling::kSynonyms))) {
    Shape packed = e.x.shape;
    packed.insert(packed.begin() + axis, std::ssize(arguments));
    arguments.insert(arguments.begin(), Int(axis));
    return {e.Reshaped(e.Emit(OperationCode::kPack, arguments, e.x.WithShape(packed)), e.y.shape)};
  }
  arguments.emplace_back(Int(axis));
  return {e.Emit(OperationCode::kConcatenation, arguments, e.y)};
}

UnsupportedReason CheckConcat(const NodeView& v) {
  return Unless(v.x.dtype != DType::kI32 || CanPack(v), "it can only stack i32");
}

Tensors WriteSplit(const Emitter& e) {
  const std::vector<TensorType> pieces(e.node.results.size(), e.y);
  const int64_t axis = e.Axis(e.axis());
  return e.EmitMany(OperationCode::kSplit, {e.In(0), Int(axis), Int(std::ssize(pieces))}, pieces);
}

UnsupportedReason CheckSplit(const NodeView& v) {
  const auto [least, most] = std::ranges::minmax(v.attributes.List(Attr::kSizes));
  return Unless(least == most, "its pieces have one size");
}

Tensors WritePad(const Emitter& e) {
  const OperandSpec pads = PadPairs(e.attributes.List(Attr::kPads));
  const auto mode = e.attributes.Chosen<PadMode>(Attr::kMode);
  if (mode != PadMode::kConstant) {
    const MirrorMode mirror =
        mode == PadMode::kReflect ? MirrorMode::kReflect : MirrorMode::kSymmetric;
    return {
        e.Emit(OperationCode::kMirrorPad, {e.In(0), pads, Int(std::to_underlying(mirror))}, e.y)};
  }
  const Tensor& fill = *e.ConstantOf(1);
  const int64_t zero = e.x.quantization ? e.x.quantization->zero_points.front() : 0;
  const bool is_zero = fill == MakeTensor(fill.type(), std::vector{static_cast<double>(zero)});
  if (is_zero && !e.Uses(Respelling::kSynonyms)) {
    return {e.Emit(OperationCode::kPad, {e.In(0), pads}, e.y)};
  }
  return {e.Emit(OperationCode::kPadV2, {e.In(0), pads, ScalarParameter(fill)}, e.y)};
}

UnsupportedReason CheckPad(const NodeView& v) {
  const auto mode = v.attributes.Chosen<PadMode>(Attr::kMode);
  if (mode == PadMode::kReflect || mode == PadMode::kSymmetric) return std::nullopt;
  if (mode != PadMode::kConstant) return "it has no such mode";
  if (!v.ConstantOf(1)) return "it cannot make a scalar of a tensor";
  return Unless(CanStride(v), "a constant fill needs a rank of at most 4, and no i32");
}

// GATHER takes no negative index.
TensorIndex IndicesFromFront(const Emitter& e, int64_t length) {
  const TensorType words = {DType::kI32, e.TypeOf(1).shape};
  if (const Tensor* constant = e.ConstantOf(1)) {
    std::vector<double> indices = ReadScalars<double>(*constant);
    for (double& index : indices) index += index < 0 ? static_cast<double>(length) : 0;
    return e.Constant(MakeTensor(words, indices));
  }
  const auto word = [&](int64_t value) { return e.Constant(IntegerTensor({value}, DType::kI32)); };
  const TensorIndex negative =
      e.Emit(OperationCode::kLess, {e.In(1), word(0)}, {DType::kBool, words.shape});
  const TensorIndex shifted = e.Emit(OperationCode::kAdd, {e.In(1), word(length), Int(0)}, words);
  return e.Emit(OperationCode::kSelect, {negative, shifted, e.In(1)}, words);
}

Tensors WriteGather(const Emitter& e) {
  const int64_t axis = e.axis();
  const TensorIndex indices = IndicesFromFront(e, e.x.shape[axis]);
  const Shape picked = AtLeastRankOne(e.TypeOf(1).shape);
  TensorType result = e.x;
  result.shape.insert_range(result.shape.erase(result.shape.begin() + axis), picked);
  const bool looks_up =
      e.Uses(Respelling::kSynonyms) && axis == 0 && e.x.rank() >= 2 && picked.size() == 1;
  const TensorIndex y =
      looks_up ? e.Emit(OperationCode::kEmbeddingLookup, {indices, e.In(0)}, result)
               : e.Emit(OperationCode::kGather, {e.In(0), Int(e.Axis(axis)), indices}, result);
  return {e.Reshaped(y, e.y.shape)};
}

UnsupportedReason CheckGather(const NodeView& v) {
  const int64_t rank = v.TypeOf(1).rank();
  return Unless(rank == 0 ? v.x.rank() <= 4 : rank <= 4 || v.ConstantOf(1) != nullptr,
                "it cannot prepare the indices at this rank");
}

}  // namespace

std::span<const Row> MovementLowerings() {
  using enum Op;
  constexpr DataTypes kReshapable = {kMovableOrWords.plain | DTypeSet{DType::kI64}, kBytes};
  static constexpr auto kLowerings = std::to_array<Row>({
      {{kReshape}, {kReshapable, 0, 4}, WriteReshape},
      {{kTranspose}, {kMovable, 1, 4}, WriteTranspose},
      {{kBroadcast}, {kMovableOrWords, 0, kMaxRank}, WriteBroadcast},
      {{kSlice}, {kMovableOrWords, 1, kMaxRank}, WriteSlice, CheckSlice},
      {{kConcat}, {kMovableOrWords, 1, 4}, WriteConcat, CheckConcat},
      {{kSplit}, {kMovableOrWords, 1, kMaxRank}, WriteSplit, CheckSplit},
      {{kPad}, {kMovableOrWords, 1, kMaxRank}, WritePad, CheckPad},
      {{kGather}, {kMovableOrWords, 1, kMaxRank}, WriteGather, CheckGather},
  });
  return kLowerings;
}

}  // namespace lockstep::nnapi::client
