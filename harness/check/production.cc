#include "harness/check/production.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "harness/verdict/long_sum_check.h"
#include "reference/evaluation/domain.h"
#include "reference/evaluation/evaluate.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

// For a model without bounds. An index that a float decides is taken to be in range.
bool AreIndicesInRange(const ModelUnderCheck& model) {
  const Graph& graph = model.graph();
  const Contract none;
  PerturbedRuns runs(graph, none, InputsByValue(model.test_case()));
  const auto values_of = [&](ValueId id) {
    return ReadScalars(runs.SpreadOf(id, 1).Range().Representative());
  };
  for (const Node& node : graph.nodes()) {
    const std::vector<IndexRange> ranges = IndexRangesOf(graph, node);
    for (const IndexRange& range : ranges) {
      for (size_t i = 0; const Scalar index : values_of(node.operands[range.operand])) {
        if (!range.At(i++).Contains(index)) return false;
      }
    }
    if (!ranges.empty()) continue;
    for (ValueId divisor : OperandsWithDomain(graph, node)) {
      if (std::ranges::contains(values_of(divisor), 0)) return false;
    }
  }
  return true;
}

// Later nodes are judged on the target's own values of such an output.
bool IsAnOutputRead(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [&](const Node& node) {
    return std::ranges::find_first_of(node.operands, graph.outputs()) != node.operands.end();
  });
}

class ProductionJudge {
 public:
  ProductionJudge(Runner& runner, const ModelUnderCheck& model)
      : runner_(runner), model_(model), case_(model.CaseFor(runner)) {
    if (model.is_small()) bounds_ = Relax(graph(), model.evaluated().bounds, contract());
  }

  Production Run(std::span<const RunPlan> plans) && {
    result_.plan = plans.front();
    // An operator that Lockstep does not know may draw random numbers.
    TargetInfo target = runner_.info();
    target.deterministic &= model_.opaque().empty();
    // A second run would start from other state.
    target.loads_for_each_run |= model_.keeps_state();
    for (const RunPlan& plan : plans) {
      const RunChecks checks = {
          [&](const Steps& steps, const RunOptions& options) {
            return model_.Run(runner_, {}, steps, options);
          },
          [&](std::span<const Tensor> outputs) { return WrongOutput(outputs, plan); },
          [&] {
            return model_.is_small() ? InDomain(graph(), bounds_) : AreIndicesInRange(model_);
          },
          [&] { return OtherSteps(); }};
      WholeGraphResult whole = JudgeRuns(target, case_, checks, plan);
      if (whole.run) result_.coverage = whole.run->coverage;
      if (whole.run && !whole.fault) continue;
      result_.plan = plan;
      result_.fault = std::move(whole.fault);
      if (!whole.run) result_.failure = std::move(whole.run.error());
      break;
    }
    return std::move(result_);
  }

 private:
  const Graph& graph() const { return case_.graph; }
  const Contract& contract() const { return runner_.info().contract; }

  // Only a target that gets the file can run it at other sizes.
  std::vector<std::vector<Tensor>> OtherSteps() const {
    if (!model_.earlier_steps().empty() && runner_.SendsUserFile(graph())) {
      return {std::from_range, model_.earlier_steps()};
    }
    return model_.is_small() ? OtherInputs(case_) : UncheckedOtherInputs(case_);
  }

  std::optional<Fault> WrongOutput(std::span<const Tensor> outputs, const RunPlan& plan) {
    const SegmentJudge judge(model_, contract(), {}, {std::from_range, outputs});
    result_.last_outputs.assign_range(judge.outputs());
    const bool is_first = result_.outputs.empty();
    if (!is_first && std::ranges::equal(judge.outputs(), result_.outputs)) return std::nullopt;
    const std::vector ids(std::from_range, std::set(std::from_range, graph().outputs()));
    const std::vector<SegmentVerdict> verdicts = judge.Judge(ids, Segments::kLong);
    if (is_first) Record(judge.outputs(), verdicts);

    std::optional<Fault> fault;
    if (model_.is_small()) {
      fault = OutsideBounds(graph(), bounds_, outputs, contract()).or_else([&] {
        return InexactLongSum(runner_, case_, outputs, plan.options);
      });
    }
    const auto failed =
        std::ranges::find(verdicts, SegmentVerdict::Standing::kFailed, &SegmentVerdict::standing);
    // An opaque node may have given other results in this run than those that the graph holds.
    if (fault || failed == verdicts.end() ||
        (!model_.opaque().empty() && failed->deviation.is_beyond)) {
      return fault;
    }
    result_.suspect = Suspect::Of(judge, *failed, model_);
    if (!IsAnOutputRead(graph())) result_.allowed = judge.RangesOf(graph().outputs());
    return result_.suspect->fault;
  }

  void Record(std::span<const Tensor> outputs, std::span<const SegmentVerdict> verdicts) {
    result_.outputs.assign_range(outputs);
    for (ValueId id : graph().outputs()) {
      const auto found = std::ranges::find(verdicts, id, &SegmentVerdict::value);
      SegmentVerdict& verdict =
          result_.verdicts.emplace_back(found != verdicts.end() ? *found : SegmentVerdict{id});
      verdict.could_fail |= model_.is_small() && IsSharp(bounds_[id]);
    }
  }

  Runner& runner_;
  const ModelUnderCheck& model_;
  Case case_;
  std::vector<Bounds> bounds_;
  Production result_;
};

}  // namespace

Production JudgeProduction(Runner& runner, const ModelUnderCheck& model,
                           std::span<const RunPlan> plans) {
  return ProductionJudge(runner, model).Run(plans);
}

}  // namespace lockstep
