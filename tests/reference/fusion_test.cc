// Fusions that change the arithmetic must pass, and little else may pass with them.
#include "reference/evaluation/fusion.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <random>

#include "tests/reference/apply.h"

namespace lockstep {
namespace {

using enum Attr;
using enum DType;

class Chain : public GraphBuilder {
 public:
  ValueId Input(const TensorType& type, const Scalars& values) {
    inputs_.push_back(MakeTensor(type, values));
    return AddInput(type);
  }
  ValueId Constant(const TensorType& type, const Scalars& values) {
    return AddConstant(MakeTensor(type, values));
  }
  ValueId Dot(DType dtype, const Scalars& x, const Scalars& weights) {
    const int64_t n = std::ssize(x);
    return Add(Op::kMatMul, {Input({dtype, {1, n}}, x), Constant({dtype, {n, 1}}, weights)});
  }

  Bounds Unfused(ValueId id, const Contract& contract = {}) const {
    return EvaluateGraph(graph(), inputs_, contract)[id];
  }
  Bounds Fused(ValueId id, const Contract& contract = {}) const {
    return AllowForFusion(graph(), EvaluateGraph(graph(), inputs_, contract), contract)[id];
  }

 private:
  std::vector<Tensor> inputs_;
};

TEST(Fusion, ASumMayStartFromWhatIsAddedToIt) {
  Chain chain;
  const ValueId dot = chain.Dot(kF32, {1, 0.78348607F}, {-0.019747956F, 1});
  const ValueId y = chain.Add(Op::kAdd, {chain.Input({kF32, {1}}, {-32}), dot});
  const float from_the_bias = (-32 + -0.019747956F) + 0.78348607F;
  EXPECT_FALSE(Admits(chain.Unfused(y), from_the_bias));
  EXPECT_TRUE(Admits(chain.Fused(y), from_the_bias));
  EXPECT_FALSE(Admits(chain.Fused(y), from_the_bias - 2e-5));
}

TEST(Fusion, OnlyAConstantGoesIntoTheWeights) {
  const Scalar factor = RoundToFloat(-0.08404541L, kF16);
  const Scalar x = RoundToFloat(-0.48120117L, kF16);
  const Scalar folded = RoundToFloat(x * RoundToFloat(40 * factor, kF16), kF16);
  Chain chain;
  const ValueId dot = chain.Dot(kF16, {x}, {40});
  const ValueId by_constant = chain.Add(Op::kMul, {chain.Constant({kF16}, {factor}), dot});
  const ValueId by_input = chain.Add(Op::kMul, {dot, chain.Input({kF16}, {factor})});
  const ValueId later = chain.Add(Op::kNeg, {by_constant});
  EXPECT_TRUE(Admits(chain.Fused(by_constant), folded));
  EXPECT_TRUE(Admits(chain.Fused(later), -folded));
  EXPECT_FALSE(Admits(chain.Fused(by_constant), folded - 0x1p-9));
  EXPECT_FALSE(Admits(chain.Fused(by_input), folded));
}

TEST(Fusion, AFactorGoesIntoTheWeightsOnlyAcrossNodesThatDoNothing) {
  const Scalar factor = RoundToFloat(-0.08404541L, kF16);
  const Scalar x = RoundToFloat(-0.48120117L, kF16);
  const Scalar folded = RoundToFloat(x * RoundToFloat(40 * factor, kF16), kF16);
  Chain chain;
  const ValueId dot = chain.Dot(kF16, {x}, {40});
  const auto scaled = [&](ValueId id) {
    return chain.Fused(chain.Add(Op::kMul, {id, chain.Constant({kF16}, {factor})}));
  };
  const auto cast = [&](ValueId id, DType to) { return chain.Add(Op::kCast, {id}, {{kTo, to}}); };
  for (const ValueId same : {cast(dot, kF16), cast(cast(dot, kF32), kF16),
                             chain.Add(Op::kBroadcast, {dot}, {{kShape, Ints{1, 1}}})}) {
    EXPECT_TRUE(Admits(scaled(same), folded));
    EXPECT_FALSE(Admits(scaled(same), folded - 0x1p-9));
  }
  EXPECT_FALSE(Admits(scaled(chain.Add(Op::kMinimum, {dot, dot})), folded));
}

TEST(Fusion, TheSlopeOfAHardSigmoidMayGoIntoTheWeights) {
  Chain chain;
  const ValueId dot = chain.Dot(kF32, {100, -100, 1}, {7, 8, 99});
  const ValueId y = chain.Add(Op::kHardSigmoid, {dot}, {{kAlpha, 0.2}, {kBeta, 0.5}});
  const auto term = [](float x, float weight) { return RoundToFloat(x * (weight * 0.2F), kF32); };
  const Scalar folded = term(100, 7) + term(-100, 8) + term(1, 99) + 0.5;
  EXPECT_FALSE(Admits(chain.Unfused(y), folded));
  EXPECT_TRUE(Admits(chain.Fused(y), folded));
  EXPECT_FALSE(Admits(chain.Fused(y), 0.3003));
}

TEST(Fusion, AWrittenOutGeluMayHaveTheExactRootOfTwo) {
  const auto gelu = [](Scalar divisor) {
    Chain chain;
    const ValueId x = chain.Input({kF16}, {-1.6044922});
    const auto with = [&](Op op, ValueId a, Scalar b) {
      return chain.Add(op, {a, chain.Constant({kF16}, {b})});
    };
    const ValueId erf = chain.Add(Op::kErf, {with(Op::kDiv, x, divisor)});
    const ValueId y = chain.Add(Op::kMul, {with(Op::kMul, x, 0.5), with(Op::kAdd, erf, 1)});
    return std::pair(chain.Unfused(y), chain.Fused(y));
  };
  const auto root = RoundToFloat(std::numbers::sqrt2_v<Scalar>, kF16);
  const Scalar exact = RoundToFloat(-0.0871582L, kF16);
  const auto [unfused, fused] = gelu(root);
  EXPECT_FALSE(Admits(unfused, exact));
  EXPECT_TRUE(Admits(fused, exact));
  EXPECT_FALSE(Admits(fused, exact - 0x1p-14));
  // The neighbouring f16 is no rounding of the root.
  EXPECT_FALSE(Admits(gelu(root - 0x1p-10).second, exact));
}

TEST(Fusion, OnlyADivisionByARootMayMultiplyByTheReciprocal) {
  int beyond_unfused = 0;
  for (int square = 1; square < 100; ++square) {
    const float root = std::sqrt(static_cast<float>(square));
    const float product = 7 * (1 / root);
    Chain chain;
    const ValueId x = chain.Input({kF32}, {7});
    const ValueId of_square =
        chain.Add(Op::kSqrt, {chain.Input({kF32}, {static_cast<Scalar>(square)})});
    const ValueId by_root = chain.Add(Op::kDiv, {x, of_square});
    const ValueId by_input = chain.Add(Op::kDiv, {x, chain.Input({kF32}, {root})});
    beyond_unfused += Admits(chain.Unfused(by_root), product) ? 0 : 1;
    EXPECT_TRUE(Admits(chain.Fused(by_root), product));
    EXPECT_FALSE(Admits(chain.Fused(by_root), product * (1 + 0x1p-20F)));
    EXPECT_EQ(Admits(chain.Fused(by_input), product), product == 7 / root);
  }
  EXPECT_GT(beyond_unfused, 0);
}

TEST(Fusion, ConstantsBeforeAProductMayMoveBehindIt) {
  const float x = -2.0593188F;
  const float divisor = -1.1967148F;
  Chain chain;
  const auto product = [&](Op op, float constant, float weight) {
    const ValueId before =
        chain.Add(op, {chain.Input({kF32, {1, 1}}, {x}), chain.Constant({kF32}, {constant})});
    return chain.Add(Op::kMatMul, {before, chain.Constant({kF32, {1, 1}}, {weight})});
  };
  const auto only_fusion_admits = [&](ValueId y, float value) {
    return Admits(chain.Fused(y), value) && !Admits(chain.Unfused(y), value);
  };
  EXPECT_TRUE(only_fusion_admits(product(Op::kDiv, divisor, 2049), x * 2049 * (1 / divisor)));
  const ValueId shifted = product(Op::kAdd, 2.06F, 0.3F);
  EXPECT_TRUE(only_fusion_admits(shifted, x * 0.3F + 2.06F * 0.3F));
  EXPECT_FALSE(Admits(chain.Fused(shifted), (x + 2.06F) * 0.3F + 1e-6));
}

TEST(Fusion, FoldedWeightsMayOverflowOrVanish) {
  const auto scaled = [](const Scalars& x, const Scalars& weights, Scalar factor) {
    Chain chain;
    return Text(chain.Fused(
        chain.Add(Op::kMul, {chain.Dot(kF16, x, weights), chain.Constant({kF16}, {factor})})));
  };
  EXPECT_EQ(scaled({0}, {30000}, 2), "0");
  EXPECT_EQ(scaled({0}, {30000}, 3), "anything");
  EXPECT_EQ(scaled({1, 1}, {2, -1}, kInfinity), "anything");
  EXPECT_EQ(scaled({kInfinity}, {0x1p-20}, 0x1p-20), "inf or nan");
}

TEST(Fusion, AnInfiniteWeightOnPaddingLeavesTheOthersTheirRounding) {
  Chain chain;
  const ValueId x = chain.Input({kF16, {1, 1, 1}}, {0.9692383});
  const ValueId weights = chain.Constant({kF16, {1, 1, 2}}, {kInfinity, -0.4116211});
  const ValueId product = chain.Add(Op::kConv, {x, weights}, {{kPads, Ints{1, 0}}});
  const ValueId y = chain.Add(Op::kMul, {product, chain.Constant({kF16}, {-10624})});
  EXPECT_FALSE(Admits(chain.Unfused(y), 4236));
  EXPECT_TRUE(Admits(chain.Fused(y), 4236));
}

TEST(Fusion, SmallIntegersStayExact) {
  for (DType dtype : kFloats.Members()) {
    Chain chain;
    const ValueId scaled =
        chain.Add(Op::kMul, {chain.Dot(dtype, {2, -3}, {5, 4}), chain.Constant({dtype}, {3})});
    EXPECT_EQ(Text(chain.Fused(chain.Add(Op::kSub, {scaled, chain.Constant({dtype}, {7})}))),
              "-13");
  }
}

// A dot product and three more nodes, beside what a converter makes of them.
class Folding {
 public:
  Folding(DType dtype, uint32_t seed) : dtype_(dtype), random_(seed) {
    for (int64_t i = 1 + random_() % 4; i > 0; --i) {
      x_.push_back(Draw());
      weights_.push_back(Draw());
    }
    y_ = chain_.Dot(dtype, x_, weights_);
    for (int step = 0; step < 3; ++step) {
      constexpr std::array kOps = {Op::kAdd, Op::kSub, Op::kMul, Op::kDiv, Op::kBatchNorm};
      const Op op = kOps[random_() % kOps.size()];
      op == Op::kBatchNorm ? AppendBatchNorm() : AppendBinary(op);
    }
  }

