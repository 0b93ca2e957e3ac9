// What faults that users have reported need, and that default campaigns must therefore draw.
#include <gmock/gmock.h>

#include <algorithm>
#include <functional>
#include <map>
#include <ranges>

#include "generators/cases/campaign_case.h"
#include "reference/evaluation/specialize.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

using NodeTest = std::function<bool(const Case& test_case, const Node& node)>;

bool ComesFrom(const Graph& graph, ValueId id, Op op) {
  const std::optional<NodeId> producer = graph.values()[id].producer;
  return producer && graph.nodes()[*producer].op == op;
}

bool IsConstantWithZero(const Graph& graph, ValueId id) {
  const std::optional<Tensor>& constant = graph.values()[id].constant;
  return constant && std::ranges::contains(ReadScalars(*constant), 0);
}

// Whether it is an input that is 0 in the case's own step.
bool IsZeroInput(const Case& test_case, ValueId id) {
  return std::ranges::any_of(std::views::zip(test_case.graph.inputs(), test_case.inputs),
                             [&](const auto& each) {
                               const auto& [input, tensor] = each;
                               return input == id && ReadScalars(tensor)[0] == 0;
                             });
}

// The shapes of a node's first two operands, in each step. None unless both are inputs.
std::vector<std::pair<Shape, Shape>> ShapesByStep(const Case& test_case, const Node& node) {
  const std::span<const ValueId> inputs = test_case.graph.inputs();
  const auto a = std::ranges::find(inputs, node.operands[0]);
  const auto b = std::ranges::find(inputs, node.operands[1]);
  std::vector<std::pair<Shape, Shape>> shapes;
  if (a == inputs.end() || b == inputs.end()) return shapes;
  for (const std::span<const Tensor> step : StepsOf(test_case))
    shapes.emplace_back(step[a - inputs.begin()].shape(), step[b - inputs.begin()].shape());
  return shapes;
}

std::map<std::string, NodeTest> ReportedShapes() {
  return {
      {"an f16 norm that is written out with pow",
       [](const Case& each, const Node& node) {
         return node.op == Op::kReduceMean && each.graph.DTypeOf(node) == DType::kF16 &&
                ComesFrom(each.graph, node.operands[0], Op::kPow);
       }},
      {"attention that starts a cache",
       [](const Case& /*each*/, const Node& node) {
         return node.op == Op::kAttention && node.attributes.Flag(Attr::kPresent) &&
                !node.attributes.Flag(Attr::kCached);
       }},
      {"a matmul by weights that are dequantised by blocks",
       [](const Case& each, const Node& node) {
         return node.op == Op::kMatMul &&
                ComesFrom(each.graph, node.operands[1], Op::kDequantizeBlocks);
       }},
      {"a block of weights whose scale is 0",
       [](const Case& each, const Node& node) {
         return node.op == Op::kBlockMatMul && IsConstantWithZero(each.graph, node.operands[2]);
       }},
      {"a loop of no trips",
       [](const Case& each, const Node& node) {
         return node.op == Op::kLoop && IsZeroInput(each, node.operands[node.operands.size() - 2]);
       }},
      {"an f16 matmul at several sizes",
       [](const Case& each, const Node& node) {
         return node.op == Op::kMatMul && each.graph.DTypeOf(node) == DType::kF16 &&
                HasSeveralSizes(each);
       }},
      {"two reshapes of an empty tensor",
       [](const Case& each, const Node& node) {
         return node.op == Op::kReshape && ComesFrom(each.graph, node.operands[0], Op::kReshape) &&
                each.graph.TypeOf(node.results[0]).element_count() == 0;
       }},
      {"a norm of a vector that is written out",
       [](const Case& each, const Node& node) {
         return node.op == Op::kReduceMean && ComesFrom(each.graph, node.operands[0], Op::kPow) &&
                each.graph.TypeOf(node.operands[0]).rank() == 1 && each.graph.nodes().size() > 5;
       }},
      {"operands that broadcast in only some runs",
       [](const Case& each, const Node& node) {
         if (SpecOf(node.op).form != Form::kBinary) return false;
         const auto shapes = ShapesByStep(each, node);
         const auto are_equal = [](const auto& pair) { return pair.first == pair.second; };
         return std::ranges::any_of(shapes, are_equal) && !std::ranges::all_of(shapes, are_equal);
       }},
  };
}

TEST(CampaignCase, ReachesWhatReportedFaultsNeed) {
  std::map<std::string, NodeTest> unmet = ReportedShapes();
  for (int64_t index = 0; index < 20'000 && !unmet.empty(); ++index) {
    const Case test_case = CampaignCase({}, index).test_case;
    std::erase_if(unmet, [&](const auto& shape) {
      return std::ranges::any_of(test_case.graph.nodes(),
                                 std::bind_front(std::cref(shape.second), std::cref(test_case)));
    });
  }
  EXPECT_THAT(std::vector(std::from_range, std::views::keys(unmet)), testing::IsEmpty());
}

}  // namespace
}  // namespace lockstep
