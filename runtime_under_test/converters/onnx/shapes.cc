// Operators that make constants, or that move elements about by shapes and axes alone.
#include <cmath>
#include <ranges>

#include "runtime_under_test/converters/common/term.h"
#include "runtime_under_test/converters/onnx/call.h"
#include "specs/ops/signature.h"

namespace lockstep::runtime::onnx_reader {
namespace {

ValueId ListConstant(Importer& to, const Ints& values) {
  return IntsConstant(to, values, {std::ssize(values)}, DType::kI64);
}

Values Constant(Call& call) {
  Importer& to = call.to;
  if (auto tensor = call.Find<Tensor>("value")) return {to.Constant(*std::move(tensor))};
  if (const auto list = call.Find<Ints>("value_ints")) return {ListConstant(to, *list)};
  if (const auto list = call.Find<Reals>("value_floats")) {
    return {RealsConstant(to, *list, {std::ssize(*list)}, DType::kF32)};
  }
  if (const auto real = call.Find<double>("value_float")) {
    return {RealsConstant(to, {*real}, {}, DType::kF32)};
  }
  if (call.Find<std::string>("value_string")) Fail("unsupported: type STRING");
  return {IntsConstant(to, {call.Int("value_int")}, {}, DType::kI64)};
}

Values ConstantOfShape(Call& call) {
  const ValueId value = call.to.Constant(call.Find<Tensor>("value").value_or(Tensor(TensorType{})));
  return {BroadcastTo(call.to, Reshape(call.to, value, {}), call.List("shape", 0))};
}

// Shapes are static, so whatever is computed from them is known without the inputs' values.
Values ShapeOf(Call& call) {
  const int64_t rank = call.rank();
  const auto place = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = place(call.Int("start", 0));
  const int64_t end = std::max(place(call.Int("end", rank)), start);
  const Shape shape = call.shape();
  return {ListConstant(call.to, {shape.begin() + start, shape.begin() + end})};
}

Values SizeOf(Call& call) {
  return {IntsConstant(call.to, {ElementCount(call.shape())}, {}, DType::kI64)};
}

Values Range(Call& call) {
  Importer& to = call.to;
  call.Ignore({"stash_type"});
  const auto scalar = [&](size_t i) { return Term(to, Widened(to, Reshape(to, call[i], {}))); };
  // Integers are subtracted as such, since f64 may not tell the two ends apart.
  const DType wide = kFloats.contains(call.dtype()) ? DType::kF64 : DType::kI64;
  const double span = to.KnownReal((scalar(1).As(wide) - scalar(0).As(wide)).id);
  const double count = std::max(std::ceil(span / to.KnownReal(call[2])), 0.0);
  if (!(count <= kMaxElements)) Fail("the range has {} elements", count);
  const Term steps = Term(to, Iota(to, static_cast<int64_t>(count))).As(scalar(0).dtype());
  return {(scalar(0) + steps * scalar(2)).As(call.dtype()).id};
}

Values ToShape(Call& call) {
  Shape shape = call.List("shape", 1);
  if (!call.Flag("allowzero")) {
    for (auto [axis, size] : std::views::enumerate(shape)) {
      if (size == 0) size = call.shape()[PositiveAxis(axis, call.rank())];
    }
  }
  return {Reshape(call.to, call[0], shape)};
}

Values Flatten(Call& call) {
  const Shape shape = call.shape();
  int64_t axis = call.Int("axis", 1);
  if (axis != call.rank()) axis = PositiveAxis(axis, call.rank());
  return {Reshape(
      call.to, call[0],
      {ElementCount(std::span(shape).first(axis)), ElementCount(std::span(shape).subspan(axis))})};
}

Values RemoveAxes(Call& call) {
  return {Squeeze(call.to, call[0], call.FindList("axes", 1).value_or(Ints()))};
}

Values InsertAxes(Call& call) { return {Unsqueeze(call.to, call[0], call.List("axes", 1))}; }

Values Permute(Call& call) {
  const Ints reversed(std::from_range, AllAxes(call.rank()) | std::views::reverse);
  return {Transpose(call.to, call[0], call.Find<Ints>("perm").value_or(reversed))};
}

Values Expand(Call& call) {
  const Shape wanted = call.List("shape", 1);
  const std::optional<Shape> shape = BroadcastShapes(call.shape(), wanted);
  if (!shape) Fail("cannot expand {} to {}", call.shape(), wanted);
  return {BroadcastTo(call.to, call[0], *shape)};
}

Values Repeat(Call& call) { return {Tile(call.to, call[0], call.List("repeats", 1))}; }

Values Concat(Call& call) {
  return {call.to.Add(Op::kConcat, call.Inputs(), {{Attr::kAxis, call.Axis({})}})};
}

Values Split(Call& call) {
  const int64_t axis = call.Axis(0);
  const auto count = static_cast<int64_t>(call.output_count);
  const int64_t pieces = call.Int("num_outputs", count);
  Ints sizes = call.FindList("split", 1).value_or(Ints());
  if (sizes.empty() && pieces == count) {
    // The last piece is the short one.
    const int64_t length = call.shape()[axis];
    for (int64_t i = 0, rest = length; i < count; ++i, rest -= sizes.back()) {
      sizes.push_back(std::min((length + count - 1) / count, rest));
    }
  }
  return call.to.AddNode(Op::kSplit, {call[0]}, {{Attr::kAxis, axis}, {Attr::kSizes, sizes}});
}

Values Cut(Call& call) {
  const Ints starts = call.List("starts", 1);
  const Ints ends = call.List("ends", 2);
  const Ints axes = call.FindList("axes", 3).value_or(AllAxes(std::ssize(starts)));
  const Ints steps = call.FindList("steps", 4).value_or(Ints(starts.size(), 1));
  const size_t count = PositiveAxes(axes, call.rank()).size();
  if (starts.size() != count || ends.size() != count || axes.size() != count ||
      steps.size() != count) {
    Fail("starts {}, ends {}, axes {} and steps {} do not match", starts, ends, axes, steps);
  }
  std::vector<AxisSlice> slices(call.rank());
  for (size_t i = 0; i < count; ++i) {
    const int64_t axis = PositiveAxis(axes[i], call.rank());
    // Unlike Python's, a backward slice that starts before the first element takes that one.
    slices[axis] = {std::max(starts[i], -call.shape()[axis]), ends[i], steps[i]};
  }
  return {Slice(call.to, call[0], slices)};
}

// A graph's pad repeats an axis once at most. ONNX's goes on, with the axis or with the axis and
// its mirror image. This takes the longer amounts out of `pads`.
ValueId WithLongPads(Importer& to, ValueId x, PadMode mode, Ints& pads) {
  const Shape shape = to.ShapeOf(x);
  for (const auto [axis, length] : std::views::enumerate(shape)) {
    int64_t& before = pads[axis];
    int64_t& after = pads[axis + std::ssize(shape)];
    const int64_t longest = std::max(before, after);
    if (length == 0 || longest <= LongestPad(mode, length) || longest > kMaxElements) continue;
    const auto period =
        static_cast<double>(mode == PadMode::kWrap ? length : std::max<int64_t>(2 * length - 2, 1));
    const Term all(to, Iota(to, before + length + after));
    Term places = Apply(Op::kRemainder, all - static_cast<double>(before), period);
    if (mode == PadMode::kReflect) places = Apply(Op::kMinimum, places, period - places);
    x = to.Add(Op::kGather, {x, places.id}, {{Attr::kAxis, axis}});
    before = after = 0;
  }
  return x;
}

Values Pad(Call& call) {
  Importer& to = call.to;
  const int64_t rank = call.rank();
  const Ints amounts = call.List("pads", 1);
  const Ints axes = call.FindList("axes", 3).value_or(AllAxes(rank));
  if (amounts.size() != 2 * axes.size()) Fail("pads {} for the axes {}", amounts, axes);
  // A negative amount crops.
  Ints pads(2 * rank);
  std::vector<AxisSlice> kept(rank);
  for (size_t i = 0; i < amounts.size(); ++i) {
    const int64_t axis = PositiveAxis(axes[i % axes.size()], rank);
    const bool at_end = i >= axes.size();
    if (amounts[i] < -call.shape()[axis]) Fail("pads {} crop more than {}", amounts, call.shape());
    pads[axis + (at_end ? rank : 0)] = std::max<int64_t>(amounts[i], 0);
    if (amounts[i] < 0 && at_end) kept[axis].stop = amounts[i];
    if (amounts[i] < 0 && !at_end) kept[axis].start = -amounts[i];
  }
  Values operands = {Slice(to, call[0], kept)};
  const auto mode =
      call.Choose<PadMode>("mode", {"constant", "reflect", "edge", "symmetric", "wrap"});
  const double fill = call.Real("value", 0);
  if (mode == PadMode::kWrap || mode == PadMode::kReflect)
    operands[0] = WithLongPads(to, operands[0], mode, pads);
  if (mode == PadMode::kConstant) {
    operands.push_back(call.Has(2) ? Reshape(to, call[2], {}) : ScalarLike(to, call[0], fill));
  }
  return {to.Add(Op::kPad, operands, {{Attr::kPads, pads}, {Attr::kMode, mode}})};
}

Values MoveBlocks(Call& call) {
  const bool blocks_first = call.Choose<int>("mode", {"DCR", "CRD"}) == 0;
  return {call.to.Add(
      call.op, {call[0]},
      {{Attr::kBlock, Ints(2, call.Int("blocksize"))}, {Attr::kBlocksFirst, blocks_first}})};
}

}  // namespace

std::span<const Operator> ShapeOperators() {
  static constexpr auto kTable = std::to_array<Operator>({
      {"Constant", 1, 0, 0, {}, Constant},
      {"ConstantOfShape", 9, 1, 1, {DType::kI64}, ConstantOfShape},
      {"Shape", 1, 1, 1, kAllDTypes, ShapeOf},
      {"Size", 1, 1, 1, kAllDTypes, SizeOf},
      {"Range", 11, 3, 3, kNumeric - kUnsigned, Range},
      {"Reshape", 1, 1, 2, kAllDTypes, ToShape},
      {"Flatten", 1, 1, 1, kAllDTypes, Flatten},
      {"Squeeze", 1, 1, 2, kAllDTypes, RemoveAxes},
      {"Unsqueeze", 1, 1, 2, kAllDTypes, InsertAxes},
      {"Transpose", 1, 1, 1, kAllDTypes, Permute},
      {"Expand", 8, 2, 2, kAllDTypes, Expand},
      {"Tile", 6, 2, 2, kAllDTypes, Repeat},
      {"Concat", 4, 1, kAnyNumber, kAllDTypes, Concat},
      {"Split", 2, 1, 2, kAllDTypes, Split},
      {"Slice", 1, 1, 5, kAllDTypes, Cut},
      {"Pad", 2, 1, 4, kAllDTypes, Pad},
      {"SpaceToDepth", 1, 1, 1, kAllDTypes, MoveBlocks, Op::kSpaceToDepth},
      {"DepthToSpace", 1, 1, 1, kAllDTypes, MoveBlocks, Op::kDepthToSpace},
  });
  return kTable;
}

}  // namespace lockstep::runtime::onnx_reader
