// Matrix products, convolutions and pools.
#include <algorithm>
#include <limits>
#include <ranges>

#include "reference/converters/common/rewrites/rewrites.h"
#include "specs/ops/operand_types.h"
#include "specs/ops/window.h"
#include "specs/types/number_format.h"

namespace lockstep::rewrites {
namespace {

// A higher limit would let one node become very many.
constexpr int64_t kMostGroupsApart = 8;

Window WindowOfNode(const Rewriter& r) {
  if (!kWeightedOps.contains(r.node.op)) {
    return WindowOf(r.x.shape, r.attributes().List(Attr::kKernel), r.attributes());
  }
  const Shape weights = r.TypeOf(r.operand(1)).shape;
  return WindowOf(r.x.shape, std::span(weights).subspan(2), r.attributes());
}

Values WeightsInF32(Rewriter& r) {
  if (!IsDynamicRange(r.attributes())) return {};
  Values operands = r.node.operands;
  operands[1] = r.Add(Op::kDequantize, {operands[1]});
  return r.Again(operands, WithoutDynamicRange(r.attributes()));
}

Values BiasApart(Rewriter& r) {
  if (r.node.operands.size() < 3 || r.x.quantization || kHalves.contains(r.x.dtype)) return {};
  Shape shape = r.TypeOf(r.operand(2)).shape;
  if (r.node.op != Op::kMatMul) shape.resize(r.x.rank() - 1, 1);
  const ValueId product = r.Again({r.operand(0), r.operand(1)}).front();
  return {r.Add(Op::kAdd, {product, r.Reshape(r.operand(2), shape)})};
}

Values MatMulOfMatrices(Rewriter& r) {
  const Shape b = r.TypeOf(r.operand(1)).shape;
  const auto batch_of = [](const Shape& shape) { return std::span(shape).first(shape.size() - 2); };
  if (r.results[0].rank() == 2 || ElementCount(batch_of(b)) != 1) return {};
  Values operands = r.node.operands;
  const int64_t rows = ElementCount(std::span(r.x.shape).first(r.x.rank() - 1));
  operands[0] = r.Reshape(operands[0], {rows, r.x.shape.back()});
  operands[1] = r.Reshape(operands[1], {r.x.shape.back(), b.back()});
  return {r.Reshape(r.Again(operands).front(), r.results[0].shape)};
}

Values MatMulOfOneBatchAxis(Rewriter& r) {
  const Shape& y = r.results[0].shape;
  const Shape batch(y.begin(), y.end() - 2);
  Values operands = r.node.operands;
  for (ValueId& id : operands | std::views::take(2)) {
    const Shape shape = r.TypeOf(id).shape;
    Shape whole = batch;
    whole.append_range(std::span(shape).last(2));
    id = r.Reshape(r.Broadcast(id, whole), {ElementCount(batch), shape.rbegin()[1], shape.back()});
  }
  if (operands == r.node.operands) return {};
  return {r.Reshape(r.Again(operands).front(), y)};
}

Values OnTwoAxes(Rewriter& r) {
  if (r.x.rank() != 3) return {};
  Values operands = r.node.operands;
  for (ValueId& id : operands | std::views::take(2)) {
    const Shape shape = r.TypeOf(id).shape;
    id = r.Reshape(id, {shape[0], shape[1], 1, shape[2]});
  }
  Attributes changes;
  for (const auto& [attr, value] : r.attributes()) {
    const Ints* list = std::get_if<Ints>(&value);
    if (!list || list->empty()) continue;
    const int64_t neutral = attr == Attr::kPads || attr == Attr::kOutputPadding ? 0 : 1;
    Ints longer;
    for (int64_t entry : *list) longer.append_range(std::array{neutral, entry});
    changes.Set(attr, longer);
  }
  return {r.Reshape(r.Again(operands, changes).front(), r.results[0].shape)};
}

double PaddingValue(const Rewriter& r) {
  if (r.node.op != Op::kMaxPool) {
    return r.x.quantization ? static_cast<double>(r.x.quantization->zero_points.front()) : 0;
  }
  return kFloats.contains(r.x.dtype) ? -std::numeric_limits<double>::infinity()
                                     : static_cast<double>(LowestInteger(r.x.dtype));
}

Values PaddingApart(Rewriter& r) {
  const Window window = WindowOfNode(r);
  const bool overhangs = std::ranges::max(Each(window, &WindowAxis::overhang)) > 0;
  if (r.node.op == Op::kAvgPool && (overhangs || !r.attributes().Flag(Attr::kCountPadding))) {
    return {};
  }
  Ints pads(2 * r.x.rank());
  for (const auto& [i, axis] : std::views::enumerate(window)) {
    pads[i + 2] = axis.pad_start;
    pads[r.x.rank() + i + 2] = axis.pad_end + axis.overhang;
  }
  Attributes changes = {{Attr::kPads, Ints()}};
  for (Attr flag : {Attr::kCeilMode, Attr::kCountPadding}) {
    if (r.attributes().Find(flag)) changes.Set(flag, false);
  }
  Values operands = r.node.operands;
  if (std::ranges::max(pads) > 0) {
    operands[0] = r.Add(Op::kPad, {operands[0], r.Number(PaddingValue(r))}, {{Attr::kPads, pads}});
  }
  return r.Again(operands, changes);
}

Values CroppingApart(Rewriter& r) {
  Ints starts = {0, 0};
  Ints overhangs;
  for (const WindowAxis& axis : WindowOfNode(r)) {
    starts.push_back(axis.pad_start);
    overhangs.push_back(std::max<int64_t>(axis.overhang - axis.pad_end, 0));
  }
  const ValueId whole =
      r.Again(r.node.operands, {{Attr::kPads, Ints()}, {Attr::kOutputPadding, overhangs}}).front();
  if (r.TypeOf(whole) == r.results[0]) return {whole};
  return {
      r.Add(Op::kSlice, {whole}, {{Attr::kStarts, starts}, {Attr::kSizes, r.results[0].shape}})};
}

Values GroupsApart(Rewriter& r) {
  const int64_t groups = r.attributes().Int(Attr::kGroups);
  if (groups == 1 || groups > kMostGroupsApart) return {};
  Values parts;
  for (int64_t group = 0; group < groups; ++group) {
    Values operands = r.node.operands;
    for (auto [i, id] : std::views::enumerate(operands)) {
      const int64_t axis = i == 0 ? 1 : 0;
      const int64_t size = r.TypeOf(id).shape[axis] / groups;
      id = r.SliceAxis(id, axis, group * size, size);
    }
    parts.push_back(r.Again(operands, {{Attr::kGroups, 1}}).front());
  }
  return {r.Add(Op::kConcat, parts, {{Attr::kAxis, 1}})};
}

}  // namespace

std::span<const Rewrite> OfProducts() {
  using enum Op;
  static constexpr auto kTable = std::to_array<Rewrite>({
      {kWeightedOps, WeightsInF32},
      {{kMatMul}, MatMulOfMatrices},
      {kWeightedOps, BiasApart, true},
      {{kMatMul}, MatMulOfOneBatchAxis},
      {{kConv, kConvTranspose, kMaxPool, kAvgPool}, OnTwoAxes},
      {{kConv, kMaxPool, kAvgPool}, PaddingApart},
      {{kConvTranspose}, CroppingApart},
      {{kConv, kConvTranspose}, GroupsApart},
  });
  return kTable;
}

}  // namespace lockstep::rewrites