  Scalar FoldedResult() const {
    const DType working = kHalves.contains(dtype_) ? kF32 : dtype_;
    Scalar sum = bias_;
    for (size_t i = 0; i < x_.size(); ++i) {
      sum = RoundToFloat(sum + RoundToFloat(x_[i] * weights_[i], working), working);
    }
    return Round(sum);
  }
  Bounds Unfused() const { return chain_.Unfused(y_); }
  Bounds Fused() const { return chain_.Fused(y_); }

 private:
  Scalar Round(Scalar x) const { return RoundToFloat(x, dtype_); }

  // Small enough for some weights of f16 to underflow.
  Scalar Draw() {
    const Scalar fraction = 1 + std::ldexp(static_cast<Scalar>(random_()), -32) / 3;
    const int exponent = 1 - static_cast<int>(random_() % 7);
    return Round(std::ldexp(random_() % 2 == 0 ? fraction : -fraction, exponent));
  }
  Scalar Divisor() { return Round(0.5 + std::abs(Draw())); }

  ValueId Constant(Scalar value) { return chain_.Constant({dtype_, {1}}, {value}); }

  void Scale(Scalar factor) {
    for (Scalar& weight : weights_) weight = Round(weight * factor);
    bias_ = Round(bias_ * factor);
  }

  void AppendBinary(Op op) {
    const Scalar c = op == Op::kDiv ? Divisor() : Draw();
    y_ = chain_.Add(op, {y_, Constant(c)});
    if (op == Op::kMul || op == Op::kDiv) {
      Scale(op == Op::kMul ? c : Round(1 / c));
    } else {
      bias_ = Round(op == Op::kAdd ? bias_ + c : bias_ - c);
    }
  }

