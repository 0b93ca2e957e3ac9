#include "harness/verdict/judge.h"

#include <algorithm>
#include <functional>
#include <ranges>
#include <utility>

#include "generators/shrink/subgraph.h"
#include "generators/shrink/variants.h"
#include "harness/verdict/long_sum_check.h"
#include "harness/verdict/sequence.h"
#include "reference/evaluation/domain.h"
#include "reference/evaluation/evaluate.h"
#include "reference/evaluation/fusion.h"
#include "reference/spread/long_sums.h"
#include "specs/ir/graph_text.h"
#include "specs/ir/regions.h"

namespace lockstep {
namespace {

bool IsCertain(const Bounds& bounds) {
  return bounds.Visit([]<class Real>(const Intervals<Real>& intervals) {
    return std::ranges::all_of(intervals, [](const auto& x) { return x.IsCertain(); });
  });
}

// The node, its producers, and their other users.
std::vector<bool> Neighbourhood(const Graph& graph, NodeId id) {
  std::vector<bool> producers(graph.nodes().size());
  for (ValueId operand : graph.nodes()[id].operands) {
    if (const auto producer = graph.values()[operand].producer) producers[*producer] = true;
  }
  std::vector<bool> near = producers;
  near[id] = true;
  for (NodeId n = 0; n < near.size(); ++n) {
    for (ValueId operand : graph.nodes()[n].operands) {
      const auto producer = graph.values()[operand].producer;
      if (producer && producers[*producer]) near[n] = true;
    }
  }
  return near;
}

// Judges each node of a run that exposed every result, on the operands that the target reported.
class NodeJudge {
 public:
  NodeJudge(Runner& runner, const TracedCase& exposed, std::span<const Bounds> propagated,
            std::span<const Tensor> results, NodeMemo& memo)
      : runner_(runner),
        memo_(memo),
        exposed_(exposed),
        propagated_(propagated),
        reported_(propagated.size()) {
    for (const auto& [id, result] : std::views::zip(graph().outputs(), results)) {
      if (graph().values()[id].producer) reported_[id] = &result;
    }
  }

  Verdict Run() {
    Verdict verdict = {.judged_nodes = true};
    for (NodeId id = 0; id < graph().nodes().size(); ++id) {
      const Node& node = graph().nodes()[id];
      const std::span<const Bounds> allowed = Allowed(id);
      if (std::ranges::any_of(allowed, CouldFail)) verdict.compared_nodes.push_back(id);
      for (size_t i = 0; i < allowed.size(); ++i) {
        const ValueId result = node.results[i];
        std::optional<Fault> alarm = Compare(result, allowed[i], *reported_[result]);
        if (!alarm) continue;
        verdict.failure = Confirm(id, *alarm);
        verdict.outcome = verdict.failure ? Outcome::kCompared : Outcome::kInconclusive;
        if (verdict.failure) return verdict;
        verdict.doubt = NodeLabel(node, id) +
                        " does not fit the operands that the target reported, which may be rounded";
      }
      verdict.failure = ConfirmedLongSum(id);
      if (verdict.failure) {
        verdict.outcome = Outcome::kCompared;
        return verdict;
      }
      if (graph().TypeOf(node.results[0]).element_count() > NodeMemo::kMostElements) {
        memo_.entries.erase(id);
      }
    }
    if (verdict.compared_nodes.empty()) {
      verdict.outcome = Outcome::kInconclusive;
      verdict.doubt = "on these inputs, any result of any node is allowed";
    }
    return verdict;
  }

 private:
  const Graph& graph() const { return exposed_.graph(); }

  // With the graph's own type, since a target need not report quantisation.
  Tensor Reported(ValueId id) const {
    const Tensor& tensor = *reported_[id];
    const TensorType& type = graph().TypeOf(id);
    if (tensor.dtype() != type.dtype || tensor.shape() != type.shape) {
      return propagated_[id].Representative();
    }
    return {type, tensor.bytes()};
  }

  std::span<const Bounds> Allowed(NodeId id) {
    const Node& node = graph().nodes()[id];
    // If the operands are certain, the propagated bounds are already as tight as per-node ones,
    // except that they forget the sign of a zero.
    const auto is_known = [&](ValueId operand) {
      return reported_[operand] == nullptr ||
             (!HasTrait(node.op, Trait::kSeesSignOfZero) && IsCertain(propagated_[operand]));
    };
    if (std::ranges::all_of(node.operands, is_known)) {
      return propagated_.subspan(node.results[0], node.results.size());
    }

    const Contract& contract = runner_.info().contract;
    NodeMemo::Entry entry = {AccuracyOf(graph(), node, contract)};
    for (ValueId operand : node.operands) {
      if (reported_[operand]) entry.computed_operands.push_back(Reported(operand));
    }
    NodeMemo::Entry& memo = memo_.entries[id];
    if (memo.accuracy != entry.accuracy || memo.computed_operands != entry.computed_operands) {
      const std::vector<Bounds> points(entry.computed_operands.begin(),
                                       entry.computed_operands.end());
      auto next_point = points.begin();
      std::vector<const Bounds*> operands;
      operands.reserve(node.operands.size());
      for (ValueId operand : node.operands) {
        operands.push_back(reported_[operand] ? &*next_point++ : &propagated_[operand]);
      }
      entry.results = EvaluateOp(node.op, operands, node.attributes, contract);
      memo = std::move(entry);
    }
    return memo.results;
  }

