#include <gmock/gmock.h>

#include <cmath>

#include "generators/random/values.h"
#include "reference/evaluation/fusion.h"
#include "tests/reference/apply.h"

namespace lockstep {
namespace {

const Attribute kDynamic = {Attr::kDynamicRange, true};

Tensor WeightColumn(const Scalars& stored, float scale = 1) {
  return MakeTensor({DType::kI8, {std::ssize(stored), 1}, Quantization{{scale}, {0}}}, stored);
}

Bounds HybridDot(const Scalars& rows, const Scalars& weights, float scale = 1) {
  const Shape shape = {std::ssize(rows) / std::ssize(weights), std::ssize(weights)};
  return Apply(Op::kMatMul,
               {Points(DType::kF32, shape, rows), Bounds(WeightColumn(weights, scale))},
               {kDynamic});
}

// As a kernel does it, in f32 and i32.
float RoundedDot(const Scalars& x, const Scalars& weights, float scale, bool asymmetric) {
  const float high = std::max<float>(std::ranges::max(x), 0);
  const float low = std::min<float>(std::ranges::min(x), 0);
  if (high == low) return 0;
  const float step = asymmetric ? (high - low) / 255 : std::max(high, -low) / 127;
  const float zero = asymmetric ? std::round(-128 - low / step) : 0;
  int32_t sum = 0;
  for (const auto& [element, weight] : std::views::zip(x, weights)) {
    const float place = zero + static_cast<float>(element) * (1 / step);
    sum += static_cast<int32_t>((std::clamp(std::round(place), -128.0F, 127.0F) - zero) * weight);
  }
  return static_cast<float>(sum) * (step * scale);
}

TEST(DynamicRange, AllowsBothKindsOfRounding) {
  for (int64_t index = 0; index < 3000; ++index) {
    Random random(1, index);
    const Shape shape = {random.Between(1, 20)};
    const InputMode mode = random.Pick({InputMode::kOrdinary, InputMode::kExact});
    const Scalars x = ReadScalars(RandomTensor(random, {DType::kF32, shape}, {mode}));
    const Scalars weights = ReadScalars(RandomTensor(random, {DType::kI8, shape}));
    const Bounds allowed = HybridDot(x, weights, 0.013F);
    for (bool asymmetric : {false, true}) {
      ASSERT_TRUE(Admits(allowed, RoundedDot(x, weights, 0.013F, asymmetric))) << index;
    }
  }
}

TEST(DynamicRange, AllowsHalfAStepOfEachRowAndNoMore) {
  const Bounds y = HybridDot({127, 10.5, 254, 21}, {0, 1});
  EXPECT_TRUE(Admits(y, 10) && Admits(y, 11));
  EXPECT_FALSE(Admits(y, 9.99) || Admits(y, 11.01));
  EXPECT_TRUE(Admits(y, 20, 1) && Admits(y, 22, 1));
  EXPECT_FALSE(Admits(y, 19.99, 1) || Admits(y, 22.01, 1));
}

TEST(DynamicRange, AnElementNeverMovesPastZeroNorAwayFromIt) {
  const Bounds y = HybridDot({127, 0.125, 127, 0}, {0, 1});
  EXPECT_TRUE(Admits(y, 0));
  EXPECT_FALSE(Admits(y, -0.001) || Admits(y, 0.26));
  EXPECT_FALSE(Admits(y, 1e-30, 1));
}

TEST(DynamicRange, OnlyTheRowThatNoStepFitsIsUnspecified) {
  const Bounds y = HybridDot({kInfinity, 1, 3e38, 1, 1, 1}, {0, 1});
  EXPECT_TRUE(Admits(y, kNotANumber, 0) && Admits(y, kNotANumber, 1));
  EXPECT_FALSE(Admits(y, kNotANumber, 2) || Admits(y, 1.01, 2));
}

TEST(DynamicRange, AConvolutionHasOneStepForEachImage) {
  const Bounds weight(MakeTensor({DType::kI8, {1, 1, 1}, Quantization{{1}, {0}}}, Scalars{1}));
  const Bounds y =
      Apply(Op::kConv, {Points(DType::kF32, {2, 1, 2}, {127, 1, 1, 1}), weight}, {kDynamic});
  EXPECT_TRUE(Admits(y, 1.5, 1));
  EXPECT_FALSE(Admits(y, 1.01, 3));
}

TEST(DynamicRange, AFoldedBiasAddsOnlyItsRounding) {
  GraphBuilder builder;
  const Tensor x = MakeTensor({DType::kF32, {1, 2}}, Scalars{127, 10.5});
  const ValueId input = builder.AddInput(x.type());
  const ValueId product =
      builder.Add(Op::kMatMul, {input, builder.AddConstant(WeightColumn({0, 1}))}, {kDynamic});
  const ValueId y = builder.Add(
      Op::kAdd, {product, builder.AddConstant(MakeTensor({DType::kF32, {1}}, Scalars{100}))});
  const Graph graph = std::move(builder).Build({y});
  const Bounds allowed = AllowForFusion(graph, EvaluateGraph(graph, std::array{x}), {})[y];
  EXPECT_TRUE(Admits(allowed, 111));
  EXPECT_FALSE(Admits(allowed, 111.01));
}

}  // namespace
}  // namespace lockstep
