#include <gtest/gtest.h>

#include "harness/verdict/judge.h"
#include "reference/evaluation/evaluate.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

class Sampling : public testing::Test {
 protected:
  // Whether its nodes are judged although the case is not in the sample, and how often it is
  // loaded.
  std::pair<bool, int64_t> Judged(std::vector<ValueId> outputs) {
    const Case test_case = {GraphBuilder(builder).Build(std::move(outputs)), {input_}};
    const int64_t before = runner_.runs();
    NodeMemo memo;
    const Verdict verdict = Judge(runner_, TracedCase::Original(test_case),
                                  EvaluateGraph(test_case.graph, test_case.inputs),
                                  std::array{RunPlan()}, memo, PerNode::kIfInDoubt);
    EXPECT_EQ(verdict.outcome, Outcome::kCompared);
    EXPECT_EQ(verdict.compared_nodes.empty(), !verdict.judged_nodes);
    return {verdict.judged_nodes, runner_.runs() - before};
  }

  ValueId Input() { return builder.AddInput(input_.type()); }

  GraphBuilder builder;

 private:
  Tensor input_ = MakeTensor<double>({DType::kF32, {2}}, {30, 40});
  Runner runner_{"simd"};
};

TEST_F(Sampling, AWholeGraphThatCouldHaveFailedIsLoadedOnce) {
  const ValueId power = builder.Add(Op::kExp, {Input()});
  const ValueId y = builder.Add(Op::kNeg, {power});
  EXPECT_EQ(Judged({y}), std::pair(false, 1));
  EXPECT_EQ(Judged({y, power}), std::pair(true, 1));
}

// The sine of so large and so uncertain a number may be anything.
TEST_F(Sampling, AVacuousOutputHasItsNodesJudged) {
  EXPECT_EQ(Judged({builder.Add(Op::kSin, {builder.Add(Op::kExp, {Input()})})}),
            std::pair(true, 2));
}

TEST(SampledChecks, TheFirstCasesGetEveryCheckAndLaterOnesTheirShares) {
  int per_node = 0;
  int witnessed = 0;
  for (int64_t index = 0; index < 256 + 8000; ++index) {
    const SampledChecks checks = DrawSampledChecks(3, index);
    ASSERT_TRUE(index >= 256 || (checks.witness && checks.per_node == PerNode::kAlways));
    per_node += checks.per_node == PerNode::kAlways ? 1 : 0;
    witnessed += checks.witness ? 1 : 0;
  }
  EXPECT_NEAR(per_node, 256 + 2000, 150);
  EXPECT_NEAR(witnessed, 256 + 500, 80);
}

}  // namespace
}  // namespace lockstep
