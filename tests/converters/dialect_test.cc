#include "reference/converters/common/legalize.h"

#include <gmock/gmock.h>

#include <ranges>

#include "generators/graphs/generator.h"

namespace lockstep {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

Dialect WithOnly(OpSet ops) {
  return {"Tiny",
          [](const TensorType& type) -> UnsupportedReason {
            return type.dtype == DType::kF64 ? UnsupportedReason("it has no f64") : std::nullopt;
          },
          [ops](const Graph& /*graph*/, const Node& node) -> UnsupportedReason {
            return ops.contains(node.op) ? std::nullopt
                                         : UnsupportedReason("it has no such operator");
          }};
}

Graph ChainOf(const std::vector<Op>& ops, DType dtype = DType::kF32) {
  GraphBuilder builder;
  ValueId x = builder.AddInput({dtype, {3}});
  for (Op op : ops) x = builder.Add(op, {x});
  return std::move(builder).Build({x});
}

std::vector<Op> OpsOf(const Graph& graph) {
  return {std::from_range, graph.nodes() | std::views::transform(&Node::op)};
}

TEST(Legalizing, TakesApartOnlyWhatItMustOrIsAskedTo) {
  using enum Op;
  const Graph silu = ChainOf({kSilu});
  const Dialect both = WithOnly({kSilu, kSigmoid, kMul});
  EXPECT_THAT(OpsOf(Legalize(silu, both, {})), ElementsAre(kSilu));
  EXPECT_THAT(OpsOf(Legalize(silu, both, {Respelling::kDecomposed})), ElementsAre(kSigmoid, kMul));
  EXPECT_THAT(OpsOf(Legalize(ChainOf({kSilu}, DType::kF16), WithOnly({kSigmoid, kMul, kCast}), {})),
              ElementsAre(kCast, kSigmoid, kMul, kCast));
}

TEST(Legalizing, ListsAllThatTheFormatCannotHold) {
  using enum Op;
  EXPECT_THAT([] { Legalize(ChainOf({kSin, kExp, kErf}), WithOnly({kExp}), {}); },
              testing::ThrowsMessage<ExportError>(
                  AllOf(HasSubstr("Tiny cannot hold"), HasSubstr("sin"), HasSubstr("erf"))));
  EXPECT_THAT([] { Legalize(ChainOf({}, DType::kF64), WithOnly({}), {}); },
              testing::ThrowsMessage<ExportError>(HasSubstr("it has no f64")));
}

TEST(Generating, KeepsToWhatTheFormatsHold) {
  const std::array dialects = {WithOnly({Op::kAdd, Op::kExp, Op::kReshape})};
  for (int index = 0; index < 20; ++index) {
    const Graph graph = GenerateCase({.dialects = dialects}, index).test_case.graph;
    EXPECT_TRUE(CanLegalize(graph, dialects[0]));
  }
}

TEST(Generating, EndsEvenIfTheyHoldNothing) {
  const std::array dialects = {WithOnly({})};
  const GeneratorSettings settings = {0, 2, Support::Of({Op::kErf}), dialects};
  EXPECT_EQ(GenerateCase(settings, 0).test_case.graph.nodes().size(), 2);
}

}  // namespace
}  // namespace lockstep
