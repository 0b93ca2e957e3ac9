#include "tests/planted/hunt.h"

#include <algorithm>

#include "generators/generator.h"
#include "harness/campaign/job.h"

namespace lockstep::planted {

std::vector<Catch> Hunt(const std::string& target, Worker& witness, uint64_t seed,
                        HuntLimits limits) {
  std::vector<Catch> catches;
  const auto find = [&](const std::string& id) {
    return std::ranges::find(catches, id, [](const Catch& known) { return known.finding.id; });
  };
  const GeneratorSettings settings = {.seed = seed, .support = Support::Of(limits.ops)};
  Worker worker(target, CrewSettings().memory_mib);
  Examiner examiner(worker, witness, Seconds(1),
                    [&](const std::string& id) { return find(id) != catches.end(); });
  for (int64_t index = 0; index < limits.cases && limits.failures > 0; ++index) {
    const EvaluatedCase evaluated = GenerateCase(settings, index);
    NodeMemo memo;
    const auto start = std::chrono::steady_clock::now();
    Examination examination = examiner.Examine(evaluated, memo);
    const Seconds time = std::chrono::steady_clock::now() - start;
    if (!examination.findings.empty()) --limits.failures;
    for (Finding& finding : examination.findings) {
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
