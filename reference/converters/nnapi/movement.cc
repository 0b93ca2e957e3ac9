#include <algorithm>
#include <ranges>
#include <utility>

#include "reference/converters/common/constants.h"
#include "reference/converters/nnapi/operators.h"
#include "specs/types/scalars.h"

namespace lockstep::nnapi::client {
namespace {

// The axis of size 1 that `longer` has beyond `shorter`, if that is all the difference.
std::optional<int64_t> ExtraUnitAxis(const Shape& shorter, const Shape& longer) {
  if (shorter.empty() || longer.size() != shorter.size() + 1) return std::nullopt;
  const int64_t axis = std::ranges::mismatch(shorter, longer).in1 - shorter.begin();
  if (!std::equal(shorter.begin() + axis, shorter.end(), longer.begin() + axis + 1)) return {};
  return axis;
}

TensorIndex WriteExpansion(Emitter& e, int64_t axis) {
  Argument place = Int(e.Spells(Respelling::kNegativeAxes) ? axis - e.y.rank() : axis);
  if (e.Spells(Respelling::kComputedShapes) && axis == e.x.rank()) {
    place = e.Emit(OperationCode::kRank, {e[0]}, {DType::kI32});
  }
  return e.Emit(OperationCode::kExpandDims, {e[0], place}, e.y);
}

Results WriteReshape(Emitter& e) {
  if (e.Spells(Respelling::kSynonyms)) {
    if (const auto axis = ExtraUnitAxis(e.x.shape, e.y.shape)) return {WriteExpansion(e, *axis)};
    const auto axis = ExtraUnitAxis(e.y.shape, e.x.shape);
    if (axis && kMovable.plain.contains(e.x.dtype)) {
      const bool implied =
          e.Spells(Respelling::kImpliedSizes) && !std::ranges::contains(e.y.shape, 1);
      const OperandSpec axes = implied ? OmittedList() : List({e.Axis(*axis)});
      return {e.Emit(OperationCode::kSqueeze, {e[0], axes}, e.y)};
    }
  }
  Shape shape = Lifted(e.y.shape);
  if (e.Spells(Respelling::kImpliedSizes)) *std::ranges::max_element(shape) = -1;
  return {e.Emit(OperationCode::kReshape, {e[0], List(shape)}, e.y)};
}

Results WriteTranspose(Emitter& e) {
  return {e.AddTranspose(e[0], e.attributes.List(Attr::kPermutation))};
}

Results WriteBroadcast(Emitter& e) {
  const Shape shape = Lifted(e.y.shape);
  if (e.ConstantOf(0) && e.x.element_count() == 1 && kRealsOrWords.plain.contains(e.x.dtype)) {
    return {e.Emit(OperationCode::kFill, {List(shape), ScalarOf(*e.ConstantOf(0))}, e.y)};
  }
  TensorIndex x = e[0];
  Shape from = Lifted(e.x.shape);
  while (from.size() < shape.size()) {
    from.insert(from.begin(), 1);
    x = e.Emit(OperationCode::kExpandDims, {x, Int(0)}, e.x.WithShape(from));
  }
  const Ints multiples(std::from_range, std::views::zip_transform(std::divides(), shape, from));
  return {e.Emit(OperationCode::kTile, {x, List(multiples)}, e.y)};
}

Ints StepsOf(const Site& site) {
  const Ints& steps = site.attributes.List(Attr::kSteps);
  return steps.empty() ? Ints(site.x.rank(), 1) : steps;
}

bool HasUnitSteps(const Site& site) {
  return std::ranges::count(StepsOf(site), 1) == site.x.rank();
}

std::optional<int64_t> OnlyReversedAxis(const Site& site) {
  const Ints steps = StepsOf(site);
  const auto reversed = std::ranges::find(steps, -1);
  const bool only = site.y == site.x && reversed != steps.end() &&
                    std::ranges::count(steps, 1) == site.x.rank() - 1;
  return only ? std::optional(reversed - steps.begin()) : std::nullopt;
}

bool CanStride(const Site& site) { return site.x.dtype != DType::kI32 && site.x.rank() <= 4; }

TensorIndex WriteStridedSlice(Emitter& e) {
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
    if (size == 1 && e.Spells(Respelling::kRareSynonyms)) {
      shrink_mask |= bit;
      steps[axis] = 1;
    } else {
      shrunk.push_back(size);
    }
    const bool forwards = steps[axis] > 0;
    const bool implied = e.Spells(Respelling::kImpliedSizes) && (shrink_mask & bit) == 0;
    end.push_back(begin[axis] + (size - 1) * steps[axis] + (forwards ? 1 : -1));
    // An end of -1 would count from the back.
    if (end.back() < 0 || (implied && end.back() == length)) end_mask |= bit;
    if (implied && begin[axis] == (forwards ? 0 : length - 1)) begin_mask |= bit;
    if (e.Spells(Respelling::kNegativeAxes)) begin[axis] -= length;
  }
  const Arguments arguments = {
      e[0], List(begin), List(end), List(steps), Int(begin_mask), Int(end_mask), Int(shrink_mask)};
  return e.Reshaped(e.Emit(OperationCode::kStridedSlice, arguments, e.y.WithShape(shrunk)),
                    e.y.shape);
}

Results WriteSlice(Emitter& e) {
  if (CanStride(e) && e.Spells(Respelling::kSynonyms)) return {WriteStridedSlice(e)};
  if (const auto axis = OnlyReversedAxis(e)) {
    return {e.Emit(OperationCode::kReverse, {e[0], List({*axis})}, e.y)};
  }
  if (!HasUnitSteps(e)) return {WriteStridedSlice(e)};
  const Ints& starts = e.attributes.List(Attr::kStarts);
  Ints sizes = e.y.shape;
  for (auto [size, start, length] : std::views::zip(sizes, starts, e.x.shape)) {
    if (e.Spells(Respelling::kImpliedSizes) && start + size == length) size = -1;
  }
  return {e.Emit(OperationCode::kSlice, {e[0], List(starts), List(sizes)}, e.y)};
}

UnsupportedReason ToSlice(const Site& site) {
  return Unless(CanStride(site) || HasUnitSteps(site) || OnlyReversedAxis(site),
                "steps need a rank of at most 4, and no i32");
}

bool CanPack(const Site& site) {
  const auto is_alike = [&](ValueId id) { return site.graph.TypeOf(id) == site.x; };
  return site.x.rank() < 4 && std::ranges::all_of(site.node.operands, is_alike);
}

Results WriteConcat(Emitter& e) {
  const int64_t axis = e.attributes.Int(Attr::kAxis);
  Arguments arguments;
  for (size_t k = 0; k < e.node.operands.size(); ++k) arguments.emplace_back(e[k]);
  if (e.x.dtype == DType::kI32 || (CanPack(e) && e.Spells(Respelling::kSynonyms))) {
    Shape packed = e.x.shape;
    packed.insert(packed.begin() + axis, std::ssize(arguments));
    arguments.insert(arguments.begin(), Int(axis));
    return {e.Reshaped(e.Emit(OperationCode::kPack, arguments, e.x.WithShape(packed)), e.y.shape)};
  }
  arguments.emplace_back(Int(axis));
  return {e.Emit(OperationCode::kConcatenation, arguments, e.y)};
}

UnsupportedReason ToConcat(const Site& site) {
  return Unless(site.x.dtype != DType::kI32 || CanPack(site), "it can only stack i32");
}

Results WriteSplit(Emitter& e) {
  const std::vector<TensorType> pieces(e.node.results.size(), e.y);
  const int64_t axis = e.Axis(e.attributes.Int(Attr::kAxis));
  return e.EmitMany(OperationCode::kSplit, {e[0], Int(axis), Int(std::ssize(pieces))}, pieces);
}

UnsupportedReason ToSplit(const Site& site) {
  const auto [least, most] = std::ranges::minmax(site.attributes.List(Attr::kSizes));
  return Unless(least == most, "its pieces have one size");
}

Results WritePad(Emitter& e) {
  const OperandSpec pads = PadPairs(e.attributes.List(Attr::kPads));
  const auto mode = e.attributes.Chosen<PadMode>(Attr::kMode);
  if (mode != PadMode::kConstant) {
    const MirrorMode mirror =
        mode == PadMode::kReflect ? MirrorMode::kReflect : MirrorMode::kSymmetric;
    return {e.Emit(OperationCode::kMirrorPad, {e[0], pads, Int(std::to_underlying(mirror))}, e.y)};
  }
  const Tensor& fill = *e.ConstantOf(1);
  const int64_t zero = e.x.quantization ? e.x.quantization->zero_points.front() : 0;
  const bool is_zero = fill == MakeTensor(fill.type(), std::vector{static_cast<double>(zero)});
  if (is_zero && !e.Spells(Respelling::kSynonyms)) {
    return {e.Emit(OperationCode::kPad, {e[0], pads}, e.y)};
  }
  return {e.Emit(OperationCode::kPadV2, {e[0], pads, ScalarOf(fill)}, e.y)};
}

UnsupportedReason ToPad(const Site& site) {
  const auto mode = site.attributes.Chosen<PadMode>(Attr::kMode);
  if (mode == PadMode::kReflect || mode == PadMode::kSymmetric) return std::nullopt;
  if (mode != PadMode::kConstant) return "it has no such mode";
  if (!site.ConstantOf(1)) return "it cannot make a scalar of a tensor";
  return Unless(CanStride(site), "a constant fill needs a rank of at most 4, and no i32");
}

// GATHER takes no negative index.
TensorIndex IndicesFromFront(Emitter& e, int64_t length) {
  const TensorType words = {DType::kI32, e.TypeOf(1).shape};
  if (const std::optional<Tensor>& constant = e.ConstantOf(1)) {
    std::vector<double> indices = ReadScalars<double>(*constant);
    for (double& index : indices) index += index < 0 ? static_cast<double>(length) : 0;
    return e.Constant(MakeTensor(words, indices));
  }
  const auto word = [&](int64_t value) { return e.Constant(IntegerTensor({value}, DType::kI32)); };
  const TensorIndex negative =
      e.Emit(OperationCode::kLess, {e[1], word(0)}, {DType::kBool, words.shape});
  const TensorIndex shifted = e.Emit(OperationCode::kAdd, {e[1], word(length), Int(0)}, words);
  return e.Emit(OperationCode::kSelect, {negative, shifted, e[1]}, words);
}

Results WriteGather(Emitter& e) {
  const int64_t axis = e.attributes.Int(Attr::kAxis);
  const TensorIndex indices = IndicesFromFront(e, e.x.shape[axis]);
  const Shape picked = Lifted(e.TypeOf(1).shape);
  TensorType result = e.x;
  result.shape.insert_range(result.shape.erase(result.shape.begin() + axis), picked);
  const bool looks_up =
      e.Spells(Respelling::kSynonyms) && axis == 0 && e.x.rank() >= 2 && picked.size() == 1;
  const TensorIndex y =
      looks_up ? e.Emit(OperationCode::kEmbeddingLookup, {indices, e[0]}, result)
               : e.Emit(OperationCode::kGather, {e[0], Int(e.Axis(axis)), indices}, result);
  return {e.Reshaped(y, e.y.shape)};
}

UnsupportedReason ToGather(const Site& site) {
  const int64_t rank = site.TypeOf(1).rank();
  return Unless(rank == 0 ? site.x.rank() <= 4 : rank <= 4 || site.ConstantOf(1).has_value(),
                "it cannot prepare the indices at this rank");
}

}  // namespace

std::span<const Operator> MovementOperators() {
  using enum Op;
  constexpr DataTypes kReshapable = {kMovableOrWords.plain | DTypeSet{DType::kI64}, kBytes};
  static constexpr auto kOperators = std::to_array<Operator>({
      {{kReshape}, kReshapable, 0, 4, WriteReshape},
      {{kTranspose}, kMovable, 1, 4, WriteTranspose},
      {{kBroadcast}, kMovableOrWords, 0, kMaxRank, WriteBroadcast},
      {{kSlice}, kMovableOrWords, 1, kMaxRank, WriteSlice, ToSlice},
      {{kConcat}, kMovableOrWords, 1, 4, WriteConcat, ToConcat},
      {{kSplit}, kMovableOrWords, 1, kMaxRank, WriteSplit, ToSplit},
      {{kPad}, kMovableOrWords, 1, kMaxRank, WritePad, ToPad},
      {{kGather}, kMovableOrWords, 1, kMaxRank, WriteGather, ToGather},
  });
  return kOperators;
}

}  // namespace lockstep::nnapi::client
