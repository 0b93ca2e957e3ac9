#include "runtime_under_test/converters/common/movement.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <utility>

#include "specs/ops/signature.h"
#include "specs/types/number_format.h"

namespace lockstep::runtime {
namespace {

Ints AxesInOrder(int64_t rank) { return {std::from_range, std::views::iota(int64_t{0}, rank)}; }

ValueId FoldedIfConstant(Importer& to, Op op, ValueId x, Attributes attributes) {
  const ValueId result = to.Add(op, {x}, std::move(attributes));
  return to.IsConstant(x) ? to.Constant(to.Known(result), to.NameOf(x)) : result;
}

// The operand of a node that is undone by the next, or else the value itself.
ValueId Before(const Importer& to, ValueId x, Op op) {
  const Node* node = to.ProducerOf(x);
  return node && node->op == op ? node->operands.front() : x;
}

ValueId ConvertedConstant(Importer& to, Tensor wide, DType dtype, Overflow overflow) {
  const bool same = wide.dtype() == dtype;
  const ValueId x = to.Constant(std::move(wide));
  return same ? x : to.Constant(to.Known(Cast(to, x, dtype, overflow)));
}

// The axis of `shape` that has the same elements before, on and after it as `axis` has in x.
int64_t SurvivingAxis(const TensorType& x, const Shape& shape) {
  const int64_t axis = *x.quantization->axis;
  const int64_t outer = ElementCount(std::span(x.shape).first(axis));
  for (int64_t i = 0; i < std::ssize(shape); ++i) {
    if (shape[i] == x.shape[axis] && ElementCount(std::span(shape).first(i)) == outer) return i;
  }
  Fail("the shape {} loses the quantised axis of {}", shape, x);
}

ValueId Rearranged(Importer& to, Op op, ValueId x, Attributes attributes, auto new_axis) {
  std::optional<Quantization> quantization = to.TypeOf(x).quantization;
  if (!quantization || !quantization->axis) {
    return FoldedIfConstant(to, op, x, std::move(attributes));
  }
  quantization->axis = new_axis(*quantization->axis);
  const ValueId stored = Reinterpret(to, x, std::nullopt);
  return Reinterpret(to, FoldedIfConstant(to, op, stored, std::move(attributes)), quantization);
}

}  // namespace

int64_t PositiveAxis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank) Fail("there is no axis {} at rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

Ints PositiveAxes(const Ints& axes, int64_t rank) {
  std::set<int64_t> positive;
  for (int64_t axis : axes) positive.insert(PositiveAxis(axis, rank));
  return {std::from_range, positive};
}

ValueId IntsConstant(Importer& to, const Ints& values, Shape shape, DType dtype) {
  return ConvertedConstant(
      to, Tensor({DType::kI64, std::move(shape)}, std::as_bytes(std::span(values))), dtype,
      Overflow::kWrap);
}

ValueId RealsConstant(Importer& to, const std::vector<double>& values, Shape shape, DType dtype) {
  return ConvertedConstant(
      to, Tensor({DType::kF64, std::move(shape)}, std::as_bytes(std::span(values))), dtype,
      Overflow::kSaturate);
}

ValueId ScalarLike(Importer& to, ValueId like, double value) {
  const auto [dtype, shape, quantization] = to.TypeOf(like);
  if (quantization) {
    // In f32, and ties away from zero, as TFLite places the bounds of a fused activation.
    value = std::round(static_cast<float>(value) / quantization->scales.front()) +
            static_cast<double>(quantization->zero_points.front());
  }
  return Reinterpret(to, RealsConstant(to, {value}, {}, dtype), quantization);
}

ValueId Cast(Importer& to, ValueId x, DType dtype, Overflow overflow) {
  if (to.DTypeOf(x) == dtype) return x;
  const bool applies = CastMayName(overflow, to.DTypeOf(x), dtype);
  return to.Add(
      Op::kCast, {x},
      {{Attr::kTo, dtype}, {Attr::kOverflow, applies ? overflow : Overflow::kUnspecified}});
}

ValueId Reinterpret(Importer& to, ValueId x, const std::optional<Quantization>& quantization) {
  TensorType type = to.TypeOf(x);
  if (type.quantization == quantization) return x;
  type.quantization = quantization;
  if (to.IsConstant(x)) return to.Constant(Tensor(type, to.Known(x).bytes()));
  x = Before(to, x, Op::kReinterpret);
  if (to.TypeOf(x) == type) return x;
  return to.Add(Op::kReinterpret, {x}, {{Attr::kQuantization, quantization}});
}

ValueId Reshape(Importer& to, ValueId x, Shape shape) {
  const TensorType type = to.TypeOf(x);
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    ValidateShape(shape);
    const int64_t rest = ElementCount(shape);
    *open = -1;
    if (rest == 0 || type.element_count() % rest != 0) Fail("cannot reshape {} to {}", type, shape);
    *open = type.element_count() / rest;
  }
  if (shape == type.shape) return x;
  ValidateShape(shape);
  x = Before(to, x, Op::kReshape);
  if (shape == to.ShapeOf(x)) return x;
  return Rearranged(to, Op::kReshape, x, {{Attr::kShape, shape}},
                    [&](int64_t /*axis*/) { return SurvivingAxis(type, shape); });
}

