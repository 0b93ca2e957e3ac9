#include "harness/triage/replay.h"

#include <algorithm>

#include "harness/triage/conditions.h"
#include "harness/triage/near_misses.h"
#include "harness/verdict/whole_graph.h"

namespace lockstep {
namespace {

Case AsDescribedFor(const Runner& runner, Case stored) {
  stored.spelling = stored.spelling & runner.DescribedSpellings();
  return stored;
}

// A user's entry may be flaky without saying so, and gets more runs. A shipped one from another
// release or variant gets few, since the fault is probably not there.
bool FailsOnSomeRun(Runner& runner, const Case& reproducer, bool shipped, bool is_same_build) {
  const std::span<const RunPlan> plans = EveryRunPlan();
  const auto fails_under = [&](const RunPlan& plan) {
    return FindFault(runner, reproducer, plan).has_value();
  };
  if (shipped && !is_same_build) return std::ranges::any_of(plans, fails_under);
  size_t runs = 0;
  const auto fails = [&] { return fails_under(plans[runs++ % plans.size()]); };
  return shipped ? Runner::FailsSometimes(fails) : runner.FailsEver(fails);
}

// What a kernel gets wrong may depend on the variant and the processor. Another release may differ
// too, which is news only to the user who accepted the entry. But without near misses, the wrong
// outputs are all that tells this fault from another.
bool RecordsOutputsOf(const BaselineEntry& entry, bool shipped, const Platform& here) {
  const bool is_same_platform = entry.platform && entry.platform->variant == here.variant &&
                                entry.platform->cpu == here.cpu &&
                                (!shipped || entry.platform->version == here.version);
  return !entry.wrong_outputs.empty() && (is_same_platform || entry.near_misses.empty());
}

bool GivesOtherOutputs(Runner& runner, const Case& reproducer, const BaselineEntry& entry,
                       const RunResult& first) {
  const auto differs = [&](const RunResult& run) {
    return !run || !AreAlike(run->first(), entry.wrong_outputs);
  };
  return differs(first) && runner.FailsEveryTime([&] { return differs(runner.Run(reproducer)); },
                                                 /*costs_process=*/true);
}

// So many identical wrong results in a row are no longer the flaky fault that was accepted.
bool HasBecomeSteady(Runner& runner, const Case& reproducer) {
  constexpr int kRounds = 4;
  for (int round = 0; round < kRounds; ++round) {
    if (!FindFault(runner, reproducer) || SteadyOutputs(runner, reproducer).empty()) return false;
  }
  return true;
}

std::vector<Case> FailingNearMisses(Runner& runner, const BaselineEntry& entry, OpSet chosen) {
  std::vector<Case> failing;
  for (const Case& stored : entry.near_misses) {
    const auto is_chosen = [&](const Node& node) { return chosen.contains(node.op); };
    if (!std::ranges::all_of(stored.graph.nodes(), is_chosen)) continue;
    Case near_miss = AsDescribedFor(runner, stored);
    const auto fails = [&] { return FindFault(runner, near_miss).has_value(); };
    if (fails() && runner.FailsEveryTime(fails, /*costs_process=*/true)) {
      failing.push_back(std::move(near_miss));
    }
  }
  return failing;
}

}  // namespace

std::optional<ReplayedEntry> ReplayEntry(Runner& runner, const BaselineEntry& entry, bool shipped,
                                         OpSet chosen, const std::string& cpu) {
  if (!entry.reproducer || entry.family != runner.info().family) return std::nullopt;
  // A variant that takes another format would get the native node's graph, which is another case.
  const Graph& graph = entry.reproducer->graph;
  if (graph.native_file() && !runner.SendsNativeFile(graph)) return std::nullopt;
  runner.BeginCase();
  const Case reproducer = AsDescribedFor(runner, *entry.reproducer);
  // Or every campaign on that runtime would wait out --timeout for each known hang.
  const auto [run, fault] =
      EvaluateAndJudge(runner, reproducer, {.options = {.expects_hang = shipped}});
  runner.BeginCase();
  if (FailedAs(run, RunFailure::Kind::kUnsupported)) return std::nullopt;

  ReplayedEntry result = {{entry.id, runner.target(), entry.title, entry.note}};
  Replay& replay = result.replay;
  replay.shipped = shipped;
  replay.conditions = ConditionsOf(reproducer) & kConditionsThatShrinkingRemoves;
  const Platform here = {runner.info().variant, runner.info().version, cpu};
  const bool is_same_build = entry.platform && entry.platform->version == here.version &&
                             entry.platform->variant == here.variant;
  // What a bad memory access does depends on the process, and the entry was confirmed in a new one.
  if (run && !fault && is_same_build) runner.NoteFault();
  replay.reproduced = !run || fault || FailsOnSomeRun(runner, reproducer, shipped, is_same_build);
  const bool may_never_have_had_it = shipped && entry.platform != here;
  replay.fixed = !replay.reproduced && !entry.flaky && !may_never_have_had_it;
  if (!replay.reproduced) return result;

  replay.changed = entry.flaky ? !shipped && HasBecomeSteady(runner, reproducer)
                               : RecordsOutputsOf(entry, shipped, here) &&
                                     GivesOtherOutputs(runner, reproducer, entry, run);
  if (!IsRefusal(run)) runner.NoteFault();
  result.surprises =
      replay.changed ? std::vector{reproducer} : FailingNearMisses(runner, entry, chosen);
  replay.near_miss_failed = !replay.changed && !result.surprises.empty();
  return result;
}

void CompleteEntry(Runner& runner, const Replay& replay, const std::string& cpu,
                   BaselineEntry& entry) {
  runner.BeginCase();
  const Case reproducer = AsDescribedFor(runner, entry.reproducer.value());
  entry.conditions = entry.conditions.value_or(replay.conditions);
  entry.near_misses = FindNearMisses(runner, reproducer);
  if (!entry.flaky) entry.wrong_outputs = SteadyOutputs(runner, reproducer);
  entry.platform = {runner.info().variant, runner.info().version, cpu};
}

}  // namespace lockstep
