#include "reports/model/report.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace lockstep {

void AddFinding(std::vector<Finding>& findings, Finding finding) {
  if (const auto same = std::ranges::find(findings, finding.id, &Finding::id);
      same != findings.end()) {
    Finding other = std::move(*same);
    findings.erase(same);
    if (other.first_case <= finding.first_case) std::swap(finding, other);
    finding.count += other.count;
    finding.targets.append_range(other.targets);
    std::ranges::sort(finding.targets);
    finding.targets.erase(std::ranges::unique(finding.targets).begin(), finding.targets.end());
  }
  const auto rank = [](const Finding& f) { return std::tie(f.first_case, f.id); };
  const auto place = std::ranges::upper_bound(findings, rank(finding), {}, rank);
  findings.insert(place, std::move(finding));
}

bool Decides(const Config& config, const Finding& finding) {
  return !finding.known && std::ranges::any_of(config.targets, [&](const TargetRecord& target) {
    return target.named &&
           (target.name == finding.target || std::ranges::contains(finding.targets, target.name));
  });
}

int ExitStatus(const Report& report) {
  const auto decides = [&](const Finding& finding) { return Decides(report.config, finding); };
  if (std::ranges::any_of(report.findings, decides) || !report.unmet_outputs.empty()) return 1;
  return report.tally.outcomes.compared == 0 ? 3 : 0;
}

}  // namespace lockstep
