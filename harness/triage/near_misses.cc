#include "harness/triage/near_misses.h"

#include <algorithm>
#include <cmath>
#include <generator>
#include <ranges>

#include "generators/blocks/blocks.h"
#include "generators/graphs/generator.h"
#include "generators/shrink/variants.h"
#include "harness/triage/conditions.h"
#include "harness/triage/identity.h"
#include "harness/verdict/whole_graph.h"
#include "reference/evaluation/evaluate.h"
#include "reference/intervals/sharpness.h"
#include "specs/io/npy.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

// Baselines are read and kept by people, so these stay few and small.
constexpr int64_t kMostElementsStored = 96;
constexpr size_t kMostNodesStored = 6;
constexpr size_t kEditedNearMisses = 1;
constexpr size_t kDrawnNearMisses = 2;
constexpr size_t kFewestOperatorsOfFusion = 4;
constexpr int kMostDraws = 64;
constexpr int kMostFailedDraws = 12;
constexpr Scalar kDifferenceAllowed = 1e-4;

// Where runtimes differ from one processor to the next, and a near miss must pass on all.
constexpr Conditions kFragileConditions = {Condition::kExtremeValues, Condition::kExtremeScales,
                                           Condition::kEmptyTensor, Condition::kRankAbove4};

// Whether a result that is negated, or a little off, would be noticed.
bool IsTelling(const Bounds& bounds) {
  const Sharpness sharpness = MeasureSharpness(bounds);
  const std::vector<Scalar> scalars = ReadScalars(bounds.Representative());
  return sharpness.vacuous == 0 && sharpness.only_nan == 0 && !sharpness.constant &&
         std::ranges::any_of(scalars, [](Scalar x) { return x != 0; });
}

bool IsRobustAndTelling(const Runner& runner, const Case& candidate) {
  const Graph& graph = candidate.graph;
  if (graph.inputs().empty() || !(ConditionsOf(candidate) & kFragileConditions).empty())
    return false;
  const std::vector<Bounds> bounds = EvaluateGraph(graph, candidate.inputs, runner.info().contract);
  return std::ranges::all_of(graph.outputs(), [&](ValueId id) { return IsTelling(bounds[id]); });
}

// The same graph on other values, first as it is spelled and then plainly; and then smaller ones.
std::generator<Case> Edits(const Case& reproducer) {
  const TracedCase original = TracedCase::Original(reproducer);
  const TracedCase longer = WithLongerRows(WithoutEmptyAxes(original).value_or(original));
  for (const Spelling& spelling : {reproducer.spelling, Spelling()}) {
    for (int draw = 0; draw < 3; ++draw) {
      Case edited = WithSmallIntegers(longer, draw).test_case;
      edited.spelling = spelling;
      co_yield edited;
    }
  }
  // A shrunk reproducer passes once it is any smaller.
  for (const std::optional<TracedCase>& smaller : SmallerShapes(original)) {
    if (smaller) co_yield WithSmallIntegers(*smaller, 0).test_case;
  }
}

// Other nodes of this one's operator and dtype.
std::generator<Case> Draws(const Graph& graph, const Node& node) {
  const auto is_quantized = [](const Graph& owner, const Node& each) {
    return owner.TypeOf(each.operands[DataOperand(each.op)]).quantization.has_value();
  };
  const GeneratorSettings settings = {.nodes = 1,
                                      .support = Support::Of({node.op}, {graph.DTypeOf(node)}),
                                      .size_class = odds::kUsual};
  for (int draw = 0; draw < kMostDraws; ++draw) {
    Case drawn = GenerateCase(settings, draw).test_case;
    if (is_quantized(drawn.graph, drawn.graph.nodes().front()) == is_quantized(graph, node)) {
      co_yield drawn;
    }
  }
}

bool PassesUnderEveryPlan(Runner& runner, const Case& candidate) {
  return std::ranges::all_of(EveryRunPlan(),
                             [&](const RunPlan& plan) { return Passes(runner, candidate, plan); });
}

void TakeNearMisses(Runner& runner, std::generator<Case> candidates, size_t count,
                    std::vector<Case>& taken) {
  int failures = 0;
  for (Case candidate : candidates) {
    if (LargestTensor(candidate.graph) > kMostElementsStored ||
        !IsRobustAndTelling(runner, candidate))
      continue;
    if (PassesUnderEveryPlan(runner, candidate)) {
      taken.push_back(std::move(candidate));
      if (--count == 0) return;
    } else if (++failures == kMostFailedDraws) {
      return;
    }
  }
}

