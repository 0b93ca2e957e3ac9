#include "harness/verdict/error_ratio.h"

#include <gmock/gmock.h>

#include "generators/random/random.h"
#include "harness/api/registry.h"
#include "harness/runner/runner.h"
#include "reference/evaluation/evaluate.h"
#include "runtime_under_test/plan/runtime.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

// Layers of matmul and layer_norm. With `rounded`, one layer's weights have been through f16.
Case Network(int layers, bool rounded = false, std::optional<Op> last = {}) {
  Random random(1, 0);
  const auto tensor = [&](Shape shape) {
    std::vector<double> numbers(ElementCount(shape));
    for (double& x : numbers) x = random.Fraction() - 0.5;
    return MakeTensor({DType::kF32, std::move(shape)}, numbers);
  };
  GraphBuilder builder;
  const Tensor input = tensor({4, 64});
  ValueId x = builder.AddInput(input.type());
  for (int layer = 0; layer < layers; ++layer) {
    ValueId weights = builder.AddConstant(tensor({64, 64}));
    if (rounded && layer == layers / 2) {
      for (DType to : {DType::kF16, DType::kF32})
        weights = builder.Add(Op::kCast, {weights}, {{Attr::kTo, to}});
    }
    x = builder.Add(Op::kLayerNorm, {builder.Add(Op::kMatMul, {x, weights})}, {{Attr::kAxis, 1}});
  }
  if (last) x = builder.Add(*last, {x});
  return {std::move(builder).Build({x}), {input}};
}

EvaluatedCase Evaluated(const Case& test_case) {
  return {test_case, EvaluateGraph(test_case.graph, test_case.inputs)};
}

TEST(ErrorRatio, CatchesWhatThePropagatedBoundsMiss) {
  const EvaluatedCase network = Evaluated(Network(8));
  const auto& [graph, inputs, spelling] = network.test_case;
  const std::vector<Tensor> right = runtime::Plan(graph).Run(inputs);
  const std::vector<Tensor> wrong = runtime::Plan(Network(8, true).graph).Run(inputs);
  ASSERT_THAT(network.bounds.back().Violations(wrong[0]), testing::IsEmpty());

  const RunResult pytorch = Runner(std::string(kWitnessName), {Seconds(60)}).Run(network.test_case);
  const std::optional<ErrorRatio> rule = ErrorRatio::For(network);
  ASSERT_TRUE(rule && pytorch);
  EXPECT_THAT(rule->Ratio(right, pytorch->first()), testing::Optional(testing::Lt(rule->limit())));
  EXPECT_THAT(rule->Ratio(wrong, pytorch->first()), testing::Optional(testing::Gt(rule->limit())));
}

TEST(ErrorRatio, LeavesShallowAndSteppedGraphsToTheBounds) {
  EXPECT_FALSE(ErrorRatio::For(Evaluated(Network(1))));
  EXPECT_FALSE(ErrorRatio::For(Evaluated(Network(8, false, Op::kRound))));
}

}  // namespace
}  // namespace lockstep
