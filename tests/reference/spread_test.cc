// Lockstep's own runtime stands for a correct target.
#include <gtest/gtest.h>

#include <ranges>

#include "generators/graphs/generator.h"
#include "generators/random/values.h"
#include "reference/evaluation/evaluate.h"
#include "reference/evaluation/flatten.h"
#include "reference/spread/long_sums.h"
#include "reference/spread/perturbed_runs.h"
#include "runtime_under_test/kernels/products/product.h"
#include "runtime_under_test/plan/runtime.h"
#include "specs/ir/graph_text.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

const Contract kOfRuntime = {
    {{Relaxation::Kind::kDoubleRounding, kFixedPointOps, kActivations},
     {Relaxation::Kind::kWinograd, {Op::kConv}, {DType::kF32}, runtime::kFewestWinogradChannels}}};

Tensor UniformTensor(uint64_t seed, Shape shape, double low = -1, double high = 1) {
  Random random(seed, 0);
  std::vector<double> numbers(ElementCount(shape));
  for (double& x : numbers) x = low + (high - low) * random.Fraction();
  return MakeTensor({DType::kF32, std::move(shape)}, numbers);
}

Tensor RoundedTo(DType dtype, const Tensor& tensor) {
  return MakeTensor(tensor.type(),
                    ReadScalars(MakeTensor({dtype, tensor.shape()}, ReadScalars(tensor))));
}

// Layers of matmul and layer_norm. With `rounded`, one layer's weights have been through f16.
Case DeepNetwork(uint64_t seed, int64_t outputs, bool rounded = false,
                 std::optional<Op> last = {}) {
  constexpr int kLayers = 8;
  GraphBuilder builder;
  const Tensor input = UniformTensor(seed, {1, 64});
  ValueId x = builder.AddInput(input.type());
  for (int layer = 0; layer < kLayers; ++layer) {
    Tensor weights = UniformTensor(seed * 100 + layer + 1, {64, 64});
    if (rounded && layer == kLayers / 2) weights = RoundedTo(DType::kF16, weights);
    x = builder.Add(Op::kMatMul, {x, builder.AddConstant(weights)});
    x = builder.Add(Op::kLayerNorm, {x}, {{Attr::kAxis, 1}});
  }
  x = builder.Add(Op::kMatMul, {x, builder.AddConstant(UniformTensor(7, {64, outputs}))});
  if (last) x = builder.Add(*last, {x}, {{Attr::kAxis, 1}});
  return {std::move(builder).Build({x}), {input}};
}

Tensor OutputOf(const Case& test_case) {
  return runtime::Plan(test_case.graph).Run(test_case.inputs)[0];
}

Deviation DeviationOf(const Case& test_case, const Tensor& output) {
  const ValueId id = test_case.graph.outputs()[0];
  return PerturbedRuns(test_case.graph, kOfRuntime, InputsByValue(test_case))
      .Compare({{id, output}})
      .at(id);
}

TEST(Spread, NoCorrectResultOfARandomGraphIsBeyondIt) {
  int64_t outputs = 0;
  int64_t judged = 0;
  const char* more = std::getenv("LOCKSTEP_SPREAD_CASES");
  for (int64_t index = 0; index < (more != nullptr ? std::stoll(more) : 1500); ++index) {
    // The spread is for users' models, whose dynamic nodes are flattened as they are read.
    Case test_case = GenerateCase({.seed = 16, .nodes = 1 + index % 10}, index).test_case;
    test_case.graph = Flatten(test_case.graph, test_case.inputs).graph;
    const Graph& graph = test_case.graph;
    const std::vector<Tensor> results = runtime::Plan(graph).Run(test_case.inputs);
    const TensorsByValue actual(std::from_range, std::views::zip(graph.outputs(), results));
    for (const auto& [id, deviation] :
         PerturbedRuns(graph, kOfRuntime, InputsByValue(test_case)).Compare(actual)) {
      EXPECT_FALSE(deviation.is_beyond)
          << "case " << index << ", %" << id << " is " << deviation.spreads << " spreads off\n"
          << ToString(Pruned(graph.WithOutputs({id})));
      ++outputs;
      judged += deviation.could_fail ? 1 : 0;
    }
  }
  EXPECT_GT(judged, outputs * 9 / 10);
}

TEST(Spread, FindsWhatThePropagatedBoundsMissWithAnyNumberOfOutputs) {
  for (int64_t outputs : {1, 2, 100}) {
    const Case network = DeepNetwork(1, outputs);
    const Tensor wrong = OutputOf(DeepNetwork(1, outputs, /*rounded=*/true));
    ASSERT_TRUE(EvaluateGraph(network.graph, network.inputs).back().Violations(wrong).empty());
    EXPECT_TRUE(DeviationOf(network, wrong).is_beyond) << outputs;
    const Deviation right = DeviationOf(network, OutputOf(network));
    EXPECT_TRUE(!right.is_beyond && right.could_fail) << outputs;
  }
}

