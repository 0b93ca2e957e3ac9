#include "harness/verdict/whole_graph.h"

#include <gtest/gtest.h>

#include "reference/evaluation/evaluate.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

// ONNX Runtime rounds the weight times the factor to f16 before it sees the input.
TEST(WholeGraph, AFactorThatIsFoldedIntoTheWeightsIsNoFault) {
  const auto half = [](double value) {
    return MakeTensor<double>({DType::kF16, {1, 1, 1, 1}}, {value});
  };
  const std::vector inputs = {half(-0.48120117)};
  GraphBuilder builder;
  const ValueId x = builder.AddInput(inputs[0].type());
  const ValueId product = builder.Add(Op::kConv, {x, builder.AddConstant(half(40))});
  const Tensor factor = MakeTensor<double>({DType::kF16, {1, 1, 1}}, {-0.08404541});
  const ValueId y = builder.Add(Op::kMul, {product, builder.AddConstant(factor)});
  const Case scaled = {std::move(builder).Build({y}), inputs, {Respelling::kOlderVersion}};

  Runner target("onnxruntime");
  const Tensor folded = target.Run(scaled).value().first().at(0);
  ASSERT_TRUE(Compare(y, EvaluateGraph(scaled.graph, inputs)[y], folded).has_value());
  EXPECT_FALSE(FindFault(target, scaled).has_value());
}

// ONNX rounds the normalised value to f16 before it scales, which shows once that is a constant.
TEST(WholeGraph, AGroupNormThatScalesInF16IsNoFaultOfOnnxRuntime) {
  const Tensor x = MakeTensor<double>({DType::kF16, {1, 1, 5}}, {1, -1, -3, -3, 1});
  const std::vector inputs = {MakeTensor<double>({DType::kF16, {1}}, {3})};
  GraphBuilder builder;
  const ValueId y =
      builder.Add(Op::kGroupNorm, {builder.AddConstant(x), builder.AddInput(inputs[0].type())});
  const Case norm = {
      std::move(builder).Build({y}), inputs, {Respelling::kSynonyms, Respelling::kRareSynonyms}};

  Runner target("onnxruntime");
  const Tensor in_two_stages = target.Run(norm).value().first().at(0);
  ASSERT_TRUE(Compare(y, EvaluateGraph(norm.graph, inputs)[y], in_two_stages).has_value());
  EXPECT_FALSE(FindFault(target, norm).has_value());
}

}  // namespace
}  // namespace lockstep
