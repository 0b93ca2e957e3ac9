#include "reference/evaluation/no_ops.h"

#include <algorithm>

#include "specs/ops/operand_types.h"
#include "specs/types/scalars.h"

namespace lockstep::reference {
namespace {

bool IsFloatCast(const Graph& graph, const Node& node) {
  return node.op == Op::kCast && kFloats.contains(graph.DTypeOf(node)) &&
         kFloats.contains(node.attributes.Type(Attr::kTo));
}

// Whether the dtype holds each number that the value may have, by its own dtype or by one that it
// was cast from.
bool HoldsValuesOf(DType dtype, const Graph& graph, ValueId id) {
  while (true) {
    const FloatFormat given = FormatOf(graph.TypeOf(id).dtype);
    if (FormatOf(dtype).unit_roundoff <= given.unit_roundoff && FormatOf(dtype).max >= given.max)
      return true;
    const std::optional<NodeId> producer = graph.values()[id].producer;
    if (!producer || !IsFloatCast(graph, graph.nodes()[*producer])) return false;
    id = graph.nodes()[*producer].operands[0];
  }
}

}  // namespace

std::optional<ValueId> UnchangedOperand(const Graph& graph, const Node& node) {
  if (IsFloatCast(graph, node) &&
      HoldsValuesOf(node.attributes.Type(Attr::kTo), graph, node.operands[0])) {
    return node.operands[0];
  }
  if (node.op == Op::kBroadcast) return node.operands[0];
  if (ComputesQuantized(node)) return std::nullopt;
  const Form form = SpecOf(node.op).form;
  if ((form == Form::kAccumulation || form == Form::kExtremum) &&
      node.attributes.List(Attr::kAxes).empty()) {
    return node.operands[0];
  }
  const bool at_one = HasTrait(node.op, Trait::kNeutralAtOne);
  if (!at_one && !HasTrait(node.op, Trait::kNeutralAtZero)) return std::nullopt;
  const auto is_neutral = [&](ValueId id) {
    const std::optional<Tensor>& constant = graph.values()[id].constant;
    return constant && std::ranges::count(ReadScalars(*constant), at_one ? 1 : 0) ==
                           constant->type().scalar_count();
  };
  if (is_neutral(node.operands[1])) return node.operands[0];
  const bool commutes = node.op == Op::kAdd || node.op == Op::kMul;
  return commutes && is_neutral(node.operands[0]) ? std::optional(node.operands[1]) : std::nullopt;
}

ValueId BeforeNoOps(const Graph& graph, ValueId id) {
  const auto operand_of = [&](NodeId node) { return UnchangedOperand(graph, graph.nodes()[node]); };
  for (std::optional at = id; at; at = graph.values()[*at].producer.and_then(operand_of)) {
    if (graph.TypeOf(*at) == graph.TypeOf(id)) id = *at;
  }
  return id;
}

}  // namespace lockstep::reference
