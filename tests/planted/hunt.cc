#include "tests/planted/hunt.h"

#include <algorithm>

#include "generators/cases/campaign_case.h"

namespace lockstep::planted {

std::vector<Catch> Hunt(const std::string& target, Runner& witness, uint64_t seed,
                        HuntLimits limits) {
  std::vector<Catch> catches;
  const auto find = [&](const std::string& id) {
    return std::ranges::find(catches, id, [](const Catch& known) { return known.finding.id; });
  };
  const CaseSettings settings = {.seed = seed, .support = Support::Of(limits.ops)};
  Runner runner(target, {Seconds(1)});
  CaseChecker checker({runner, witness, {[&](const Finding& finding) {
                         return find(finding.id) != catches.end();
                       }}});
  for (int64_t index = 0; index < limits.cases && limits.failures > 0; ++index) {
    const EvaluatedCase evaluated = CampaignCase(settings, index);
    NodeMemo memo;
    const auto start = std::chrono::steady_clock::now();
    const RunPlan plan = DrawRunPlan(seed, index, evaluated.test_case.graph);
    CaseResult result =
        checker.Check(evaluated, {&plan, 1}, memo, DrawSampledChecks(seed, index).per_node);
    const Seconds time = std::chrono::steady_clock::now() - start;
    if (!result.findings.empty()) --limits.failures;
    for (Finding& finding : result.findings) {
      finding.first_case = index;
      if (const auto known = find(finding.id); known != catches.end()) {
        ++known->finding.count;
      } else {
        catches.push_back({std::move(finding), time});
      }
    }
  }
  return catches;
}

}  // namespace lockstep::planted
