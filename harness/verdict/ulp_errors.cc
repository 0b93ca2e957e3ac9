#include "harness/verdict/ulp_errors.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "reference/evaluation/evaluate.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

template <class Real>
std::optional<double> WorstOf(const Intervals<Real>& truth, const Tensor& actual) {
  const FloatFormat format = FormatOf(actual.dtype());
  const std::vector<Real> values = ReadScalars<Real>(actual);
  std::optional<double> worst;
  for (size_t i = 0; i < values.size(); ++i) {
    if (!truth[i].IsFinite() || !std::isfinite(values[i])) continue;
    const Real size = std::max<Real>(truth[i].Magnitude(), format.min_normal);
    const Real ulp = std::ldexp(Real{2 * format.unit_roundoff}, std::ilogb(size));
    if (truth[i].hi - truth[i].lo > ulp / 8) continue;
    const Real error = std::min<Real>(std::abs(values[i] - truth[i].Middle()) / ulp, 0x1p64);
    worst = std::max(worst.value_or(0), static_cast<double>(error));
  }
  return worst;
}

}  // namespace

std::map<std::pair<Op, DType>, double> WorstUlpErrors(const Graph& graph,
                                                      std::span<const Bounds> bounds,
                                                      std::span<const Tensor> outputs) {
  const auto is_computed = [&](ValueId id) { return graph.values()[id].producer.has_value(); };
  std::map<std::pair<Op, DType>, double> errors;
  for (size_t k = 0; k < outputs.size(); ++k) {
    const Value& value = graph.values()[graph.outputs()[k]];
    if (!value.producer || !HasFloatScalars(value.type.dtype) || outputs[k].type() != value.type)
      continue;
    const Node& node = graph.nodes()[*value.producer];
    if (std::ranges::any_of(node.operands, is_computed)) continue;
    std::vector<const Bounds*> operands(node.operands.size());
    std::ranges::transform(node.operands, operands.begin(),
                           [&](ValueId id) { return &bounds[id]; });
    const std::vector<Bounds> truth = EvaluateWithoutErrors(node.op, operands, node.attributes);
    const std::optional<double> worst = truth[graph.outputs()[k] - node.results[0]].Visit(
        [&](const auto& intervals) { return WorstOf(intervals, outputs[k]); });
    if (!worst) continue;
    double& known = errors[{node.op, graph.DTypeOf(node)}];
    known = std::max(known, *worst);
  }
  return errors;
}

}  // namespace lockstep
