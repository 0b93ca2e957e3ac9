// What each target runs, and whether that is all that it ought to.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/triage/case_checker.h"
#include "harness/triage/support_findings.h"
#include "reports/model/report.h"

namespace lockstep {

// Called before each pair is probed.
using ProbeProgress = std::function<void(const std::string& target, size_t done, size_t pairs)>;

struct SupportCheck {
  // Among the chosen operators and dtypes, if the target is probed.
  Support support;
  Spelling refused_spellings;
  // For lost support, and for what is named and never runs.
  std::vector<Finding> findings;
  // The target's error message, if it runs nothing at all.
  std::optional<std::string> runs_nothing;
};

// For the operators and dtypes that `config` chooses and requires.
SupportCheck CheckSupport(Runner& runner, const ProbedFormat& format, LostSupport& lost,
                          const Config& config, bool is_shipped, const ProbeProgress& progress);

// For a baseline. It takes a dozen runs for each pair.
SupportRecord RecordSupport(Runner& runner, const ProbedFormat& format, const Support& support,
                            const ProbeProgress& progress);

// Checks each refused node against the target's recorded support, and against `other_release`
// unless that is null.
std::vector<Finding> LostSupportIn(const CaseResult& result, const EvaluatedCase& evaluated,
                                   LostSupport& lost, Runner* other_release);

}  // namespace lockstep
