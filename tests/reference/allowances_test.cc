// What a correct implementation may do beyond plain rounding, and what a contract adds to that.
#include <gtest/gtest.h>

#include "reference/intervals/sharpness.h"
#include "tests/reference/apply.h"

namespace lockstep {
namespace {

using enum Attr;
using enum DType;
using Kind = Relaxation::Kind;

constexpr Scalar kU = 0x1p-24;
constexpr Scalar kMax = std::numeric_limits<float>::max();

Bounds F32(const Scalars& values) { return Row(kF32, values); }
Bounds Cast(const Bounds& x, DType to) { return Apply(Op::kCast, {x}, {{kTo, to}}); }

TEST(Allowance, HalvesMayBeRoundedOnceOrThroughF32) {
  // Just above a tie of f16, by less than f32 can see.
  EXPECT_EQ(Text(Cast(Row(kF64, {2049 + 0x1p-20, 2049 + 0x1p-10}), kF16)), "[2048, 2050], 2050");
}

TEST(Allowance, MinusZeroHasAnInfinitePowerOfEitherSignBetweenOddExponents) {
  EXPECT_TRUE(Admits(Apply(Op::kPow, {F32({-0.0}), Ranges(kF32, {{-3, -1}})}), kInfinity));
}

TEST(Allowance, AFoldedBiasThatMayBeInfiniteMayAlsoOverflow) {
  const Bounds bias = Ranges(kF32, {{kMax, kInfinity}});
  EXPECT_EQ(Text(Apply(Op::kGroupNorm, {Points(kF32, {1, 1}, {-1}), F32({1}), bias})), "anything");
}

TEST(Allowance, AGroupNormMayOverflowInItsFoldedBias) {
  const auto normalised = [](Op op, const Attributes& attributes) {
    return Text(
        Apply(op, {Points(kF32, {1, 1}, {-1}), F32({0x1p113}), F32({kMax * 0.999})}, attributes));
  };
  EXPECT_EQ(normalised(Op::kGroupNorm, {}), "anything");
  EXPECT_NE(normalised(Op::kLayerNorm, {{kAxis, 1}}), "anything");
}

TEST(Allowance, AWholeQuotientMayComeFromTheRoundedOne) {
  // The exact quotient is above a tie of f64 by less than the reference's own precision.
  const Bounds quotient = Apply(Op::kTruncDiv, {Row(kF64, {0x1p63}), Row(kF64, {128 - 0x1p-46})});
  EXPECT_TRUE(Admits(quotient, 0x1p56 + 16)) << Text(quotient);
}

TEST(Allowance, AnInfiniteDivisorFloorsAnyPositiveDividendToMinusOne) {
  const Bounds quotient = Apply(Op::kFloorDiv, {Ranges(kF32, {{0, kInfinity}}), F32({-kInfinity})});
  EXPECT_EQ(Text(quotient), "[-1, 0] or nan");
}

TEST(Allowance, AProductMayBeFusedIntoAnAddition) {
  for (DType dtype : kFloats.Members()) {
    const Scalar step = 2 * FormatOf(dtype).unit_roundoff;
    const Bounds product = Apply(Op::kMul, {Row(dtype, {1 + step}), Row(dtype, {1 - step})});
    const Bounds sum = Apply(Op::kSub, {product, Row(dtype, {1})});
    EXPECT_TRUE(Admits(sum, 0) && Admits(sum, -step * step)) << Text(sum);
    EXPECT_FALSE(Admits(sum, -step / 4) || Admits(sum, step / 4)) << Text(sum);
  }
}

TEST(Allowance, ACastMayBeSkippedAndFloorMaySeeAnUnroundedValue) {
  const Bounds half = Cast(F32({1 - kU}), kF16);
  EXPECT_EQ(Text(half), "1");
  EXPECT_EQ(Text(Cast(half, kF32)), "[0.99999994, 1]");
  EXPECT_EQ(Text(Apply(Op::kFloor, {half})), "[-0, 1]");
}

TEST(Allowance, FusionPassesAsAWholeGraphButNotNodeByNode) {
  GraphBuilder builder;
  const ValueId x = builder.AddInput({kF16, {}});
  const ValueId sum =
      builder.Add(Op::kAdd, {x, builder.AddConstant(MakeTensor<double>({kF16}, {1}))});
  const ValueId y = builder.Add(Op::kSub, {sum, x});
  const std::vector inputs = {MakeTensor<double>({kF16}, {2048})};
  const std::vector<Bounds> whole = EvaluateGraph(std::move(builder).Build({y}), inputs);
  EXPECT_EQ(Text(whole[y]), "[-0, 1]");
  EXPECT_EQ(Text(Apply(Op::kSub, {Bounds(whole[sum].Representative()), whole[x]})), "0");
}

TEST(Allowance, SqrtIsCorrectlyRoundedUnlessTheTargetHasABudget) {
  const Contract contract = {{{Kind::kUlps, {Op::kSqrt}, {kF32}, 1}}};
  EXPECT_EQ(Text(Apply(Op::kSqrt, {F32({1})})), "1");
  EXPECT_EQ(Text(Apply(Op::kSqrt, {F32({1})}, {}, contract)), "[0.9999999, 1.0000001]");
}

TEST(Allowance, GeluMayCancelInItsTailAndOverflowAtItsTop) {
  const Bounds y = Apply(Op::kGelu, {F32({-7, -100, kMax * 0.6L, kMax * 0.4L, kInfinity})});
  EXPECT_TRUE(Admits(y, 5.5 * kU * 7, 0) && !Admits(y, 9 * kU * 7, 0)) << Text(y);
  EXPECT_TRUE(Admits(y, 63 * kU, 1) && !Admits(y, 65 * kU, 1)) << Text(y);
  EXPECT_TRUE(Admits(y, kInfinity, 2) && !Admits(y, kInfinity, 3)) << Text(y);
  EXPECT_EQ(ToString(y.At(4), kF32), "inf or nan");
  for (Op op : {Op::kGelu, Op::kSilu}) {
    const Bounds limit = Apply(op, {F32({-kInfinity})});
    EXPECT_TRUE(Admits(limit, 0) && Admits(limit, kNotANumber) && !Admits(limit, -1e-5));
  }
  EXPECT_EQ(Text(Apply(Op::kSilu, {F32({kInfinity})})), "inf");
}

TEST(Allowance, SoftmaxLosesAccuracyBelowItsMaximumAndMayFlushLikeSigmoid) {
  const Bounds y = Apply(Op::kSoftmax, {F32({0, -80, -90})}, {{kAxis, 0}});
  EXPECT_FALSE(Admits(y, 1 - 70 * kU, 0));
  EXPECT_TRUE(Admits(y, std::exp(-80.0L) * (1 - 70 * kU), 1));
  EXPECT_TRUE(!Admits(y, 0, 1) && Admits(y, 0, 2));
  const Bounds sigmoid = Apply(Op::kSigmoid, {F32({-87, -88})});
  EXPECT_TRUE(!Admits(sigmoid, 0, 0) && Admits(sigmoid, 0, 1));
}

TEST(Allowance, ASumThatOverflowsInSomeOrderMayBeAnything) {
  EXPECT_EQ(Text(SumOf(kF32, {kMax, -kMax, kMax, -kMax})), "anything");
  EXPECT_EQ(Text(Dot(kBF16, {0x1p100, 0x1p100}, {0x1p27, -0x1p27})), "anything");
  EXPECT_TRUE(SumOf(kF32, {kMax / 4, -kMax / 4}).At(0).IsFinite());
  EXPECT_EQ(Text(SumOf(kF16, {65504, 65504, -65504})), "65504");
}

TEST(Allowance, ASumOfAnUnboundedTermMayOverflowToo) {
  const Bounds terms = Ranges(kF32, {{0, kInfinity}, {-1, -1}});
  EXPECT_EQ(Text(Apply(Op::kReduceSum, {terms}, {{kAxes, Ints{0}}})), "anything");
  EXPECT_EQ(Text(Apply(Op::kReduceSum, {terms}, {{kAxes, Ints{}}})), "[-0, inf], -1");
}

TEST(Allowance, MinusZeroToAnOddNegativePowerIsMinusInfinity) {
  const Bounds exponents = Ranges(kF32, {{-2, 2}, {-4, -2}, {-2.5, -1.5}});
  EXPECT_EQ(Text(Apply(Op::kPow, {F32({-0.0}), exponents})), "[-inf, inf], [-inf, inf], inf");
}

TEST(Allowance, EachProductOfADotMayUnderflow) {
  // Each product is a quarter of the smallest subnormal.
  const Bounds y = Dot(kF32, Scalars(8, 0x1p-75), Scalars(8, 0x1p-76));
  EXPECT_TRUE(Admits(y, 0) && Admits(y, 0x1p-148) && !Admits(y, 0x1p-145)) << Text(y);
}

TEST(Allowance, PaddingTimesAnInfiniteWeightIsNaNOrSkipped) {
  const Bounds y =
      Apply(Op::kConv, {Points(kF16, {1, 1, 2}, {1, 2}), Points(kF16, {1, 1, 2}, {kInfinity, 3})},
            {{kPads, Ints{1, 0}}});
  EXPECT_EQ(Text(y), "3 or nan, inf");
}

TEST(Allowance, LayerNormMayCancelOnAConstantRowAndFailWhereSquaresOverflow) {
  const Bounds constant = Apply(Op::kLayerNorm, {Row(kF16, Scalars(4, 1000))}, {{kAxis, 0}});
  EXPECT_TRUE(Admits(constant, 0.002) && !Admits(constant, 0.25)) << Text(constant);
  EXPECT_EQ(Text(Apply(Op::kLayerNorm, {F32({2e19, -2e19})}, {{kAxis, 0}})), "anything, anything");
  EXPECT_FALSE(Admits(Apply(Op::kLayerNorm, {F32({2e18, -2e18})}, {{kAxis, 0}}), 0));
}

TEST(Allowance, AComputedZeroHasEitherSign) {
  const Bounds given = F32({0.0, -0.0});
  EXPECT_EQ(Text(Apply(Op::kDiv, {F32({1}), given})), "inf, -inf");
  EXPECT_EQ(Text(Apply(Op::kDiv, {F32({1}), Apply(Op::kRelu, {given})})),
            "[-inf, inf], [-inf, inf]");
}

TEST(Allowance, ZerosInsideAnIntervalCountAndCertainNaNAdmitsNoNumber) {
  const Bounds any_number = Ranges(kF32, {{-kInfinity, kInfinity}});
  EXPECT_EQ(Text(Apply(Op::kDiv, {any_number, F32({kInfinity})})), "0 or nan");
  EXPECT_EQ(Text(Apply(Op::kMul, {F32({0}), any_number})), "0 or nan");
  const Bounds nan = Apply(Op::kAdd, {Apply(Op::kSqrt, {F32({-1})}), Ranges(kF32, {{0, 1}})});
  EXPECT_EQ(Text(nan), "nan");
  EXPECT_EQ(nan.Violations(MakeTensor<double>(nan.type(), {0})), Ints{0});
}

// A transform such as Winograd's spreads the error of a large input over its whole tile.
TEST(Allowance, ConvIsNotAllowedTheErrorOfASpikeOutsideItsWindow) {
  const std::vector operands = {Points(kF32, {1, 1, 4}, {0.5, 0.25, 0.25, 0x1p20}),
                                Points(kF32, {1, 1, 3}, {1, 1, 1})};
  const Scalar leaked = 1 + kU * 0x1p20;
  EXPECT_FALSE(Admits(Apply(Op::kConv, operands), leaked));
  const Contract contract = {{{Kind::kAbsolute, {Op::kConv}, {kF32}, 0x1p-4}}};
  EXPECT_TRUE(Admits(Apply(Op::kConv, operands, {}, contract), leaked));
}

TEST(Allowance, LongSumsMayDriftButSmallIntegersMayNot) {
  constexpr int kTerms = 4608;
  float in_order = 0;
  for (int i = 0; i < kTerms; ++i) in_order += 0.1F;
  EXPECT_TRUE(Admits(SumOf(kF32, Scalars(kTerms, 0.1F)), in_order));
  EXPECT_EQ(Text(Dot(kF32, Scalars(32'768, 3), Scalars(32'768, -4))), "-393216");
  EXPECT_EQ(Text(SumOf(kF32, {0x1p24 - 1, 1})), "16777216");
  EXPECT_TRUE(Admits(SumOf(kF32, {0x1p24, 1, -0x1p24}), 0));
}

TEST(Relaxations, AnAbsoluteErrorWidensBothEnds) {
  const Contract contract = {{{Kind::kAbsolute, {Op::kNeg}, kFloats, 0.5}}};
  EXPECT_EQ(Text(Apply(Op::kNeg, {F32({2, kInfinity, kNotANumber})}, {}, contract)),
            "[-2.5, -1.5], -inf, nan");
  EXPECT_EQ(Text(Apply(Op::kAbs, {F32({2})}, {}, contract)), "2");
}

TEST(Relaxations, OnlyTheLowestIntegerOverMinusOneSaturates) {
  const Contract contract = {{{Kind::kSaturatedQuotient, {Op::kTruncDiv}, {kI8}}}};
  const std::vector operands = {Row(kI8, {-128, -127, -128}), Row(kI8, {-1, -1, 1})};
  EXPECT_EQ(Text(Apply(Op::kTruncDiv, operands)), "-128, 127, -128");
  EXPECT_EQ(Text(Apply(Op::kTruncDiv, operands, {}, contract)), "anything, 127, -128");
}

TEST(Relaxations, FlushingReachesOperandsAndResults) {
  const Contract contract = {{{Kind::kFlushSubnormals, {Op::kMul, Op::kMatMul}, kFloats}}};
  const std::vector operands = {F32({0x1p-130, 0x1p-100, 0x1p-126}), F32({0x1p127, 0x1p-30, 1})};
  const Bounds strict = Apply(Op::kMul, operands);
  const Bounds relaxed = Apply(Op::kMul, operands, {}, contract);
  for (int i = 0; i < 3; ++i) {
    EXPECT_FALSE(Admits(strict, 0, i));
    EXPECT_EQ(Admits(relaxed, 0, i), i < 2);
    EXPECT_TRUE(strict.At(i).Within(relaxed.At(i)));
  }
  EXPECT_FALSE(Admits(Dot(kBF16, {0x1p-130}, {0x1p127}), 0));
  EXPECT_TRUE(Admits(Dot(kBF16, {0x1p-130}, {0x1p127}, contract), 0));
}

TEST(Relaxations, AQuotientMayBeFlushedBeforeItIsFloored) {
  const Contract contract = {{{Kind::kFlushSubnormals, {Op::kFloorDiv}, kFloats}}};
  const std::vector operands = {F32({1}), F32({-kMax, -0x1p100})};
  EXPECT_FALSE(Admits(Apply(Op::kFloorDiv, operands), 0));
  EXPECT_TRUE(Admits(Apply(Op::kFloorDiv, operands, {}, contract), 0));
  EXPECT_FALSE(Admits(Apply(Op::kFloorDiv, operands, {}, contract), 0, 1));
}

TEST(Relaxations, FlushingMayCostASmallExponentialItsLastTerms) {
  const Contract contract = {{{Kind::kFlushSubnormals, {Op::kSilu, Op::kSoftmax}, kFloats}}};
  // exp(-86) is 0.95 * 2^-124, and exp(-87) is 1.4 * 2^-126.
  EXPECT_FALSE(Admits(Apply(Op::kSilu, {F32({-86})}), -86 * 0x1p-124));
  EXPECT_TRUE(Admits(Apply(Op::kSilu, {F32({-86})}, {}, contract), -86 * 0x1p-124));
  // XNNPACK's result, which lacks a term of a little more than 2^-126.
  EXPECT_TRUE(Admits(Apply(Op::kSilu, {F32({-85.13215F})}, {}, contract), -8.005789e-36));
  EXPECT_FALSE(Admits(Apply(Op::kSoftmax, {F32({-87, 0})}, {{kAxis, 0}}), 0x1p-126));
  EXPECT_TRUE(Admits(Apply(Op::kSoftmax, {F32({-87, 0})}, {{kAxis, 0}}, contract), 0x1p-126));
}

TEST(Relaxations, ARectifierMayPassOnASubnormalThatCountsAsZero) {
  const Contract contract = {{{Kind::kFlushSubnormals, {Op::kPrelu}, kFloats}}};
  const std::vector operands = {F32({-0x1p-130, -0x1p-125}), F32({0, 0})};
  EXPECT_FALSE(Admits(Apply(Op::kPrelu, operands), -0x1p-130));
  EXPECT_TRUE(Admits(Apply(Op::kPrelu, operands, {}, contract), -0x1p-130));
  EXPECT_FALSE(Admits(Apply(Op::kPrelu, operands, {}, contract), -0x1p-130, 1));
}

TEST(Allowance, SiluScalesTheRoundingOfASubnormalGate) {
  // exp(-100) is 26.55 * 2^-149.
  const Bounds bounds = Apply(Op::kSilu, {F32({-100})});
  EXPECT_TRUE(Admits(bounds, -100 * 27 * 0x1p-149));
  EXPECT_FALSE(Admits(bounds, -100 * 28 * 0x1p-149));
}

TEST(Relaxations, UnspecifiedNaNLeavesNumbersAlone) {
  const Contract contract = {{{Kind::kUnspecifiedNaN, {Op::kMaximum}, kFloats}}};
  EXPECT_EQ(Text(Apply(Op::kMaximum, {F32({kNotANumber, 3}), F32({1})}, {}, contract)),
            "anything, 3");
}

TEST(Relaxations, UnspecifiedNaNOpensOnlyTheRowsThatHoldOne) {
  const Contract contract = {{{Kind::kUnspecifiedNaN, {Op::kArgMax, Op::kTopK}, kFloats}}};
  const Bounds rows = Points(kF32, {2, 3}, {1, kNotANumber, 2, 1, 3, 2});
  EXPECT_EQ(Text(Apply(Op::kArgMax, {rows}, {{kAxis, 1}})), "1, 1");
  EXPECT_EQ(Text(Apply(Op::kArgMax, {rows}, {{kAxis, 1}}, contract)), "[0, 2], 1");
  EXPECT_EQ(Text(Apply(Op::kTopK, {rows}, {{kAxis, 1}, {kK, 2}}, contract)),
            "anything, anything, 3, 2");
}

TEST(Relaxations, UnspecifiedNaNReachesTheNeighboursOfWeightZeroInAResize) {
  const Contract contract = {{{Kind::kUnspecifiedNaN, {Op::kResizeLinear}, kFloats}}};
  const Bounds x = F32({1, 2, kInfinity});
  EXPECT_EQ(Text(Apply(Op::kResizeLinear, {x}, {{kShape, Ints{3}}})), "1, 2, anything");
  EXPECT_EQ(Text(Apply(Op::kResizeLinear, {x}, {{kShape, Ints{3}}}, contract)),
            "1, anything, anything");
  // The last two differ by infinity.
  EXPECT_EQ(
      Text(Apply(Op::kResizeLinear, {F32({1, 2, -kMax, kMax})}, {{kShape, Ints{4}}}, contract)),
      "1, anything, anything, anything");
}

TEST(Relaxations, AClampedInfinityIsTheLargestNumberOfItsSign) {
  const Contract contract = {{{Kind::kClampedInfinity, {Op::kMul}, kFloats}}};
  EXPECT_EQ(Text(Apply(Op::kMul, {F32({kMax, -kInfinity, 3}), F32({2})}, {}, contract)),
            "[3.4028235e+38, inf], [-inf, -3.4028235e+38], 6");
}

TEST(Relaxations, UnspecifiedInfinityCoversOperandsAndResults) {
  const Contract contract = {{{Kind::kUnspecifiedInfinity, {Op::kDiv}, kFloats}}};
  EXPECT_EQ(Text(Apply(Op::kDiv, {F32({1}), F32({kInfinity, 0x1p-140, 2})}, {}, contract)),
            "anything, anything, 0.5");
}

TEST(Relaxations, DividedTermsNeedNotCancel) {
  const Contract contract = {{{Kind::kDividedTerms, {Op::kReduceMean}, kFloats}}};
  const auto mean = [](const Contract& under) {
    return Apply(Op::kReduceMean, {F32({1, 4, -5})}, {{kAxes, Ints{0}}}, under);
  };
  const float divided = 1.F / 3 + 4.F / 3 - 5.F / 3;
  EXPECT_FALSE(Admits(mean({}), divided));
  EXPECT_TRUE(Admits(mean(contract), divided));
  EXPECT_FALSE(Admits(mean(contract), 16 * kU));
}

TEST(Relaxations, ABudgetForDequantizeCountsBeforeTheZeroPointCancels) {
  const Contract contract = {{{Kind::kUlps, {Op::kDequantize}, {kU8}, 0.5}}};
  const Bounds x(MakeTensor({kU8, {1}, Quantization{{0.1F}, {200}}}, Scalars{201}));
  const float products = 201 * 0.1F - 200 * 0.1F;
  EXPECT_FALSE(Admits(Apply(Op::kDequantize, {x}), products));
  EXPECT_TRUE(Admits(Apply(Op::kDequantize, {x}, {}, contract), products));
  EXPECT_FALSE(Admits(Apply(Op::kDequantize, {x}, {}, contract), 0.1 + 41 * kU));
}

TEST(Relaxations, ABudgetForANormGoesToItsRoot) {
  for (Op op : {Op::kRmsNorm, Op::kLayerNorm}) {
    const Contract contract = {{{Kind::kUlps, {op}, kFloats, 50}}};
    const Attributes attributes = {{kAxis, 0}, {kEpsilon, 0x1p-60}};
    EXPECT_FALSE(Admits(Apply(op, {F32({1, -1})}, attributes), 1 + 100 * kU));
    EXPECT_TRUE(Admits(Apply(op, {F32({1, -1})}, attributes, contract), 1 + 100 * kU));
    EXPECT_FALSE(Admits(Apply(op, {F32({1, -1})}, attributes, contract), 1 + 130 * kU));
  }
}

TEST(Relaxations, ANarrowAccumulatorMayLoseSmallTerms) {
  const Contract contract = {{{Kind::kNarrowAccumulator, {Op::kReduceSum}, kFloats}}};
  const Scalars terms = {2048, 1, 1, 1, 1};
  EXPECT_EQ(Text(SumOf(kF16, terms)), "2052");
  EXPECT_TRUE(Admits(SumOf(kF16, terms, contract), 2048));
  EXPECT_EQ(Text(SumOf(kF32, terms, contract)), "2052");
}

TEST(Sharpness, CountsWhatAlmostAnyAnswerWouldPass) {
  const Sharpness floats = MeasureSharpness(
      Ranges(kF32, {{10, 10}, {9, 11}, {-1, 1}, {-50, 50}, {0, kInfinity}, {.nan = true}}));
  EXPECT_EQ(floats.scalars, 6);
  EXPECT_EQ(floats.vacuous, 2);
  EXPECT_EQ(floats.only_nan, 1);
  EXPECT_FALSE(floats.constant);
  EXPECT_EQ(MeasureSharpness(Ranges(kBool, {{0, 1}, {1, 1}})).vacuous, 1);
  EXPECT_TRUE(MeasureSharpness(F32({2, 2})).constant);
}

}  // namespace
}  // namespace lockstep