ValueId Transpose(Importer& to, ValueId x, const Ints& permutation) {
  const int64_t rank = to.RankOf(x);
  Ints order;
  for (int64_t axis : permutation) order.push_back(PositiveAxis(axis, rank));
  if (!std::ranges::is_permutation(order, AxesInOrder(rank))) {
    Fail("{} does not permute the axes of {}", permutation, to.TypeOf(x));
  }
  if (const Node* node = to.ProducerOf(x); node && node->op == Op::kTranspose) {
    for (int64_t& axis : order) axis = node->attributes.List(Attr::kPermutation)[axis];
    x = node->operands.front();
  }
  if (std::ranges::is_sorted(order)) return x;
  return Rearranged(to, Op::kTranspose, x, {{Attr::kPermutation, order}},
                    [&](int64_t axis) { return std::ranges::find(order, axis) - order.begin(); });
}

ValueId MoveAxis(Importer& to, ValueId x, int64_t from, int64_t place) {
  const int64_t rank = to.RankOf(x);
  const int64_t moved = PositiveAxis(from, rank);
  Ints order = AxesInOrder(rank);
  std::erase(order, moved);
  order.insert(order.begin() + PositiveAxis(place, rank), moved);
  return Transpose(to, x, order);
}

ValueId Squeeze(Importer& to, ValueId x, const Ints& axes) {
  const Shape old = to.ShapeOf(x);
  const Ints chosen = PositiveAxes(axes, std::ssize(old));
  Shape shape;
  for (const auto& [axis, size] : std::views::enumerate(old)) {
    const bool named = std::ranges::contains(chosen, axis);
    if (named && size != 1) Fail("cannot squeeze axis {} of {}", axis, old);
    if (size != 1 || (!named && !axes.empty())) shape.push_back(size);
  }
  return Reshape(to, x, shape);
}

ValueId Unsqueeze(Importer& to, ValueId x, const Ints& axes) {
  Shape shape = to.ShapeOf(x);
  const Ints chosen = PositiveAxes(axes, std::ssize(shape) + std::ssize(axes));
  if (chosen.size() != axes.size()) Fail("the axes {} repeat", axes);
  for (int64_t axis : chosen) shape.insert(shape.begin() + axis, 1);
  return Reshape(to, x, shape);
}

ValueId BroadcastTo(Importer& to, ValueId x, const Shape& shape) {
  return shape == to.ShapeOf(x) ? x : to.Add(Op::kBroadcast, {x}, {{Attr::kShape, shape}});
}

// One axis at a time and through rank 3, so that no step passes the limit on rank.
ValueId Tile(Importer& to, ValueId x, const Ints& multiples) {
  Shape shape = to.ShapeOf(x);
  if (multiples.size() != shape.size()) Fail("multiples {} for {}", multiples, to.TypeOf(x));
  for (const auto& [axis, multiple] : std::views::enumerate(multiples)) {
    if (multiple == 1) continue;
    const int64_t outer = ElementCount(std::span(shape).first(axis));
    const int64_t inner = ElementCount(std::span(shape).subspan(axis));
    x = BroadcastTo(to, Reshape(to, x, {outer, 1, inner}), {outer, multiple, inner});
    shape[axis] *= multiple;
    x = Reshape(to, x, shape);
  }
  return x;
}

