#include "harness/formats/random_inputs.h"

#include <algorithm>
#include <ranges>

#include "generators/random/values.h"
#include "reference/evaluation/domain.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

// For an integer that reaches a table through arithmetic, or whose use is unknown.
constexpr int64_t kLeastTable = 2;

// How many values the input may take, from 0 on. Nothing if it reaches no index.
std::optional<int64_t> IndexLimit(const Graph& graph, ValueId input) {
  if (graph.nodes().empty()) return kLeastTable;
  // The values that follow from the input, and whether each holds only its elements.
  std::map<ValueId, bool> is_copy = {{input, true}};
  std::optional<int64_t> limit;
  for (const Node& node : graph.nodes()) {
    for (const IndexRange& range : IndexRangesOf(graph, node)) {
      const ValueId indices = node.operands[range.operand];
      if (!is_copy.contains(indices)) continue;
      for (int64_t length : range.lengths) {
        const int64_t most = is_copy[indices] ? length : std::min(length, kLeastTable);
        limit = std::min(limit.value_or(most), most);
      }
    }
    if (std::ranges::none_of(node.operands, [&](ValueId id) { return is_copy.contains(id); }))
      continue;
    const bool copies =
        (node.op == Op::kCast || SpecOf(node.op).quantized == Quantized::kCarried) &&
        is_copy.contains(node.operands[0]) && is_copy[node.operands[0]];
    for (ValueId id : node.results) {
      if (kIntegers.contains(graph.TypeOf(id).dtype)) is_copy[id] = copies;
    }
  }
  return limit;
}

}  // namespace

Tensor RandomInput(const Graph& graph, size_t k) {
  const Value& input = graph.values()[graph.inputs()[k]];
  const TensorType& type = input.type;
  Random random(0, k);
  if (HasFloatScalars(type.dtype) || type.quantization) return RandomTensor(random, type);
  std::vector<double> values(type.element_count(), 1);
  if (input.name.contains("mask")) return MakeTensor(type, values);
  const std::optional<int64_t> limit = IndexLimit(graph, graph.inputs()[k]);
  if (!limit) return RandomTensor(random, type, {.mode = InputMode::kExact});
  const auto highest = static_cast<int64_t>(
      std::min<uint64_t>(std::max<int64_t>(*limit - 1, 0), HighestInteger(type.dtype)));
  for (double& value : values) value = static_cast<double>(random.Between(0, highest));
  return MakeTensor(type, values);
}

}  // namespace lockstep
