// For --against: compares a failure with what the target on the other side does.
#pragma once

#include "harness/runner/runner.h"
#include "harness/verdict/fault.h"

namespace lockstep {

struct Counterpart {
  // Null without --against.
  Runner* runner = nullptr;
  // What a failure is if that target does not have it.
  Change if_it_lacks = Change::kRegression;

  // Whether that target runs the case without this fault. It may have a milder one, or one in other
  // elements. If the fault is flaky, it gets many runs to show it.
  bool Lacks(const Fault& fault, Case test_case, const RunPlan& plan, bool flaky = false) const;
};

}  // namespace lockstep
