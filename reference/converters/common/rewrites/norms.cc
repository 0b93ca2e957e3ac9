#include <ranges>

#include "reference/converters/common/rewrites/rewrites.h"
#include "specs/ops/signature.h"
#include "specs/types/scalars.h"

namespace lockstep::rewrites {
namespace {

bool IsPerAxis(const Rewriter& r) { return r.attributes().Find(Attr::kAxis) == nullptr; }

// The operand, in a shape that broadcasts along the axes that it belongs to.
ValueId Parameter(Rewriter& r, size_t i) {
  Shape shape = r.TypeOf(r.operand(i)).shape;
  if (IsPerAxis(r)) shape.resize(r.x.rank() - 1, 1);
  return r.Reshape(r.operand(i), shape);
}

Values ScaledAndShifted(Rewriter& r, ValueId y) {
  if (r.node.operands.size() > 1) y = r.Add(Op::kMul, {y, Parameter(r, 1)});
  if (r.node.operands.size() > 2) y = r.Add(Op::kAdd, {y, Parameter(r, 2)});
  return {y};
}

ValueId DividedByRoot(Rewriter& r, ValueId x, ValueId variance) {
  const ValueId epsilon = r.Number(r.attributes().Real(Attr::kEpsilon));
  return r.Add(Op::kDiv, {x, r.Add(Op::kSqrt, {r.Add(Op::kAdd, {variance, epsilon})})});
}

Values WithEveryParameter(Rewriter& r) {
  const size_t most = MostOperands(SpecOf(r.node.op).form);
  if (r.node.operands.size() == most) return {};
  const Shape shape =
      IsPerAxis(r) ? Shape{r.x.shape[1]}
                   : Shape(r.x.shape.begin() + r.attributes().Int(Attr::kAxis), r.x.shape.end());
  Values operands = r.node.operands;
  while (operands.size() < most) {
    const std::vector<double> neutral(ElementCount(shape), operands.size() == 1 ? 1 : 0);
    operands.push_back(r.Constant(MakeTensor(r.x.WithShape(shape), neutral)));
  }
  return r.Again(operands);
}

Values ParametersApart(Rewriter& r) {
  if (!MayRoundBetween(r) || r.node.operands.size() == 1) return {};
  return ScaledAndShifted(r, r.Again({r.operand(0)}).front());
}

Values NormOnLastAxis(Rewriter& r) {
  const int64_t axis = r.attributes().Int(Attr::kAxis);
  if (axis == r.x.rank() - 1) return {};
  const int64_t length = ElementCount(std::span(r.x.shape).subspan(axis));
  Values operands = r.node.operands;
  for (ValueId& id : operands | std::views::drop(1)) id = r.Reshape(id, {length});
  operands[0] = r.Reshape(operands[0], {ElementCount(std::span(r.x.shape).first(axis)), length});
  return {r.Reshape(r.Again(operands, {{Attr::kAxis, 1}}).front(), r.x.shape)};
}

Values InstanceNormOnTwoAxes(Rewriter& r) {
  if (r.x.rank() == 4) return {};
  Values operands = r.node.operands;
  const int64_t length = ElementCount(std::span(r.x.shape).subspan(2));
  operands[0] = r.Reshape(operands[0], {r.x.shape[0], r.x.shape[1], 1, length});
  return {r.Reshape(r.Again(operands).front(), r.x.shape)};
}

Values InstancesAsGroups(Rewriter& r) {
  Attributes attributes = r.attributes();
  attributes.Set(Attr::kGroups, r.x.shape[1]);
  return {r.Add(Op::kGroupNorm, r.node.operands, attributes)};
}

Values GroupsAsLayers(Rewriter& r) {
  if (!MayRoundBetween(r) || r.x.element_count() == 0) return {};
  const int64_t rows = r.x.shape[0] * r.attributes().Int(Attr::kGroups);
  const ValueId y =
      r.Add(Op::kLayerNorm, {r.Reshape(r.operand(0), {rows, r.x.element_count() / rows})},
            {{Attr::kAxis, 1}, {Attr::kEpsilon, r.attributes().Real(Attr::kEpsilon)}});
  return ScaledAndShifted(r, r.Reshape(y, r.x.shape));
}

Values LayerNormApart(Rewriter& r) {
  if (!MayRoundBetween(r)) return {};
  const Ints axes(std::from_range, std::views::iota(r.attributes().Int(Attr::kAxis), r.x.rank()));
  const auto mean_of = [&](ValueId id) {
    return r.Add(Op::kReduceMean, {id}, {{Attr::kAxes, axes}, {Attr::kKeepDims, true}});
  };
  ValueId x = r.operand(0);
  if (r.node.op == Op::kLayerNorm) x = r.Add(Op::kSub, {x, mean_of(x)});
  return ScaledAndShifted(r, DividedByRoot(r, x, mean_of(r.Add(Op::kMul, {x, x}))));
}

Values BatchNormApart(Rewriter& r) {
  if (!MayRoundBetween(r)) return {};
  const ValueId centred = r.Add(Op::kSub, {r.operand(0), Parameter(r, 3)});
  return ScaledAndShifted(r, DividedByRoot(r, centred, Parameter(r, 4)));
}

Values L2NormApart(Rewriter& r) {
  if (!MayRoundBetween(r)) return {};
  const ValueId x = r.operand(0);
  const ValueId sum =
      r.Add(Op::kReduceSum, {r.Add(Op::kMul, {x, x})},
            {{Attr::kAxes, Ints{r.attributes().Int(Attr::kAxis)}}, {Attr::kKeepDims, true}});
  const ValueId length = r.Add(Op::kSqrt, {sum});
  const ValueId epsilon = r.Number(r.attributes().Real(Attr::kEpsilon));
  return {r.Add(Op::kDiv, {x, r.Add(Op::kMaximum, {length, epsilon})})};
}

}  // namespace

std::span<const Rewrite> OfNorms() {
  using enum Op;
  constexpr OpSet kAffine = {kLayerNorm, kRmsNorm, kGroupNorm, kInstanceNorm};
  static constexpr auto kTable = std::to_array<Rewrite>({
      {{kLayerNorm, kRmsNorm}, NormOnLastAxis},
      {{kInstanceNorm}, InstanceNormOnTwoAxes},
      {kAffine, WithEveryParameter},
      {kAffine, ParametersApart},
      {{kInstanceNorm}, InstancesAsGroups},
      {{kGroupNorm}, GroupsAsLayers, true},
      {{kLayerNorm, kRmsNorm}, LayerNormApart, true},
      {{kBatchNorm}, BatchNormApart, true},
      {{kL2Norm}, L2NormApart, true},
  });
  return kTable;
}

}  // namespace lockstep::rewrites
