#include "harness/check/segment_judge.h"

#include <algorithm>
#include <ranges>

#include "harness/verdict/whole_graph.h"
#include "reference/evaluation/evaluate.h"
#include "reference/spread/long_sums.h"

namespace lockstep {
namespace {

// A segment of up to this many elements always gets its bounds.
constexpr int64_t kMostElementsOfCheapBounds = 1 << 15;
constexpr int64_t kMostElementsOfAffordableBounds = 1 << 24;

// No bounds of one node allow this much, so large ones need not be computed.
constexpr double kGrossSpreads = 10'000;

// The spread keeps 16 bytes for each element that it judges at once.
constexpr int64_t kMostElementsAtOnce = 1 << 20;

bool HasTypeOf(const Tensor& tensor, const TensorType& type) {
  return tensor.dtype() == type.dtype && tensor.shape() == type.shape;
}

}  // namespace

std::optional<double> ErrorOf(const SegmentVerdict& verdict) {
  const Deviation& deviation = verdict.deviation;
  return deviation.is_settled && std::isfinite(deviation.relative)
             ? std::optional(deviation.relative)
             : std::nullopt;
}

SegmentJudge::SegmentJudge(const ModelUnderCheck& model, const Contract& contract,
                           std::span<const ValueId> added, std::vector<Tensor> tensors)
    : model_(model), contract_(contract), known_(InputsByValue(model.test_case())) {
  const Graph& graph = model.graph();
  std::vector ids(std::from_range, graph.outputs());
  ids.append_range(added);
  for (auto [id, given] : std::views::zip(ids, tensors)) {
    const TensorType& type = graph.TypeOf(id);
    // A target need not report quantisation.
    const bool is_retyped = HasTypeOf(given, type) && given.type() != type;
    const Tensor tensor = (is_retyped ? Tensor(type, given.bytes()) : std::move(given)).Shared();
    if (outputs_.size() < graph.outputs().size()) outputs_.push_back(tensor);
    const Tensor& first = reported_.emplace(id, tensor).first->second;
    std::optional<Fault> fault;
    if (!HasTypeOf(tensor, type)) {
      fault =
          Fault{.kind = tensor.dtype() != type.dtype ? FindingKind::kDType : FindingKind::kShape,
                .message = StrFormat("gave {} where {} is expected", tensor.type(), type),
                .value = id};
    } else if (!model.is_small() && tensor != first) {
      fault = Compare(id, Bounds(first), tensor);
    } else if (graph.values()[id].producer || model.CanExpose(id)) {
      known_.emplace(id, tensor);
    }
    if (fault && (!malformed_ || id < malformed_->value)) malformed_ = std::move(fault);
  }
}

std::vector<SegmentVerdict> SegmentJudge::Judge(std::span<const ValueId> values,
                                                Segments segments) const {
  if (malformed_) return {{malformed_->value.value(), SegmentVerdict::Standing::kFailed, true}};
  std::vector<SegmentVerdict> verdicts;
  while (verdicts.size() < values.size()) {
    // Longer segments may share nodes, which would be evaluated again for each part.
    TensorsByValue part;
    int64_t elements = 0;
    for (ValueId id : values.subspan(verdicts.size())) {
      if (segments == Segments::kOfOneNode && elements > kMostElementsAtOnce) break;
      elements += model_.graph().TypeOf(id).element_count();
      part.emplace(id, Reported(id));
    }
    for (const auto& [id, deviation] :
         runs_.emplace(model_.graph(), contract_, known_).Compare(part)) {
      using enum SegmentVerdict::Standing;
      const SegmentVerdict verdict = {id, deviation.is_beyond ? kFailed : kPassed,
                                      deviation.is_beyond || deviation.could_fail, deviation};
      verdicts.push_back(segments == Segments::kLong ? verdict : WithBounds(verdict, segments));
    }
  }
  return verdicts;
}

SegmentVerdict SegmentJudge::WithBounds(SegmentVerdict verdict, Segments segments) const {
  using enum SegmentVerdict::Standing;
  const Deviation& deviation = verdict.deviation;
  const bool of_one_node = segments == Segments::kOfOneNode;
  const bool is_gross =
      deviation.could_fail && std::isfinite(deviation.spreads) && deviation.spreads > kGrossSpreads;
  if (deviation.is_beyond && !of_one_node) return verdict;
  const Case alone = Alone(verdict.value).test_case;
  const Graph& graph = alone.graph;
  const Tensor& actual = Reported(verdict.value);
  // The spread lets an integer jump where the bounds may not.
  const bool is_inexact = of_one_node && !HasFloatScalars(actual.dtype()) && deviation.relative > 0;
  const bool is_clear = deviation.is_close && deviation.could_fail && !is_inexact;
  if (is_clear || is_gross ? TotalElements(graph) > kMostElementsOfCheapBounds
                           : !CanAffordBounds(graph)) {
    return verdict;
  }

  const std::vector<Bounds> bounds = EvaluateGraph(graph, alone.inputs, contract_);
  if (OutsideBounds(graph, bounds, {&actual, 1}, contract_)) {
    // Many runtimes keep f16 and bf16 results in f32 for the next node.
    const auto is_half = [](const Tensor& x) { return kHalves.contains(x.dtype()); };
    const bool may_be_unrounded = is_clear && std::ranges::any_of(alone.inputs, is_half);
    if (!deviation.is_beyond && !may_be_unrounded) verdict.standing = kDoubtful;
    return verdict;
  }
  const Bounds& allowed = bounds[graph.outputs()[0]];
  const bool has_long_sum =
      std::ranges::any_of(graph.nodes(), [&](const Node& node) { return IsLongSum(graph, node); });
  if (of_one_node && !has_long_sum) verdict.standing = kPassed;
  verdict.could_fail = deviation.could_fail || verdict.standing == kFailed ||
                       (of_one_node ? CouldFail(allowed) : IsSharp(allowed));
  return verdict;
}

std::vector<NodeId> SegmentJudge::SegmentOf(ValueId id) const {
  return NodesBehind(model_.graph(), {&id, 1}, [&](ValueId each) { return IsReported(each); });
}

TracedCase SegmentJudge::Alone(ValueId id) const {
  const Graph& graph = model_.graph();
  TracedCase alone = {.origins = SegmentOf(id)};
  GraphBuilder builder;
  std::map<ValueId, ValueId> leaves;
  std::map<ValueId, ValueId> results;
  const auto copy_of = [&](ValueId source) {
    if (!IsReported(source) && results.contains(source)) return results[source];
    const Value& value = graph.values()[source];
    if (leaves.contains(source)) return leaves[source];
    if (!IsReported(source))
      return leaves[source] = builder.AddConstant(value.constant.value(), value.name);
    alone.test_case.inputs.push_back(known_.at(source));
    return leaves[source] = builder.AddInput(value.type, value.name);
  };
  for (NodeId origin : alone.origins) {
    const Node& node = graph.nodes()[origin];
    std::vector<ValueId> operands;
    std::ranges::transform(node.operands, std::back_inserter(operands), copy_of);
    const std::vector<ValueId> copies =
        builder.AddNode(node.op, operands, node.attributes, node.name);
    for (const auto [source, copy] : std::views::zip(node.results, copies)) {
      builder.NameValue(results[source] = copy, graph.values()[source].name);
    }
  }
  const ValueId output = results.contains(id) ? results[id] : copy_of(id);
  alone.test_case.graph = std::move(builder).Build({output});
  return alone;
}

Fault SegmentJudge::FaultOf(const SegmentVerdict& verdict) const {
  if (malformed_) return *malformed_;
  const ValueId id = verdict.value;
  if (verdict.standing == SegmentVerdict::Standing::kDoubtful) {
    return {.kind = FindingKind::kValue, .message = "outside the allowed range", .value = id};
  }
  Fault fault = Compare(id, RangesOf({&id, 1}).front(), Reported(id))
                    .value_or(Fault{.kind = FindingKind::kValue, .value = id});
  fault.message = Describe(verdict.deviation);
  return fault;
}

std::vector<Bounds> SegmentJudge::RangesOf(std::span<const ValueId> values) const {
  if (!runs_) runs_.emplace(model_.graph(), contract_, known_);
  return runs_->RangesOf(values);
}

std::expected<SegmentJudge, RunFailure> RunExposing(Runner& runner, const ModelUnderCheck& model,
                                                    const Exposure& exposure,
                                                    const RunOptions& options) {
  std::set<ValueId> wanted = exposure.given;
  wanted.insert_range(exposure.judged);
  for (ValueId id : model.graph().outputs()) wanted.erase(id);
  const std::vector added(std::from_range, wanted);
  RunResult run = model.Run(runner, added, {model.test_case().inputs}, options);
  if (!run) return std::unexpected(std::move(run.error()));
  return SegmentJudge(model, runner.info().contract, added, std::move(run->steps.front()));
}

bool CanAffordBounds(const Graph& graph) {
  return TotalElements(graph) <= kMostElementsOfAffordableBounds;
}

}  // namespace lockstep
