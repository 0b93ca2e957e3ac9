#include "harness/verdict/whole_graph.h"

#include <ranges>

#include "harness/verdict/long_sum_check.h"
#include "harness/verdict/sequence.h"
#include "reference/evaluation/allowed_outputs.h"
#include "reference/evaluation/domain.h"
#include "reference/evaluation/evaluate.h"
#include "reference/evaluation/flatten.h"
#include "reference/evaluation/fusion.h"
#include "specs/ir/regions.h"

namespace lockstep {
namespace {

std::optional<Fault> FirstWrongOutput(const Graph& graph, std::span<const Bounds> bounds,
                                      std::span<const Tensor> outputs, const Contract& contract) {
  const std::vector<Bounds> allowed = AllowedOutputs(graph, bounds, outputs, contract);
  for (size_t k = 0; k < outputs.size(); ++k) {
    if (auto fault = Compare(graph.outputs()[k], allowed[k], outputs[k])) return fault;
  }
  return std::nullopt;
}

std::optional<Fault> InLaterRun(std::optional<Fault> fault) {
  if (!fault) return fault;
  fault->symptom = RunSymptom::kLaterRun;
  fault->message = "the first run was right, but in a later one: " + fault->message;
  return fault;
}

std::optional<Fault> FaultOfFailure(const RunFailure& failure,
                                    const std::function<bool()>& in_domain) {
  const std::optional<Fault> fault = FaultOf(failure, in_domain);
  return failure.steps_done > 0 ? InLaterRun(fault) : fault;
}

// An optimiser may inline a region, and then fuse its nodes with those around it.
bool PassesWhenInlined(const Graph& graph, std::span<const Bounds> bounds,
                       std::span<const Tensor> outputs, const Contract& contract) {
  std::vector<Tensor> inputs;
  for (ValueId id : graph.inputs()) inputs.push_back(bounds[id].Representative());
  const FlatGraph flat = Flatten(graph, inputs, contract);
  return !FirstWrongOutput(flat.graph, flat.bounds, outputs, contract);
}

class WholeGraphJudge {
 public:
  WholeGraphJudge(const TargetInfo& target, const Case& test_case, const RunChecks& checks,
                  const RunPlan& plan)
      : target_(target), case_(test_case), checks_(checks), plan_(plan) {}

  WholeGraphResult Run() const {
    const bool twice = plan_.repetition >= Repetition::kTwice && !target_.loads_for_each_run;
    RunResult run = checks_.run(Steps(twice ? 2 : 1, case_.inputs), plan_.options);
    std::optional<Fault> fault =
        run ? JudgeOutputs(*run) : FaultOfFailure(run.error(), checks_.in_domain);
    return {std::move(run), std::move(fault)};
  }

 private:
  const Graph& graph() const { return case_.graph; }

  std::optional<Fault> JudgeOutputs(const RunOutputs& run) const {
    if (auto fault = checks_.wrong_output(run.first())) return fault;
    if (run.overwritten_input) {
      return Fault{.kind = FindingKind::kValue,
                   .message = StrFormat("the run wrote to its input {}", *run.overwritten_input),
                   .symptom = RunSymptom::kOverwritesInput};
    }
    if (auto fault = JudgeRepeats(run.first(), std::span(run.steps).subspan(1))) return fault;
    if (plan_.repetition < Repetition::kAfterOtherInputs) return std::nullopt;
    return JudgeSecondLoad(run.first());
  }

  // Later runs must equal the first. That check works at any depth, even where the bounds are too
  // wide.
  std::optional<Fault> JudgeRepeats(const std::vector<Tensor>& first,
                                    std::span<const std::vector<Tensor>> repeats) const {
    for (const std::vector<Tensor>& outputs : repeats) {
      if (outputs == first) continue;
      if (auto fault = InLaterRun(checks_.wrong_output(outputs))) return fault;
      if (!target_.deterministic || !checks_.in_domain()) continue;
      for (const auto& [id, before, after] : std::views::zip(graph().outputs(), first, outputs)) {
        std::optional<Fault> fault = Compare(id, Bounds(before), after);
        if (!fault) continue;
        fault->symptom = RunSymptom::kVaries;
        fault->message = StrFormat("{} of {} values differ between identical runs",
                                   fault->wrong->positions.size(), before.type().scalar_count());
        return fault;
      }
    }
    return std::nullopt;
  }

