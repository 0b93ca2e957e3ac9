#include "reference/evaluation/domain.h"

#include <algorithm>

#include "reference/evaluation/flatten.h"
#include "specs/ir/decompose.h"

namespace lockstep {
namespace {

bool HasDivisor(Op op, DType dtype) {
  return HasTrait(op, Trait::kWholeDivision) && kIntegers.contains(dtype);
}

bool MayHaveIndices(Op op) { return IndexOperand(op) || IsComposite(op); }

}  // namespace

std::vector<IndexRange> IndexRangesOf(Op op, std::span<const TensorType> operands,
                                      const Attributes& attributes) {
  if (const std::optional<size_t> k = IndexOperand(op)) {
    const Shape& x = operands[0].shape;
    if (attributes.Find(Attr::kAxis)) return {{*k, {x.at(attributes.Int(Attr::kAxis))}, true}};
    return {{*k, {x.begin(), x.begin() + operands[*k].shape.back()}, true}};
  }
  std::vector<IndexRange> ranges;
  if (!IsComposite(op)) return ranges;
  for (size_t k = 0; const OperandSpec& operand : OperandsOf(op, attributes)) {
    if (operand.content == Content::kIndices) {
      ranges.push_back({k, {CheckedSizes(op, operands, attributes)[operand.limit]}, false});
    }
    ++k;
  }
  return ranges;
}

std::vector<IndexRange> IndexRangesOf(const Graph& graph, const Node& node) {
  if (!MayHaveIndices(node.op)) return {};
  return IndexRangesOf(node.op, TypesOf(graph, node.operands), node.attributes);
}

std::vector<ValueId> OperandsWithDomain(const Graph& graph, const Node& node) {
  if (IsDynamic(node.op)) return node.operands;
  if (HasDivisor(node.op, graph.DTypeOf(node))) return {node.operands.back()};
  std::vector<ValueId> ids;
  for (const IndexRange& range : IndexRangesOf(graph, node)) {
    ids.push_back(node.operands[range.operand]);
  }
  return ids;
}

// NOLINTBEGIN(misc-no-recursion): a flat graph has no dynamic node.
bool InDomain(Op op, std::span<const Bounds* const> operands, const Attributes& attributes) {
  if (IsDynamic(op)) return BoundsIfDecided(op, operands, attributes).has_value();
  if (HasDivisor(op, operands.back()->type().dtype)) {
    return operands.back()->Visit([](const auto& divisors) {
      return std::ranges::none_of(divisors, [](const auto& b) { return b.Contains(0); });
    });
  }
  if (!MayHaveIndices(op)) return true;
  std::vector<TensorType> types;
  types.reserve(operands.size());
  for (const Bounds* operand : operands) types.push_back(operand->type());
  return std::ranges::all_of(IndexRangesOf(op, types, attributes), [&](const IndexRange& range) {
    return operands[range.operand]->Visit([&](const auto& indices) {
      for (size_t i = 0; i < indices.size(); ++i) {
        if (!ConvertInterval<Scalar>(indices[i]).Within(range.At(i))) return false;
      }
      return true;
    });
  });
}

bool InDomain(const Graph& graph, std::span<const Bounds> bounds) {
  return std::ranges::all_of(graph.nodes(), [&](const Node& node) {
    std::vector<const Bounds*> operands;
    operands.reserve(node.operands.size());
    for (ValueId id : node.operands) operands.push_back(&bounds[id]);
    return InDomain(node.op, operands, node.attributes);
  });
}
// NOLINTEND(misc-no-recursion)

}  // namespace lockstep
