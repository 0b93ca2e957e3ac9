#include "harness/verdict/stored_outputs.h"

#include <algorithm>
#include <cmath>

#include "harness/verdict/fault.h"
#include "reference/evaluation/evaluate.h"
#include "reference/evaluation/fusion.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

// Up to this many elements, a graph's intervals cost little.
constexpr int64_t kMostElementsForBounds = 1 << 20;

// Outputs are often stored as text. Seven digits of an f32 are off by up to this many roundings.
constexpr double kRoundingsOfText = 8;

Bounds Around(const Tensor& stored, const Tolerance& tolerance) {
  Intervals<Scalar> intervals;
  for (Scalar x : ReadScalars(stored)) {
    Scalar margin = tolerance.absolute;
    if (std::isfinite(x)) margin += tolerance.of_element * std::abs(x);
    if (!HasFloatScalars(stored.dtype())) margin = std::floor(margin);
    intervals.push_back(Interval<Scalar>::Of(x).Widened(margin));
  }
  return {stored.type(), std::move(intervals)};
}

std::string DifferenceAt(int64_t at, const Tensor& output, const Tensor& stored) {
  return StrFormat("; value {} is {}, not {}", at,
                   ScalarToString(ReadScalars(output)[at], stored.dtype()),
                   ScalarToString(ReadScalars(stored)[at], stored.dtype()));
}

int64_t PlaceOfLargestDifference(const Tensor& a, const Tensor& b) {
  const auto gap = [](Scalar x, Scalar y) {
    if (IsSameScalar(x, y)) return Scalar{0};
    return std::isnan(x - y) ? kInf<Scalar> : std::abs(x - y);
  };
  const std::vector gaps(std::from_range,
                         std::views::zip_transform(gap, ReadScalars(a), ReadScalars(b)));
  return std::ranges::max_element(gaps) - gaps.begin();
}

bool HasOtherNaNs(const Tensor& a, const Tensor& b) {
  const auto is_nan = [](double x) { return std::isnan(x); };
  return !std::ranges::equal(ReadScalars<double>(a), ReadScalars<double>(b), {}, is_nan, is_nan);
}

Contract WithUsualShortcuts(Contract contract, const Graph& graph) {
  using enum Relaxation::Kind;
  OpSet rescaling = {Op::kRequantize};
  for (const OpSpec& spec : OpTable()) {
    if (spec.quantized == Quantized::kRescaled) rescaling.Insert(spec.op);
  }
  // Fixed point and tables of functions miss by a step.
  contract.relaxations.push_back({kSteps, rescaling, kActivations, 1});
  // Other quantised operators are read as dequantize, the operator on floats, and quantize.
  if (std::ranges::contains(graph.nodes(), Op::kDequantize, &Node::op)) {
    contract.relaxations.push_back({kSteps, {Op::kQuantize}, kFloats, 1});
  }
  contract.relaxations.push_back(
      {kVarianceFromSquares, {Op::kLayerNorm, Op::kGroupNorm, Op::kInstanceNorm}, kFloats});
  return contract;
}

}  // namespace

std::optional<std::string> Mismatch(const StoredOutput& stored, const Tolerance& tolerance,
                                    const Tensor& output) {
  Bounds allowed = Around(stored.tensor, tolerance);
  if (stored.unordered_axis) allowed = allowed.InAnyOrderAlong(*stored.unordered_axis);
  const std::optional<Fault> fault = Compare(stored.index, allowed, output);
  if (!fault) return std::nullopt;
  return StrFormat(
      "{}: {}{}", stored.source, fault->message,
      fault->wrong ? DifferenceAt(fault->wrong->positions.front(), output, stored.tensor) : "");
}

StoredOutputJudge::StoredOutputJudge(const Case& test_case, Contract contract)
    : case_(test_case),
      contract_(WithUsualShortcuts(std::move(contract), test_case.graph)),
      runs_(test_case.graph, contract_, InputsByValue(test_case)) {}

StoredVerdict StoredOutputJudge::Judge(const StoredOutput& stored, const Tensor& output) {
  const Graph& graph = case_.graph;
  const ValueId id = graph.outputs()[stored.index];
  if (stored.tolerance) return {Mismatch(stored, *stored.tolerance, output)};
  if (stored.unordered_axis) return {Mismatch(stored, ToleranceOfUnordered(stored), output)};
  std::optional<std::string> difference = Mismatch(stored, {}, output);
  const auto has_its_type = [&](const Tensor& x) {
    return x.dtype() == graph.TypeOf(id).dtype && x.shape() == graph.TypeOf(id).shape;
  };
  if (!difference || !has_its_type(output) || !has_its_type(stored.tensor)) return {difference};

  const auto bounds_if_both_fit = [&] {
    const Bounds allowed =
        AllowForFusion(graph, EvaluateGraph(graph, case_.inputs, contract_), contract_)[id];
    return !Compare(id, allowed, stored.tensor) && !Compare(id, allowed, output)
               ? std::optional(allowed)
               : std::nullopt;
  };
  // On a short graph of integers, the bounds allow a step or two, which is less than the spread.
  const bool is_short = TotalElements(graph) <= kMostElementsForBounds;
  const bool is_float = HasFloatScalars(output.dtype());
  if ((is_short && !is_float && !bounds_if_both_fit()) || HasOtherNaNs(output, stored.tensor))
    return {difference};

  const Deviation deviation = runs_.CompareTwo(id, output, stored.tensor);
  if (deviation.is_beyond &&
      (!is_float ||
       deviation.relative > kRoundingsOfText * FormatOf(output.dtype()).unit_roundoff)) {
    const int64_t at = PlaceOfLargestDifference(output, stored.tensor);
    return {StrFormat("{}: it is {}{}", stored.source, Describe(deviation),
                      DifferenceAt(at, output, stored.tensor))};
  }
  return {std::nullopt, deviation.could_fail ||
                            (is_short && bounds_if_both_fit().transform(IsSharp).value_or(false))};
}

// The values of a top_k are as exact as the elements that it picks from.
Tolerance StoredOutputJudge::ToleranceOfUnordered(const StoredOutput& stored) {
  const Graph& graph = case_.graph;
  if (!HasFloatScalars(stored.tensor.dtype())) return {};
  const auto producer_of = [&](ValueId id) {
    return &graph.nodes()[graph.values()[id].producer.value()];
  };
  const Node* node = producer_of(graph.outputs()[stored.index]);
  while (node->op != Op::kTopK) node = producer_of(node->operands[0]);
  return {.absolute = 2 * runs_.SpreadOf(node->operands[0]).Margin(),
          .of_element = 2 * FormatOf(stored.tensor.dtype()).unit_roundoff};
}

}  // namespace lockstep
