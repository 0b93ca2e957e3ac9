// The values here are worked out from the definitions in docs/quantization.md.
#include <gtest/gtest.h>

#include "tests/reference/apply.h"

namespace lockstep {
namespace {

Quantization Scale(float scale, int64_t zero_point = 0) { return {{scale}, {zero_point}}; }

Bounds Stored(DType dtype, Shape shape, const Scalars& values, Quantization quantization) {
  return Bounds(MakeTensor({dtype, std::move(shape), std::move(quantization)}, values));
}

Contract Rounded(Relaxation::Kind kind, double amount = 0) {
  return {{{kind, kFixedPointOps, kActivations, amount}}};
}

const Contract kTwice = Rounded(Relaxation::Kind::kDoubleRounding);
const Contract kOnce = Rounded(Relaxation::Kind::kSingleRounding);

std::string Requantized(Scalar x, float divisor, const Contract& contract) {
  return Text(Apply(Op::kRequantize, {Stored(DType::kI16, {}, {x}, Scale(3))},
                    {{Attr::kTo, DType::kI16}, {Attr::kQuantization, Scale(3 * divisor)}},
                    contract));
}

TEST(Requantize, RoundsAsTheContractSays) {
  struct Example {
    Scalar x;
    float divisor;
    std::string nearest, twice, once;
  };
  const std::vector<Example> examples = {{1, 4, "0", "1", "0"},
                                         {5, 4, "1", "2", "1"},
                                         {-2, 4, "[-1, 0]", "-1", "0"},
                                         {-6, 4, "[-2, -1]", "-2", "-1"},
                                         {-3, 2, "[-2, -1]", "-1", "-1"},
                                         {-15, 10, "[-2, -1]", "-2", "-1"},
                                         {30'000, 0.5, "32767", "32767", "32767"}};
  for (const auto& [x, divisor, nearest, twice, once] : examples) {
    SCOPED_TRACE(StrFormat("{} / {}", x, divisor));
    EXPECT_EQ(Requantized(x, divisor, {}), nearest);
    EXPECT_EQ(Requantized(x, divisor, kTwice), twice);
    EXPECT_EQ(Requantized(x, divisor, kOnce), once);
  }
  EXPECT_EQ(Requantized(5, 4, Rounded(Relaxation::Kind::kSteps, 1)), "[0, 2]");
}

TEST(Quantize, FollowsItsTieRuleThenAddsTheZeroPointAndSaturates) {
  const auto quantized = [](Ties ties) {
    return Text(Apply(
        Op::kQuantize, {Row(DType::kF32, {0.25, 0.75, -1.25, 1e9, -kInfinity, kNotANumber})},
        {{Attr::kTo, DType::kU8}, {Attr::kQuantization, Scale(0.5, 11)}, {Attr::kTies, ties}}));
  };
  EXPECT_EQ(quantized(Ties::kEven), "11, 13, 9, 255, 0, anything");
  EXPECT_EQ(quantized(Ties::kAway), "12, 13, 8, 255, 0, anything");
  EXPECT_EQ(quantized(Ties::kUnspecified), "[11, 12], [12, 13], [8, 9], 255, 0, anything");
}

TEST(Dequantize, TakesEachIndexsOwnScaleAndZeroPoint) {
  const Bounds weights = Stored(DType::kI4, {2, 2}, {-8, 7, 1, 3}, {{0.5, 4}, {0, 1}, 1});
  EXPECT_EQ(Text(Apply(Op::kDequantize, {weights})), "-4, 24, 0.5, 8");
}

TEST(QuantizedConv, CountsItsBiasInStepsAndItsPaddingAsNothing) {
  // Less their zero points: data [2, 4], and the filters [1, 2] and [-1, 1].
  const std::vector operands = {Stored(DType::kU8, {1, 1, 2}, {102, 104}, Scale(0.5, 100)),
                                Stored(DType::kI8, {2, 1, 2}, {1, 2, 2, 4}, {{1, 2}, {0, 3}, 0}),
                                Row(DType::kI32, {6, -1})};
  const Attributes attributes = {{Attr::kPads, Ints{1, 0}}, {Attr::kQuantization, Scale(1, 10)}};
  for (const Contract& contract : {Contract(), kTwice, kOnce}) {
    EXPECT_EQ(Text(Apply(Op::kConv, operands, attributes, contract)), "15, 18, 11, 11");
  }
}

TEST(QuantizedAdd, BringsBothOperandsToOneScale) {
  const std::vector operands = {Stored(DType::kI8, {2}, {13, 127}, Scale(0.5, 3)),
                                Stored(DType::kI8, {2}, {-9, 127}, Scale(0.25, -1))};
  for (const Contract& contract : {Contract(), kTwice, kOnce}) {
    EXPECT_EQ(Text(Apply(Op::kAdd, operands, {{Attr::kQuantization, Scale(0.125, -4)}}, contract)),
              "20, 127");
  }
}

TEST(QuantizedMatMul, IsUnspecifiedPastItsAccumulator) {
  const auto biased = [](Scalar bias) {
    const Bounds one = Stored(DType::kI8, {1, 1}, {1}, Scale(1));
    return Text(Apply(Op::kMatMul, {one, one, Row(DType::kI32, {bias})},
                      {{Attr::kQuantization, Scale(1)}}, kTwice));
  };
  EXPECT_EQ(biased(INT32_MAX - 1), "127");
  EXPECT_EQ(biased(INT32_MAX), "anything");
}

}  // namespace
}  // namespace lockstep
