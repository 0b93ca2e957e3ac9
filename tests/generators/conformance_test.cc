#include <gmock/gmock.h>

#include <set>

#include "generators/conformance/invalid_nodes.h"
#include "generators/conformance/suite.h"

namespace lockstep {
namespace {

std::vector<TensorType> OperandTypes(const Graph& graph, const Node& node) {
  std::vector<TensorType> types;
  types.reserve(node.operands.size());
  for (ValueId id : node.operands) types.push_back(graph.TypeOf(id));
  return types;
}

std::vector<Case> SuiteCases(Op op, DType dtype) {
  const ConformanceSuite suite(Support::Of({op}, {dtype}));
  std::vector<Case> cases;
  cases.reserve(suite.size());
  for (int64_t index = 0; index < suite.size(); ++index)
    cases.push_back(suite.CaseAt(index).test_case);
  return cases;
}

TEST(Conformance, HasANodeOfEveryClassOfEveryOperatorAndDType) {
  const ConformanceSuite suite(Support::Of());
  std::set<std::pair<const ConformanceSuite::Subject*, std::string>> met;
  for (int64_t index = 0; index < suite.size(); ++index) {
    if (!suite.HasOneNode(index)) continue;
    const Graph graph = suite.CaseAt(index).test_case.graph;
    const Node& node = graph.nodes().front();
    const std::vector<TensorType> types = OperandTypes(graph, node);
    const TensorType& data = types[DataOperand(node.op)];
    const auto subject = std::ranges::find_if(suite.subjects(), [&](const auto& each) {
      return each.op == node.op && each.dtype == data.dtype &&
             each.quantized == data.quantization.has_value();
    });
    ASSERT_NE(subject, suite.subjects().end());
    for (const auto& [name, holds] : subject->classes) {
      if (holds(types, node.attributes)) met.emplace(&*subject, name);
    }
  }
  Support covered;
  for (const auto& subject : suite.subjects()) {
    covered[subject.op].Insert(subject.dtype);
    for (const auto& [name, holds] : subject.classes) {
      EXPECT_TRUE(met.contains({&subject, name}))
          << StrFormat("{} on {}: {}", subject.op, subject.dtype, name);
    }
  }
  EXPECT_EQ(covered, Support::Of());
}

TEST(Conformance, FeedsEverySixteenBitValueToAUnaryOperator) {
  std::set<uint16_t> patterns;
  for (const Case& test : SuiteCases(Op::kExp, DType::kBF16)) {
    for (const Tensor& input : test.inputs) patterns.insert_range(input.As<uint16_t>());
  }
  EXPECT_EQ(patterns.size(), 1 << 16);
}

TEST(Conformance, SweepsEveryLengthUpToFourVectors) {
  std::set<int64_t> lengths;
  for (const Case& test : SuiteCases(Op::kNeg, DType::kI8)) {
    for (const Tensor& input : test.inputs) lengths.insert(input.type().element_count());
  }
  for (int64_t length = 0; length <= 256; ++length) EXPECT_TRUE(lengths.contains(length)) << length;
}

TEST(Conformance, SpoilsEveryOperatorAndEachSpoiltNodeIsRefused) {
  OpSet spoilt;
  for (const InvalidNode& node : InvalidNodes(OpSet::All())) {
    spoilt.Insert(node.op);
    EXPECT_TRUE(IsRefused(node)) << StrFormat("{} with {}", node.op, node.flaw);
  }
  EXPECT_EQ(spoilt, OpSet::All());
  EXPECT_FALSE(IsRefused({Op::kNeg, {{DType::kF32}}}));
}

}  // namespace
}  // namespace lockstep
