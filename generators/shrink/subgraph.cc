#include "generators/shrink/subgraph.h"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#include "reference/evaluation/evaluate.h"

namespace lockstep {

ValueSource ReferenceValues(const Case& test_case) {
  return [bounds = EvaluateGraph(test_case.graph, test_case.inputs)](ValueId id) {
    return bounds[id].Representative();
  };
}

std::optional<TracedCase> Subgraph(const TracedCase& source, const std::vector<bool>& keep,
                                   const ValueSource& value_of) {
  const Graph& graph = source.graph();
  const auto is_cut = [&](ValueId id) {
    const std::optional<NodeId> producer = graph.values()[id].producer;
    return producer && !keep[*producer];
  };
  EditableCase editable(source);
  std::erase_if(editable.outputs, is_cut);
  for (NodeId n = 0; n < graph.nodes().size(); ++n) {
    for (ValueId id : graph.nodes()[n].operands) {
      if (keep[n] && is_cut(id) && !editable.leaves[id])
        editable.leaves[id] = {value_of(id), false};
      const bool leaves_subgraph = !keep[n] && !is_cut(id) && graph.values()[id].producer;
      if (leaves_subgraph && !std::ranges::contains(editable.outputs, id)) {
        editable.outputs.push_back(id);
      }
    }
  }
  return editable.Build();
}

std::optional<TracedCase> WithoutNodes(const TracedCase& source, std::span<const NodeId> origins,
                                       std::span<const Bounds> bounds) {
  std::vector<bool> keep;
  keep.reserve(source.origins.size());
  for (NodeId origin : source.origins) keep.push_back(!std::ranges::contains(origins, origin));
  std::optional<TracedCase> rest =
      Subgraph(source, keep, [&](ValueId id) { return bounds[id].Representative(); });
  if (rest) rest->test_case.spelling = source.test_case.spelling;
  return rest;
}

std::vector<std::vector<bool>> UnconnectedParts(const Graph& graph) {
  // By ValueId: a value that stands for its part.
  std::vector part_of(std::from_range, std::views::iota(ValueId{0}, graph.values().size()));
  for (const Node& node : graph.nodes()) {
    const ValueId joined = node.results.front();
    for (ValueId id : std::array{node.operands, node.results} | std::views::join)
      std::ranges::replace(part_of, ValueId{part_of[id]}, joined);
  }
  std::map<ValueId, std::vector<bool>> parts;
  for (const auto& [id, node] : graph.nodes() | std::views::enumerate)
    parts.try_emplace(part_of[node.results.front()], graph.nodes().size()).first->second[id] = true;
  return {std::from_range, parts | std::views::values};
}

Graph WithEveryResultExposed(const Graph& graph) {
  std::vector<ValueId> results;
  for (const Node& node : graph.nodes()) results.append_range(node.results);
  return graph.WithOutputs(std::move(results));
}

}  // namespace lockstep
