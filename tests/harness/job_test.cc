#include "harness/campaign/job.h"

#include <gmock/gmock.h>

#include "reference/evaluation/evaluate.h"

namespace lockstep {
namespace {

// No case that is made rightly has one, so this case's input does not fit its graph.
TEST(Job, AnInternalErrorLeavesItsCaseUnjudgedUntilThereAreMany) {
  const auto of_length = [](int64_t length) {
    const Tensor x({DType::kF32, {length}});
    GraphBuilder builder;
    const ValueId y = builder.Add(Op::kAdd, {builder.AddInput(x.type()), builder.AddConstant(x)});
    const Case test_case = {std::move(builder).Build({y}), {x}};
    return Task{{test_case, EvaluateGraph(test_case.graph, test_case.inputs)}};
  };
  Task broken = of_length(2);
  broken.evaluated.test_case.inputs = of_length(3).evaluated.test_case.inputs;
  broken.checks.witness = false;
  const KnownFaults known({});
  Job job({.targets = {"simd"}}, known, [](const Finding&) { return false; });

  const TaskResult result = job.Run(broken, 7);
  EXPECT_EQ(result.tally.outcomes.inconclusive, 1);
  EXPECT_THAT(ReasonsForNoVerdict({.complete = true, .unjudged = result.unjudged}),
              testing::Contains(testing::StartsWith("Case 7 was not judged on simd: internal")));
  EXPECT_EQ(job.Run(of_length(2), 8).tally.outcomes.compared, 1);
  const auto run_many = [&] {
    for (int index = 9; index < 40; ++index) job.Run(broken, index);
  };
  EXPECT_THROW(run_many(), Error);
}

}  // namespace
}  // namespace lockstep