  // A long sum that is less exact than it should be, here and when it runs alone.
  std::optional<FailingCase> ConfirmedLongSum(NodeId id) const {
    const Node& node = graph().nodes()[id];
    if (!IsLongSum(graph(), node)) return std::nullopt;
    std::vector<bool> keep(graph().nodes().size());
    keep[id] = true;
    std::optional<TracedCase> alone =
        Subgraph(exposed_, keep, [&](ValueId value) { return Reported(value); });
    if (!alone ||
        !UnlikelySum(alone->test_case, {reported_[node.results[0]], 1}, runner_.info().contract)) {
      return std::nullopt;
    }
    alone->test_case.spelling = exposed_.test_case.spelling;
    return FindFault(runner_, alone->test_case).transform([&](const Fault& fault) {
      return FailingCase{*alone, fault};
    });
  }

  // A target may report a rounded value and give the next node a more precise one, which raises a
  // false alarm here. So an alarm counts only if a part of the graph around the node fails the
  // whole-graph verdict: on these values, or on small integers, for which that verdict is exact.
  std::optional<FailingCase> Confirm(NodeId id, const Fault& alarm) const {
    if (alarm.kind != FindingKind::kValue) return FailingCase{exposed_, alarm};
    std::vector<bool> alone(graph().nodes().size());
    alone[id] = true;
    const auto part = [&](const std::vector<bool>& keep) {
      return Subgraph(exposed_, keep, [&](ValueId value) { return Reported(value); });
    };
    const std::optional<TracedCase> near = part(Neighbourhood(graph(), id));
    const auto exact = near.transform(std::bind_back(WithSmallIntegers, 0));
    for (std::optional<TracedCase> candidate : {part(alone), near, exact}) {
      if (!candidate) continue;
      candidate->test_case.spelling = exposed_.test_case.spelling;
      if (auto fault = FindFault(runner_, candidate->test_case))
        return FailingCase{*candidate, *fault};
    }
    const ValueId value = *alarm.value;
    if (!Compare(value, propagated_[value], *reported_[value])) return std::nullopt;
    const Bounds allowed = AllowForFusion(graph(), propagated_, runner_.info().contract)[value];
    if (auto fault = Compare(value, allowed, *reported_[value])) {
      return FailingCase{exposed_, *std::move(fault)};
    }
    return std::nullopt;
  }

