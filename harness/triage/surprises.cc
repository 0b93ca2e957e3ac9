#include "harness/triage/surprises.h"

#include <ranges>
#include <utility>

#include "reference/evaluation/evaluate.h"

namespace lockstep {

std::vector<Finding> ExamineSurprises(std::span<ReplayedEntry> entries, const KnownFaults& known,
                                      const TargetRecord& target, CaseChecker& checker) {
  while (true) {
    const std::vector<Replay> replays(std::from_range,
                                      entries | std::views::transform(&ReplayedEntry::replay));
    checker.UseEntries(known.EntriesOn(target, replays));
    std::vector<Finding> unexplained;
    bool any_came_back = false;
    for (auto& [replay, surprises] : entries) {
      const size_t before = unexplained.size();
      for (const Case& surprise : surprises) {
        NodeMemo memo;
        const EvaluatedCase evaluated = {surprise, EvaluateGraph(surprise.graph, surprise.inputs)};
        unexplained.append_range(checker.Check(evaluated, std::array{RunPlan()}, memo).findings);
        std::erase_if(unexplained, std::mem_fn(&Finding::known));
      }
      if (unexplained.size() > before) continue;
      surprises.clear();
      any_came_back |= std::exchange(replay.near_miss_failed, false);
    }
    if (!any_came_back || unexplained.empty()) return unexplained;
  }
}

}  // namespace lockstep
