#include "harness/triage/triage.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "harness/triage/attribution.h"
#include "harness/triage/identity.h"

namespace lockstep {
namespace {

// The test, narrowed to the failures that also meet `condition`.
FailureTest OnlyIf(std::function<bool(const Case&, const Fault&)> condition, FailureTest test) {
  test.fault_in = [fault_in = test.fault_in,
                   condition = std::move(condition)](const Case& variant) {
    std::optional<Fault> fault = fault_in(variant);
    return fault && condition(variant, *fault) ? fault : std::nullopt;
  };
  return test;
}

}  // namespace

FailureTest TestUnder(Triage& triage, const RunPlan& plan) {
  FailureTest test = TestOn(triage.target, plan);
  test.fault_in = [&passed = triage.history.passed, plan,
                   fault_in = test.fault_in](const Case& variant) -> std::optional<Fault> {
    std::vector<RunPlan>& plans = passed[Fingerprint(variant)];
    if (std::ranges::contains(plans, plan)) return std::nullopt;
    std::optional<Fault> fault = fault_in(variant);
    if (!fault) plans.push_back(plan);
    return fault;
  };
  return test;
}

FailureTest TestFor(Triage& triage, const FailingCase& failing, bool flaky) {
  const RunPlan plan = failing.plan;
  const auto needs_options = [&triage, plan](const Case& variant, const Fault& /*fault*/) {
    return !TestUnder(triage, {.repetition = plan.repetition}).fault_in(variant);
  };
  const auto needs_steps = [&triage, plan](Case variant, const Fault& /*fault*/) {
    variant.sequence = {};
    return !TestUnder(triage, {.options = plan.options}).fault_in(variant);
  };
  const auto other_lacks_it = [&triage, plan](const Case& variant, const Fault& fault) {
    return triage.counterpart.Lacks(fault, variant, plan);
  };
  if (flaky) return TestOn(triage.target, plan, flaky);
  FailureTest test = TestUnder(triage, plan);
  if (plan.options != RunOptions()) test = OnlyIf(needs_options, test);
  if (!failing.traced.test_case.sequence.empty()) test = OnlyIf(needs_steps, test);
  return other_lacks_it(failing.traced.test_case, failing.fault) ? OnlyIf(other_lacks_it, test)
                                                                 : test;
}

FailureTest ForAtMost(Seconds time, FailureTest test) {
  using std::chrono::steady_clock;
  test.fault_in = [fault_in = test.fault_in,
                   end = steady_clock::now() + time](const Case& variant) {
    return steady_clock::now() < end ? fault_in(variant) : std::nullopt;
  };
  return test;
}

}  // namespace lockstep