ValueId Reverse(Importer& to, ValueId x, const Ints& axes) {
  std::vector<AxisSlice> slices(to.RankOf(x));
  for (int64_t axis : PositiveAxes(axes, to.RankOf(x))) slices[axis].step = -1;
  return Slice(to, x, slices);
}

ValueId Iota(Importer& to, int64_t count) {
  const ValueId ones = BroadcastTo(to, IntsConstant(to, {1}, {}, DType::kI64), {count});
  return to.Add(Op::kCumSum, {ones}, {{Attr::kAxis, 0}, {Attr::kExclusive, true}});
}

ValueId ReverseSequence(Importer& to, ValueId x, ValueId lengths, int64_t time_axis,
                        int64_t batch_axis) {
  const Shape shape = to.ShapeOf(x);
  const int64_t time = PositiveAxis(time_axis, std::ssize(shape));
  const auto along = [&](ValueId list, int64_t axis) {
    Shape column(shape.size(), 1);
    column[axis] = shape[axis];
    return Reshape(to, list, column);
  };
  const ValueId ends =
      along(Cast(to, lengths, DType::kI64), PositiveAxis(batch_axis, std::ssize(shape)));
  const ValueId places = along(Iota(to, shape[time]), time);
  const ValueId mirrored =
      to.Add(Op::kSub, {to.Add(Op::kSub, {ends, ScalarLike(to, ends, 1)}), places});
  const ValueId sources = to.Add(Op::kWhere, {to.Add(Op::kLess, {places, ends}), mirrored, places});
  return to.Add(Op::kGatherElements, {x, BroadcastTo(to, sources, shape)}, {{Attr::kAxis, time}});
}

std::vector<ValueId> SplitEvenly(Importer& to, ValueId x, int64_t axis, int64_t count) {
  axis = PositiveAxis(axis, to.RankOf(x));
  const int64_t size = to.ShapeOf(x)[axis];
  if (count <= 0 || size % count != 0) Fail("cannot split {} into {} equal parts", size, count);
  return to.AddNode(Op::kSplit, {x},
                    {{Attr::kAxis, axis}, {Attr::kSizes, Ints(count, size / count)}});
}

std::vector<ValueId> Unstack(Importer& to, ValueId x, int64_t axis) {
  const int64_t count = to.ShapeOf(x)[PositiveAxis(axis, to.RankOf(x))];
  std::vector<ValueId> pieces = SplitEvenly(to, x, axis, count);
  for (ValueId& piece : pieces) piece = Squeeze(to, piece, {axis});
  return pieces;
}

Ints PadsFromPairs(const Ints& pairs) {
  if (pairs.size() % 2 != 0) Fail("the amounts of padding {} are not pairs", pairs);
  Ints pads(std::from_range, pairs | std::views::stride(2));
  pads.append_range(pairs | std::views::drop(1) | std::views::stride(2));
  return pads;
}

Ints SamePads(std::span<const int64_t> input, std::span<const int64_t> kernel, const Ints& strides,
              const Ints& dilations) {
  const size_t axes = input.size();
  const auto positive = [&](std::span<const int64_t> list) {
    return list.size() == axes &&
           std::ranges::all_of(list, [](int64_t n) { return n > 0 && n <= kMaxElements; });
  };
  if (!positive(kernel) || !positive(strides) || (!dilations.empty() && !positive(dilations))) {
    Fail("kernel {}, strides {} and dilations {} do not suit {}", kernel, strides, dilations,
         input);
  }
  Ints pads(2 * axes);
  for (size_t i = 0; i < axes; ++i) {
    const int64_t output = (input[i] + strides[i] - 1) / strides[i];
    const int64_t extent = (kernel[i] - 1) * (dilations.empty() ? 1 : dilations[i]) + 1;
    const int64_t total = std::max<int64_t>((output - 1) * strides[i] + extent - input[i], 0);
    pads[i] = total / 2;
    pads[axes + i] = total - total / 2;
  }
  return pads;
}

}  // namespace lockstep::runtime
