// Matmul and conv, around the edges of their tiles, panels, strips and blocks.
#include "reference/evaluation/evaluate.h"
#include "runtime_under_test/kernels/products/method.h"
#include "runtime_under_test/plan/executable.h"
#include "tests/runtime_under_test/guarded_kernel.h"
#include "tests/runtime_under_test/support.h"

namespace lockstep::runtime {
namespace {

// Every step is guarded, and cut into that many parts however small it is.
Pipeline GuardedInParts(int parts) {
  Pipeline pipeline = {StandardPipeline().passes, GuardedKernel};
  pipeline.passes.push_back({"cut", [=](Program& program, const Backend& /*backend*/) {
                               for (Step& step : program.steps) step.operation.threads = parts;
                             }});
  return pipeline;
}

void ExpectHolds(const Case& layer) {
  EXPECT_TRUE(Conforms(layer, {}, GuardedInParts(1)));
  EXPECT_TRUE(Conforms(layer, {"prepack_weights"}, GuardedInParts(3)));
}

struct Sizes {
  int64_t rows;
  int64_t columns;
  int64_t depth;
};

// What is fused must be applied once, and to the right rows and columns.
Case DenseLayer(Values& values, DType dtype, Sizes sizes) {
  CaseBuilder builder;
  const auto input = [&](const Shape& shape) {
    return builder.Input(values.SmallIntegers(dtype, shape));
  };
  const ValueId b = builder.AddConstant(values.SmallIntegers(dtype, {sizes.depth, sizes.columns}));
  ValueId y = builder.Add(Op::kMatMul, {input({sizes.rows, sizes.depth}), b});
  y = builder.Add(Op::kAdd, {builder.Add(Op::kMul, {y, input({sizes.columns})}), input({})});
  y = builder.Add(Op::kRelu, {builder.Add(Op::kAdd, {y, input({sizes.rows, sizes.columns})})});
  return std::move(builder).Finish({y});
}

TEST(Products, MatMulHoldsAroundTilesAndCacheBlocks) {
  std::vector<Sizes> all_sizes = {{1601, 3, 2}, {2, 193, 2 * kBlockDepth + 1}, {3, 5, 0}};
  for (int64_t rows = 1; rows <= 19; ++rows) all_sizes.push_back({rows, 67, 2});
  for (int64_t columns = 1; columns <= 130; ++columns) all_sizes.push_back({11, columns, 2});
  for (int64_t step : {-1, 0, 1}) all_sizes.push_back({7, 17, kBlockDepth + step});
  Values values;
  for (DType dtype : {DType::kF32, DType::kF64, DType::kI32}) {
    for (const Sizes& sizes : all_sizes) ExpectHolds(DenseLayer(values, dtype, sizes));
  }
}

struct ConvShapes {
  Shape data;
  Shape weights;
  Attributes attributes;
};

std::vector<ConvShapes> ConvsAroundTheEdges() {
  const Attribute padded = {Attr::kPads, Ints{1, 2, 0, 1}};
  std::vector<ConvShapes> convs = {
      {{2, 3, 41, 43}, {5, 3, 3, 3}, {padded}},
      {{1, 3, 83, 44}, {4, 3, 3, 2}, {padded, {Attr::kStrides, Ints{2, 1}}}},
      {{1, 5, 9, 8}, {7, 5, 2, 3}, {{Attr::kDilations, Ints{3, 2}}, {Attr::kStrides, Ints{1, 2}}}},
      {{2, 6, 5, 7}, {20, 6, 1, 1}},
      {{1, 6, 5, 7}, {20, 6, 1, 1}, {{Attr::kStrides, Ints{2, 3}}}},
      {{1, 9, 4, 5}, {57, 3, 2, 2}, {padded, {Attr::kGroups, 3}}},
      {{2, 3, 900}, {4, 3, 5}, {{Attr::kPads, Ints{7, 1}}}},
      {{1, kBlockDepth / 9 + 1, 3, 4}, {4, kBlockDepth / 9 + 1, 3, 3}, {padded}},
      {{1, kBlockDepth / 3 + 1, 3, 4}, {4, kBlockDepth / 3 + 1, 2, 3}},
  };
  for (int64_t channels : {2, 7, 16, 19, 33, 48, 63, 64, 131}) {
    convs.push_back(
        {{1, channels, 4, 5}, {channels, 1, 3, 3}, {padded, {Attr::kGroups, channels}}});
    convs.push_back({{1, 5, 3, 7}, {channels + 2, 5, 1, 1}});
  }
  return convs;
}

bool PutsChannelsLast(const Case& layer) {
  return std::ranges::any_of(Plan(layer.graph).executable().program().steps,
                             [](const Step& step) { return step.operation.channels_last; });
}

TEST(Products, ConvHoldsInBothLayouts) {
  Values values;
  for (const auto& [data, weights, attributes] : ConvsAroundTheEdges()) {
    CaseBuilder builder;
    const auto constant = [&](const Shape& shape) {
      return builder.AddConstant(values.SmallIntegers(DType::kF32, shape));
    };
    const ValueId x = builder.Input(values.SmallIntegers(DType::kF32, data));
    const ValueId y =
        builder.Add(Op::kConv, {x, constant(weights), constant({weights[0]})}, attributes);
    Shape per_filter(data.size() - 1, 1);
    per_filter[0] = weights[0];
    const ValueId activated = builder.Add(Op::kPrelu, {y, constant(per_filter)});
    const Case layer = std::move(builder).Finish({activated});
    ASSERT_TRUE(PutsChannelsLast(layer));
    ExpectHolds(layer);
    EXPECT_TRUE(Conforms(layer, {"choose_layout"}, GuardedInParts(1)));
  }
}

// With a bias, a residual and an activation that the tiles cannot apply.
Case WinogradLayer(const Shape& data, int64_t filters, const Ints& pads, auto make) {
  CaseBuilder builder;
  const ValueId x = builder.Input(make(data));
  ValueId y = builder.Add(Op::kConv,
                          {x, builder.AddConstant(make({filters, data[1], 3, 3})),
                           builder.AddConstant(make({filters}))},
                          {{Attr::kPads, pads}});
  y = builder.Add(Op::kAdd, {y, builder.Input(make(builder.graph().TypeOf(y).shape))});
  y = builder.Add(Op::kHardSwish, {y});
  return std::move(builder).Finish({y});
}

TEST(Products, WinogradHoldsAroundItsTilesAndBlocks) {
  Values values;
  const auto whole = [&](const Shape& shape) { return values.SmallIntegers(DType::kF32, shape); };
  const auto real = [&](const Shape& shape) { return values.Uniform(DType::kF32, shape, -1, 1); };
  for (const Shape& data : {Shape{1, 8, 4, 4}, {2, 9, 5, 7}, {1, 33, 6, 5}, {1, 8, 19, 21}}) {
    for (int64_t filters : {4, 17, 48, 131}) {
      const Ints pads = {filters % 2, 0, 1, filters % 3};
      const Case layer = WinogradLayer(data, filters, pads, whole);
      ASSERT_TRUE(std::ranges::any_of(Plan(layer.graph).executable().program().steps,
                                      [](const Step& step) { return step.operation.winograd; }));
      ExpectHolds(layer);
      EXPECT_TRUE(Conforms(WinogradLayer(data, filters, pads, real)));
    }
  }
}

// A large tap beside a weight of zero adds nothing by the definition, but its roundings remain.
TEST(Products, WinogradNeedsItsRelaxationAndKeepsToIt) {
  Values values;
  for (float outlier : {1e6F, 1e38F, INFINITY, NAN, 1e-44F}) {
    Tensor x = values.Uniform(DType::kF32, {1, 8, 6, 6}, -1, 1);
    x.As<float>()[14] = outlier;
    Tensor weights = values.Uniform(DType::kF32, {4, 8, 3, 3}, -1, 1);
    weights.As<float>()[4] = 0;
    CaseBuilder builder;
    const ValueId y = builder.Add(Op::kConv, {builder.Input(x), builder.AddConstant(weights)});
    const Case layer = std::move(builder).Finish({y});
    EXPECT_TRUE(Conforms(layer));
    if (outlier != 1e6F) continue;
    const Bounds strict = EvaluateGraph(layer.graph, layer.inputs)[y];
    EXPECT_FALSE(strict.Violations(Plan(layer.graph).Run(layer.inputs)[0]).empty());
    Plan direct(layer.graph, {.disabled_passes = {"use_winograd"}});
    EXPECT_TRUE(strict.Violations(direct.Run(layer.inputs)[0]).empty());
  }
}

TEST(Products, QuantizedConvHoldsWithChannelsLast) {
  Values values;
  for (const auto& [data, weights, attributes] : ConvsAroundTheEdges()) {
    for (DType dtype : {DType::kI8, DType::kU8}) {
      // Weights that are not symmetric do not fit in a byte once they are centred.
      for (int64_t weights_zero : {0, 5}) {
        const Quantization result = {{16}, {9}};
        Attributes giving = attributes;
        giving.Set(Attr::kQuantization, result);
        CaseBuilder builder;
        const ValueId y = builder.Add(
            Op::kConv,
            {builder.Input(WithQuantization(values.AnyBits(dtype, data), {{0.5}, {100}})),
             builder.AddConstant(
                 WithQuantization(values.AnyBits(DType::kI8, weights), {{0.0625}, {weights_zero}})),
             builder.Input(values.Uniform(DType::kI32, {weights[0]}, -3000, 3000))},
            giving);
        const ValueId activated = builder.Add(Op::kRelu, {y}, {{Attr::kQuantization, result}});
        const Case layer = std::move(builder).Finish({activated});
        ASSERT_TRUE(PutsChannelsLast(layer));
        ExpectHolds(layer);
      }
    }
  }
}

// With no data, the sums are the bias.
TEST(Products, TilesRequantizeEverySumAsTheReferenceDoes) {
  const Tensor sums = TellingValues(DType::kI32);
  for (float factor : {1e-12F, 0x1p-32F, 0x1.fffffep-25F, 3e-8F, 0x1p-9F, 0.013F, 0.25F, 0.4999F}) {
    CaseBuilder builder;
    const auto zeros = [&](const Shape& shape, float scale) {
      return builder.Input(Tensor({DType::kI8, shape, Quantization{{scale}, {0}}}));
    };
    const ValueId y = builder.Add(
        Op::kMatMul, {zeros({1, 1}, factor), zeros({1, sums.shape()[0]}, 1), builder.Input(sums)},
        {{Attr::kQuantization, Quantization{{1}, {-3}}}});
    EXPECT_TRUE(Conforms(std::move(builder).Finish({y})));
  }
}

TEST(Products, AFusedClampKeepsNanFromEitherSide) {
  Values values;
  for (float bound : {1.0F, NAN}) {
    Tensor x = values.SmallIntegers(DType::kF32, {9, 2});
    x.As<float>()[5] = NAN;
    Tensor limit({DType::kF32});
    limit.As<float>()[0] = bound;
    CaseBuilder builder;
    const ValueId y = builder.Add(
        Op::kMatMul, {builder.Input(x), builder.Input(values.SmallIntegers(DType::kF32, {2, 5}))});
    const ValueId clamped = builder.Add(
        Op::kClamp, {y, builder.AddConstant(Tensor({DType::kF32})), builder.AddConstant(limit)});
    EXPECT_TRUE(Conforms(std::move(builder).Finish({clamped})));
  }
}

TEST(Products, ThreadsChangeNoBit) {
  Values values;
  CaseBuilder builder;
  const auto input = [&](const Shape& shape) {
    return builder.Input(values.Uniform(DType::kF32, shape, -1, 1));
  };
  const ValueId image = builder.Add(Op::kConv, {input({1, 3, 30, 30}), input({8, 3, 3, 3})});
  const ValueId batched = builder.Add(Op::kMatMul, {image, input({8, 28, 5})});
  const ValueId wide = builder.Add(Op::kMatMul, {input({4, 9}), input({9, 768})});
  const Case test = std::move(builder).Finish({batched, wide});
  const std::vector<Tensor> alone = Plan(test.graph).Run(test.inputs);
  for (int threads : {2, 5}) {
    Plan plan(test.graph, {.threads = threads});
    for (int run = 0; run < 20; ++run) EXPECT_EQ(plan.Run(test.inputs), alone);
  }
}

}  // namespace
}  // namespace lockstep::runtime
