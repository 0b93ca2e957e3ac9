// The operators that rearrange, join and cut tensors, or make one from a shape.
#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "runtime_under_test/converters/mslite/operators.h"
#include "runtime_under_test/converters/mslite/tensors.h"

namespace lockstep::runtime::mslite {
namespace {

Ints AxesOf(const Call& call) { return ListOf(call.Get<msl::Axes>().axes()); }

// A size of 0 keeps that of x.
Values ReadReshape(Call& call) {
  const ValueId x = call.Operand(0);
  Shape shape = call.Integers(1);
  if (const TensorType type = call.to.TypeOf(x); type.element_count() > 0) {
    for (auto [size, old] : std::views::zip(shape, type.shape)) size = size == 0 ? old : size;
  }
  return {Reshape(call.to, x, std::move(shape))};
}

Values ReadFlatten(Call& call) {
  const ValueId x = call.Operand(0);
  const Shape shape = call.to.ShapeOf(x);
  const int64_t axis = PositiveAxis(call.Get<msl::Flatten>().axis(), std::ssize(shape));
  return {Reshape(call.to, x, {ElementCount(std::span(shape).first(axis)), -1})};
}

Values ReadSqueeze(Call& call) {
  const Ints axes = call.operand_count() == 2 ? call.Integers(1) : AxesOf(call);
  return {Squeeze(call.to, call.Operand(0), axes)};
}

Values ReadUnsqueeze(Call& call) {
  const Ints axes = call.operand_count() == 2 ? call.Integers(1) : AxesOf(call);
  return {Unsqueeze(call.to, call.Operand(0), axes)};
}

Values ReadTranspose(Call& call) { return {Transpose(call.to, call.Operand(0), call.Integers(1))}; }

// Either side may stretch, and a size of -1 keeps that of x.
Values ReadBroadcastTo(Call& call) {
  const ValueId x = call.Operand(0);
  const Shape old = call.to.ShapeOf(x);
  Shape given =
      call.operand_count() == 2 ? call.Integers(1) : ListOf(call.Get<msl::BroadcastTo>().shape());
  for (auto [size, old_size] : std::views::zip(given, old)) size = size == -1 ? old_size : size;
  return {BroadcastTo(call.to, x, BroadcastShapes(old, given).value_or(given))};
}

Values ReadTile(Call& call) {
  const ValueId x = call.Operand(0);
  const Ints stated = call.Integers(1);
  Ints axes = AxesOf(call);
  if (axes.empty()) axes.assign_range(std::views::iota(int64_t{0}, std::ssize(stated)));
  if (axes.size() != stated.size()) Fail("multiples {} for the axes {}", stated, axes);
  Ints multiples(call.to.RankOf(x), 1);
  for (const auto& [axis, multiple] : std::views::zip(axes, stated)) {
    multiples[PositiveAxis(axis, call.to.RankOf(x))] = multiple;
  }
  return {Tile(call.to, x, multiples)};
}

Values ReadConcat(Call& call) { return {AlongAxis(call, call.Get<msl::Axis>().axis())}; }

Values ReadStack(Call& call) {
  return {Stack(call.to, call.Operands(), call.Get<msl::Axis>().axis(), call.results.front())};
}

Values ReadUnstack(Call& call) {
  const ValueId x = call.Operand(0);
  const int64_t axis = PositiveAxis(call.Get<msl::Axis>().axis(), call.to.RankOf(x));
  if (call.to.ShapeOf(x)[axis] != std::ssize(call.results)) {
    Fail("it has {} outputs for axis {} of {}", call.results.size(), axis, call.to.TypeOf(x));
  }
  return Unstack(call.to, x, axis);
}

// With no sizes, all pieces but the last have one, rounded up. The last size may be -1.
Values ReadSplit(Call& call) {
  const auto& split = call.Get<msl::Split>();
  const ValueId x = call.Operand(0);
  const int64_t axis = PositiveAxis(split.axis(), call.to.RankOf(x));
  const int64_t length = call.to.ShapeOf(x)[axis];
  Ints sizes = call.operand_count() == 2 ? call.Integers(1) : ListOf(split.sizes());
  if (sizes.empty()) {
    const int64_t count = std::ssize(call.results);
    sizes.assign(count, (length + count - 1) / count);
    sizes.back() = -1;
  }
  if (sizes.back() == -1) {
    sizes.back() = length;
    for (int64_t size : sizes | std::views::take(sizes.size() - 1)) {
      sizes.back() -= std::clamp<int64_t>(size, 0, length);
    }
  }
  return call.to.AddNode(Op::kSplit, {x}, {{Attr::kAxis, axis}, {Attr::kSizes, sizes}});
}

Values ReadPad(Call& call) {
  constexpr std::array kByMode = {PadMode::kConstant, PadMode::kReflect, PadMode::kSymmetric};
  const auto& pad = call.Get<msl::Pad>();
  const auto mode = static_cast<uint8_t>(pad.mode());
  if (mode >= kByMode.size()) Fail("the mode {} is not supported", mode);
  Values operands = {call.Operand(0)};
  if (kByMode[mode] == PadMode::kConstant) {
    operands.push_back(call.operand_count() == 3 ? Reshape(call.to, call.Operand(2), {})
                                                 : ScalarLike(call.to, operands[0], pad.fill()));
  }
  return {
      call.Compute(Op::kPad, operands,
                   {{Attr::kPads, PadsFromPairs(call.Integers(1))}, {Attr::kMode, kByMode[mode]}})};
}

Values ReadShape(Call& call) {
  const Shape shape = call.to.ShapeOf(call.Operand(0));
  return {IntsConstant(call.to, shape, {std::ssize(shape)}, DType::kI32)};
}

Values ReadFill(Call& call) {
  return {BroadcastTo(call.to, Reshape(call.to, call.Operand(0), {}), call.Integers(1))};
}

Values ReadConstantOfShape(Call& call) {
  const auto& constant = call.Get<msl::ConstantOfShape>();
  const std::vector<double> value(std::from_range, ListOf(constant.value()));
  return {BroadcastTo(call.to, RealsConstant(call.to, value, {}, DTypeOfId(constant.data_type())),
                      call.Integers(0))};
}

template <int kValue>
Values ReadFullLike(Call& call) {
  return {FullLike(call.to, call.Real(0), kValue)};
}

}  // namespace

ValueId FullLike(Importer& to, ValueId x, double value) {
  return BroadcastTo(to, ScalarLike(to, x, value), to.ShapeOf(x));
}

ValueId AlongAxis(Call& call, int64_t axis) {
  const Values operands = call.Operands();
  return call.Compute(call.op, operands,
                      {{Attr::kAxis, PositiveAxis(axis, call.to.RankOf(operands.front()))}});
}

OperatorTable ShapeOperators() {
  using enum msl::Operator;
  static constexpr auto kTable = std::to_array<OperatorReader>({
      {ExpandDims, 2, 2, ReadUnsqueeze},
      {Flatten, 1, 1, ReadFlatten},
      {Reshape, 2, 2, ReadReshape},
      {Squeeze, 1, 2, ReadSqueeze},
      {Unsqueeze, 1, 1, ReadUnsqueeze},
      {Transpose, 2, 2, ReadTranspose},
      {BroadcastTo, 1, 2, ReadBroadcastTo},
      {TileFusion, 2, 2, ReadTile},
      {Concat, 1, kAnyNumber, ReadConcat, Op::kConcat},
      {Stack, 1, kAnyNumber, ReadStack},
      {Split, 1, 2, ReadSplit},
      {Unstack, 1, 1, ReadUnstack},
      {PadFusion, 2, 3, ReadPad},
      {Shape, 1, 1, ReadShape},
      {ConstantOfShape, 1, 1, ReadConstantOfShape},
      {Fill, 2, 2, ReadFill},
      {OnesLike, 1, 1, ReadFullLike<1>},
      {ZerosLike, 1, 1, ReadFullLike<0>},
  });
  return kTable;
}

}  // namespace lockstep::runtime::mslite
