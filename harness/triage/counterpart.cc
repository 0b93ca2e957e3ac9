#include "harness/triage/counterpart.h"

#include <algorithm>

#include "harness/triage/severity.h"
#include "harness/verdict/whole_graph.h"

namespace lockstep {
namespace {

// Whether `theirs` is as bad as `ours`, in every element that `ours` has wrong. A refusal
// shows nothing of what the target would have computed.
bool Includes(const Fault& theirs, const Fault& ours) {
  if (theirs.kind == FindingKind::kRefused) return true;
  if (SeverityOf(theirs) > SeverityOf(ours)) return false;
  return !theirs.wrong || !ours.wrong || theirs.value != ours.value ||
         std::ranges::includes(theirs.wrong->positions, ours.wrong->positions);
}

}  // namespace

RunPlan Counterpart::Adapted(RunPlan plan) const {
  plan.options.disabled_passes.append_range(disabled_passes);
  return plan;
}

bool Counterpart::Lacks(const Fault& fault, Case test_case, const RunPlan& plan, bool flaky) const {
  if (runner == nullptr) return false;
  const RunPlan adapted = Adapted(plan);
  test_case.spelling = test_case.spelling & runner->UsedSpellings();
  // What differs from run to run cannot be compared in detail.
  if (flaky) return !runner->FailsEver([&] { return !Passes(*runner, test_case, adapted); });
  const WholeGraphResult theirs = EvaluateAndJudge(*runner, test_case, adapted);
  return theirs.passed() || (theirs.fault && !Includes(*theirs.fault, fault));
}

Counterpart WithoutConverter(Runner& target) {
  const std::string pass(kConverterPass);
  if (!std::ranges::contains(target.info().passes, pass, &PassInfo::name)) return {};
  return {.runner = &target, .disabled_passes = {pass}};
}

}  // namespace lockstep
