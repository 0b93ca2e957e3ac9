#include "generators/shrink/variants.h"

#include <gtest/gtest.h>

#include "generators/graphs/generator.h"
#include "generators/random/random.h"
#include "specs/io/lsir.h"
#include "specs/ir/graph_text.h"
#include "specs/types/scalars.h"
#include "tests/generators/liveness.h"

namespace lockstep {
namespace {

TracedCase Generated(int64_t index) {
  return TracedCase::Original(GenerateCase({.nodes = 4}, index).test_case);
}

void ExpectValid(const TracedCase& variant, const TracedCase& source) {
  const Graph& graph = variant.graph();
  // Reading a graph checks every rule again.
  EXPECT_TRUE(DecodeGraph(EncodeGraph(graph)) == graph);
  EXPECT_NO_THROW(graph.CheckInputs(variant.test_case.inputs));
  EXPECT_TRUE(AllNodesAreLive(graph));
  EXPECT_EQ(variant.origins.size(), graph.nodes().size());
  EXPECT_TRUE(std::ranges::includes(source.origins, variant.origins));
}

int64_t Nodes(const Graph& graph) { return std::ssize(graph.nodes()); }
int64_t Outputs(const Graph& graph) { return std::ssize(graph.outputs()); }
int64_t Constants(const Graph& graph) {
  return std::ranges::count_if(graph.values(), [](auto& value) { return !!value.constant; });
}
int64_t Operands(const Graph& graph) {
  int64_t count = 0;
  for (const Node& node : graph.nodes()) count += std::ssize(node.operands);
  return count;
}

struct Source {
  std::string name;
  VariantSource* variants;
  // What each variant has fewer of, where that is a plain count.
  int64_t (*measure)(const Graph&) = nullptr;
};

void PrintTo(const Source& source, std::ostream* out) { *out << source.name; }

class EachSource : public testing::TestWithParam<Source> {};

TEST_P(EachSource, YieldsValidAndSimplerCases) {
  const auto& [name, variants, measure] = GetParam();
  int yielded = 0;
  for (int64_t index = 0; index < 100; ++index) {
    const TracedCase source = Generated(index);
    for (const std::optional<TracedCase>& variant : variants(source) | std::views::take(40)) {
      if (!variant) continue;
      ++yielded;
      ExpectValid(*variant, source);
      EXPECT_FALSE(variant->test_case == source.test_case);
      EXPECT_TRUE(!measure || measure(variant->graph()) < measure(source.graph()));
      ASSERT_FALSE(HasFailure()) << ToString(source.graph()) << ToString(variant->graph());
    }
  }
  EXPECT_GT(yielded, 0);
}

// A random walk, since a reduction may refuse any variant and take a later one.
TEST_P(EachSource, ComesToAnEnd) {
  for (int64_t index = 0; index < 100; ++index) {
    Random random(1, index);
    std::optional<TracedCase> next = Generated(index);
    for (int steps = 0; next; ++steps) {
      const TracedCase current = *std::exchange(next, std::nullopt);
      ASSERT_LT(steps, 300) << ToString(current.graph());
      for (std::optional<TracedCase> variant : GetParam().variants(current)) {
        if (!variant) continue;
        next = std::move(variant);
        if (random.Chance(0.7)) break;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, EachSource,
                         testing::ValuesIn(std::vector<Source>{
                             {"SingleNodes", SingleNodes, Nodes},
                             {"FewerNodes", FewerNodes, Nodes},
                             {"FoldedNodes", FoldedNodes, Nodes},
                             {"BypassedNodes", BypassedNodes, Nodes},
                             {"FewerOutputs", FewerOutputs, Outputs},
                             {"PlainerOps", PlainerOps},
                             {"FewerOperands", FewerOperands, Operands},
                             {"FewerConstants", FewerConstants, Constants},
                             {"DefaultAttributes", DefaultAttributes},
                             {"SmallerShapes", SmallerShapes},
                             {"PlainerValues", PlainerValues},
                             {"PlainerDTypes", PlainerDTypes},
                         }),
                         [](const auto& info) { return info.param.name; });

TEST(PlainerVariants, DoNotDequantiseADTypeThatOnlyReinterpretTakes) {
  GraphBuilder builder;
  const TensorType type = {DType::kI64, {2}, Quantization{{0.5}, {3}}};
  const ValueId y = builder.Add(Op::kReinterpret, {builder.AddInput(type)});
  const TracedCase source = TracedCase::Original({std::move(builder).Build({y}), {Tensor(type)}});
  for (const std::optional<TracedCase>& variant : PlainerDTypes(source)) {
    if (variant) ExpectValid(*variant, source);
  }
}

TEST(NewValues, KeepTheNodesAndTheirTypes) {
  for (int64_t index = 0; index < 100; ++index) {
    const TracedCase source = Generated(index);
    for (const TracedCase& variant : {WithSmallIntegers(source, 1), WithSmallMagnitudes(source),
                                      WithValuesRedrawn(source, 1)}) {
      ExpectValid(variant, source);
      ASSERT_EQ(variant.origins, source.origins);
      // The values decide the types of a dynamic node, and of what depends on one.
      std::set<ValueId> decided;
      for (NodeId n = 0; n < source.origins.size(); ++n) {
        const Node& node = source.graph().nodes()[n];
        if (IsDynamic(node.op) ||
            std::ranges::any_of(node.operands, [&](ValueId id) { return decided.contains(id); })) {
          decided.insert_range(node.results);
          continue;
        }
        EXPECT_EQ(ToString(variant.graph().TypeOf(variant.graph().nodes()[n].results[0])),
                  ToString(source.graph().TypeOf(source.graph().nodes()[n].results[0])));
      }
    }
  }
}

TEST(NewValues, AreSmallIntegersOrTheOldOnesInAnotherOrder) {
  GraphBuilder builder;
  const TensorType type = {DType::kI32, {8}};
  const ValueId y = builder.Add(Op::kNeg, {builder.AddInput(type)});
  const std::vector<Scalar> old = {100, 200, 300, 400, 500, 600, 700, 800};
  const auto source =
      TracedCase::Original({std::move(builder).Build({y}), {MakeTensor(type, old)}});
  for (Scalar x : ReadScalars(WithSmallIntegers(source, 1).test_case.inputs[0])) {
    EXPECT_LT(std::abs(x), 10);
  }
  const std::vector<Scalar> redrawn = ReadScalars(WithValuesRedrawn(source, 1).test_case.inputs[0]);
  EXPECT_NE(redrawn, old);
  EXPECT_TRUE(std::ranges::is_permutation(redrawn, old));
}

TEST(DefaultAttributes, DoNotBlowUpTheWeightsOfManyGroups) {
  const TensorType x = {DType::kF32, {1, 2048, 1}};
  GraphBuilder builder;
  const ValueId y = builder.Add(
      Op::kConv, {builder.AddInput(x), builder.AddConstant(Tensor({DType::kF32, {2048, 1, 1}}))},
      {{Attr::kGroups, 2048}});
  const TracedCase depthwise = TracedCase::Original({std::move(builder).Build({y}), {Tensor(x)}});
  std::vector<int64_t> largest;
  for (const std::optional<TracedCase>& variant : DefaultAttributes(depthwise)) {
    if (variant) largest.push_back(LargestTensor(variant->graph()));
  }
  EXPECT_EQ(largest, (std::vector<int64_t>{2048, 2048}));
}

}  // namespace
}  // namespace lockstep