// The limits take a correct target's errors to be no larger than the runs'.
TEST(Spread, IsWiderThanTheErrorsOfACorrectTarget) {
  constexpr int kNetworks = 50;
  double squares = 0;
  for (int seed = 0; seed < kNetworks; ++seed) {
    const Case network = DeepNetwork(seed, 1);
    PerturbedRuns runs(network.graph, kOfRuntime, InputsByValue(network));
    squares += std::pow(runs.SpreadOf(network.graph.outputs()[0]).Of(OutputOf(network)).spreads, 2);
  }
  EXPECT_LT(std::sqrt(squares / kNetworks), 0.7);
}

TEST(Spread, JudgesAnIndexByTheFloatsThatDecideIt) {
  const Case network = DeepNetwork(1, 10, false, Op::kArgMax);
  const Tensor right = OutputOf(network);
  EXPECT_FALSE(DeviationOf(network, right).is_beyond);
  const Tensor next = MakeTensor<Scalar>(right.type(), {std::fmod(ReadScalars(right)[0] + 1, 10)});
  EXPECT_TRUE(DeviationOf(network, next).is_beyond);
}

TEST(Spread, FindsOneWrongElementAndOneNaN) {
  const Case network = DeepNetwork(1, 4096);
  for (double factor : {1.001, std::nan("")}) {
    Tensor output = OutputOf(network);
    output.As<float>()[9] *= static_cast<float>(factor);
    EXPECT_TRUE(DeviationOf(network, output).is_beyond) << factor;
  }
}

TEST(Spread, SaysWhenNoResultCouldFail) {
  GraphBuilder builder;
  const Tensor input = UniformTensor(1, {32}, 1e9, 2e9);
  const ValueId x = builder.Add(Op::kSqrt, {builder.AddInput(input.type())});
  const ValueId y = builder.Add(Op::kSin, {builder.Add(Op::kMul, {x, x})});
  const Case chaotic = {std::move(builder).Build({y}), {input}};
  const Deviation deviation = DeviationOf(chaotic, OutputOf(chaotic));
  EXPECT_FALSE(deviation.is_beyond || deviation.could_fail);
}

// ONNX Runtime reports an f16 result, and gives the next node the f32 one.
TEST(Spread, AReportedZeroInF16MayHaveUnderflowed) {
  const auto half = [](double x) { return MakeTensor<double>({DType::kF16, {1}}, {x}); };
  GraphBuilder builder;
  const ValueId x = builder.AddInput(half(0).type());
  const ValueId tiny = builder.Add(Op::kMul, {x, x});
  const ValueId y = builder.Add(Op::kMul, {tiny, builder.AddConstant(half(1000))});
  const Graph graph = std::move(builder).Build({y});
  PerturbedRuns runs(graph, kOfRuntime, {{x, half(1e-4)}, {tiny, half(0)}});
  EXPECT_FALSE(runs.Compare({{y, half(1e-5)}}).at(y).is_beyond);
  EXPECT_TRUE(runs.Compare({{y, half(1e-2)}}).at(y).is_beyond);
}

Case LongProduct(Tensor left, Tensor right) {
  GraphBuilder builder;
  const ValueId a = builder.AddInput(left.type());
  const ValueId y = builder.Add(Op::kMatMul, {a, builder.AddInput(right.type())});
  return {std::move(builder).Build({y}), {std::move(left), std::move(right)}};
}

Bounds LikelyBoundsOf(const Case& product) {
  return LikelyBoundsOfOutput(product, product.graph.outputs()[0], {}).value();
}

TEST(LongSums, OperandsThatAreRoundedToFewerBitsShow) {
  const Case product = LongProduct(UniformTensor(1, {8, 4096}), UniformTensor(2, {4096, 64}));
  for (DType dtype : {DType::kBF16, DType::kF16}) {
    const Tensor wrong = OutputOf(
        LongProduct(RoundedTo(dtype, product.inputs[0]), RoundedTo(dtype, product.inputs[1])));
    ASSERT_TRUE(EvaluateGraph(product.graph, product.inputs).back().Violations(wrong).empty());
    EXPECT_GT(LikelyBoundsOf(product).Violations(wrong).size(), 256);
  }
}

TEST(LongSums, ThePlainSumAndTheRuntimesPassOnTermsThatAreAlike) {
  constexpr int64_t kTerms = 32768;
  for (const auto& [low, high] : {std::pair(-1.0, 1.0), {0.0, 1.0}, {0.1, 0.1}, {0.37, 0.37}}) {
    const Case product =
        LongProduct(UniformTensor(1, {1, kTerms}, low, high), UniformTensor(2, {kTerms, 1}, 1, 1));
    Tensor plain({DType::kF32, {1, 1}});
    for (float term : product.inputs[0].As<float>()) plain.As<float>()[0] += term;
    EXPECT_TRUE(LikelyBoundsOf(product).Violations(plain).empty()) << low;
    EXPECT_TRUE(LikelyBoundsOf(product).Violations(OutputOf(product)).empty()) << low;
  }
}

}  // namespace
}  // namespace lockstep