  void AppendBatchNorm() {
    const auto [scale, shift, mean, variance] = std::array{Draw(), Draw(), Draw(), Divisor()};
    y_ = chain_.Add(Op::kBatchNorm,
                    {y_, Constant(scale), Constant(shift), Constant(mean), Constant(variance)},
                    {{kEpsilon, 0.125}});
    bias_ = Round(bias_ - mean);
    Scale(Round(scale / Round(std::sqrt(Round(variance + 0.125)))));
    bias_ = Round(bias_ + shift);
  }

  DType dtype_;
  std::mt19937 random_;
  Chain chain_;
  ValueId y_ = 0;
  Scalars x_;
  Scalars weights_;
  Scalar bias_ = 0;
};

TEST(Fusion, AdmitsWhatAConverterFolds) {
  for (DType dtype : kFloats.Members()) {
    int outside_the_unfused = 0;
    for (uint32_t seed = 0; seed < 2000; ++seed) {
      const Folding folding(dtype, seed);
      ASSERT_TRUE(Admits(folding.Fused(), folding.FoldedResult())) << ToString(dtype) << seed;
      outside_the_unfused += Admits(folding.Unfused(), folding.FoldedResult()) ? 0 : 1;
    }
    EXPECT_GT(outside_the_unfused, 0) << ToString(dtype);
  }
}

TEST(Fusion, AnOperatorBetweenQuantisationsHasTheQuantisedOnesContract) {
  Chain chain;
  const ValueId x =
      chain.Add(Op::kDequantize, {chain.Input({kI8, {2}, Quantization{{0x1p-6}, {23}}}, {0, 127})});
  const auto quantized = [&](Op op) {
    return chain.Add(Op::kQuantize, {chain.Add(op, {x, x})},
                     {{kTo, kI8}, {kQuantization, Quantization{{0x1p-4}, {75}}}});
  };
  const ValueId sum = quantized(Op::kAdd);
  const ValueId product = quantized(Op::kMul);
  const Contract contract = {{{Relaxation::Kind::kSteps, {Op::kAdd}, {kI8}, 1}}};
  EXPECT_EQ(Text(chain.Fused(sum)), "63, 127");
  EXPECT_EQ(Text(chain.Fused(sum, contract)), "[62, 64], [126, 127]");
  EXPECT_EQ(Text(chain.Fused(product, contract)), Text(chain.Unfused(product)));
}

ValueId Quantize(Chain& chain, ValueId x, float scale) {
  return chain.Add(Op::kQuantize, {x}, {{kTo, kU8}, {kQuantization, Quantization{{scale}, {0}}}});
}

TEST(Fusion, TwoQuantisationsInARowMayBecomeOneIfTheContractSaysSo) {
  Chain chain;
  const auto rounded = [&](ValueId x, float scale) {
    return chain.Add(Op::kDequantize, {Quantize(chain, x, scale)});
  };
  const ValueId once = rounded(chain.Input({kF32, {1}}, {54}), 1);
  const ValueId twice = rounded(once, 10);
  const ValueId alike = rounded(once, 1);
  const Contract contract = {{{Relaxation::Kind::kMergedQuantization, {Op::kQuantize}, {kU8}}}};
  EXPECT_EQ(Text(chain.Fused(twice)), "50");
  EXPECT_EQ(Text(chain.Fused(twice, contract)), "[40, 60]");
  EXPECT_EQ(Text(chain.Fused(once, contract)), "54");
  EXPECT_EQ(Text(chain.Fused(alike, contract)), "54");
}

TEST(Fusion, QuantisationsMergeOnlyAcrossANodeThatDoesNothing) {
  Chain chain;
  const auto rounded = [&](ValueId x, float scale) {
    return chain.Add(Op::kDequantize, {Quantize(chain, x, scale)});
  };
  const ValueId once = rounded(chain.Input({kF32, {1}}, {54}), 1);
  const Contract contract = {{{Relaxation::Kind::kMergedQuantization, {Op::kQuantize}, {kU8}}}};
  const auto after = [&](ValueId x) { return Text(chain.Fused(rounded(x, 10), contract)); };
  const auto with = [&](Op op, double number) {
    return chain.Add(op, {once, chain.Constant({kF32}, {number})});
  };
  EXPECT_EQ(after(chain.Add(Op::kCast, {once}, {{kTo, kF32}})), "[40, 60]");
  const auto through = [&](DType dtype) {
    return chain.Add(Op::kCast, {chain.Add(Op::kCast, {once}, {{kTo, dtype}})}, {{kTo, kF32}});
  };
  EXPECT_EQ(after(through(kF64)), "[40, 60]");
  EXPECT_EQ(after(through(kF16)), "50");
  EXPECT_EQ(after(with(Op::kAdd, 0)), "[40, 60]");
  EXPECT_EQ(after(with(Op::kMul, 1)), "[40, 60]");
  EXPECT_EQ(after(chain.Add(Op::kReduceMean, {once}, {{kAxes, Ints{}}})), "[40, 60]");
  EXPECT_EQ(after(chain.Add(Op::kReduceMean, {once}, {{kAxes, Ints{0}}})), "50");
  EXPECT_EQ(after(with(Op::kSub, 1)), "50");
  EXPECT_EQ(after(with(Op::kMul, 0)), "0");
}

TEST(Fusion, QuantisationsMergeOnlyIfEachHasOneScale) {
  const auto merged = [](const Quantization& first) {
    Chain chain;
    const auto count = std::ssize(first.scales);
    const ValueId stored = chain.Input({kU8, {count}, first}, std::vector<Scalar>(count, 54));
    const ValueId y =
        chain.Add(Op::kDequantize, {Quantize(chain, chain.Add(Op::kDequantize, {stored}), 10)});
    return Text(
        chain.Fused(y, {{{Relaxation::Kind::kMergedQuantization, {Op::kQuantize}, {kU8}}}}));
  };
  EXPECT_EQ(merged({{1}, {0}, 0}), "[40, 60]");
  EXPECT_EQ(merged({{1, 1}, {0, 0}, 0}), "50, 50");
}

TEST(Relaxations, TheAbsoluteErrorOfAnRnnGrowsThroughItsSteps) {
  Chain chain;
  const std::vector operands = {chain.Input({kF32, {3, 1, 1}}, {0x1p-10, 0, 0}),
                                chain.Input({kF32, {1, 1, 1, 1}}, {1}),
                                chain.Input({kF32, {1, 1, 1, 1}}, {4})};
  const ValueId last = chain.AddNode(Op::kRnn, operands)[1];
  const Contract contract = {{{Relaxation::Kind::kAbsolute, {Op::kRnn}, {kF32}, 1e-6}}};
  const double right = std::tanh(4 * std::tanh(4 * std::tanh(0x1p-10)));
  // 1e-6 in each step comes to 16 + 4 + 1 times that.
  EXPECT_TRUE(Admits(chain.Unfused(last, contract), right + 2e-5));
  EXPECT_FALSE(Admits(chain.Unfused(last, contract), right + 3e-5));
}

TEST(Fusion, FloatWeightsBetweenQuantisationsMayBeRoundedIfTheContractSaysSo) {
  Chain chain;
  const ValueId x =
      chain.Add(Op::kDequantize, {chain.Input({kU8, {1, 2}, Quantization{{1}, {0}}}, {0, 200})});
  const auto product = [&](ValueId weights) { return chain.Add(Op::kMatMul, {x, weights}); };
  const TensorType column = {kF32, {2, 1}};
  const ValueId between = Quantize(chain, product(chain.Constant(column, {100, 0.25})), 1);
  const ValueId of_inputs = Quantize(chain, product(chain.Input(column, {100, 0.25})), 1);
  const ValueId left_in_floats = product(chain.Constant(column, {100, 0.25}));
  const Contract contract = {{{Relaxation::Kind::kRoundedWeights, {Op::kMatMul}, {kF32}}}};
  EXPECT_EQ(Text(chain.Fused(between)), "50");
  // Half a step of 100 / 255, times 200, is 39.2.
  EXPECT_EQ(Text(chain.Fused(between, contract)), "[11, 89]");
  EXPECT_EQ(Text(chain.Fused(of_inputs, contract)), "50");
  EXPECT_EQ(Text(chain.Fused(left_in_floats, contract)), Text(chain.Unfused(left_in_floats)));

  const auto plus = [&](ValueId addend) {
    const ValueId sum = chain.Add(Op::kAdd, {addend, product(chain.Constant(column, {100, 0.25}))});
    return Text(chain.Fused(Quantize(chain, sum, 1), contract));
  };
  // The bias may be off by half a step of the products too, which is 0.2.
  EXPECT_EQ(plus(chain.Constant({kF32, {1}}, {0.1})), "[11, 90]");
  EXPECT_EQ(plus(chain.Input({kF32, {1}}, {0.1})), "50");
}

}  // namespace
}  // namespace lockstep
