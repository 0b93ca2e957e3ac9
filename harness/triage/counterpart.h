// Compares a failure with what another target does: the one that --against names, or a converter's
// runtime on the original model.
#pragma once

#include <string_view>

#include "harness/runner/runner.h"
#include "harness/verdict/fault.h"

namespace lockstep {

inline constexpr std::string_view kConverterPass = "converter_under_test";

struct Counterpart {
  // Null if there is none.
  Runner* runner = nullptr;
  // What a failure is if that target does not have it.
  Change if_it_lacks = Change::kRegression;
  // The passes that it runs without.
  std::vector<std::string> disabled_passes;

  // The plan as that target follows it.
  RunPlan Adapted(RunPlan plan) const;
  // Whether that target runs the case without this fault. It may have a milder one, or one in other
  // elements. If the fault is flaky, it gets many runs to show it.
  bool Lacks(const Fault& fault, Case test_case, const RunPlan& plan, bool flaky = false) const;
};

// For a target with the pass `converter_under_test`: itself, without that pass. Otherwise none.
Counterpart WithoutConverter(Runner& target);

}  // namespace lockstep
