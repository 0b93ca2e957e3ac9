#include "specs/ir/decompose.h"

#include <algorithm>
#include <ranges>

#include "specs/types/limits.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

std::vector<ValueId> Renumbered(std::span<const size_t> ids, std::span<const ValueId> new_ids) {
  return {std::from_range, ids | std::views::transform([&](size_t id) { return new_ids[id]; })};
}

}  // namespace

Tensor ConstantOf(const Decomposition::Value& constant) {
  CheckByteCount(constant.type.element_count() * sizeof(double), "a constant of a decomposition");
  std::vector<double> elements(constant.type.element_count());
  for (int64_t i = 0; double& element : elements) element = constant.element(i++);
  return MakeTensor(constant.type, elements);
}

Graph GraphOf(const Decomposition& decomposition) {
  GraphBuilder builder;
  for (const Decomposition::Value& value : decomposition.values()) {
    if (value.op) {
      builder.Add(*value.op, value.operands, value.attributes);
    } else if (value.element) {
      builder.AddConstant(ConstantOf(value));
    } else {
      builder.AddInput(value.type);
    }
  }
  return std::move(builder).Build({std::from_range, decomposition.results()});
}

std::vector<ValueId> AddDecomposed(GraphBuilder& builder, const Node& node) {
  const Decomposition decomposition(node.op, TypesOf(builder.graph(), node.operands),
                                    node.attributes);
  std::vector<ValueId> ids = node.operands;
  for (const Decomposition::Value& value : decomposition.values().subspan(ids.size())) {
    if (!value.op) {
      ids.push_back(builder.AddConstant(ConstantOf(value)));
    } else if (value.allowance) {
      ids.push_back(ids[value.operands.front()]);
    } else {
      ids.push_back(
          builder.Add(*value.op, Renumbered(value.operands, ids), value.attributes, node.name));
    }
  }
  return Renumbered(decomposition.results(), ids);
}

bool HasComposite(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), IsComposite, &Node::op);
}

Graph WithoutComposites(const Graph& graph, std::vector<NodeId>* origins) {
  GraphBuilder builder;
  std::vector<ValueId> ids;
  while (ids.size() < graph.values().size()) {
    const Value& value = graph.values()[ids.size()];
    if (!value.producer) {
      ids.push_back(value.constant ? builder.AddConstant(*value.constant, value.name)
                                   : builder.AddInput(value.type, value.name));
      continue;
    }
    Node node = graph.nodes()[*value.producer];
    node.operands = Renumbered(node.operands, ids);
    const size_t first_new = builder.graph().values().size();
    for (ValueId result : IsComposite(node.op) ? AddDecomposed(builder, node)
                                               : builder.AddNode(node.op, node.operands,
                                                                 node.attributes, node.name)) {
      if (result >= first_new) builder.NameValue(result, graph.values()[ids.size()].name);
      ids.push_back(result);
    }
    if (origins != nullptr) origins->resize(builder.graph().nodes().size(), *value.producer);
  }
  return std::move(builder).Build(Renumbered(graph.outputs(), ids));
}

}  // namespace lockstep
