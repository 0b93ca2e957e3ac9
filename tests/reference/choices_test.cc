// Where an operator or a contract leaves a choice, each choice must pass and no other result.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "reference/evaluation/allowed_outputs.h"
#include "tests/reference/apply.h"

namespace lockstep {
namespace {

using enum Attr;
using enum DType;
using Kind = Relaxation::Kind;

bool Passes(const Bounds& bounds, const Scalars& values) {
  return bounds.Violations(MakeTensor(bounds.type(), values)).empty();
}

Bounds Ramp(int64_t length) {
  Scalars ramp(length);
  std::ranges::iota(ramp, 0);
  return Row(kF32, ramp);
}

TEST(UnsortedTopK, AllowsEachOrderOfTheRightElementsAndNoOthers) {
  const auto picked = ApplyForAll(Op::kTopK, {Row(kF32, {5, 1, kNotANumber, 7, 5})},
                                  {{kAxis, 0}, {kK, 3}, {kSorted, false}});
  for (Scalars order = {0, 2, 3}; std::ranges::next_permutation(order).found;) {
    EXPECT_TRUE(Passes(picked[1], order));
  }
  EXPECT_FALSE(Passes(picked[1], {0, 1, 3}));
  EXPECT_FALSE(Passes(picked[1], {0, 3, 3}));
  EXPECT_FALSE(Passes(picked[1], {4, 2, 3}));
  EXPECT_TRUE(Passes(picked[0], {7, kNotANumber, 5}));
  EXPECT_FALSE(Passes(picked[0], {6, kNotANumber, 5}));
  EXPECT_FALSE(Passes(picked[0], {kNotANumber, kNotANumber, 5}));
  EXPECT_TRUE(picked[1].Violations(picked[1].Representative()).empty());
  EXPECT_EQ(Text(Apply(Op::kNeg, {picked[1]})), "[-3, 0], [-3, 0], [-3, 0]");
}

TEST(UnsortedTopK, KeepsEachElementInItsRow) {
  const Bounds values = Apply(Op::kTopK, {Points(kF32, {2, 2}, {1, 2, 4, 3})},
                              {{kAxis, 0}, {kK, 2}, {kSorted, false}});
  EXPECT_TRUE(Passes(values, {1, 3, 4, 2}));
  EXPECT_FALSE(Passes(values, {2, 1, 4, 3}));
}

TEST(UnsortedTopK, MatchesValuesWithIntervalsThatOverlap) {
  const Bounds any_order = Ranges(kF32, {{0, 10}, {1, 2}, {2, 3}}).InAnyOrderAlong(0);
  EXPECT_TRUE(Passes(any_order, {2, 9, 2}));
  EXPECT_FALSE(Passes(any_order, {2, 9, 9}));
}

TEST(UnsortedTopK, HoldsTheValuesToTheOrderOfTheIndices) {
  const std::array inputs = {MakeTensor({kF32, {3}}, Scalars{5, 1, 7})};
  GraphBuilder builder;
  const auto results = builder.AddNode(Op::kTopK, {builder.AddInput(inputs[0].type())},
                                       {{kAxis, 0}, {kK, 2}, {kSorted, false}});
  const Graph graph = std::move(builder).Build(results);
  const auto passes = [&](const Scalars& values, const Scalars& indices) {
    const std::array outputs = {MakeTensor({kF32, {2}}, values), MakeTensor({kI64, {2}}, indices)};
    const auto allowed = AllowedOutputs(graph, EvaluateGraph(graph, inputs), outputs, {});
    return Passes(allowed[0], values) && Passes(allowed[1], indices);
  };
  EXPECT_TRUE(passes({5, 7}, {0, 2}));
  EXPECT_TRUE(passes({7, 5}, {2, 0}));
  EXPECT_FALSE(passes({7, 5}, {0, 2}));
  EXPECT_FALSE(passes({7, 1}, {2, 1}));
  EXPECT_FALSE(passes({7, 5}, {2, 99}));
}

TEST(Round, ThatNeedNotBeNearestMayGoDownOrTowardsZero) {
  const Bounds x = Row(kF32, {1.25, 1.5, 2, -1.25, -1.75, kNotANumber});
  EXPECT_EQ(Text(Apply(Op::kRound, {x}, {{kNearest, false}})),
            "1, [1, 2], 2, [-2, -1], [-2, -1], nan");
  const Contract contract = {{{Kind::kSteps, {Op::kRound}, kFloats, 0.5}}};
  EXPECT_EQ(Text(Apply(Op::kRound, {Row(kF32, {5.25})}, {{kNearest, false}}, contract)), "[4, 6]");
  EXPECT_EQ(Text(Apply(Op::kRound, {Row(kF32, {5.25})}, {}, contract)), "5");
}

TEST(NearestResize, MayTakeEitherNeighbourOnlyWhereACoordinateRounds) {
  // The second and the fifth coordinate are 4.5 and 14.5.
  EXPECT_EQ(Text(Apply(Op::kResizeNearest, {Ramp(20)}, {{kShape, Ints{6}}})),
            "1, [4, 5], 8, 11, [14, 15], 18");
  EXPECT_EQ(Text(Apply(Op::kResizeNearest, {Ramp(6)}, {{kShape, Ints{3}}})), "1, 3, 5");
  EXPECT_EQ(Text(Apply(Op::kResizeNearest, {Ramp(4)},
                       {{kShape, Ints{3}},
                        {kCoordinates, Coordinates::kAsymmetric},
                        {kRounding, Rounding::kCeil}})),
            "0, 2, 3");
  EXPECT_EQ(
      ReadScalars(Apply(Op::kResizeNearest, {Ramp(20)}, {{kShape, Ints{6}}}).Representative()),
      (Scalars{1, 5, 8, 11, 15, 18}));
}

TEST(NearestResize, IsExactAtAWholeScaleUnlessItsInverseMissesATie) {
  for (int64_t scale = 1; scale <= 64; ++scale) {
    const Bounds allowed = Apply(Op::kResizeNearest, {Ramp(100)},
                                 {{kShape, Ints{100 * scale}},
                                  {kCoordinates, Coordinates::kAsymmetric},
                                  {kRounding, Rounding::kFloor}});
    for (int64_t i = 0; i < 100 * scale; i += scale) {
      ASSERT_TRUE(
          Admits(allowed, std::floor(static_cast<float>(i) * (1 / static_cast<float>(scale))), i));
      ASSERT_TRUE(Admits(allowed,
                         std::floor(static_cast<double>(i) * (1 / static_cast<double>(scale))), i));
      ASSERT_TRUE(scale > 6 || allowed.At(i).IsPoint()) << scale;
    }
  }
}

TEST(NearestResize, AllowsTheUsualWaysToComputeInF32) {
  int moved = 0;
  for (int64_t n = 1; n <= 48; ++n) {
    for (int64_t m = 1; m <= 48; ++m) {
      const Bounds allowed = Apply(Op::kResizeNearest, {Ramp(n)}, {{kShape, Ints{m}}});
      const auto from = static_cast<float>(n);
      const auto to = static_cast<float>(m);
      for (int64_t i = 0; i < m; ++i) {
        const float centre = static_cast<float>(i) + 0.5F;
        for (float at : {centre / (to / from), centre * (from / to), centre * (1 / (to / from))}) {
          const auto source = std::min(static_cast<int64_t>(at), n - 1);
          ASSERT_TRUE(Admits(allowed, source, i)) << n << " to " << m;
          moved += source != (2 * i + 1) * n / (2 * m) ? 1 : 0;
        }
      }
    }
  }
  EXPECT_GT(moved, 0);
}

Scalars NormalizedFromSquares(const Scalars& row) {
  float mean = 0;
  float square = 0;
  for (Scalar x : row) {
    mean += static_cast<float>(x);
    square += static_cast<float>(x) * static_cast<float>(x);
  }
  mean /= static_cast<float>(row.size());
  square /= static_cast<float>(row.size());
  Scalars y;
  for (Scalar x : row) {
    y.push_back((static_cast<float>(x) - mean) / std::sqrt(square - mean * mean + 1e-5F));
  }
  return y;
}

TEST(VarianceFromSquares, IsAllowedByItsRelaxationWhichHidesNoBias) {
  const Contract contract = {{{Kind::kVarianceFromSquares, OpSet::All(), kFloats}}};
  for (Op op : {Op::kLayerNorm, Op::kGroupNorm, Op::kInstanceNorm}) {
    int outside_the_strict = 0;
    for (Scalar mean : {0, 3, 100, 1000, 40000}) {
      const Scalars row = {mean - 1.3F, mean + 0.1F, mean + 0.7F, mean + 0.9F};
      const auto bounds = [&](const Contract& under) {
        return Apply(op, {Points(kF32, {1, 1, 4}, row)},
                     op == Op::kLayerNorm ? Attributes{{kAxis, 2}} : Attributes(), under);
      };
      const Scalars y = NormalizedFromSquares(row);
      EXPECT_TRUE(Passes(bounds(contract), y)) << mean;
      outside_the_strict += Passes(bounds({}), y) ? 0 : 1;
      EXPECT_EQ(Admits(bounds(contract), y[0] * 1.001), mean > 3) << mean;
      EXPECT_EQ(Admits(bounds(contract), -y[0]), mean >= 1000) << mean;
    }
    EXPECT_GT(outside_the_strict, 0);
  }
}

// Whether a graph that only hands back x may give y, for x as a constant and as an input.
bool MayHandBack(const Contract& contract, DType dtype, Scalar x, Scalar y) {
  const std::array inputs = {MakeTensor({dtype}, Scalars{x})};
  GraphBuilder builder;
  const std::vector leaves = {builder.AddInput({dtype}), builder.AddConstant(inputs[0])};
  const Graph graph = std::move(builder).Build(leaves);
  const std::vector<Bounds> afresh = EvaluateGraph(graph, inputs, contract);
  const std::vector<Bounds> relaxed = Relax(graph, EvaluateGraph(graph, inputs), contract);
  EXPECT_EQ(Passes(afresh[0], {y}), Passes(relaxed[1], {y}));
  return Passes(afresh[0], {y});
}

TEST(ALeafThatIsAnOutput, MayBeUntouchedOrNarrowed) {
  const Contract contract = {{{Kind::kNarrowed, OpSet::All(), kAllDTypes}}};
  for (DType dtype : {kI64, kU64}) {
    EXPECT_TRUE(MayHandBack(contract, dtype, 0x1p32 + 5, 0x1p32 + 5));
    EXPECT_TRUE(MayHandBack(contract, dtype, 0x1p32 + 5, 5));
    EXPECT_FALSE(MayHandBack(contract, dtype, 0x1p32 + 5, 6));
    EXPECT_FALSE(MayHandBack({}, dtype, 0x1p32 + 5, 5));
  }
  EXPECT_TRUE(MayHandBack(contract, kF64, 0.1, 0.1));
  EXPECT_TRUE(MayHandBack(contract, kF64, 0.1, 0.1F));
  EXPECT_FALSE(MayHandBack(contract, kF64, 0.1, 0.1000001));
}

TEST(ALeafThatIsAnOutput, HasTheRelaxationsOfACopy) {
  const Relaxation flush = {Kind::kFlushSubnormals, OpSet::All(), kFloats};
  EXPECT_TRUE(MayHandBack({{flush}}, kF32, 0x1p-130, 0));
  EXPECT_TRUE(MayHandBack({{flush}}, kF64, 0x1p-1030, 0));
  EXPECT_FALSE(MayHandBack({{flush}}, kF32, 0x1p-126, 0));
  EXPECT_FALSE(MayHandBack({{flush}}, kF64, 0x1p-130, 0));
  EXPECT_TRUE(
      MayHandBack({{flush, {Kind::kNarrowed, OpSet::All(), kAllDTypes}}}, kF64, 0x1p-130, 0));
  EXPECT_FALSE(MayHandBack({{{Kind::kFlushSubnormals, {Op::kAdd}, kFloats}}}, kF32, 0x1p-130, 0));
}

TEST(AnOperandThatACompositePassesOn, HasTheRelaxationsOfACopy) {
  const auto keys_may_be_zero = [](const Contract& contract, Scalar key) {
    const Bounds x(MakeTensor({kF32, {1, 1, 1, 1}}, Scalars{key}));
    const Attributes with_cache = CompleteAttributes(Op::kAttention, {{Attr::kPresent, true}});
    return Passes(EvaluateOp(Op::kAttention, std::array{&x, &x, &x}, with_cache, contract)[1], {0});
  };
  const Contract flush = {{{Kind::kFlushSubnormals, OpSet::All(), kFloats}}};
  EXPECT_TRUE(keys_may_be_zero(flush, 0x1p-130));
  EXPECT_FALSE(keys_may_be_zero(flush, 0x1p-126));
  EXPECT_FALSE(keys_may_be_zero({}, 0x1p-130));
}

TEST(ALeafThatIsAnOutput, MayHaveScalesPerAxis) {
  GraphBuilder builder;
  const TensorType type = {kI8, {2}, Quantization{{1, 2}, {0, 0}, 0}};
  const ValueId weights = builder.AddConstant(MakeTensor(type, Scalars{3, 4}));
  const Contract contract = {{{Kind::kFlushSubnormals, OpSet::All(), kAllDTypes}}};
  EXPECT_EQ(Text(EvaluateGraph(std::move(builder).Build({weights}), {}, contract)[0]), "3, 4");
}

TEST(Narrowed, ConcernsOnlyTheDTypesThatItNames) {
  const Contract contract = {{{Kind::kNarrowed, OpSet::All(), {kU64}}}};
  const Attributes to_u64 = {{kTo, kU64}, {kOverflow, Overflow::kWrap}};
  EXPECT_EQ(Text(Apply(Op::kCast, {Row(kI32, {-1})}, to_u64, contract)), "4294967295");
  EXPECT_EQ(Text(Apply(Op::kCast, {Row(kU64, {0x1p24 + 1})}, {{kTo, kF64}}, contract)), "16777217");
}

}  // namespace
}  // namespace lockstep
