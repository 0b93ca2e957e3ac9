// Relaxations for kernels that save work on purpose. Each allows its shortcut, and no fault beside
// it.
#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "tests/reference/apply.h"

namespace lockstep {
namespace {

Contract WithShortcut(Relaxation::Kind kind, double amount = 0) {
  return {{{kind, OpSet::All(), kAllDTypes, amount}}};
}

TEST(Shortcuts, EarlyOverflowAllowsInfinityOnlyFromItsLimitOn) {
  const Bounds x = Row(DType::kF32, {88.5, 88});
  EXPECT_FALSE(Admits(Apply(Op::kExp, {x}), kInfinity));
  const Bounds y = Apply(Op::kExp, {x}, {}, WithShortcut(Relaxation::Kind::kEarlyOverflow, 2.4e38));
  EXPECT_TRUE(Admits(y, kInfinity));
  EXPECT_FALSE(Admits(y, 0.999 * std::exp(88.5)) || Admits(y, kNotANumber));
  EXPECT_FALSE(Admits(y, kInfinity, 1) || Admits(y, 1.001 * std::exp(88.0), 1));
}

TEST(Shortcuts, AShortReductionAllowsTwoPartsOfATurnButNotOne) {
  const Contract contract = WithShortcut(Relaxation::Kind::kShortReduction, 4e5);
  const double turn = 2 * std::numbers::pi;
  const auto reduced = [&](float x, float high) {
    const float turns = std::round(x / static_cast<float>(turn));
    const float low = turns * static_cast<float>(turn - high);
    return std::sin(double{x} - double{turns} * high - (high == 6.28125F ? low : 0));
  };
  int beyond_the_usual_bound = 0;
  int one_part_found = 0;
  for (int k = 1; k <= 100; ++k) {
    const float x = 3971.3F * static_cast<float>(k);
    const Bounds y = Apply(Op::kSin, {Row(DType::kF32, {x})}, {}, contract);
    EXPECT_TRUE(Admits(y, reduced(x, 6.28125F))) << x;
    beyond_the_usual_bound +=
        Admits(Apply(Op::kSin, {Row(DType::kF32, {x})}), reduced(x, 6.28125F)) ? 0 : 1;
    one_part_found += Admits(y, reduced(x, static_cast<float>(turn))) ? 0 : 1;
  }
  EXPECT_GT(beyond_the_usual_bound, 0);
  EXPECT_GT(one_part_found, 90);
  EXPECT_EQ(Text(Apply(Op::kCos, {Row(DType::kF32, {5e5})}, {}, contract)), "anything");
}

TEST(Shortcuts, ARunningSumIsSpoiltOnlyBehindALargeElement) {
  // x / (1 + the sum of the squares of x and its two neighbours)
  const auto norm = [](const Scalars& channels, const Contract& contract) {
    return Apply(Op::kLocalResponseNorm, {Points(DType::kF32, {1, 4}, channels)},
                 {{Attr::kSize, 3}, {Attr::kAlpha, 3.0}, {Attr::kBeta, 1.0}}, contract);
  };
  const Contract contract = WithShortcut(Relaxation::Kind::kRunningSum);
  EXPECT_FALSE(Admits(norm({1e5, 1, 1, 1}, {}), 1, 3));
  EXPECT_TRUE(Admits(norm({1e5, 1, 1, 1}, contract), 1, 3));
  EXPECT_FALSE(Admits(norm({1, 1, 1, 1e5}, contract), 0.33334, 0));
  // A neighbour that is left out.
  EXPECT_TRUE(Admits(norm({100, 1, 1, 1}, contract), 1.0 / 3, 3));
  EXPECT_FALSE(Admits(norm({100, 1, 1, 1}, contract), 0.5, 3));
}

}  // namespace
}  // namespace lockstep
