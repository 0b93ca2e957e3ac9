#include "reference/converters/passes/graph_copy.h"

#include <utility>

#include "specs/types/scalars.h"

namespace lockstep::passes {

GraphCopy::GraphCopy(const Graph& source) : source_(source), ids_(source.values().size()) {
  for (ValueId id = 0; id < ids_.size(); ++id) {
    const Value& value = source.values()[id];
    if (value.producer) continue;
    ids_[id] = value.constant ? AddConstant(*value.constant, value.name)
                              : AddInput(value.type, value.name);
  }
}

void GraphCopy::Define(ValueId old, ValueId id) {
  ids_[old] = id;
  if (graph().values()[id].name.empty()) NameValue(id, source_.values()[old].name);
}

void GraphCopy::Copy(const Node& node) {
  Values operands = node.operands;
  for (ValueId& id : operands) id = ids_[id];
  const Values results = AddNode(node.op, std::move(operands), node.attributes, node.name);
  for (size_t k = 0; k < results.size(); ++k) Define(node.results[k], results[k]);
}

Graph GraphCopy::Finish() && {
  Values outputs;
  for (ValueId old : source_.outputs()) {
    outputs.push_back(ids_[old]);
    const std::string& name = source_.values()[old].name;
    if (graph().values()[ids_[old]].producer && !name.empty()) NameValue(ids_[old], name);
  }
  return Pruned(std::move(*this).Build(std::move(outputs)));
}

const Node* ProducerOf(const Graph& graph, ValueId id, OpSet ops) {
  const std::optional<NodeId> producer = graph.values()[id].producer;
  return producer && ops.contains(graph.nodes()[*producer].op) ? &graph.nodes()[*producer]
                                                               : nullptr;
}

std::optional<double> NumberOf(const Graph& graph, ValueId id) {
  while (const Node* node = ProducerOf(graph, id, {Op::kCast, Op::kReshape})) {
    if (!kFloats.contains(graph.TypeOf(id).dtype)) return std::nullopt;
    id = node->operands.front();
  }
  const std::optional<Tensor>& constant = graph.values()[id].constant;
  if (!constant || constant->type().scalar_count() != 1) return std::nullopt;
  return ReadScalars<double>(*constant).front();
}

bool CanHold(const Dialect& dialect, const Graph& graph, const Node& node) {
  GraphBuilder alone;
  Values operands;
  for (ValueId id : node.operands) {
    const Value& value = graph.values()[id];
    operands.push_back(value.constant ? alone.AddConstant(*value.constant)
                                      : alone.AddInput(value.type));
  }
  Values results;
  try {
    results = alone.AddNode(node.op, std::move(operands), node.attributes);
  } catch (const Error&) {
    return false;
  }
  return CanLegalize(std::move(alone).Build(std::move(results)), dialect);
}

}  // namespace lockstep::passes
