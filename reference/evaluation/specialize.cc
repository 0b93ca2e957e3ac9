#include "reference/evaluation/specialize.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "reference/evaluation/evaluate.h"
#include "reference/evaluation/flatten.h"
#include "specs/ir/regions.h"
#include "specs/ops/signature.h"

namespace lockstep {

Attributes Settled(Op op, std::span<const Bounds* const> operands, Attributes attributes) {
  const FlatGraph flat = FlattenNode(op, operands, attributes);
  attributes.Set(Attr::kResults, TypesOf(flat.graph, flat.graph.outputs()));
  return attributes;
}

Graph Specialize(const Graph& graph, std::span<const Tensor> inputs) {
  if (!HasDynamicNode(graph) || inputs.size() != graph.inputs().size()) {
    return Resized(graph, TypesOf(inputs));
  }
  GraphBuilder builder;
  std::vector<Bounds> bounds;
  for (auto next_input = inputs.begin(); bounds.size() < graph.values().size();) {
    const Value& value = graph.values()[bounds.size()];
    if (!value.producer) {
      const Tensor& tensor = value.constant ? *value.constant : *next_input++;
      value.constant ? builder.AddConstant(tensor) : builder.AddInput(tensor.type());
      bounds.emplace_back(tensor);
      continue;
    }
    const Node& node = graph.nodes()[*value.producer];
    std::vector<const Bounds*> operands;
    operands.reserve(node.operands.size());
    for (ValueId id : node.operands) operands.push_back(&bounds[id]);
    Attributes attributes = AttributesFor(node.op, node.attributes, TypesOf(graph, node.operands),
                                          TypesOf(builder.graph(), node.operands));
    if (IsDynamic(node.op)) {
      // The operands must keep the operator's rules before it can be evaluated.
      InferResults(node.op, TypesOf(builder.graph(), node.operands), attributes);
      attributes = Settled(node.op, operands, std::move(attributes));
    }
    builder.AddNode(node.op, node.operands, attributes, node.name);
    bounds.append_range(EvaluateOp(node.op, operands, attributes));
  }
  for (const auto& [id, value] : std::views::enumerate(graph.values())) {
    builder.NameValue(id, value.name);
  }
  return std::move(builder).Build({std::from_range, graph.outputs()});
}

Model ModelOf(const Graph& graph, const Steps& steps, std::span<const State> state) {
  std::vector<Graph> instances;
  std::vector<TensorTypes> types;
  for (const std::span<const Tensor> step : steps) {
    for (const auto& [input, output] : state) {
      if (instances.empty()) break;
      const TensorType& given = instances.back().TypeOf(graph.outputs()[output]);
      if (given != step[input].type()) {
        Fail("a step gives the state {}, and the next takes {}", given, step[input].type());
      }
    }
    instances.push_back(Specialize(graph, step));
    types.push_back(TypesOf(step));
  }
  Model model = instances.front();
  for (Graph& instance : instances) {
    if (!std::ranges::contains(model.instances, instance)) {
      model.instances.push_back(std::move(instance));
    }
  }
  model.dimensions = NameDimensions(types);
  model.state.assign_range(state);
  for (const State& each : state) model.initial_state.push_back(steps.front()[each.input]);
  return model;
}

}  // namespace lockstep
