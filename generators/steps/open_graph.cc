#include "generators/steps/open_graph.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "generators/shrink/refit.h"
#include "specs/ir/model.h"
#include "specs/ops/signature.h"

namespace lockstep {
namespace {

// Each axis that has changed goes to the axis of the result in which it starts.
Ints FollowsOf(const Shape& result, const Shape& before, const Shape& after) {
  Ints follows(result.size(), kFixedSize);
  for (size_t axis = 0; axis < before.size(); ++axis) {
    if (before[axis] == after[axis]) continue;
    const int64_t outer = ElementCount(std::span(before).first(axis));
    size_t to = 0;
    while (to < result.size() && ElementCount(std::span(result).first(to + 1)) <= outer) ++to;
    if (to == result.size()) Fail("no axis is left to follow it");
    const bool is_same =
        result[to] == before[axis] && ElementCount(std::span(result).first(to)) == outer;
    follows[to] = is_same ? static_cast<int64_t>(axis) : kRemainingSize;
  }
  return follows;
}

}  // namespace

std::optional<TensorTypes> OpenGraph::TypesFor(const std::map<ValueId, Shape>& given) try {
  TensorTypes types(std::from_range, graph_.values() | std::views::transform(&Value::type));
  std::vector<bool> is_settled(types.size());
  for (const auto& [id, shape] : given) {
    types[id].shape = shape;
    is_settled[id] = true;
  }
  std::map<NodeId, Ints> follows = follows_;
  for (const auto& [n, node] : std::views::enumerate(graph_.nodes())) {
    const TensorTypes before = TypesOf(graph_, node.operands);
    Fitting fitting = {node.op, node.attributes};
    for (ValueId id : node.operands) {
      fitting.types.push_back(types[id]);
      fitting.free.push_back(!is_settled[id] && !graph_.values()[id].producer);
    }
    for (ValueId id : node.operands) is_settled[id] = true;
    if (fitting.types == before) continue;

    if (node.op == Op::kReshape) {
      const Shape& result = node.attributes.List(Attr::kShape);
      follows.try_emplace(n, FollowsOf(result, before[0].shape, fitting.types[0].shape));
      fitting.attributes.Set(Attr::kFollows, follows.at(n));
    }
    const bool has_regions = kControlFlowOps.contains(node.op);
    if (!has_regions)
      fitting.attributes = AttributesFor(node.op, fitting.attributes, before, fitting.types);
    const Attributes due = fitting.attributes;
    Refit(fitting);
    if (!has_regions && fitting.attributes != due) return std::nullopt;
    for (const auto& [id, type] : std::views::zip(node.operands, fitting.types)) {
      ValidateType(types[id] = type);
    }
    const TensorTypes results = InferResults(node.op, fitting.types, fitting.attributes);
    for (const auto& [id, type] : std::views::zip(node.results, results)) types[id] = type;
  }
  follows_ = std::move(follows);
  for (const auto& [id, value] : std::views::enumerate(graph_.values())) {
    if (value.constant && types[id] != value.type) changed_constants_.insert(id);
  }
  return types;
} catch (const Error&) {
  return std::nullopt;
}

Case OpenGraph::Opened(std::span<const Tensor> inputs) const {
  GraphBuilder builder;
  std::vector<Tensor> all_inputs;
  auto next_input = inputs.begin();
  for (const auto& [id, value] : std::views::enumerate(graph_.values())) {
    if (value.constant && !changed_constants_.contains(id)) {
      builder.AddConstant(*value.constant);
    } else if (!value.producer) {
      builder.AddInput(value.type);
      all_inputs.push_back(value.constant ? *value.constant : *next_input++);
    } else if (Node node = graph_.nodes()[*value.producer]; node.results.front() == id) {
      if (follows_.contains(*value.producer)) {
        node.attributes.Set(Attr::kFollows, follows_.at(*value.producer));
      }
      builder.AddNode(node.op, node.operands, std::move(node.attributes));
    }
  }
  return {std::move(builder).Build({std::from_range, graph_.outputs()}), std::move(all_inputs)};
}

}  // namespace lockstep
