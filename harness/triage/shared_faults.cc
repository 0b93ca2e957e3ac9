#include "harness/triage/shared_faults.h"

#include <algorithm>

#include "generators/graphs/generator.h"
#include "harness/triage/conditions.h"
#include "harness/verdict/whole_graph.h"
#include "specs/ir/regions.h"
#include "specs/ops/operand_types.h"

namespace lockstep {
namespace {

constexpr int kDrawsOfOperator = 24;
constexpr int kRunsOfOperator = 3;
constexpr int kEnoughOperators = 4;

// What a runtime gets wrong in all its kernels, if it computes in another dtype than it stores.
constexpr auto kCandidates = std::to_array<SharedFault>({
    {{Condition::kWideInteger}, {DType::kI32, DType::kU32, DType::kI64, DType::kU64}},
    {{Condition::kOverflow}, {DType::kI8, DType::kU8, DType::kI16, DType::kU16}},
    {{Condition::kSlightError}, {DType::kF16, DType::kBF16}},
});

bool NeedsCondition(Condition condition, Runner& runner, const FailingCase& failing) {
  if (failing.fault.kind != FindingKind::kValue) return false;
  if (kConditionsOfResults.contains(condition)) return ConditionsOf(failing).contains(condition);
  const std::optional<TracedCase> without = Without(condition, failing.traced);
  return without && Passes(runner, without->test_case);
}

// With two nodes, the operator reads a difference.
bool Strikes(Runner& runner, Condition condition, Op op, DType dtype, int64_t nodes) {
  const Support support =
      runner.info().support & Support::Of({op, nodes > 1 ? Op::kSub : op}, {dtype});
  if (!support[op].contains(dtype) || !SpecOf(op).dtypes.contains(dtype)) return false;
  const GeneratorSettings settings = {.seed = std::to_underlying(op),
                                      .nodes = nodes,
                                      .support = support,
                                      .size_class = odds::kUsual,
                                      .mode = InputMode::kOrdinary};
  for (int draw = 0, tries = 0; draw < kDrawsOfOperator && tries < kRunsOfOperator; ++draw) {
    const Case drawn = GenerateCase(settings, draw).test_case;
    if (drawn.graph.nodes().back().op != op ||
        !(ConditionsOf(drawn) | kConditionsOfResults).contains(condition)) {
      continue;
    }
    ++tries;
    const auto [run, fault] = EvaluateAndJudge(runner, drawn);
    if (!run) return false;
    if (fault && NeedsCondition(condition, runner, {TracedCase::Original(drawn), *fault}))
      return true;
  }
  return false;
}

bool StrikesManyOperators(Runner& runner, Condition condition, DType dtype, int64_t nodes) {
  int struck = 0;
  return std::ranges::any_of((OpSet::All() - kDynamicOps - Composites()).Members(), [&](Op op) {
    return Strikes(runner, condition, op, dtype, nodes) && ++struck == kEnoughOperators;
  });
}

}  // namespace

std::optional<SharedFault> FindSharedFault(Runner& runner, const Finding& finding,
                                           SharedFaultMemo& memo) {
  if (finding.kind != FindingKind::kValue || finding.flaky) return std::nullopt;
  const Graph& graph = finding.reproducer.graph;
  const int64_t nodes = graph.nodes().size() > 1 ? 2 : 1;
  for (const auto& [conditions, dtypes] : kCandidates) {
    const Condition condition = conditions.Members().front();
    const auto is_struck = [&](DType dtype) {
      const auto [answer, is_new] = memo.try_emplace({condition, dtype, nodes});
      if (is_new) answer->second = StrikesManyOperators(runner, condition, dtype, nodes);
      return answer->second;
    };
    const auto shows_it = [&](const Value& value) {
      return dtypes.contains(value.type.dtype) && is_struck(value.type.dtype);
    };
    if (!finding.evidence.conditions.contains(condition) ||
        std::ranges::none_of(graph.values(), shows_it)) {
      continue;
    }
    SharedFault shared = {conditions};
    for (DType dtype : dtypes.Members()) {
      if (is_struck(dtype)) shared.dtypes.Insert(dtype);
    }
    return shared;
  }
  return std::nullopt;
}

}  // namespace lockstep
