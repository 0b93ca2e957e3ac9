#include "harness/triage/attribution.h"

#include <array>
#include <utility>

#include "generators/graphs/generator.h"
#include "generators/steps/random_steps.h"
#include "harness/verdict/sequence.h"
#include "reference/evaluation/evaluate.h"

namespace lockstep {
namespace {

// By RunSymptom.
constexpr auto kSymptomAttributes =
    std::to_array<std::string_view>({"", kLaterRunAttribute, kVariesAttribute, "overwritten inputs",
                                     kSeveralSizesAttribute, kStateAttribute});

// Returns whether it fails under that plan, and if so takes the plan.
bool TryPlan(Runner& runner, const RunPlan& plan, FailingCase& failing) {
  if (plan == failing.plan) return true;
  // Memory faults and races come and go, but a runtime that refuses a model does so every time.
  const bool may_be_flaky = failing.fault.kind != FindingKind::kRefused;
  std::optional<Fault> fault =
      TestOn(runner, plan, may_be_flaky).fault_in(failing.traced.test_case);
  if (!fault) return false;
  failing = {std::move(failing.traced), *std::move(fault), plan};
  return true;
}

bool IsGoneWithout(Runner& runner, const FailingCase& failing, bool flaky,
                   const std::string& pass) {
  RunPlan without = failing.plan;
  without.options.disabled_passes = {pass};
  const std::optional<Fault> fault =
      TestOn(runner, without, flaky).fault_in(failing.traced.test_case);
  if (!fault) return true;
  if (fault->kind != FindingKind::kValue || failing.fault.kind == FindingKind::kValue) return false;
  // Without the pass, the run gives wrong values instead. After a refusal, that is a different
  // fault, so the pass was needed. But one memory corruption can cause both crashes and wrong
  // values, so after any other failure the wrong values must also show in a single node.
  return failing.fault.kind == FindingKind::kRefused ||
         FailsInOneNode({failing.traced, *fault}, TestOn(runner, failing.plan, flaky));
}

}  // namespace

FailureTest TestOn(Runner& runner, const RunPlan& plan, bool flaky) {
  const auto fault_in = [&runner, plan, flaky](const Case& test_case) {
    std::optional<Fault> fault;
    const auto fails = [&] { return (fault = FindFault(runner, test_case, plan)).has_value(); };
    flaky ? Runner::FailsSometimes(fails) : fails();
    return fault;
  };
  const auto outputs_of = [&runner, options = plan.options](const Case& test_case) {
    const RunResult run = runner.Run(test_case, options);
    return run ? std::optional(run->first()) : std::nullopt;
  };
  return {fault_in, outputs_of, !runner.info().format.empty()};
}

FailingCase WithSimplestPlan(Runner& runner, FailingCase failing) {
  if (TryPlan(runner, {}, failing)) return failing;
  const auto try_edit = [&](auto edit) {
    RunPlan plan = failing.plan;
    edit(plan);
    return plan != RunPlan() && TryPlan(runner, plan, failing);
  };
  try_edit([](RunPlan& plan) { plan.options.reload_optimized = false; });
  try_edit([](RunPlan& plan) { plan.options.threads = 1; });
  try_edit([](RunPlan& plan) { plan.options.guard_memory = true; });
  if (!try_edit([](RunPlan& plan) { plan.repetition = Repetition::kOnce; })) {
    try_edit(
        [](RunPlan& plan) { plan.repetition = std::min(plan.repetition, Repetition::kTwice); });
  }
  return failing;
}

std::vector<std::string> AttributesOf(RunSymptom symptom) {
  if (symptom == RunSymptom::kFirstRun) return {};
  return {std::string(kSymptomAttributes[std::to_underlying(symptom)])};
}

std::vector<std::string> RunAttributes(const FailingCase& failing) {
  std::vector<std::string> attributes = AttributesOf(failing.fault.symptom);
  if (failing.plan.options.threads > 1) attributes.emplace_back(kSeveralThreadsAttribute);
  if (!failing.plan.options.guard_memory) attributes.emplace_back(kArenaAttribute);
  if (failing.plan.options.reload_optimized) attributes.emplace_back(kReloadedAttribute);
  return attributes;
}

bool StrikesAnyOperator(Runner& runner, RunSymptom symptom, const RunPlan& plan) {
  constexpr int kDraws = 48;
  constexpr size_t kEnoughOperators = 4;
  // Many operators have faults of their own at several sizes, but hardly these.
  constexpr OpSet kPlainest = {Op::kNeg, Op::kAbs, Op::kRelu, Op::kTanh, Op::kSigmoid, Op::kFloor};
  const bool needs_steps =
      symptom == RunSymptom::kAtSeveralSizes || symptom == RunSymptom::kWithState;
  Support support = runner.info().support;
  if (needs_steps) support = support & Support::Of(kPlainest, {DType::kF32});
  if (support.dtypes().empty()) return false;
  OpSet struck;
  for (int draw = 0; draw < kDraws && struck.Members().size() < kEnoughOperators; ++draw) {
    Case node =
        GenerateCase({.nodes = 1, .support = support, .size_class = odds::kTiny}, draw).test_case;
    Random random(0, draw);
    if (symptom == RunSymptom::kAtSeveralSizes) AddSeveralSizes(node, random);
    if (symptom == RunSymptom::kWithState) AddState(node, random);
    const std::optional<Fault> fault =
        node.sequence.empty()
            ? FindFault(runner, node, plan)
            : JudgeSequence(runner, node,
                            EvaluateGraph(node.graph, node.inputs, runner.info().contract), plan,
                            Judged::kEveryStep)
                  .fault;
    if (fault && fault->symptom == symptom) struck.Insert(node.graph.nodes().front().op);
  }
  return struck.Members().size() >= kEnoughOperators;
}

bool NeedsPass(Runner& runner, const FailingCase& failing, bool flaky, const std::string& pass) {
  // A failure that comes and goes would seem to need any pass, so it must come back too.
  const auto is_gone = [&] { return IsGoneWithout(runner, failing, flaky, pass); };
  return is_gone() &&
         (flaky || (FindFault(runner, failing.traced.test_case, failing.plan) && is_gone()));
}

PassTest TestOfPasses(Runner& runner, const FailingCase& failing, bool flaky) {
  return [&runner, &failing, flaky,
          answers = std::make_shared<std::map<std::string, bool>>()](const std::string& pass) {
    const auto [answer, is_new] = answers->try_emplace(pass);
    if (is_new && std::ranges::contains(runner.info().passes, pass, &PassInfo::name))
      answer->second = NeedsPass(runner, failing, flaky, pass);
    return answer->second;
  };
}

std::vector<std::string> NeededPasses(Runner& runner, const FailingCase& failing, bool flaky) {
  std::vector<std::string> names;
  for (const PassInfo& pass : runner.info().passes) {
    if (NeedsPass(runner, failing, flaky, pass.name)) names.push_back(pass.name);
  }
  return names;
}

}  // namespace lockstep
