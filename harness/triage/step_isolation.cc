#include "harness/triage/step_isolation.h"

#include <utility>

#include "generators/shrink/variants.h"
#include "harness/verdict/sequence.h"

namespace lockstep {
namespace {

FailingCase WithFewestSteps(FailingCase failing, const FailureTest& test) {
  for (bool progress = true; std::exchange(progress, false);) {
    const TracedCase from = failing.traced;
    for (std::optional<TracedCase> variant : FewerSteps(from)) {
      std::optional<Fault> fault = test.fault_in(variant.value().test_case);
      // Alone, a step that fails in any way has a fault of its own.
      progress =
          fault && (fault->kind == failing.fault.kind || variant->test_case.sequence.empty());
      if (!progress) continue;
      failing = {*std::move(variant), *std::move(fault), failing.plan};
      break;
    }
  }
  return failing;
}

// Where the reference allows many values, the fault may need the state that the target computed.
std::optional<TracedCase> OwnStepOnTargetsState(TracedCase traced, const FailureTest& test) {
  Case& test_case = traced.test_case;
  const Sequence& sequence = test_case.sequence;
  if (sequence.state.empty() || sequence.before.empty()) return std::nullopt;
  const std::optional<std::vector<Tensor>> earlier =
      test.outputs_of(FocusedOn(test_case, sequence.before.size() - 1));
  if (!earlier) return std::nullopt;
  for (const State& link : sequence.state) {
    const Tensor& given = (*earlier)[link.output];
    Tensor& input = test_case.inputs[link.input];
    if (given.dtype() != input.dtype() || given.shape() != input.shape()) return std::nullopt;
    input = Tensor(input.type(), given.bytes());
  }
  test_case.sequence = {};
  return traced;
}

}  // namespace

FailingCase IsolateSteps(FailingCase failing, const FailureTest& test) {
  failing = WithFewestSteps(std::move(failing), test);
  // A target that loses its state would get one finding for each operator that reads it.
  for (const State& link : failing.traced.test_case.sequence.state) {
    TracedCase only = OnlyState(failing.traced, link);
    if (std::optional<Fault> fault = test.fault_in(only.test_case)) {
      return {std::move(only), *std::move(fault), failing.plan};
    }
  }
  if (std::optional<TracedCase> alone = OwnStepOnTargetsState(failing.traced, test)) {
    if (std::optional<Fault> fault = test.fault_in(alone->test_case))
      return {*std::move(alone), *std::move(fault), failing.plan};
  }
  // Where sizes change, a writer may have to leave out a respelling. A fault that this respelling
  // avoids would then seem to need the steps.
  if (test.takes_files && HasSeveralSizes(failing.traced.test_case)) {
    if (std::optional<FailingCase> plainer = WithFewerRespellings(failing, test))
      failing = WithFewestSteps(*std::move(plainer), test);
  }
  return failing;
}

}  // namespace lockstep
