#include "reference/evaluation/domain.h"

#include <algorithm>

namespace lockstep {

Ints IndexedLengths(const Shape& x, const Shape& indices, const Attributes& attributes) {
  if (attributes.Find(Attr::kAxis)) return {x.at(attributes.Int(Attr::kAxis))};
  return {x.begin(), x.begin() + indices.back()};
}

bool HasDomain(Op op, DType last_operand) {
  return IndexOperand(op) ||
         (HasTrait(op, Trait::kWholeDivision) && kIntegers.contains(last_operand));
}

bool InDomain(Op op, std::span<const Bounds* const> operands, const Attributes& attributes) {
  const Bounds& last = *operands.back();
  if (!HasDomain(op, last.type().dtype)) return true;
  if (HasTrait(op, Trait::kWholeDivision)) {
    return last.Visit([](const auto& divisors) {
      return std::ranges::none_of(divisors, [](const auto& b) { return b.Contains(0); });
    });
  }
  const Ints lengths = IndexedLengths(operands[0]->type().shape, last.type().shape, attributes);
  return last.Visit([&]<class Real>(const Intervals<Real>& indices) {
    for (size_t i = 0; i < indices.size(); ++i) {
      const auto length = static_cast<Real>(lengths[i % lengths.size()]);
      if (!indices[i].Within({-length, length - 1})) return false;
    }
    return true;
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

}  // namespace lockstep
