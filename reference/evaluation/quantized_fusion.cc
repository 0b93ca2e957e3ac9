#include "reference/evaluation/quantized_fusion.h"

#include <algorithm>
#include <cmath>

#include "reference/evaluation/no_ops.h"
#include "reference/evaluation/requantization.h"
#include "specs/ops/operand_types.h"

namespace lockstep::reference {
namespace {

// The node that computes the value, past any that only move or limit it, or do nothing.
const Node* SourceOf(const Graph& graph, ValueId id) {
  while (const std::optional<NodeId> producer = graph.values()[id].producer) {
    const Node& node = graph.nodes()[*producer];
    const std::optional<ValueId> unchanged = UnchangedOperand(graph, node);
    if (!unchanged && SpecOf(node.op).quantized != Quantized::kCarried && node.op != Op::kRelu)
      return &node;
    id = unchanged.value_or(node.operands[DataOperand(node.op)]);
  }
  return nullptr;
}

}  // namespace

const Quantization* QuantizationBehind(const Graph& graph, ValueId id) {
  const Node* source = SourceOf(graph, id);
  if (source != nullptr && source->op == Op::kDequantize) id = source->operands[0];
  const std::optional<Quantization>& quantization = graph.TypeOf(id).quantization;
  return quantization ? &*quantization : nullptr;
}

std::set<const Node*> NodesBeforeQuantize(const Graph& graph) {
  std::set<const Node*> nodes;
  for (const Node& node : graph.nodes()) {
    if (node.op != Op::kQuantize) continue;
    const Node* before = SourceOf(graph, node.operands[0]);
    nodes.insert(before);
    if (before == nullptr || before->op != Op::kAdd) continue;
    // An optimiser first joins a product and the addition of its bias.
    for (size_t k = 0; k < 2; ++k) {
      if (graph.values()[before->operands[1 - k]].constant)
        nodes.insert(SourceOf(graph, before->operands[k]));
    }
  }
  return nodes;
}

// The contract's relaxations for the quantised operator apply. Fixed point may miss by one step.
double StepsOfQuantizedOperator(const Graph& graph, const Node& node, const Contract& contract) {
  if (node.op != Op::kQuantize) return 0;
  const Node* middle = SourceOf(graph, node.operands[0]);
  if (middle == nullptr || SpecOf(middle->op).quantized != Quantized::kRescaled) return 0;
  const Node* first = SourceOf(graph, middle->operands[0]);
  if (first == nullptr || first->op != Op::kDequantize) return 0;

  const Accuracy accuracy = contract.For(middle->op, graph.TypeOf(node.results[0]).dtype);
  const bool fixed_point =
      accuracy.requantization != Requantization::kNearest && kFixedPointOps.contains(middle->op);
  return std::floor(accuracy.steps) + (fixed_point ? 1 : 0);
}

// The result then lies between the node's own steps, which only a later node can show.
double StepsOfMergedQuantization(const Graph& graph, const Node& node, const Contract& contract) {
  const ValueId result = node.results[0];
  const TensorType& type = graph.TypeOf(result);
  // A quantised relu is a requantisation where its result has no negative values.
  constexpr OpSet kChangeSteps = {Op::kQuantize, Op::kRequantize, Op::kRelu};
  if (!kChangeSteps.contains(node.op) || !type.quantization ||
      !contract.Allows(Relaxation::Kind::kMergedQuantization, node.op, type.dtype) ||
      std::ranges::contains(graph.outputs(), result)) {
    return 0;
  }
  const Quantization* first = QuantizationBehind(graph, node.operands[0]);
  return first != nullptr ? StepsOfMerging(*first, *type.quantization) : 0;
}

bool MayRoundWeights(const Graph& graph, const Node& node, const Contract& contract) {
  return kWeightedOps.contains(node.op) && QuantizationBehind(graph, node.operands[0]) != nullptr &&
         contract.Allows(Relaxation::Kind::kRoundedWeights, node.op, graph.DTypeOf(node));
}

}  // namespace lockstep::reference
