#include "harness/verdict/error_ratio.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "reference/evaluation/evaluate.h"
#include "reference/intervals/sharpness.h"
#include "specs/ops/operand_types.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

// Fewer outputs than this make the ratio too noisy, and fewer layers leave the bounds sharp.
constexpr int64_t kFewestOutputs = 100;
constexpr int64_t kFewestLayers = 4;

bool IsCertainThroughout(const Bounds& bounds) {
  return bounds.Visit([](const auto& intervals) {
    return std::ranges::all_of(intervals, [](const auto& x) { return x.IsCertain(); });
  });
}

// Whether a rounding error could make the node's result jump, so that even a correct target would
// be far from the true value.
bool MayJump(const Node& node, std::span<const Bounds> bounds) {
  const auto is_uncertain = [&](ValueId id) { return !IsCertainThroughout(bounds[id]); };
  const auto is_stepped = [&](ValueId id) {
    return (HasTrait(node.op, Trait::kStepped) || !HasFloatScalars(bounds[id].type().dtype)) &&
           is_uncertain(id);
  };
  return std::ranges::any_of(node.results, is_stepped);
}

Bounds Midpoints(const Bounds& bounds) {
  return bounds.Visit([&]<class Real>(Intervals<Real> intervals) {
    for (Interval<Real>& x : intervals) {
      if (x.HasNumbers()) x = Interval<Real>::Of(x.Middle());
    }
    return Bounds(bounds.type(), std::move(intervals));
  });
}

// The graph's outputs with no rounding but the reference's own.
std::vector<Bounds> TrueOutputs(const Graph& graph, std::span<const Bounds> propagated) {
  std::vector<size_t> uses_left(propagated.size());
  for (const Node& node : graph.nodes()) {
    for (ValueId id : node.operands) ++uses_left[id];
  }
  for (ValueId id : graph.outputs()) ++uses_left[id];
  std::map<ValueId, Bounds> results;
  const auto value_of = [&](ValueId id) {
    return graph.values()[id].producer ? &results.at(id) : &propagated[id];
  };
  for (const Node& node : graph.nodes()) {
    const std::vector<const Bounds*> operands(std::from_range,
                                              node.operands | std::views::transform(value_of));
    const std::vector<Bounds> exact = EvaluateWithoutErrors(node.op, operands, node.attributes);
    for (const auto& [id, x] : std::views::zip(node.results, exact))
      results.emplace(id, Midpoints(x));
    for (ValueId id : node.operands) {
      if (--uses_left[id] == 0) results.erase(id);
    }
  }
  return {std::from_range,
          graph.outputs() | std::views::transform([&](ValueId id) { return *value_of(id); })};
}

Scalar MeanSquare(auto&& numbers) {
  Scalar sum = 0;
  for (Scalar x : numbers) sum += x * x;
  return sum / static_cast<Scalar>(std::ranges::size(numbers));
}

}  // namespace

std::optional<ErrorRatio> ErrorRatio::For(const EvaluatedCase& evaluated) {
  const Graph& graph = evaluated.test_case.graph;
  const auto is_layer = [](const Node& node) { return kWeightedOps.contains(node.op); };
  const auto may_jump = [&](const Node& node) { return MayJump(node, evaluated.bounds); };
  if (std::ranges::count_if(graph.nodes(), is_layer) < kFewestLayers ||
      std::ranges::any_of(graph.nodes(), may_jump)) {
    return std::nullopt;
  }
  ErrorRatio rule(graph);
  for (const Value& value : graph.values()) {
    const DType dtype = value.type.dtype;
    if (value.producer && kFloats.contains(dtype) &&
        FormatOf(dtype).unit_roundoff > FormatOf(rule.dtype_).unit_roundoff) {
      rule.dtype_ = dtype;
    }
  }
  int64_t vacuous = 0;
  int64_t scalars = 0;
  for (ValueId id : graph.outputs()) {
    if (!kFloats.contains(graph.TypeOf(id).dtype)) continue;
    vacuous += MeasureSharpness(evaluated.bounds[id]).vacuous;
    scalars += graph.TypeOf(id).element_count();
  }
  if (scalars < kFewestOutputs || 2 * vacuous < scalars) return std::nullopt;

  int64_t judged = 0;
  for (const Bounds& output : TrueOutputs(graph, evaluated.bounds)) {
    std::vector<Scalar>& truth = rule.truth_.emplace_back();
    if (!kFloats.contains(output.type().dtype)) continue;
    output.Visit([&](const auto& intervals) {
      for (const auto& x : intervals) truth.push_back(x.lo);
    });
    if (!std::isnormal(MeanSquare(truth))) truth.clear();
    judged += std::ssize(truth);
  }
  return judged >= kFewestOutputs ? std::optional(std::move(rule)) : std::nullopt;
}

bool ErrorRatio::AppliesUnder(const Contract& contract) const {
  return std::ranges::none_of(graph_->nodes(), [&](const Node& node) {
    const Accuracy accuracy = contract.For(node.op, graph_->DTypeOf(node));
    return accuracy.ulps > SpecOf(node.op).ulps || accuracy.absolute > 0 ||
           accuracy.narrow_accumulator || accuracy.narrowed;
  });
}

double ErrorRatio::ErrorOf(std::span<const Tensor> outputs) const {
  Scalar sum = 0;
  Scalar count = 0;
  for (const auto& [truth, output] : std::views::zip(truth_, outputs)) {
    if (truth.empty()) continue;
    const std::vector<Scalar> actual = ReadScalars(output);
    const auto size = static_cast<Scalar>(truth.size());
    sum += size * MeanSquare(std::views::zip_transform(std::minus(), actual, truth)) /
           MeanSquare(truth);
    count += size;
  }
  return static_cast<double>(std::sqrt(sum / count));
}

std::optional<double> ErrorRatio::Ratio(std::span<const Tensor> target,
                                        std::span<const Tensor> pytorch) const {
  const double pytorch_error = ErrorOf(pytorch);
  if (!std::isfinite(pytorch_error)) return std::nullopt;
  // PyTorch may happen to be exact, so its error counts as at least half the unit roundoff.
  return ErrorOf(target) / std::max(pytorch_error, FormatOf(dtype_).unit_roundoff / 2);
}

double ErrorRatio::limit() const { return kHalves.contains(dtype_) ? 4 : 8; }

}  // namespace lockstep
