#include "generators/cases/campaign_case.h"

#include <gmock/gmock.h>

#include <ranges>
#include <set>

#include "generators/blocks/blocks.h"
#include "generators/cases/mutations.h"
#include "generators/cases/quantizer.h"
#include "generators/steps/random_steps.h"
#include "reference/evaluation/domain.h"
#include "reference/evaluation/evaluate.h"
#include "specs/ir/graph_text.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

std::multiset<Op> OpsOf(const Graph& graph) {
  return {std::from_range, graph.nodes() | std::views::transform(&Node::op)};
}

TEST(CampaignCase, DependsOnlyOnItsArgumentsAndIsValid) {
  for (int64_t index = 0; index < 300; ++index) {
    const auto [test_case, bounds] = CampaignCase({.seed = 5}, index);
    EXPECT_EQ(CampaignCase({.seed = 5}, index).test_case, test_case);
    EXPECT_EQ(bounds.size(), test_case.graph.values().size());
    EXPECT_TRUE(InDomain(test_case.graph, bounds)) << ToString(test_case.graph);
  }
}

TEST(CampaignCase, StateThatGrowsTooFastIsNotDrawn) {
  const Tensor column({DType::kF32, {1 << 12, 1}});
  GraphBuilder builder;
  const ValueId x = builder.AddInput(column.type());
  const ValueId copies = builder.Add(Op::kConcat, std::vector(200, x), {{Attr::kAxis, 1}});
  Case test_case = {std::move(builder).Build({copies}), {column}};
  Random random(0, 0);
  EXPECT_FALSE(AddState(test_case, random));
}

TEST(CampaignCase, AKernelIsStateOnlyWhileItsProductStaysSmall) {
  const auto has_state = [](int64_t length) {
    const Tensor kernel({DType::kF32, {1, 1, 3}});
    GraphBuilder builder;
    const ValueId x = builder.AddConstant(Tensor({DType::kF32, {1, 1, length}}));
    const ValueId y = builder.Add(Op::kConvTranspose, {x, builder.AddInput(kernel.type())});
    Case test_case = {std::move(builder).Build({y}), {kernel}};
    Random random(0, 0);
    return AddState(test_case, random);
  };
  EXPECT_TRUE(has_state(100));
  EXPECT_FALSE(has_state(3000));
}

TEST(CampaignCase, KeepsToTheSupportAndToAFewNodes) {
  const OpSet ops = {Op::kAdd, Op::kMul, Op::kMatMul, Op::kSigmoid, Op::kRelu};
  const Support support = Support::Of(ops, {DType::kF32});
  for (int64_t index = 0; index < 500; ++index) {
    const Graph graph = CampaignCase({.nodes = 3, .support = support}, index).test_case.graph;
    EXPECT_LE(graph.nodes().size(), 3);
    for (const Node& node : graph.nodes()) EXPECT_TRUE(support.Covers(graph, node));
  }
}

