#include "reference/converters/common/lowering.h"

#include <algorithm>
#include <map>
#include <utility>

namespace lockstep {
namespace {

Tensors TensorsOf(std::span<const ValueId> ids, const Tensors& by_value) {
  Tensors tensors;
  tensors.reserve(ids.size());
  for (ValueId id : ids) tensors.push_back(by_value[id]);
  return tensors;
}

// By NodeId: the formula that the node is part of, if that is to be written as one operator.
std::map<NodeId, FormulaUse> FormulasToWrite(const Graph& graph, const WriteOptions& options,
                                             const ModelBuilder& builder) {
  std::map<NodeId, FormulaUse> by_node;
  if (!options.spelling.contains(Respelling::kSynonyms)) return by_node;
  for (const FormulaUse& use : FindFormulas(graph)) {
    if (!builder.HasOperatorFor(graph, use)) continue;
    for (NodeId id : use.nodes) by_node.emplace(id, use);
  }
  return by_node;
}

void LowerNodes(const Graph& graph, const WriteOptions& options, ModelBuilder& builder,
                Tensors& by_value) {
  std::vector<std::optional<Fusion>> fusions(graph.nodes().size());
  if (options.spelling.contains(Respelling::kFusedActivations)) fusions = PossibleFusions(graph);
  const std::map<NodeId, FormulaUse> formulas = FormulasToWrite(graph, options, builder);
  for (NodeId id = 0; id < fusions.size(); ++id) {
    const Node& node = graph.nodes()[id];
    const bool was_fused_earlier = by_value[node.results.front()] != kNoTensor;
    if (was_fused_earlier) continue;
    if (const auto found = formulas.find(id); found != formulas.end()) {
      const FormulaUse& use = found->second;
      if (id != use.nodes.back()) continue;
      const ValueId result = node.results.front();
      by_value[result] = builder.AddFormula(
          {NodeView(graph, node, options), TensorsOf(use.operands, by_value), by_value}, use);
      builder.NameResult(by_value[result], graph.values()[result]);
      continue;
    }
    const std::optional<Fusion>& fusion = fusions[id];
    bool has_fused = false;
    const Tensors results = builder.AddNode(
        {NodeView(graph, node, options), TensorsOf(node.operands, by_value), by_value,
         fusion ? std::optional(fusion->activation) : std::nullopt, &has_fused});
    const Node& last = has_fused ? graph.nodes()[fusion->node] : node;
    for (size_t i = 0; i < last.results.size(); ++i) {
      by_value[last.results[i]] = results[i];
      builder.NameResult(results[i], graph.values()[last.results[i]]);
    }
  }
}

}  // namespace

std::optional<FusedActivation> NodeEmitter::FuseIf(bool can_fuse) const {
  if (!can_fuse || !next_activation) return std::nullopt;
  *has_fused = true;
  return next_activation;
}

std::string JoinReasons(std::vector<std::string> reasons) {
  if (reasons.empty()) return "it has no such operator";
  std::ranges::sort(reasons);
  std::string text = reasons.front();
  for (size_t i = 1; i < reasons.size(); ++i) {
    if (reasons[i] != reasons[i - 1]) text += "; " + reasons[i];
  }
  return text;
}

ModelInterface LowerGraph(const Graph& graph, const WriteOptions& options, ModelBuilder& builder) {
  Tensors by_value;
  by_value.reserve(graph.values().size());
  for (const Value& value : graph.values()) {
    by_value.push_back(value.producer ? kNoTensor : builder.AddLeaf(value));
  }
  LowerNodes(graph, options, builder, by_value);

  ModelInterface model = {TensorsOf(graph.inputs(), by_value)};
  for (TensorIndex index : TensorsOf(graph.outputs(), by_value)) {
    const bool is_shared = builder.IsConstant(index) ||
                           std::ranges::contains(model.inputs, index) ||
                           std::ranges::contains(model.outputs, index);
    model.outputs.push_back(is_shared ? builder.SeparateOutput(index) : index);
  }
  return model;
}

}  // namespace lockstep
