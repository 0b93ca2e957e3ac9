#include "reference/converters/common/listing.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>
#include <set>
#include <utility>

#include "reference/converters/common/constants.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

void MakeNamesDistinct(std::vector<Listing::Entry>& tensors) {
  std::set<std::string> taken = {""};
  for (auto [index, tensor] : std::views::enumerate(tensors)) {
    while (!taken.insert(tensor.name).second) {
      tensor.name += StrFormat("{}{}", tensor.name.empty() ? "tensor_" : "_", index);
    }
  }
}

// What a clamp of this type to a real bound holds as that bound. Nothing on a tie, which kernels
// round in different ways.
std::optional<double> StoredBound(const TensorType& type, double bound) {
  if (!type.quantization) return bound;
  const double steps = static_cast<float>(bound) / type.quantization->scales.front();
  if (steps - std::floor(steps) == 0.5) return std::nullopt;
  return std::clamp(std::round(steps) + static_cast<double>(type.quantization->zero_points.front()),
                    static_cast<double>(LowestInteger(type.dtype)),
                    static_cast<double>(HighestInteger(type.dtype)));
}

}  // namespace

ListingBuilder::ListingBuilder(const Graph& graph)
    : graph_(graph), indices_(graph.values().size(), kNoTensor) {
  for (const auto& [id, value] : std::views::enumerate(graph.values())) {
    if (!value.producer) indices_[id] = AddTensor({value.type, value.constant, value.name}, {});
  }
  for (ValueId id : graph.inputs()) listing_.inputs.push_back(Of(id));
}

TensorIndex ListingBuilder::AddTensor(Listing::Entry entry, std::optional<size_t> producer) {
  listing_.tensors.push_back(std::move(entry));
  producers_.push_back(producer);
  return static_cast<TensorIndex>(listing_.tensors.size() - 1);
}

void ListingBuilder::Define(ValueId id, TensorIndex index) {
  indices_[id] = index;
  std::string& name = listing_.tensors[index].name;
  if (name.empty()) name = graph_.values()[id].name;
}

TensorIndex ListingBuilder::AddConstant(Tensor tensor) {
  TensorType type = tensor.type();
  return AddTensor({std::move(type), std::move(tensor)}, {});
}

std::vector<TensorIndex> ListingBuilder::AddStep(size_t detail, std::vector<TensorIndex> inputs,
                                                 std::span<const TensorType> results) {
  Listing::Step step = {detail, std::move(inputs)};
  for (const TensorType& type : results) {
    step.outputs.push_back(AddTensor({type}, listing_.steps.size()));
  }
  return listing_.steps.emplace_back(std::move(step)).outputs;
}

TensorIndex ListingBuilder::AddTranspose(TensorIndex index, const Ints& permutation) {
  const TensorIndex result =
      AddTensor({lockstep::Transposed((*this)[index].type, permutation)}, listing_.steps.size());
  listing_.steps.push_back({std::nullopt, {index}, {result}, permutation});
  return result;
}

TensorIndex ListingBuilder::Transposed(TensorIndex index, const Ints& permutation) {
  Ints order = permutation;
  if (const auto producer = producers_[index]; producer && !listing_.steps[*producer].detail) {
    const Listing::Step& earlier = listing_.steps[*producer];
    for (int64_t& axis : order) axis = earlier.permutation[axis];
    index = earlier.inputs.front();
  }
  if (std::ranges::is_sorted(order)) return index;
  const std::optional<Tensor>& constant = (*this)[index].constant;
  return constant ? AddConstant(lockstep::Transposed(*constant, order))
                  : AddTranspose(index, order);
}

Listing ListingBuilder::Finish(std::vector<TensorIndex> outputs) && {
  std::set<TensorIndex> needed(std::from_range, outputs);
  needed.insert_range(listing_.inputs);
  Listing kept = {.inputs = listing_.inputs, .outputs = std::move(outputs)};
  for (Listing::Step& step : listing_.steps | std::views::reverse) {
    if (std::ranges::none_of(step.outputs, [&](TensorIndex i) { return needed.contains(i); })) {
      continue;
    }
    needed.insert_range(step.inputs);
    needed.insert_range(step.outputs);
    kept.steps.push_back(std::move(step));
  }
  std::ranges::reverse(kept.steps);
  needed.erase(kNoTensor);

  std::vector<TensorIndex> moved(listing_.tensors.size());
  for (TensorIndex index : needed) {
    moved[index] = static_cast<TensorIndex>(kept.tensors.size());
    kept.tensors.push_back(std::move(listing_.tensors[index]));
  }
  const auto renumber = [&](std::vector<TensorIndex>& indices) {
    for (TensorIndex& index : indices) index = index == kNoTensor ? index : moved[index];
  };
  renumber(kept.inputs);
  renumber(kept.outputs);
  for (Listing::Step& step : kept.steps) {
    renumber(step.inputs);
    renumber(step.outputs);
  }
  MakeNamesDistinct(kept.tensors);
  return kept;
}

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
