#include <gmock/gmock.h>

#include <cstdlib>
#include <ranges>

#include "generators/graphs/generator.h"
#include "reference/converters/common/rewriter.h"
#include "reference/evaluation/evaluate.h"
#include "runtime_under_test/plan/runtime.h"
#include "specs/ir/graph_text.h"

namespace lockstep {
namespace {

// Whether the replacement for a case's only node, run on the runtime, is within that node's bounds.
testing::AssertionResult StaysWithinBounds(const Case& test_case, const Graph& part) {
  const Graph& graph = test_case.graph;
  const Node& node = graph.nodes().front();
  const bool rescales = std::ranges::any_of(part.nodes(), [](const Node& each) {
    return kFixedPointOps.contains(each.op) && ComputesQuantized(each);
  });
  Contract contract;
  if (rescales) contract = {{{Relaxation::Kind::kDoubleRounding, kFixedPointOps, kActivations}}};
  const std::vector<Bounds> bounds = EvaluateGraph(graph, test_case.inputs, contract);

  std::vector<Tensor> operands;
  for (ValueId id : node.operands) {
    const auto input = std::ranges::find(graph.inputs(), id);
    if (input != graph.inputs().end()) {
      operands.push_back(test_case.inputs[input - graph.inputs().begin()]);
    }
  }
  const std::vector<Tensor> results = runtime::Plan(part).Run(operands);
  for (const auto& [id, result] : std::views::zip(node.results, results)) {
    const bool same_type = result.type() == graph.TypeOf(id);
    const Ints wrong = same_type ? bounds[id].Violations(result) : Ints();
    if (same_type && wrong.empty()) continue;
    auto failure = testing::AssertionFailure() << ToString(graph) << ToString(part);
    if (!same_type) return failure;
    return failure << "at " << wrong[0] << ": " << Bounds(result).At(wrong[0]).lo << " is not "
                   << ToString(bounds[id].At(wrong[0]), result.dtype());
  }
  return testing::AssertionSuccess();
}

TEST(CommonRewrites, EachAppliesSometimesAndStaysWithinTheBounds) {
  const char* more = std::getenv("REWRITE_CASES");
  const int cases = more ? std::stoi(more) : 300;
  // So that dynamic-range products are drawn too.
  const auto accept_all = [](const auto&...) { return UnsupportedReason(); };
  const Dialect holds_all = {
      .check_type = accept_all, .check_node = accept_all, .dynamic_range = true};
  for (const auto& [position, rewrite] : std::views::enumerate(CommonRewrites())) {
    int applied = 0;
    for (int index = 0; index < cases; ++index) {
      const Case test_case =
          GenerateCase({1, 1, Support::Of(rewrite.ops), {&holds_all, 1}}, index).test_case;
      const Node& node = test_case.graph.nodes().front();
      if (!rewrite.ops.contains(node.op)) continue;
      const std::optional<Graph> part = ApplyRewrite(rewrite, test_case.graph, node);
      if (!part) continue;
      ++applied;
      const testing::AssertionResult within = StaysWithinBounds(test_case, *part);
      EXPECT_TRUE(within) << "rewrite " << position << ", case " << index;
      if (!within) break;
    }
    EXPECT_GT(applied, 0) << "rewrite " << position;
  }
}

}  // namespace
}  // namespace lockstep