// As exporters write them, and with no more than a few nodes beyond the finding's own.
std::generator<Case> BlocksLike(const Finding& finding) {
  constexpr int kMostBlocks = 2000;
  constexpr size_t kMostFurtherNodes = 4;
  const Graph& graph = finding.reproducer.graph;
  const DType dtype = graph.DTypeOf(graph.nodes().front());
  if (!kFloats.contains(dtype)) co_return;
  for (int draw = 0; draw < kMostBlocks; ++draw) {
    Random random(0, draw);
    const Case block = RandomBlock(random, dtype, InputMode::kOrdinary);
    const std::vector<std::string> ops = SignatureOf(block).ops;
    const auto is_there = [&](const std::string& op) { return std::ranges::contains(ops, op); };
    if (block.graph.nodes().size() <= graph.nodes().size() + kMostFurtherNodes &&
        std::ranges::all_of(finding.ops, is_there)) {
      co_yield block;
    }
  }
}

// A pass that only groups others is not among those that a target reports.
bool IsFusedRightly(Runner& runner, const Case& candidate, std::span<const std::string> passes) {
  const WholeGraphResult result = EvaluateAndJudge(runner, candidate);
  if (!result.passed()) return false;
  std::vector<bool> fired;
  for (const auto& [pass, has_fired] : result.run->coverage.passes) {
    if (std::ranges::contains(passes, pass)) fired.push_back(has_fired);
  }
  return !fired.empty() && !std::ranges::contains(fired, false);
}

// Returns whether it has become small enough to store.
bool ShrinkWhile(const std::function<bool(const Case&)>& holds, Case& test_case) {
  for (bool progress = true; progress && LargestTensor(test_case.graph) > kMostElementsStored;) {
    progress = false;
    const TracedCase from = TracedCase::Original(test_case);
    for (std::optional<TracedCase> smaller : SmallerShapes(from)) {
      if (!smaller) continue;
      smaller->test_case.spelling = test_case.spelling;
      progress = holds(smaller->test_case);
      if (!progress) continue;
      test_case = std::move(smaller->test_case);
      break;
    }
  }
  return LargestTensor(test_case.graph) <= kMostElementsStored;
}

bool IsAlike(const Tensor& a, const Tensor& b) {
  const Scalar allowed = HasFloatScalars(a.dtype()) ? kDifferenceAllowed : 0;
  return a.shape() == b.shape() &&
         std::ranges::equal(ReadScalars(a), ReadScalars(b), [&](Scalar x, Scalar y) {
           return IsSameScalar(x, y) ||
                  std::abs(x - y) <= allowed * std::min(std::abs(x), std::abs(y));
         });
}

}  // namespace

std::vector<Case> FindNearMisses(Runner& runner, const Case& reproducer) {
  const Graph& graph = reproducer.graph;
  std::vector<Case> near_misses;
  if (graph.nodes().size() > kMostNodesStored) return near_misses;
  TakeNearMisses(runner, Edits(reproducer), kEditedNearMisses, near_misses);
  const size_t draws_for_each = graph.nodes().size() == 1 ? kDrawnNearMisses : 1;
  for (const Node& node : graph.nodes()) {
    TakeNearMisses(runner, Draws(graph, node), draws_for_each, near_misses);
  }
  return near_misses;
}

std::optional<Case> FindFusedNearMiss(Runner& runner, const Finding& finding) {
  if (finding.passes.empty() || finding.ops.size() < kFewestOperatorsOfFusion) return std::nullopt;
  const auto is_near_miss = [&](const Case& candidate) {
    return IsRobustAndTelling(runner, candidate) &&
           IsFusedRightly(runner, candidate, finding.passes);
  };
  for (Case block : BlocksLike(finding) | std::views::take(kMostDraws)) {
    if (is_near_miss(block) && ShrinkWhile(is_near_miss, block) &&
        PassesUnderEveryPlan(runner, block)) {
      return block;
    }
  }
  return std::nullopt;
}

std::vector<Tensor> SteadyOutputs(Runner& runner, const Case& reproducer) {
  const RunResult first = runner.Run(reproducer);
  const auto is_large = [](const Tensor& x) {
    return x.type().element_count() > kMostElementsStored;
  };
  if (!first || std::ranges::any_of(first->first(), is_large)) return {};
  size_t runs = 0;
  const auto is_the_same = [&] {
    // An output that is never written holds what an earlier run left.
    Case other = WithSmallIntegers(TracedCase::Original(reproducer), runs).test_case;
    other.spelling = reproducer.spelling;
    std::ignore = runner.Run(other);
    const RunResult run =
        runner.Run(reproducer, EveryRunPlan()[runs++ % EveryRunPlan().size()].options);
    return run && run->first() == first->first();
  };
  if (!runner.FailsEveryTime(is_the_same, /*costs_process=*/false)) return {};
  const auto as_stored = [](const Tensor& output) { return DecodeNpy(EncodeNpy(output)); };
  return {std::from_range, first->first() | std::views::transform(as_stored)};
}

bool AreAlike(std::span<const Tensor> a, std::span<const Tensor> b) {
  return std::ranges::equal(a, b, IsAlike);
}

}  // namespace lockstep
