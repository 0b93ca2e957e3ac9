#include "harness/verdict/judge.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "generators/subgraph.h"
#include "generators/variants.h"
#include "reference/evaluate.h"
#include "reference/fusion.h"

namespace lockstep {
namespace {

// An empty tensor has only its dtype and shape to be wrong in, and those are always compared.
bool CouldFail(const Bounds& bounds) {
  return bounds.Visit([&]<class Real>(const Intervals<Real>& intervals) {
    const auto anything = Interval<Real>::Anything(bounds.type().dtype);
    return intervals.empty() ||
           !std::ranges::all_of(intervals, [&](const auto& x) { return anything.Within(x); });
  });
}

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
  NodeJudge(const Prober& prober, const TracedCase& exposed, std::span<const Bounds> carried,
            std::span<const Tensor> results, NodeMemo& memo)
      : prober_(prober),
        memo_(memo),
        exposed_(exposed),
        carried_(carried),
        reported_(carried.size()) {
    for (size_t k = 0; k < results.size(); ++k) reported_[graph().outputs()[k]] = &results[k];
  }

  Verdict Run() {
    Verdict verdict;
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
      }
      if (graph().TypeOf(node.results[0]).element_count() > NodeMemo::kMostElements) {
        memo_.entries.erase(id);
      }
    }
    if (verdict.compared_nodes.empty()) verdict.outcome = Outcome::kInconclusive;
    return verdict;
  }

 private:
  const Graph& graph() const { return exposed_.graph(); }

  // With the graph's own type, since a target need not report quantisation.
  Tensor Reported(ValueId id) const {
    const Tensor& tensor = *reported_[id];
    const TensorType& type = graph().TypeOf(id);
    if (tensor.dtype() != type.dtype || tensor.shape() != type.shape) {
      return carried_[id].Representative();
    }
    return {type, tensor.bytes()};
  }

  std::span<const Bounds> Allowed(NodeId id) {
    const Node& node = graph().nodes()[id];
    // Carried bounds forget the sign of a zero; otherwise they are as sharp if the operands are.
    constexpr OpSet kSeeSignOfZero = {Op::kReciprocal, Op::kRsqrt, Op::kDiv,  Op::kTruncDiv,
                                      Op::kFloorDiv,   Op::kPow,   Op::kAtan2};
    const auto is_known = [&](ValueId operand) {
      return reported_[operand] == nullptr ||
             (!kSeeSignOfZero.contains(node.op) && IsCertain(carried_[operand]));
    };
    if (std::ranges::all_of(node.operands, is_known)) {
      return carried_.subspan(node.results[0], node.results.size());
    }

    const Contract& contract = prober_.worker.info().contract;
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
        operands.push_back(reported_[operand] ? &*next_point++ : &carried_[operand]);
      }
      entry.results = EvaluateOp(node.op, operands, node.attributes, contract);
      memo = std::move(entry);
    }
    return memo.results;
  }

  // A target that hands a consumer more precision than it reports raises such alarms wrongly. So
  // one counts only if some part of the graph around the node fails the whole-graph verdict: on
  // these values, or on small integers, for which that verdict is exact.
  std::optional<FailingCase> Confirm(NodeId id, const Fault& alarm) const {
    if (alarm.kind != FindingKind::kValue) return FailingCase{exposed_, alarm};
    std::vector<bool> alone(graph().nodes().size());
    alone[id] = true;
    const auto part = [&](const std::vector<bool>& keep) {
      return Subgraph(exposed_, keep, [&](ValueId value) { return Reported(value); });
    };
    const std::optional<TracedCase> near = part(Neighbourhood(graph(), id));
    const auto exact = near.transform(std::bind_back(WithSmallIntegers, 0));
    for (const std::optional<TracedCase>& candidate : {part(alone), near, exact}) {
      if (!candidate) continue;
      if (auto fault = prober_.Probe(candidate->test_case)) return FailingCase{*candidate, *fault};
    }
    const ValueId value = *alarm.value;
    if (!Compare(value, carried_[value], *reported_[value])) return std::nullopt;
    const Bounds allowed = AllowForFusion(graph(), carried_, prober_.worker.info().contract)[value];
    if (auto fault = Compare(value, allowed, *reported_[value])) {
      return FailingCase{exposed_, *std::move(fault)};
    }
    return std::nullopt;
  }

  const Prober& prober_;
  NodeMemo& memo_;
  const TracedCase& exposed_;
  std::span<const Bounds> carried_;
  // By ValueId; null for leaves.
  std::vector<const Tensor*> reported_;
};

Verdict JudgeWhole(const Prober& prober, const TracedCase& traced, std::span<const Bounds> bounds,
                   const RunResult& run) {
  std::optional<Fault> fault = prober.Judge(traced.graph(), bounds, run);
  if (fault) return {.failure = FailingCase{traced, *std::move(fault)}};
  if (run) return {Outcome::kCompared};
  return {.outcome = Outcome::kUnsupported, .refused_nodes = run.error().refused_nodes};
}

}  // namespace

Verdict Judge(const Prober& prober, const TracedCase& traced, std::span<const Bounds> bounds,
              NodeMemo& memo) {
  const auto& [graph, inputs, spelling] = traced.test_case;
  const bool eager = prober.worker.info().eager;
  Verdict whole;
  if (!eager || graph.nodes().empty()) {
    const RunResult run = prober.Run(graph, inputs);
    whole = JudgeWhole(prober, traced, bounds, run);
    if (!run || graph.nodes().empty()) return whole;
  }

  const TracedCase exposed = {{WithEveryResultExposed(graph), inputs}, traced.origins};
  const RunResult run = prober.Run(exposed.graph(), inputs);
  if (eager || (!run && !whole.failure)) whole = JudgeWhole(prober, exposed, bounds, run);
  if (!run) return whole;

  Verdict verdict = NodeJudge(prober, exposed, bounds, *run, memo).Run();
  if (!verdict.failure && whole.failure) {
    verdict.outcome = Outcome::kCompared;
    verdict.failure = std::move(whole.failure);
  }
  return verdict;
}

}  // namespace lockstep
