#include "reports/writers/graph_excerpt.h"

#include <algorithm>

#include "reports/model/text.h"

namespace lockstep {
namespace {

constexpr size_t kLongestLabel = 200;
constexpr size_t kMostResults = 4;
constexpr size_t kMostOperands = 16;

// Here a box is known by the first value that it defines.
ValueId BoxOf(const Graph& graph, ValueId id) {
  const std::optional<NodeId> producer = graph.values()[id].producer;
  return producer ? graph.nodes()[*producer].results.front() : id;
}

std::vector<std::vector<ValueId>> Neighbours(const Graph& graph) {
  std::vector<std::vector<ValueId>> neighbours(graph.values().size());
  for (const Node& node : graph.nodes()) {
    for (ValueId operand : node.operands) {
      neighbours[node.results.front()].push_back(BoxOf(graph, operand));
      neighbours[BoxOf(graph, operand)].push_back(node.results.front());
    }
  }
  return neighbours;
}

// Breadth first from the nodes at fault, and then from whatever they are not connected to.
std::vector<ValueId> Nearest(const Graph& graph, std::span<const NodeId> guilty,
                             std::span<const std::vector<ValueId>> neighbours, size_t limit) {
  std::vector<ValueId> chosen;
  const auto choose = [&](ValueId box) {
    if (chosen.size() < limit && !std::ranges::contains(chosen, box)) chosen.push_back(box);
  };
  for (NodeId id : guilty) choose(graph.nodes()[id].results.front());
  size_t expanded = 0;
  for (ValueId id = 0; id < graph.values().size(); ++id) {
    while (expanded < chosen.size()) std::ranges::for_each(neighbours[chosen[expanded++]], choose);
    choose(BoxOf(graph, id));
  }
  std::ranges::sort(chosen);
  return chosen;
}

std::string Label(std::string_view text) { return Printable(Head(text, kLongestLabel)); }

Box Describe(const Graph& graph, ValueId id) {
  const Value& value = graph.values()[id];
  const Node* node = value.producer ? &graph.nodes()[*value.producer] : nullptr;
  Box box = {.value = id, .source = node == nullptr};
  box.name = Label(node && !node->name.empty() ? node->name : value.name);

  std::vector<std::string> results;
  for (ValueId result : node ? std::span(node->results) : std::span<const ValueId>(&id, 1)) {
    results.push_back(ValueLabel(graph, result));
    box.output = box.output || std::ranges::contains(graph.outputs(), result);
  }
  box.results = Label(Join(results, ", ", kMostResults));

  if (!node) {
    const auto k = std::ranges::find(graph.inputs(), id) - graph.inputs().begin();
    box.label = value.constant ? "constant" : StrFormat("input {}", k);
    return box;
  }
  box.label = ToString(node->op);
  std::vector<std::string> attributes;
  for (const Attribute& attribute : node->attributes) {
    if (!IsDefault(node->op, attribute)) attributes.push_back(ToString(attribute));
  }
  box.attributes = Label(Join(attributes, " "));
  return box;
}

}  // namespace

std::string ValueLabel(const Graph& graph, ValueId id) {
  return Head(StrFormat("%{} {}", id, graph.TypeOf(id)), kLongestLabel);
}

std::vector<Box> GraphExcerpt(const Graph& graph, std::span<const NodeId> guilty, size_t limit) {
  const std::vector<std::vector<ValueId>> neighbours = Neighbours(graph);
  const std::vector<ValueId> chosen = Nearest(graph, guilty, neighbours, limit);
  std::vector<Box> boxes;
  for (ValueId id : chosen) {
    Box& box = boxes.emplace_back(Describe(graph, id));
    const std::optional<NodeId> producer = graph.values()[id].producer;
    box.guilty = producer && std::ranges::contains(guilty, *producer);
    // Operands are defined before their users.
    for (ValueId neighbour : neighbours[id]) {
      const auto shown = std::ranges::find(chosen, neighbour);
      if (neighbour > id) {
        box.more_users = box.more_users || shown == chosen.end();
      } else if (shown == chosen.end() || box.operands.size() == kMostOperands) {
        box.more_operands = true;
      } else {
        box.operands.push_back(shown - chosen.begin());
      }
    }
  }
  return boxes;
}

}  // namespace lockstep
