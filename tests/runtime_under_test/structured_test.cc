// Reductions, products, windows and movement.
#include <cmath>

#include "runtime_under_test/kernels/gemm.h"
#include "tests/runtime_under_test/guarded_kernel.h"
#include "tests/runtime_under_test/support.h"

namespace lockstep::runtime {
namespace {

using enum DType;

struct Example {
  std::vector<Shape> operands;
  Attributes attributes;
};

std::vector<Example> AlongAxes(const Attributes& others = {}) {
  std::vector<Example> examples;
  for (int64_t axis = 0; axis < 3; ++axis) {
    examples.push_back({{{3, 19, 5}}, others});
    examples.back().attributes.Set(Attr::kAxis, axis);
  }
  return examples;
}

std::vector<Example> Reductions(bool with_no_terms) {
  std::vector<Example> examples = {{{{}}, {{Attr::kAxes, Ints{}}}},
                                   {{{0, 3}}, {{Attr::kAxes, Ints{1}}}}};
  for (const Ints& axes : {Ints{}, {0}, {4}, {1, 2}, {0, 2, 4}, {0, 1, 3}, {0, 1, 2, 3, 4}}) {
    examples.push_back({{{2, 3, 6, 1, 5}}, {{Attr::kAxes, axes}}});
  }
  if (with_no_terms) examples.push_back({{{2, 0, 3}}, {{Attr::kAxes, Ints{1, 2}}}});
  return examples;
}

std::vector<Example> Pools(Op op) {
  const Attribute special = op == Op::kMaxPool ? Attribute{Attr::kDilations, Ints{2, 3}}
                                               : Attribute{Attr::kCountPadding, true};
  return {
      {{{2, 3, 70}},
       {{Attr::kKernel, Ints{3}}, {Attr::kStrides, Ints{2}}, {Attr::kPads, Ints{2, 1}}}},
      {{{1, 2, 2}}, {{Attr::kKernel, Ints{5}}, {Attr::kPads, Ints{4, 3}}}},
      {{{1, 2, 7, 7}}, {{Attr::kKernel, Ints{7, 7}}}},
      {{{1, 2, 9, 1}}, {{Attr::kKernel, Ints{2, 1}}, {Attr::kStrides, Ints{3, 1}}}},
      {{{1, 2, 6, 21}}, {{Attr::kKernel, Ints{2, 3}}, {Attr::kPads, Ints{1, 2, 1, 0}}, special}},
      {{{2, 1, 4, 5, 6}},
       {{Attr::kKernel, Ints{3, 2, 2}},
        {Attr::kStrides, Ints{1, 2, 3}},
        {Attr::kPads, Ints{2, 1, 0, 2, 0, 1}}}},
  };
}

// None for the operators of elementwise_test.cc.
std::optional<std::vector<Example>> ExamplesOf(const OpSpec& spec) {
  using Examples = std::vector<Example>;
  const Attribute axis_1 = {Attr::kAxis, 1};
  // clang-format off
  switch (spec.form) {
    case Form::kUnary: case Form::kBinary: case Form::kTernary: case Form::kPredicate:
    case Form::kComparison: case Form::kWhere: case Form::kCast: case Form::kComplexPart:
    case Form::kComplex:
      return std::nullopt;
    case Form::kAccumulation: return Reductions(true);
    case Form::kExtremum: return Reductions(false);
    case Form::kArgExtremum: case Form::kSoftmax: return AlongAxes();
    case Form::kTopK: {
      Examples examples = AlongAxes({{Attr::kK, 3}});
      examples.append_range(AlongAxes({{Attr::kK, 2}, {Attr::kSmallest, true}}));
      return examples;
    }
    case Form::kLayerNorm: return Examples{
        {{{3, 2, 19}}, {axis_1}}, {{{3, 7}, {7}}, {axis_1}}, {{{3, 33}, {33}, {33}}, {axis_1}}};
    case Form::kMatMul: return Examples{
        {{{9, 5}, {5, 67}}}, {{{2, 1, 3, 4}, {3, 4, 5}}}, {{{2, 3, 4}, {1, 4, 5}}},
        {{{3, 0}, {0, 2}}}};
    case Form::kConv: return Examples{
        {{{2, 4, 19}, {6, 2, 3}, {6}}, {{Attr::kGroups, 2}, {Attr::kPads, Ints{4, 1}}}},
        {{{1, 3, 5, 4}, {7, 3, 1, 1}}},
        {{{1, 3, 9, 8}, {3, 1, 3, 2}, {3}},
         {{Attr::kGroups, 3}, {Attr::kStrides, Ints{2, 3}}, {Attr::kDilations, Ints{2, 1}}}},
        {{{1, 2, 3, 4, 5}, {2, 2, 2, 3, 2}},
         {{Attr::kPads, Ints{1, 0, 2, 0, 1, 3}}, {Attr::kDilations, Ints{1, 1, 3}}}},
        {{{1, 0, 4}, {2, 0, 3}, {2}}},
        {{{1, 2, 0}, {2, 2, 1}}, {{Attr::kPads, Ints{1, 1}}}}};
    case Form::kPool: return Pools(spec.op);
    case Form::kReinterpret: return Examples{{{{5}}, {{Attr::kQuantization, Quantization{{2}, {1}}}}}};
    case Form::kReshape: return Examples{{{{3, 5}}, {{Attr::kShape, Ints{5, 1, 3}}}}};
    case Form::kTranspose: return Examples{
        {{{3, 5, 7}}, {{Attr::kPermutation, Ints{2, 0, 1}}}},
        {{{3, 5, 7}}, {{Attr::kPermutation, Ints{1, 0, 2}}}}};
    case Form::kBroadcast: return Examples{{{{3, 1}}, {{Attr::kShape, Ints{3, 3, 5}}}}};
    case Form::kSlice: return Examples{
        {{{5, 7}}, {{Attr::kStarts, Ints{1, 3}}, {Attr::kSizes, Ints{3, 3}}}},
        {{{5, 7}},
         {{Attr::kStarts, Ints{4, 6}}, {Attr::kSizes, Ints{5, 3}}, {Attr::kSteps, Ints{-1, -3}}}}};
    case Form::kConcat: return Examples{{{{3, 1, 3}, {3, 0, 3}, {3, 4, 3}}, {axis_1}}};
    case Form::kSplit: return Examples{{{{3, 5, 3}}, {axis_1, {Attr::kSizes, Ints{1, 0, 4}}}}};
    case Form::kPad: return Examples{
        {{{3, 4}, {}}, {{Attr::kPads, Ints{2, 0, 1, 3}}}},
        {{{0, 2}, {}}, {{Attr::kPads, Ints{1, 1, 2, 0}}}},
        {{{3, 4, 2}}, {{Attr::kPads, Ints{2, 3, 0, 1, 2, 1}}, {Attr::kMode, PadMode::kReflect}}},
        {{{1, 4}}, {{Attr::kPads, Ints{2, 5, 1, 2}}, {Attr::kMode, PadMode::kEdge}}}};
    case Form::kGather: return Examples{{{{3, 4, 3}, {2, 5}}, {axis_1}}, {{{3, 4}, {}}, {axis_1}}};
  }
  // clang-format on
  return Examples{};
}

TEST(Structured, EveryOperatorHasAKernelForEveryDType) {
  Values values;
  for (const OpSpec& spec : OpTable()) {
    const std::optional<std::vector<Example>> examples = ExamplesOf(spec);
    if (!examples) continue;
    EXPECT_FALSE(examples->empty()) << spec.name;
    for (DType dtype : spec.dtypes.Members()) {
      SCOPED_TRACE(std::format("{} on {}", spec.op, dtype));
      for (const auto& [shapes, attributes] : *examples) {
        std::vector<Tensor> exact;
        std::vector<Tensor> wild;
        for (const Shape& shape : shapes) {
          const bool indices = spec.op == Op::kGather && !exact.empty();
          exact.push_back(values.SmallIntegers(indices ? kI32 : dtype, shape));
          wild.push_back(values.AnyBits(indices ? kI64 : dtype, shape));
        }
        EXPECT_TRUE(Conforms(spec.op, exact, attributes));
        EXPECT_TRUE(Conforms(spec.op, wild, attributes));
      }
    }
  }
}

TEST(Structured, RowsAndColumnsOfEveryLengthHold) {
  Values values;
  for (DType dtype : {kI8, kU16, kF32, kF64}) {
    for (int64_t n = 1; n <= 4 * 512 / BitsOf(dtype) + 1; ++n) {
      const bool is_float = kFloats.contains(dtype);
      // Far below zero, so that a lane of padding would show in a maximum or a variance.
      const Tensor x =
          is_float ? values.Uniform(dtype, {3, n}, -120, -110) : values.AnyBits(dtype, {3, n});
      for (int64_t axis : {0, 1}) {
        for (Op op : {Op::kReduceSum, Op::kReduceMax, Op::kReduceMin}) {
          EXPECT_TRUE(Conforms(op, {x}, {{Attr::kAxes, Ints{axis}}}));
        }
        if (!is_float) continue;
        for (Op op : {Op::kSoftmax, Op::kLogSoftmax, Op::kLayerNorm}) {
          EXPECT_TRUE(Conforms(op, {x}, {{Attr::kAxis, axis}}));
        }
      }
    }
  }
}

TEST(Structured, ANanOrInfinityReachesOnlyItsOwnResults) {
  Values values;
  for (float special : {NAN, INFINITY, -INFINITY}) {
    for (int64_t position = 0; position < 70; position += 3) {
      Tensor x = values.SmallIntegers(kF32, {1, 2, 35});
      x.As<float>()[position] = special;
      for (int64_t axis : {1, 2}) {
        EXPECT_TRUE(Conforms(Op::kReduceMin, {x}, {{Attr::kAxes, Ints{axis}}}));
        EXPECT_TRUE(Conforms(Op::kTopK, {x}, {{Attr::kAxis, axis}, {Attr::kK, 2}}));
        for (Op op : {Op::kSoftmax, Op::kLogSoftmax, Op::kArgMax, Op::kArgMin}) {
          EXPECT_TRUE(Conforms(op, {x}, {{Attr::kAxis, axis}}));
        }
      }
      EXPECT_TRUE(
          Conforms(Op::kMaxPool, {x}, {{Attr::kKernel, Ints{2}}, {Attr::kStrides, Ints{3}}}));
      EXPECT_TRUE(
          Conforms(Op::kConv, {x, values.SmallIntegers(kF32, {2, 1, 3})}, {{Attr::kGroups, 2}}));
    }
  }
}

// With a bias and an activation, which must be applied once, and to the right columns.
Case DenseLayer(Values& values, DType dtype, Gemm::Sizes sizes) {
  CaseBuilder builder;
  const ValueId a = builder.Input(values.SmallIntegers(dtype, {sizes.rows, sizes.depth}));
  const ValueId b = builder.AddConstant(values.SmallIntegers(dtype, {sizes.depth, sizes.columns}));
  const ValueId bias = builder.Input(values.SmallIntegers(dtype, {sizes.columns}));
  const ValueId y =
      builder.Add(Op::kRelu, {builder.Add(Op::kAdd, {builder.Add(Op::kMatMul, {a, b}), bias})});
  return std::move(builder).Finish({y});
}

TEST(Structured, MatMulHoldsAroundTilesAndCacheBlocks) {
  std::vector<Gemm::Sizes> all_sizes = {{7, 2 * kBlockColumns + 3, 2},
                                        {2, kBlockColumns + 65, 2 * kBlockDepth + 1}};
  for (int64_t rows = 1; rows <= 26; ++rows) all_sizes.push_back({rows, 67, 2});
  for (int64_t columns = 1; columns <= 130; ++columns) all_sizes.push_back({9, columns, 2});
  for (int64_t step : {-1, 0, 1}) {
    all_sizes.push_back({7, kBlockColumns + step, 3});
    all_sizes.push_back({7, 17, kBlockDepth + step});
  }
  const Pipeline guarded = {StandardPipeline().passes, GuardedKernel};
  Values values;
  for (DType dtype : {kF32, kF64, kI32}) {
    for (const Gemm::Sizes& sizes : all_sizes) {
      const Case layer = DenseLayer(values, dtype, sizes);
      EXPECT_TRUE(Conforms(layer, {}, guarded));
      EXPECT_TRUE(Conforms(layer, {"prepack_weights"}, guarded));
    }
  }
}

TEST(Structured, ConvHoldsAcrossCacheBlocks) {
  Values values;
  const int64_t channels = kBlockDepth / 9 + 1;
  for (int64_t kernel : {1, 3}) {
    for (int64_t width : {15, 16, 17}) {
      const Tensor x = values.SmallIntegers(kF32, {1, channels, kBlockColumns / 16 + 1, width});
      const Tensor weights = values.SmallIntegers(kF32, {7, channels, kernel, kernel});
      EXPECT_TRUE(Conforms(Op::kConv, {x, weights, values.SmallIntegers(kF32, {7})},
                           {{Attr::kPads, Ints(4, kernel / 2)}}));
    }
  }
}

}  // namespace
}  // namespace lockstep::runtime