  Runner& runner_;
  NodeMemo& memo_;
  const TracedCase& exposed_;
  std::span<const Bounds> propagated_;
  // By ValueId; null for leaves.
  std::vector<const Tensor*> reported_;
};

Verdict VerdictOf(WholeGraphResult& whole, const TracedCase& traced, const RunPlan& plan) {
  Verdict verdict;
  if (whole.fault) {
    verdict.failure = {traced, *std::move(whole.fault), plan};
  } else if (whole.run) {
    verdict.passed_whole = true;
  } else {
    verdict.outcome = Outcome::kUnsupported;
    verdict.refusal = whole.run.error();
  }
  return verdict;
}

RunPlan RetryingTimeouts(RunPlan plan) {
  plan.options.retry_timeout = true;
  return plan;
}

bool ExposesEveryResult(const Graph& graph) {
  return std::ranges::all_of(graph.nodes(), [&](const Node& node) {
    return std::ranges::all_of(
        node.results, [&](ValueId id) { return std::ranges::contains(graph.outputs(), id); });
  });
}

// Whether a wrong result of some node could easily pass the whole-graph verdict.
bool IsWholeGraphWeak(const Graph& graph, std::span<const Bounds> bounds) {
  const auto is_telling = [&](ValueId id) { return CouldFail(bounds[id]) && IsSharp(bounds[id]); };
  return !std::ranges::all_of(graph.outputs(), is_telling) ||
         std::ranges::any_of(graph.nodes(), std::bind_front(IsLongSum, std::cref(graph)));
}

Verdict JudgeOwnStep(Runner& runner, const TracedCase& traced, std::span<const Bounds> bounds,
                     std::span<const RunPlan> plans, NodeMemo& memo, PerNode per_node) {
  const auto& [graph, inputs, spelling, sequence] = traced.test_case;
  if (HasDynamicNode(graph) && !IsJudgeable(traced.test_case, bounds, runner.info().contract)) {
    return {.outcome = Outcome::kInconclusive,
            .doubt = "a rounding error may change a branch or a size"};
  }
  const bool has_nodes = !graph.nodes().empty();
  const auto with_results_exposed = [&] {
    return TracedCase{{WithEveryResultExposed(graph), inputs, spelling}, traced.origins};
  };
  // An eager target computes the same whatever is exposed, so one run serves both verdicts.
  std::optional<TracedCase> exposed;
  if (runner.info().eager && has_nodes) exposed = with_results_exposed();
  const TracedCase& whole_case = exposed ? *exposed : traced;

  Verdict whole;
  RunResult run;
  for (const RunPlan& plan : plans) {
    WholeGraphResult result =
        JudgeWholeGraph(runner, whole_case.test_case, bounds, RetryingTimeouts(plan));
    whole = VerdictOf(result, whole_case, plan);
    run = std::move(result.run);
    if (!whole.passed_whole) break;
  }
  if (run) whole.coverage = run->coverage;
  if (!run || !has_nodes) return whole;

  const bool may_save_run = per_node == PerNode::kIfInDoubt && whole.passed_whole;
  if (!exposed && !(may_save_run && ExposesEveryResult(graph))) {
    if (may_save_run && !IsWholeGraphWeak(graph, bounds)) return whole;
    exposed = with_results_exposed();
    run = runner.Run(exposed->test_case, RetryingTimeouts({}).options);
  }
  if (!run && whole.failure) return whole;
  Verdict verdict;
  if (run) {
    verdict = NodeJudge(runner, exposed ? *exposed : traced, bounds, run->first(), memo).Run();
  } else {
    WholeGraphResult failed = {run, FaultOf(run.error(), [&] { return InDomain(graph, bounds); })};
    verdict = VerdictOf(failed, exposed.value(), {});
  }
  if (!verdict.failure && whole.failure) {
    verdict.outcome = Outcome::kCompared;
    verdict.failure = std::move(whole.failure);
  }
  verdict.passed_whole = whole.passed_whole;
  verdict.coverage = std::move(whole.coverage);
  return verdict;
}

bool HasEmptyInput(std::span<const Tensor> step) {
  return std::ranges::any_of(step, [](const Tensor& x) { return x.type().element_count() == 0; });
}

void JudgeSteps(Runner& runner, TracedCase traced, std::span<const Bounds> bounds,
                const RunPlan& plan, Verdict& verdict) {
  Case& test_case = traced.test_case;
  const auto judge = [&] {
    return JudgeSequence(runner, test_case, bounds, RetryingTimeouts(plan), Judged::kEveryStep);
  };
  SequenceResult result = judge();
  // The rest of the steps are not lost to what many targets lack.
  const auto is_lacking = [&] { return !result.run && !result.fault; };
  if (is_lacking() && test_case.sequence.state.empty() &&
      std::erase_if(test_case.sequence.after, HasEmptyInput) > 0 && !test_case.sequence.empty()) {
    result = judge();
  }
  if (is_lacking() && !test_case.sequence.state.empty() &&
      test_case.spelling.contains(Respelling::kVariables)) {
    test_case.spelling = test_case.spelling - Spelling{Respelling::kVariables};
    result = judge();
  }
  verdict.judged_steps = !is_lacking();
  if (is_lacking()) verdict.refusal_of_steps = result.run.error().Reason();
  if (result.run) verdict.coverage = result.run->coverage;
  if (!result.fault) return;
  verdict.outcome = Outcome::kCompared;
  verdict.failure = {{FocusedOn(test_case, result.step), traced.origins}, *result.fault, plan};
}

}  // namespace

Verdict Judge(Runner& runner, const TracedCase& traced, std::span<const Bounds> bounds,
              std::span<const RunPlan> plans, NodeMemo& memo, PerNode per_node) {
  const auto& [graph, inputs, spelling, sequence] = traced.test_case;
  if (sequence.empty()) return JudgeOwnStep(runner, traced, bounds, plans, memo, per_node);
  Verdict verdict = JudgeOwnStep(runner, {{graph, inputs, spelling}, traced.origins}, bounds, plans,
                                 memo, per_node);
  // A reproducer's own step may be one that the target takes only after the earlier ones.
  const bool goes_on = verdict.passed_whole || (verdict.refusal && !sequence.before.empty());
  for (const RunPlan& plan : plans) {
    if (verdict.failure || !goes_on || plan.repetition == Repetition::kOnce) continue;
    if (runner.TakesSteps(traced.test_case)) JudgeSteps(runner, traced, bounds, plan, verdict);
  }
  return verdict;
}

}  // namespace lockstep
