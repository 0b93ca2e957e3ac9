// Products that run on their 8-bit and 4-bit integers.
#include "tests/runtime_under_test/guarded_kernel.h"
#include "tests/runtime_under_test/planning.h"

namespace lockstep::runtime {
namespace {

class LowBit : public Planning {
 protected:
  ValueId Data(DType dtype, const Shape& shape, float scale = 0.03F) {
    return Add(Op::kDequantize,
               {builder().Input(WithQuantization(values().AnyBits(dtype, shape), {{scale}, {5}}))});
  }

  ValueId Weights(DType dtype, const Shape& shape, int64_t axis = 0) {
    Quantization by_filter = {{}, Ints(shape[axis], dtype == DType::kU8 ? 120 : 0), axis};
    for (int64_t i = 0; i < shape[axis]; ++i) by_filter.scales.push_back(0.01F / (i + 1));
    return Add(
        Op::kDequantize,
        {builder().AddConstant(WithQuantization(values().AnyBits(dtype, shape), by_filter))});
  }

  ValueId Quantized(ValueId x, DType dtype, float scale = 0.03F, Ties ties = Ties::kEven) {
    return Add(Op::kQuantize, {x},
               {{Attr::kTo, dtype},
                {Attr::kQuantization, Quantization{{scale}, {5}}},
                {Attr::kTies, ties}});
  }