TEST(CampaignCase, LayersReachRealSizes) {
  int64_t terms = 0;
  int64_t channels = 0;
  const CaseSettings settings = {.nodes = 1, .origin = Origin::kLayer};
  for (int64_t index = 0; index < 200; ++index) {
    const Graph graph = CampaignCase(settings, index).test_case.graph;
    const Node& node = graph.nodes().front();
    const Shape& shape = graph.TypeOf(node.operands[0]).shape;
    if (node.op == Op::kMatMul) terms = std::max(terms, shape.back());
    if (node.op == Op::kConv) channels = std::max(channels, shape[1]);
  }
  EXPECT_GT(terms, 16000);
  EXPECT_GE(channels, 1024);
  const Case huge = CampaignCase({.origin = Origin::kHugeTensor}, 0).test_case;
  EXPECT_GT(LargestTensor(huge.graph), 500'000);
}

TEST(CampaignCase, CornersAreOftenEmptyOrOfOneValue) {
  constexpr int kCases = 400;
  int empty = 0;
  int uniform = 0;
  for (int64_t index = 0; index < kCases; ++index) {
    const Case corner = CampaignCase({.origin = Origin::kCorner}, index).test_case;
    const auto is_uniform = [](const Tensor& input) {
      const std::vector<Scalar> scalars = ReadScalars(input);
      return scalars.size() > 2 && std::ranges::count(scalars, scalars[0]) == std::ssize(scalars);
    };
    empty += HasEmptyTensor(corner.graph) ? 1 : 0;
    uniform += std::ranges::any_of(corner.inputs, is_uniform) ? 1 : 0;
  }
  EXPECT_GT(empty, kCases / 8);
  EXPECT_GT(uniform, kCases / 16);
}

TEST(CampaignCase, EveryOperatorHasCorners) {
  for (Op op : OpSet::All().Members()) {
    const CaseSettings settings = {
        .nodes = 1, .support = Support::Of({op}), .origin = Origin::kCorner};
    for (int64_t index = 0; index < 20; ++index) {
      const auto [corner, bounds] = CampaignCase(settings, index);
      EXPECT_TRUE(InDomain(corner.graph, bounds)) << ToString(corner.graph);
    }
  }
}

TEST(Blocks, EveryDrawIsAValidGraph) {
  for (uint64_t index = 0; index < 2000; ++index) {
    Random random(1, index);
    const DType dtype = random.PickWeighted(odds::kBlockDTypes);
    EXPECT_NO_THROW(RandomBlock(random, dtype, InputMode::kOrdinary)) << index;
    EXPECT_NO_THROW(RandomFormula(random, dtype, InputMode::kOrdinary)) << index;
  }
}

TEST(Mutations, MostGiveAnotherGraphThatIsNearlyTheSame) {
  int changed = 0;
  for (uint64_t index = 0; index < 500; ++index) {
    Random random(2, index);
    const Case block = RandomBlock(random, DType::kF32, InputMode::kOrdinary);
    const std::optional<Case> mutated = Mutated(block, random);
    if (!mutated || *mutated == block) continue;
    ++changed;
    std::vector<Op> added;
    std::ranges::set_difference(OpsOf(mutated->graph), OpsOf(block.graph),
                                std::back_inserter(added));
    EXPECT_LE(added.size(), 2);
  }
  EXPECT_GT(changed, 250);
}

TEST(Quantizer, StoresWeightsForEachFilterAndTheBiasInTheirSteps) {
  int with_bias = 0;
  for (uint64_t index = 0; index < 600; ++index) {
    Random random(3, index);
    const EvaluatedCase conv = GenerateCase(
        {3, 1, Support::Of({Op::kConv}, {DType::kF32}), {}, odds::kUsual, InputMode::kOrdinary},
        index);
    const Graph graph = WithQuantizers(conv, kAllDTypes, random).graph;
    const Node& node = *std::ranges::find(graph.nodes(), Op::kConv, &Node::op);
    std::vector<TensorType> stored;
    for (ValueId id : node.operands) {
      if (const std::optional<NodeId> producer = graph.values()[id].producer)
        stored.push_back(graph.TypeOf(graph.nodes()[*producer].operands[0]));
    }
    if (stored.size() < 3 || stored[2].dtype != DType::kI32 || !stored[1].quantization->axis)
      continue;
    ++with_bias;
    EXPECT_EQ(stored[2].quantization->scales.back(),
              stored[0].quantization->scales[0] * stored[1].quantization->scales.back());
  }
  EXPECT_GT(with_bias, 3);
}

TEST(RandomSteps, StateDoesNotGrowTheScoresOfAnAttentionWithoutLimit) {
  const std::vector inputs = {Tensor({DType::kF32, {1, 1, 64, 1}}), Tensor({DType::kI32, {4000}})};
  GraphBuilder builder;
  const ValueId x = builder.AddInput(inputs[0].type());
  builder.AddInput(inputs[1].type());
  const ValueId longer = builder.Add(Op::kConcat, {x, x, x, x}, {{Attr::kAxis, 2}});
  const ValueId attended = builder.Add(Op::kAttention, {x, x, x});
  const Case source = {std::move(builder).Build({longer, attended}), inputs};
  for (int64_t index = 0; index < 200; ++index) {
    Case with_steps = source;
    AddRandomSteps(with_steps, 0, index, {});
    for (std::span<const Tensor> step : StepsOf(with_steps)) EXPECT_LE(step[0].shape()[2], 256);
  }
}

}  // namespace
}  // namespace lockstep
