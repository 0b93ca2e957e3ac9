#include "reference/spread/long_sums.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "reference/evaluation/evaluate.h"
#include "reference/spread/estimate.h"
#include "specs/ops/operand_types.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

// At this length, the interval is some twenty times wider than these bounds.
constexpr int64_t kFewestTerms = 256;

// On terms of random sign, an element's error is normal with a variance that follows the squares of
// its partial sums. That it exceeds this many usual errors has a chance of about 1e-9.
constexpr double kUsualErrors = 8;

int64_t TermsOf(const Graph& graph, const Node& node) {
  if (node.op == Op::kMatMul) return graph.TypeOf(node.operands[0]).shape.back();
  if (node.op == Op::kConv) {
    return ElementCount(std::span(graph.TypeOf(node.operands[1]).shape).subspan(1));
  }
  if (node.op != Op::kReduceSum && node.op != Op::kReduceMean) return 0;
  return graph.TypeOf(node.operands[0]).element_count() /
         std::max<int64_t>(graph.TypeOf(node.results[0]).element_count(), 1);
}

}  // namespace

bool IsLongSum(const Graph& graph, const Node& node) {
  return kFloats.contains(graph.DTypeOf(node)) && TermsOf(graph, node) >= kFewestTerms;
}

std::optional<Bounds> LikelyBoundsOfSum(const Graph& graph, const Node& node,
                                        std::span<const Tensor> operands,
                                        const Contract& contract) {
  const Accuracy accuracy = AccuracyOf(graph, node, contract);
  if (!IsLongSum(graph, node) || IsDynamicRange(node.attributes) || accuracy.narrow_accumulator ||
      accuracy.large_winograd_channels) {
    return std::nullopt;
  }
  const TensorType& type = graph.TypeOf(node.results[0]);
  const std::vector numbers(std::from_range, operands | std::views::transform(ReadScalars<double>));
  reference::EstimateCall call = {node, type, accuracy, {}, true};
  for (const auto& [id, values] : std::views::zip(node.operands, numbers)) {
    call.operands.push_back({graph.TypeOf(id), values});
  }
  const std::optional<reference::Estimate> estimate = reference::EstimateResult(call);
  if (!estimate || std::ranges::any_of(estimate->values, [](double y) { return std::isnan(y); }))
    return std::nullopt;

  // The result is then divided, and rounded to its dtype.
  const double share = 2 * (estimate->relative_error + reference::RoundoffOf(type.dtype));
  const double absolute =
      accuracy.absolute +
      static_cast<double>(TermsOf(graph, node)) * FormatOf(DType::kF32).min_normal +
      FormatOf(type.dtype).min_subnormal;
  Intervals<double> intervals;
  for (const auto [y, error] : std::views::zip(estimate->values, estimate->errors)) {
    const auto likely = Interval<double>::Of(y).Widened(kUsualErrors * error + absolute, share);
    intervals.push_back(Hull(likely, OnValuesOf(type.dtype, likely)));
  }
  return Bounds(type, std::move(intervals));
}

std::optional<Bounds> LikelyBoundsOfOutput(const Case& test_case, ValueId output,
                                           const Contract& contract) {
  const Graph& graph = test_case.graph;
  const std::optional<NodeId> producer = graph.values()[output].producer;
  if (!producer || !IsLongSum(graph, graph.nodes()[*producer])) return std::nullopt;
  const Node& node = graph.nodes()[*producer];
  std::vector<Tensor> operands;
  for (ValueId id : node.operands) {
    const Value& value = graph.values()[id];
    if (value.producer) return std::nullopt;
    const auto input = std::ranges::find(graph.inputs(), id) - graph.inputs().begin();
    operands.push_back(value.constant ? *value.constant : test_case.inputs[input]);
  }
  return LikelyBoundsOfSum(graph, node, operands, contract);
}

}  // namespace lockstep
