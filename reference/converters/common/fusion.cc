#include "reference/converters/common/fusion.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "specs/types/scalars.h"

namespace lockstep {
namespace {

// The stored value that stands for a real bound of a clamp. Nothing on a tie, which kernels round
// in different ways.
std::optional<double> StoredBound(const TensorType& type, double bound) {
  if (!type.quantization) return bound;
  const double steps = static_cast<float>(bound) / type.quantization->scales.front();
  if (steps - std::floor(steps) == 0.5) return std::nullopt;
  return std::clamp(std::round(steps) + static_cast<double>(type.quantization->zero_points.front()),
                    static_cast<double>(LowestInteger(type.dtype)),
                    static_cast<double>(HighestInteger(type.dtype)));
}

}  // namespace

std::optional<FusedActivation> AsActivation(const Graph& graph, const Node& node) {
  const TensorType& type = graph.TypeOf(node.operands.front());
  if (graph.TypeOf(node.results.front()) != type) return std::nullopt;
  if (node.op == Op::kRelu) return FusedActivation::kRelu;
  if (node.op != Op::kClamp) return std::nullopt;
  const auto is = [&](size_t operand, double bound) {
    const std::optional<Tensor>& constant = graph.values()[node.operands[operand]].constant;
    const std::optional<double> stored = StoredBound(type, bound);
    return constant && stored && ReadScalars<double>(*constant) == std::vector{*stored};
  };
  if (is(1, 0) && is(2, 6)) return FusedActivation::kRelu6;
  if (is(1, -1) && is(2, 1)) return FusedActivation::kUnitClamp;
  if (is(1, 0) && is(2, std::numeric_limits<double>::infinity())) return FusedActivation::kRelu;
  return std::nullopt;
}

std::vector<std::optional<Fusion>> PossibleFusions(const Graph& graph) {
  Ints uses(graph.values().size());
  for (ValueId id : graph.outputs()) ++uses[id];
  for (const Node& node : graph.nodes()) {
    for (ValueId id : node.operands) ++uses[id];
  }
  std::vector<std::optional<Fusion>> fusions(graph.nodes().size());
  for (NodeId id = 0; id < fusions.size(); ++id) {
    const ValueId x = graph.nodes()[id].operands.front();
    const std::optional<NodeId> producer = graph.values()[x].producer;
    const std::optional<FusedActivation> activation = AsActivation(graph, graph.nodes()[id]);
    if (activation && producer && uses[x] == 1) fusions[*producer] = {*activation, id};
  }
  return fusions;
}

}  // namespace lockstep