  // The results on the other inputs are not judged. Any state that they leave behind shows in the
  // next run.
  std::optional<Fault> JudgeSecondLoad(const std::vector<Tensor>& first) const {
    std::vector<std::vector<Tensor>> others;
    if (!target_.loads_for_each_run) others = checks_.other_inputs();
    Steps steps(std::from_range, others);
    steps.insert(steps.end(), others.empty() ? 1 : 2, case_.inputs);
    const RunResult run = checks_.run(steps, plan_.options);
    if (run) return JudgeRepeats(first, std::span(run->steps).subspan(others.size()));
    // A failure on the other inputs is not reported, since this case's inputs would not reproduce
    // it.
    return run.error().steps_done < others.size() ? std::nullopt
                                                  : FaultOfFailure(run.error(), checks_.in_domain);
  }

  const TargetInfo& target_;
  const Case& case_;
  const RunChecks& checks_;
  const RunPlan& plan_;
};

}  // namespace

std::optional<Fault> FaultOf(const RunFailure& failure, const std::function<bool()>& in_domain) {
  using enum FindingKind;
  // By RunFailure::Kind, after kUnsupported.
  constexpr std::array kKinds = {kRefused, kCrash, kTimeout, kMemory, kShape};
  if (failure.kind == RunFailure::Kind::kUnsupported || !in_domain()) return std::nullopt;
  return Fault{kKinds[std::to_underlying(failure.kind) - 1], failure.message, failure.output};
}

bool IsJudgeable(const Case& test_case, std::span<const Bounds> bounds,
                 const Contract& contract) try {
  if (HasDynamicNode(test_case.graph)) Flatten(test_case.graph, test_case.inputs, contract);
  return InDomain(test_case.graph, bounds);
} catch (const Undecided&) {
  return false;
}

WholeGraphResult JudgeRuns(const TargetInfo& target, const Case& test_case, const RunChecks& checks,
                           const RunPlan& plan) {
  return WholeGraphJudge(target, test_case, checks, plan).Run();
}

std::optional<Fault> OutsideBounds(const Graph& graph, std::span<const Bounds> bounds,
                                   std::span<const Tensor> outputs, const Contract& contract) {
  std::optional<Fault> fault = FirstWrongOutput(graph, bounds, outputs, contract);
  if (!fault || fault->kind != FindingKind::kValue) return fault;
  // Fusions cost more to bound, and only ever widen the bounds.
  fault = FirstWrongOutput(graph, AllowForFusion(graph, bounds, contract), outputs, contract);
  const bool is_cleared =
      fault && HasControlFlow(graph) && PassesWhenInlined(graph, bounds, outputs, contract);
  return is_cleared ? std::nullopt : fault;
}

WholeGraphResult JudgeWholeGraph(Runner& runner, const Case& test_case,
                                 std::span<const Bounds> bounds, const RunPlan& plan) {
  if (!test_case.sequence.empty()) {
    return JudgeSequence(runner, test_case, bounds, plan, Judged::kOwnStep);
  }
  const Graph& graph = test_case.graph;
  const RunChecks checks = {
      [&](const Steps& steps, const RunOptions& options) {
        return runner.Run(test_case, steps, options);
      },
      [&](std::span<const Tensor> outputs) {
        return OutsideBounds(graph, bounds, outputs, runner.info().contract).or_else([&] {
          return InexactLongSum(runner, test_case, outputs, plan.options);
        });
      },
      [&] { return InDomain(graph, bounds); }, [&] { return OtherInputs(test_case); }};
  return JudgeRuns(runner.info(), test_case, checks, plan);
}

WholeGraphResult EvaluateAndJudge(Runner& runner, const Case& test_case, const RunPlan& plan) {
  const std::vector<Bounds> bounds =
      EvaluateGraph(test_case.graph, test_case.inputs, runner.info().contract);
  if (IsJudgeable(test_case, bounds, runner.info().contract))
    return JudgeWholeGraph(runner, test_case, bounds, plan);
  return {std::unexpected(RunFailure{RunFailure::Kind::kUnsupported, "it leaves a domain"})};
}

std::optional<Fault> FindFault(Runner& runner, const Case& test_case, const RunPlan& plan) {
  return EvaluateAndJudge(runner, test_case, plan).fault;
}

bool Passes(Runner& runner, const Case& test_case, const RunPlan& plan) {
  return EvaluateAndJudge(runner, test_case, plan).passed();
}

}  // namespace lockstep
