#include "reports/model/proposals.h"

#include <algorithm>

namespace lockstep {
namespace {

Relaxation Covering(const Relaxation& a, const Relaxation& b) {
  return {a.kind, a.ops | b.ops, a.dtypes | b.dtypes, std::max(a.amount, b.amount)};
}

}  // namespace

std::vector<ProposedRule> ProposedRules(const Report& report) {
  std::vector<ProposedRule> proposals;
  for (const Finding& finding : report.findings) {
    if (finding.cleared_by.empty() || !(finding.accepted || Decides(report.config, finding)))
      continue;
    const Relaxation& rule = finding.cleared_by.front();
    // One operator's amount must not loosen another's.
    const auto same = std::ranges::find_if(proposals, [&](const ProposedRule& each) {
      return each.target == finding.target && each.rule.kind == rule.kind &&
             (rule.amount == 0 || each.rule.ops == rule.ops);
    });
    if (same == proposals.end()) {
      proposals.push_back({finding.target, rule, {finding.id}});
    } else {
      same->rule = Covering(same->rule, rule);
      same->clears.push_back(finding.id);
    }
  }
  return proposals;
}

std::string RuleText(const Relaxation& rule) {
  const auto quoted = [](const auto& members) {
    std::vector<std::string> names;
    names.reserve(members.size());
    for (const auto& member : members) names.emplace_back(ToString(member));
    return StrFormat("{}", names);
  };
  return StrFormat(R"({{"kind": "{}", "ops": {}, "dtypes": {}, {}"reason": "Say why."}})",
                   Relaxation::kKindNames[static_cast<size_t>(rule.kind)],
                   quoted(rule.ops.Members()), quoted(rule.dtypes.Members()),
                   rule.amount == 0 ? "" : StrFormat(R"("amount": {}, )", rule.amount));
}

std::vector<Relaxation> ClearingBoth(std::span<const Relaxation> a, std::span<const Relaxation> b) {
  std::vector<Relaxation> rules;
  for (const Relaxation& rule : a) {
    const auto other = std::ranges::find(b, rule.kind, &Relaxation::kind);
    if (other != b.end()) rules.push_back(Covering(rule, *other));
  }
  return rules;
}

}  // namespace lockstep
