#include "specs/ops/op.h"

#include <algorithm>

namespace lockstep {

Op ParseOp(std::string_view name) {
  const auto row = std::ranges::find(OpTable(), name, &OpSpec::name);
  if (row == OpTable().end()) {
    Fail("unknown operator {:?}; the operators are {:n}", name, OpSet::All().Members());
  }
  return row->op;
}

OpSet OpsWith(Trait trait) {
  OpSet ops;
  for (const OpSpec& spec : OpTable()) {
    if (spec.traits.contains(trait)) ops.Insert(spec.op);
  }
  return ops;
}

OpSet Composites() {
  OpSet ops;
  for (const OpSpec& spec : OpTable()) {
    if (spec.composite != nullptr) ops.Insert(spec.op);
  }
  return ops;
}

std::optional<size_t> IndexOperand(Op op) {
  if (op == Op::kGather || op == Op::kGatherElements || op == Op::kGatherNd) return 1;
  if (op == Op::kScatterElements || op == Op::kScatterNd) return 2;
  return std::nullopt;
}

bool IsDefault(Op op, const Attribute& attribute) {
  return std::ranges::any_of(SpecOf(op).attributes, [&](const AttributeUse& use) {
    return use.attr == attribute.attr && use.default_value == attribute.value;
  });
}

}  // namespace lockstep
