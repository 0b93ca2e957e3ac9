#include "reference/spread/perturbed_runs.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "reference/evaluation/evaluate.h"
#include "specs/ir/decompose.h"

namespace lockstep {
namespace {

using reference::PerturbedValue;

// Of the largest result, over all the runs that are made at once.
constexpr int64_t kMostScalarsAtOnce = 1 << 21;

// What a value has from the nodes before it.
struct Ancestry {
  bool categorical = false;
  bool may_jump = false;
};

Ancestry AncestryOf(const Graph& graph, const Node& node, ValueId result, Ancestry of_operands) {
  const DType dtype = graph.TypeOf(result).dtype;
  const bool picks = OpSet{Op::kArgMax, Op::kArgMin}.contains(node.op) ||
                     (node.op == Op::kTopK && result == node.results[1]);
  return {picks || dtype == DType::kBool || (of_operands.categorical && !HasFloatScalars(dtype)),
          of_operands.may_jump || reference::MayJump(graph, node)};
}

std::map<ValueId, int> UsesBy(const Graph& graph, std::span<const NodeId> nodes) {
  std::map<ValueId, int> uses;
  for (NodeId id : nodes) {
    for (ValueId operand : graph.nodes()[id].operands) ++uses[operand];
  }
  return uses;
}

// For a composite, of any of its steps.
int64_t LargestResult(const Graph& graph, const Node& node) {
  int64_t largest = graph.TypeOf(node.results[0]).scalar_count();
  if (!IsComposite(node.op)) return largest;
  const Decomposition decomposition(node.op, TypesOf(graph, node.operands), node.attributes);
  for (const Decomposition::Value& value : decomposition.values()) {
    if (value.op) largest = std::max(largest, value.type.scalar_count());
  }
  return largest;
}

// A target may hold an input or a constant in a narrower dtype.
std::optional<Tensor> AsHeld(const Tensor& leaf, const Contract& contract) {
  const DType dtype = leaf.dtype();
  if (Narrowed(dtype) == dtype || !contract.Allows(Relaxation::Kind::kNarrowed, Op::kCast, dtype)) {
    return std::nullopt;
  }
  GraphBuilder builder;
  const ValueId id = builder.AddConstant(leaf);
  return EvaluateGraph(std::move(builder).Build({id}), {}, contract)[0].Representative();
}

}  // namespace

TensorsByValue InputsByValue(const Case& test_case) {
  return {std::from_range, std::views::zip(test_case.graph.inputs(), test_case.inputs)};
}

std::vector<NodeId> NodesBehind(const Graph& graph, std::span<const ValueId> values,
                                const std::function<bool(ValueId)>& is_known) {
  std::set<NodeId> nodes;
  for (std::vector pending(std::from_range, values); !pending.empty();) {
    const std::optional<NodeId> producer = graph.values()[pending.back()].producer;
    pending.pop_back();
    if (!producer || !nodes.insert(*producer).second) continue;
    std::ranges::remove_copy_if(graph.nodes()[*producer].operands, std::back_inserter(pending),
                                is_known);
  }
  return {std::from_range, nodes};
}

std::vector<bool> FixedValues(const Graph& graph, std::span<const ValueId> varying) {
  std::vector<bool> fixed;
  for (const Value& value : graph.values()) {
    fixed.push_back(value.producer
                        ? std::ranges::all_of(graph.nodes()[*value.producer].operands,
                                              [&](ValueId id) -> bool { return fixed[id]; })
                        : value.constant && !std::ranges::contains(varying, fixed.size()));
  }
  return fixed;
}

PerturbedRuns::PerturbedRuns(const Graph& graph, const Contract& contract, TensorsByValue known)
    : graph_(graph), contract_(contract), known_(std::move(known)) {}

std::map<ValueId, Deviation> PerturbedRuns::Compare(const TensorsByValue& actual) {
  std::map<ValueId, Deviation> deviations;
  std::vector<ValueId> open(std::from_range, std::views::keys(actual));
  for (int runs : Spread::kStages) {
    Extend(open, runs);
    for (ValueId id : open) deviations[id] = spreads_.at(id).Of(actual.at(id));
    std::erase_if(open, [&](ValueId id) { return deviations[id].is_settled; });
  }
  return deviations;
}

Deviation PerturbedRuns::CompareTwo(ValueId id, const Tensor& a, const Tensor& b) {
  Deviation deviation;
  for (int runs : Spread::kStages) {
    if (!deviation.is_settled) deviation = SpreadOf(id, runs).Between(a, b);
  }
  return deviation;
}

const Spread& PerturbedRuns::SpreadOf(ValueId id, int runs) {
  Extend({&id, 1}, runs);
  return spreads_.at(id);
}

std::vector<Bounds> PerturbedRuns::RangesOf(std::span<const ValueId> values) {
  Extend(values, Spread::kStages[1]);
  std::vector<Bounds> ranges;
  for (ValueId id : values) ranges.push_back(spreads_.at(id).Range());
  return ranges;
}

void PerturbedRuns::Extend(std::span<const ValueId> values, int runs) {
  const auto runs_of = [&](ValueId id) {
    return spreads_.contains(id) ? spreads_.at(id).runs() : 0;
  };
  while (!values.empty()) {
    const int fewest = std::ranges::min(values | std::views::transform(runs_of));
    if (fewest >= runs) return;
    std::set<ValueId> behind;
    for (ValueId id : values) {
      if (runs_of(id) == fewest) behind.insert(id);
    }
    const std::vector<ValueId> ids(std::from_range, behind);
    Run(ids, fewest, std::min(runs - fewest, MostRunsAtOnce(ids)));
  }
}

std::vector<NodeId> PerturbedRuns::NodesFor(std::span<const ValueId> values) const {
  return NodesBehind(graph_, values, [&](ValueId id) { return known_.contains(id); });
}

int PerturbedRuns::MostRunsAtOnce(std::span<const ValueId> values) const {
  int64_t largest = 1;
  for (NodeId id : NodesFor(values)) {
    largest = std::max(largest, LargestResult(graph_, graph_.nodes()[id]));
  }
  return static_cast<int>(std::max<int64_t>(kMostScalarsAtOnce / largest, 1));
}

const Tensor& PerturbedRuns::Leaf(ValueId id, TensorsByValue& narrowed) const {
  const Tensor& tensor = known_.contains(id) ? known_.at(id) : graph_.values()[id].constant.value();
  std::optional<Tensor> held = AsHeld(tensor, contract_);
  return held ? narrowed.emplace(id, *std::move(held)).first->second : tensor;
}

void PerturbedRuns::Run(std::span<const ValueId> values, int first_run, int runs) {
  const reference::NodePerturber perturber(graph_, contract_, first_run, runs);
  const std::vector<NodeId> nodes = NodesFor(values);
  const std::set<ValueId> wanted(std::from_range, values);
  std::map<ValueId, int> uses_left = UsesBy(graph_, nodes);
  std::map<ValueId, PerturbedValue> live;
  std::map<ValueId, Ancestry> ancestries;
  TensorsByValue narrowed;

  const auto leaf = [&](ValueId id) -> const Tensor& { return Leaf(id, narrowed); };
  const auto take = [&](ValueId id) {
    if (!graph_.values()[id].producer) return PerturbedValue{&leaf(id)};
    if (!live.contains(id)) live.emplace(id, perturber.Reported(id, known_.at(id)));
    return --uses_left[id] == 0 ? std::move(live.extract(id).mapped()) : live.at(id);
  };
  const auto record = [&](ValueId id, const PerturbedValue& value, Ancestry ancestry) {
    Spread& spread = spreads_
                         .try_emplace(id, graph_.TypeOf(id), value.truth, ancestry.categorical,
                                      ancestry.may_jump)
                         .first->second;
    for (const reference::Numbers& run : value.runs) spread.AddRun(*run);
  };

  for (ValueId id : wanted) {
    if (graph_.values()[id].producer) continue;
    // As an output, a leaf may be handed back as it is or through a copy.
    const Node copy = {Op::kReshape, {id}, {{Attr::kShape, graph_.TypeOf(id).shape}}, {}, {id}};
    record(id, perturber.Evaluate(copy, {{&leaf(id)}})[0], {});
  }
  for (NodeId node_id : nodes) {
    const Node& node = graph_.nodes()[node_id];
    std::vector<PerturbedValue> operands;
    std::ranges::transform(node.operands, std::back_inserter(operands), take);
    Ancestry of_operands;
    for (ValueId id : node.operands) {
      of_operands.categorical |= ancestries[id].categorical;
      of_operands.may_jump |= ancestries[id].may_jump;
    }
    std::vector<PerturbedValue> results = perturber.Evaluate(node, std::move(operands));
    for (auto [id, result] : std::views::zip(node.results, results)) {
      const Ancestry ancestry = AncestryOf(graph_, node, id, of_operands);
      if (wanted.contains(id)) record(id, result, ancestry);
      if (known_.contains(id) || !uses_left.contains(id)) continue;
      ancestries[id] = ancestry;
      live.emplace(id, std::move(result));
    }
  }
}

}  // namespace lockstep
