// Rules that a user could add to a target's contract. Lockstep never applies one by itself.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "reports/model/report.h"

namespace lockstep {

struct ProposedRule {
  std::string target;
  Relaxation rule;
  // The ids of the findings that it clears.
  std::vector<std::string> clears;
};

// For the findings that are new, or that this run accepted.
std::vector<ProposedRule> ProposedRules(const Report& report);

// One line that can be pasted into a target file's "contract".
std::string RuleText(const Relaxation& rule);

// For each kind that both lists have, a rule that covers the two.
std::vector<Relaxation> ClearingBoth(std::span<const Relaxation> a, std::span<const Relaxation> b);

}  // namespace lockstep
