#include "reference/converters/pytorch/special_cases.h"

#include <algorithm>

namespace lockstep::torchscript {

Code AsRows(const Emitter& e, const Code& tensor, const Shape& shape) {
  return Torch("reshape", Torch("movedim", tensor, e.axis(), -1), Ints{-1, shape[e.axis()]});
}

Code FromRows(const Emitter& e, const Code& rows) {
  Shape moved = e.y.shape;
  std::ranges::rotate(moved.begin() + e.axis(), moved.begin() + e.axis() + 1, moved.end());
  return Torch("movedim", Torch("reshape", rows, moved), -1, e.axis());
}

std::optional<Code> AsSpecialCase(Emitter& e) {
  static const std::vector<SpecialCase> kCases = [] {
    std::vector<SpecialCase> all = ComputingSpecialCases();
    all.append_range(MovingSpecialCases());
    return all;
  }();
  const auto is_empty = [&](ValueId id) { return e.graph.TypeOf(id).element_count() == 0; };
  if (std::ranges::any_of(e.node.operands, is_empty) ||
      std::ranges::any_of(e.node.results, is_empty)) {
    return std::nullopt;
  }
  std::vector<const SpecialCase*> fitting;
  for (const SpecialCase& row : kCases) {
    if (row.ops.contains(e.node.op) && row.dtypes.contains(e.TypeOf(0).dtype) && row.applies(e)) {
      fitting.push_back(&row);
    }
  }
  if (fitting.empty()) return std::nullopt;
  const Code result = fitting[e.synonym() % fitting.size()]->write(e);
  return e.node.op == Op::kSplit ? result : Torch("reshape", result, e.y.shape);
}

}  // namespace lockstep::torchscript
