#include "harness/verdict/sequence.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "reference/evaluation/evaluate.h"
#include "reference/evaluation/flatten.h"
#include "reference/evaluation/specialize.h"

namespace lockstep {
namespace {

// Nothing if the step leaves a domain, on the state that it has.
std::optional<EvaluatedCase> EvaluateStep(const Graph& graph, std::vector<Tensor> inputs,
                                          const Contract& contract) try {
  EvaluatedCase step = {{Specialize(graph, inputs), std::move(inputs)}};
  step.bounds = EvaluateGraph(step.test_case.graph, step.test_case.inputs, contract);
  if (!IsJudgeable(step.test_case, step.bounds, contract)) return std::nullopt;
  return step;
} catch (const Error&) {
  return std::nullopt;
}

class SequenceJudge {
 public:
  SequenceJudge(Runner& runner, const Case& test_case, std::span<const Bounds> bounds,
                Judged judged)
      : runner_(runner), case_(test_case), bounds_(bounds), judged_(judged) {}

  SequenceResult Run(const RunOptions& options) const {
    SequenceResult result = {{runner_.Run(case_, options)}, own()};
    if (result.run) {
      FindWrongStep(result);
    } else {
      result.fault = FaultOf(result.run.error(), [&] { return AreAllInDomain(); });
      if (judged_ == Judged::kEveryStep) result.step = result.run.error().steps_done;
    }
    if (result.fault)
      Describe(*result.fault, result.run ? result.step : result.run.error().steps_done);
    return result;
  }

 private:
  const Contract& contract() const { return runner_.info().contract; }
  size_t own() const { return case_.sequence.before.size(); }

  bool AreAllInDomain() const try {
    // The target's state may be any within the bounds, and not the one that the steps store.
    if (!case_.sequence.state.empty()) FlattenSteps(case_, steps_.size() - 1, contract());
    return std::ranges::all_of(steps_, [&](std::span<const Tensor> step) {
      return EvaluateStep(case_.graph, {std::from_range, step}, contract()).has_value();
    });
  } catch (const Undecided&) {
    return false;
  }

  std::optional<Fault> WrongOutput(std::vector<Tensor> inputs,
                                   std::span<const Tensor> outputs) const {
    if (inputs == case_.inputs) return OutsideBounds(case_.graph, bounds_, outputs, contract());
    const std::optional<EvaluatedCase> step =
        EvaluateStep(case_.graph, std::move(inputs), contract());
    return step ? OutsideBounds(step->test_case.graph, step->bounds, outputs, contract())
                : std::nullopt;
  }

  void FindWrongStep(SequenceResult& result) const {
    const std::vector<std::vector<Tensor>>& outputs = result.run->steps;
    for (size_t n = 0; n < steps_.size() && !result.fault; ++n) {
      const auto was_judged = [&](size_t earlier) {
        return outputs[earlier] == outputs[n] && std::ranges::equal(steps_[earlier], steps_[n]);
      };
      const bool is_repeat = case_.sequence.state.empty() &&
                             std::ranges::any_of(std::views::iota(size_t{0}, n), was_judged);
      if (judged_ == Judged::kOwnStep ? n != own() : is_repeat) continue;
      std::vector inputs(std::from_range, steps_[n]);
      if (n > 0) FeedState(case_.sequence.state, outputs[n - 1], inputs);
      result.fault = WrongOutput(std::move(inputs), outputs[n]);
      result.step = n;
    }
    if (!result.fault && result.run->overwritten_input) {
      result.fault = {FindingKind::kValue,
                      StrFormat("a run wrote to its input {}", *result.run->overwritten_input)};
      result.step = own();
    }
  }

  void Describe(Fault& fault, size_t step) const {
    fault.symptom = HasSeveralSizes(case_) ? RunSymptom::kAtSeveralSizes : RunSymptom::kLaterRun;
    if (!case_.sequence.state.empty()) fault.symptom = RunSymptom::kWithState;
    fault.message = StrFormat("in step {} of {}: {}", step + 1, steps_.size(), fault.message);
  }

  Runner& runner_;
  const Case& case_;
  Steps steps_ = StepsOf(case_);
  std::span<const Bounds> bounds_;
  Judged judged_;
};

}  // namespace

SequenceResult JudgeSequence(Runner& runner, const Case& test_case, std::span<const Bounds> bounds,
                             const RunPlan& plan, Judged judged) {
  const SequenceJudge judge(runner, test_case, bounds, judged);
  SequenceResult result = judge.Run(plan.options);
  // A second load must not find the state of the first.
  const bool reloads =
      plan.repetition == Repetition::kAfterOtherInputs && !test_case.sequence.state.empty();
  return result.passed() && reloads ? judge.Run(plan.options) : result;
}

Case FocusedOn(const Case& test_case, size_t step) {
  const Steps steps = StepsOf(test_case);
  Case focused = {Specialize(test_case.graph, steps[step]),
                  {std::from_range, steps[step]},
                  test_case.spelling,
                  {.state = test_case.sequence.state}};
  for (size_t n = 0; n < steps.size(); ++n) {
    if (n == step) continue;
    (n < step ? focused.sequence.before : focused.sequence.after)
        .emplace_back(std::from_range, steps[n]);
  }
  return focused;
}

}  // namespace lockstep
