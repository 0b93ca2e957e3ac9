#include "generators/shrink/other_steps.h"

#include <algorithm>
#include <ranges>

#include "generators/shrink/resized.h"
#include "reference/evaluation/evaluate.h"
#include "reference/evaluation/specialize.h"

namespace lockstep {
namespace {

// A leaf of another step, given what the edit has made of the case's own. Sizes that differ between
// the two steps stay.
Tensor EditedAlike(const Tensor& of_step, const TensorType& own, const Tensor& edited) {
  Shape shape = edited.shape();
  if (own.rank() != edited.type().rank()) {
    if (of_step.shape() != own.shape) Fail("an open size has been removed");
    return edited;
  }
  for (auto [size, in_step, before] : std::views::zip(shape, of_step.shape(), own.shape)) {
    if (in_step != before) size = in_step;
  }
  const bool keeps_values = edited.type().WithShape(own.shape) == own;
  return Resized(keeps_values ? of_step : edited, shape, false);
}

}  // namespace

Tensor OtherSteps::ValueIn(size_t step, ValueId id) {
  const Graph& graph = source_.graph;
  const Steps steps = StepsOf(source_);
  if (const auto input = std::ranges::find(graph.inputs(), id); input != graph.inputs().end()) {
    return steps[step][input - graph.inputs().begin()];
  }
  values_.resize(steps.size());
  if (values_[step].empty()) {
    values_[step].assign_range(EvaluateGraph(Specialize(graph, steps[step]), steps[step]) |
                               std::views::transform(&Bounds::Representative));
  }
  return values_[step][id];
}

Sequence OtherSteps::For(const Case& edited, std::span<const ValueId> inputs,
                         std::span<const ValueId> outputs) {
  const Graph& graph = source_.graph;
  const size_t own = source_.sequence.before.size();
  Sequence sequence;
  for (size_t step = 0; step < StepsOf(source_).size(); ++step) {
    if (step == own) continue;
    std::vector<Tensor>& tensors = (step < own ? sequence.before : sequence.after).emplace_back();
    for (const auto& [id, tensor] : std::views::zip(inputs, edited.inputs)) {
      const bool is_fixed = id >= graph.values().size() || graph.values()[id].constant;
      tensors.push_back(is_fixed ? tensor
                                 : EditedAlike(ValueIn(step, id), graph.TypeOf(id), tensor));
    }
  }
  for (const auto& [input, output] : source_.sequence.state) {
    const State kept = {
        static_cast<size_t>(std::ranges::find(inputs, graph.inputs()[input]) - inputs.begin()),
        static_cast<size_t>(std::ranges::find(outputs, graph.outputs()[output]) - outputs.begin())};
    if (kept.input < inputs.size() && kept.output < outputs.size()) sequence.state.push_back(kept);
  }
  return sequence;
}

}  // namespace lockstep