  // As ONNX's MatMulInteger is read.
  ValueId Centred(ValueId bytes, ValueId zero) {
    const Attributes wide = {{Attr::kTo, DType::kI32}, {Attr::kOverflow, Overflow::kWrap}};
    return Add(Op::kSub, {Add(Op::kCast, {bytes}, wide), Add(Op::kCast, {zero}, wide)});
  }
};

TEST_F(LowBit, AConvBetweenQuantisersRunsOnBytes) {
  for (DType data : {DType::kU8, DType::kI8}) {
    for (DType weights : {DType::kU8, DType::kI8}) {
      const ValueId conv = Add(
          Op::kConv, {Data(data, {1, 3, 6, 5}), Weights(weights, {19, 3, 3, 3}), Constant({19})},
          {{Attr::kPads, Ints(4, 1)}});
      EXPECT_EQ(Steps({Quantized(Add(Op::kRelu, {conv}), data)}),
                "transpose integer_conv+mul+add+relu+quantize transpose");
    }
  }
}

TEST_F(LowBit, ADepthwiseConvRunsOnBytes) {
  const ValueId conv =
      Add(Op::kConv, {Data(DType::kI8, {1, 21, 4, 4}), Weights(DType::kI8, {21, 1, 2, 2})},
          {{Attr::kGroups, 21}});
  EXPECT_EQ(Steps({conv}), "transpose integer_conv+mul transpose");
}

TEST_F(LowBit, AMatMulTakesTransposedWeightsAndKeepsACurveOutOfItsQuantiser) {
  const ValueId weights =
      Add(Op::kTranspose, {Weights(DType::kI8, {70, 9})}, {{Attr::kPermutation, Ints{1, 0}}});
  const ValueId y = Add(Op::kMatMul, {Data(DType::kU8, {13, 9}), weights});
  EXPECT_EQ(Steps({Quantized(Add(Op::kTanh, {y}), DType::kU8)}),
            "integer_matmul+mul+tanh quantize");
  EXPECT_EQ(Steps({Quantized(y, DType::kU8, 0.03F, Ties::kAway)}), "integer_matmul+mul quantize");
}

TEST_F(LowBit, StaysInFloatsWhereIntegersWouldRoundOtherwise) {
  const auto product = [&](int64_t terms, int64_t axis, float scale) {
    return Steps({Add(Op::kMatMul, {Data(DType::kU8, {2, terms}, scale),
                                    Weights(DType::kI8, {terms, 4}, axis)})});
  };
  EXPECT_EQ(product(4, 1, 0.03F), "integer_matmul+mul");
  EXPECT_EQ(product(3, 1, 0.03F), "dequantize matmul");
  EXPECT_EQ(product(4, 0, 0.03F), "dequantize matmul");
  EXPECT_EQ(product(4, 1, 0x1p-120F), "dequantize matmul");
}

TEST_F(LowBit, AnIntegerMatMulTakesAZeroPointThatIsComputed) {
  for (DType data : {DType::kU8, DType::kI8}) {
    const ValueId x = Centred(builder().Input(values().AnyBits(data, {2, 7, 33})),
                              builder().Input(values().AnyBits(data, {})));
    for (const Tensor& zeros : {Tensor({DType::kI8, {18}}), values().AnyBits(DType::kI8, {18})}) {
      const ValueId weights = Centred(builder().AddConstant(values().AnyBits(DType::kI8, {33, 18})),
                                      builder().AddConstant(zeros));
      const ValueId sums = Add(Op::kMatMul, {x, weights});
      const ValueId y =
          Add(Op::kMul, {Add(Op::kCast, {sums}, {{Attr::kTo, DType::kF32}}), Input({18})});
      EXPECT_EQ(Steps({y}), "cast integer_matmul+mul");
    }
  }
}

TEST_F(LowBit, PoolsBytesOnlyIfTheyKeepTheirScale) {
  const ValueId pooled =
      Add(Op::kMaxPool, {Data(DType::kU8, {1, 2, 5, 5})}, {{Attr::kKernel, Ints{2, 2}}});
  EXPECT_EQ(Steps({Quantized(pooled, DType::kU8)}), "max_pool");
  EXPECT_EQ(Steps({Quantized(pooled, DType::kU8, 0.04F)}), "dequantize max_pool quantize");
}

// Rows, terms, filters and the size of a block.
class FourBits : public Planning, public testing::WithParamInterface<std::array<int64_t, 4>> {};

TEST_P(FourBits, WeightsStayPacked) {
  const auto [rows, terms, filters, block] = GetParam();
  const Shape by_block = {filters, terms / block};
  const ValueId x = builder().Input(values().Uniform(DType::kF32, {rows, terms}, -1, 1));
  const ValueId scales = builder().AddConstant(values().Uniform(DType::kF32, by_block, 0.01, 0.02));
  const auto codes = [&](DType dtype, const Shape& shape) {
    return builder().AddConstant(values().AnyBits(dtype, shape));
  };
  const ValueId whole =
      Add(Op::kBlockMatMul,
          {x, codes(DType::kU4, {filters, terms}), scales, codes(DType::kU4, by_block),
           Constant({filters})},
          {{Attr::kBlockSize, block}, {Attr::kZeroPoints, true}, {Attr::kBiased, true}});
  const ValueId given = builder().Input(values().AnyBits(DType::kI4, {filters, terms}));
  const ValueId plain = Add(Op::kBlockMatMul, {x, given, scales}, {{Attr::kBlockSize, block}});
  const Case test =
      CaseOf({Add(Op::kTanh, {Add(Op::kAdd, {whole, Input({rows, filters})})}), plain});
  EXPECT_TRUE(Conforms(test));
  EXPECT_TRUE(Conforms(test, {}, {StandardPipeline().passes, GuardedKernel}));
  EXPECT_EQ(StepsOf(Plan(test.graph)), "pack_blocks block_matmul block_matmul+add+add+tanh");
  EXPECT_EQ(Plan(test.graph, {.threads = 3}).Run(test.inputs), Plan(test.graph).Run(test.inputs));
}

INSTANTIATE_TEST_SUITE_P(Sizes, FourBits,
                         testing::Values(std::array<int64_t, 4>{1, 32, 5, 32},
                                         std::array<int64_t, 4>{2, 48, 300, 16},
                                         std::array<int64_t, 4>{3, 1056, 70, 32},
                                         std::array<int64_t, 4>{193, 16, 17, 8},
                                         std::array<int64_t, 4>{7, 2048, 9, 1024}));

}  // namespace
}  // namespace lockstep::runtime
