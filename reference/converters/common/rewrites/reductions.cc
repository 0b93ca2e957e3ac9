// Operators that work along axes.
#include <algorithm>
#include <ranges>

#include "reference/converters/common/constants.h"
#include "reference/converters/common/rewrites/rewrites.h"

namespace lockstep::rewrites {
namespace {

Ints AxesOfNode(const Rewriter& r) {
  const AttributeValue* axes = r.attributes().Find(Attr::kAxes);
  return axes ? std::get<Ints>(*axes) : Ints{r.attributes().Int(Attr::kAxis)};
}

// As a matrix, whose rows are what the operator works along.
Values OnRows(Rewriter& r) {
  const Ints axes = AxesOfNode(r);
  if (r.x.rank() == 2 && axes == Ints{1}) return {};
  Ints order;
  Shape kept;
  int64_t length = 1;
  for (const auto& [axis, size] : std::views::enumerate(r.x.shape)) {
    if (std::ranges::contains(axes, axis)) {
      length *= size;
    } else {
      order.push_back(axis);
      kept.push_back(size);
    }
  }
  order.append_range(axes);
  const ValueId rows = r.Reshape(r.Transpose(r.operand(0), order), {ElementCount(kept), length});
  const bool has_list = r.attributes().Find(Attr::kAxes) != nullptr;
  Values results =
      r.Again({rows}, {has_list ? Attribute{Attr::kAxes, Ints{1}} : Attribute{Attr::kAxis, 1}});
  for (ValueId& id : results) {
    if (r.attributes().Find(Attr::kKeepDims)) return {r.Reshape(id, r.results[0].shape)};
    Shape shape = kept;
    shape.push_back(r.TypeOf(id).shape.back());
    id = r.Transpose(r.Reshape(id, shape), MovingAxis(r.x.rank(), r.x.rank() - 1, axes.front()));
  }
  return results;
}

Values OtherKeepDims(Rewriter& r) {
  const Attributes flipped = {{Attr::kKeepDims, !r.attributes().Flag(Attr::kKeepDims)}};
  return {r.Reshape(r.Again(r.node.operands, flipped).front(), r.results[0].shape)};
}

Values OverNoAxes(Rewriter& r) {
  return AxesOfNode(r).empty() && r.results[0] == r.x ? Values{r.operand(0)} : Values();
}

Values MeanAsSum(Rewriter& r) {
  if (!MayRoundBetween(r)) return {};
  double count = 1;
  for (int64_t axis : AxesOfNode(r)) count *= static_cast<double>(r.x.shape[axis]);
  const ValueId sum = r.Add(Op::kReduceSum, {r.operand(0)}, r.attributes());
  return {r.Add(Op::kDiv, {sum, r.Number(count)})};
}

Values LeastAsGreatest(Rewriter& r) {
  if (!kFloats.contains(r.x.dtype)) return {};
  const ValueId negated = r.Add(Op::kNeg, {r.operand(0)});
  if (r.node.op == Op::kArgMin) return {r.Add(Op::kArgMax, {negated}, r.attributes())};
  return {r.Add(Op::kNeg, {r.Add(Op::kReduceMax, {negated}, r.attributes())})};
}

Values CumSumForwards(Rewriter& r) {
  if (!r.attributes().Flag(Attr::kReverse)) return {};
  const int64_t axis = r.attributes().Int(Attr::kAxis);
  const int64_t size = r.x.shape[axis];
  const auto reversed = [&](ValueId id) { return r.SliceAxis(id, axis, size - 1, size, -1); };
  return {reversed(r.Again({reversed(r.operand(0))}, {{Attr::kReverse, false}}).front())};
}

Values CumSumInclusive(Rewriter& r) {
  if (!r.attributes().Flag(Attr::kExclusive) || r.attributes().Flag(Attr::kReverse)) return {};
  const int64_t axis = r.attributes().Int(Attr::kAxis);
  Ints pads(2 * r.x.rank());
  pads[axis] = 1;
  const ValueId padded = r.Add(Op::kPad, {r.operand(0), r.Number(0)}, {{Attr::kPads, pads}});
  return r.Again({r.SliceAxis(padded, axis, 0, r.x.shape[axis])}, {{Attr::kExclusive, false}});
}

Values SoftmaxApart(Rewriter& r) {
  if (!MayRoundBetween(r) || r.x.element_count() == 0) return {};
  const Attributes along = {{Attr::kAxes, AxesOfNode(r)}, {Attr::kKeepDims, true}};
  const ValueId x = r.operand(0);
  const ValueId shifted = r.Add(Op::kSub, {x, r.Add(Op::kReduceMax, {x}, along)});
  const ValueId powers = r.Add(Op::kExp, {shifted});
  const ValueId sum = r.Add(Op::kReduceSum, {powers}, along);
  if (r.node.op == Op::kSoftmax) return {r.Add(Op::kDiv, {powers, sum})};
  return {r.Add(Op::kSub, {shifted, r.Add(Op::kLog, {sum})})};
}

}  // namespace

std::span<const Rewrite> OfReductions() {
  using enum Op;
  constexpr OpSet kReductions = {kReduceSum, kReduceMean, kReduceProd, kReduceMax, kReduceMin};
  constexpr OpSet kShortening = kReductions | OpSet{kArgMax, kArgMin};
  static constexpr auto kTable = std::to_array<Rewrite>({
      {kReductions, OverNoAxes},
      {kShortening, OtherKeepDims},
      {kShortening | OpSet{kSoftmax, kLogSoftmax, kL2Norm, kTopK, kCumSum}, OnRows},
      {{kReduceMean}, MeanAsSum, true},
      {{kReduceMin, kArgMin}, LeastAsGreatest},
      {{kCumSum}, CumSumForwards},
      {{kCumSum}, CumSumInclusive},
      {{kSoftmax, kLogSoftmax}, SoftmaxApart, true},
  });
  return kTable;
}

}  // namespace lockstep::rewrites
