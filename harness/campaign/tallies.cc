#include "harness/campaign/tallies.h"

#include <algorithm>

#include "reference/intervals/sharpness.h"
#include "specs/ir/regions.h"

namespace lockstep {
namespace {

void Count(Outcome outcome, Outcomes& outcomes) {
  constexpr std::array kCounters = {&Outcomes::compared, &Outcomes::inconclusive,
                                    &Outcomes::unsupported};
  ++(outcomes.*kCounters[static_cast<size_t>(outcome)]);
}

// Certain NaNs are left out: they are neither sharp nor vacuous.
void AddVacuousShare(const EvaluatedCase& evaluated, bool (*counts)(const TensorType&),
                     MeanShare& mean) {
  int64_t scalars = 0;
  int64_t vacuous = 0;
  for (ValueId id : evaluated.test_case.graph.outputs()) {
    if (!counts(evaluated.bounds[id].type())) continue;
    const Sharpness sharpness = MeasureSharpness(evaluated.bounds[id]);
    scalars += sharpness.scalars - sharpness.only_nan;
    vacuous += sharpness.vacuous;
  }
  if (scalars > 0) mean.Add(static_cast<double>(vacuous) / static_cast<double>(scalars));
}

}  // namespace

Tally MeasureCase(const EvaluatedCase& evaluated) {
  Tally tally;
  tally.quantized_cases =
      std::ranges::any_of(evaluated.test_case.graph.nodes(), ComputesQuantized) ? 1 : 0;
  for (const Value& value : evaluated.test_case.graph.values()) {
    tally.AddTensor(value.type.element_count());
  }
  // A large model has no propagated bounds.
  if (evaluated.bounds.empty()) return tally;
  AddVacuousShare(
      evaluated, [](const TensorType& type) { return HasFloatScalars(type.dtype); },
      tally.vacuous_floats);
  AddVacuousShare(
      evaluated, [](const TensorType& type) { return type.quantization.has_value(); },
      tally.vacuous_quantized);
  return tally;
}

void CountForTarget(const std::string& target, const Graph& graph, const CaseResult& result,
                    Tally& tally) {
  Count(result.outcome, tally.outcomes_by_target[target]);
  for (const std::string& name : result.coverage.foreign_operators)
    ++tally.foreign_ops[target][name];
  for (const auto& [name, changed] : result.coverage.passes)
    tally.passes[target][name] += changed ? 1 : 0;
  for (const auto& [id, reason] : result.refused_nodes) {
    const Node& node = graph.nodes()[id];
    tally.refusals[target][StrFormat("{} on {}", node.op, graph.DTypeOf(node))] += {1, reason};
  }
  if (!result.refused_native_op.empty()) {
    tally.refusals[target][result.refused_native_op] += {1, result.reason};
  }
  if (!result.refusal_of_steps.empty()) {
    tally.refusals[target]["several steps"] += {1, result.refusal_of_steps};
  }
  for (const auto& [respelling, reason] : result.refused_spellings) {
    tally.refusals[target]["spelling=" + NamesOf({respelling}).front()] += {1, reason};
  }
}

void CountOverTargets(const Case& test_case, std::span<const CaseResult> of_named, Tally& tally) {
  const Graph& graph = test_case.graph;
  Outcome worst = Outcome::kCompared;
  std::vector<size_t> times_compared(graph.nodes().size());
  for (const CaseResult& result : of_named) {
    worst = std::max(worst, result.outcome);
    for (NodeId id : result.compared_nodes) ++times_compared[id];
  }
  Count(worst, tally.outcomes);
  tally.per_node_cases += std::ranges::all_of(of_named, &CaseResult::judged_nodes) ? 1 : 0;
  const bool judged_steps = std::ranges::all_of(of_named, &CaseResult::judged_steps);
  tally.resized_cases += judged_steps && HasSeveralSizes(test_case) ? 1 : 0;
  const bool is_stateful = (judged_steps && !test_case.sequence.state.empty()) ||
                           (worst == Outcome::kCompared && HasControlFlow(graph));
  tally.stateful_cases += is_stateful ? 1 : 0;
  for (NodeId id = 0; id < times_compared.size(); ++id) {
    if (times_compared[id] < of_named.size()) continue;
    const Node& node = graph.nodes()[id];
    ++tally.coverage[{node.op, graph.DTypeOf(node)}];
    for (ValueId value : node.operands) tally.dtypes.Insert(graph.TypeOf(value).dtype);
    for (ValueId value : node.results) tally.dtypes.Insert(graph.TypeOf(value).dtype);
  }
}

}  // namespace lockstep
