// An element-wise operator's traits, held to what the runtime computes. So a new operator that
// lacks one fails here.
#include <gtest/gtest.h>

#include <cmath>

#include "runtime_under_test/plan/runtime.h"
#include "specs/ops/signature.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

constexpr std::array kPlainNumbers = {-2.5, -1.0, 0.75, 3.0};

class FloatOperator : public testing::TestWithParam<Op> {
 protected:
  static bool IsBinary() { return SpecOf(GetParam()).form == Form::kBinary; }
  static bool Has(Trait trait) { return HasTrait(GetParam(), trait); }

  // A unary operator ignores `b`.
  static double At(double a, double b) {
    std::vector operands = {MakeTensor<double>({DType::kF32}, {a})};
    if (IsBinary()) operands.push_back(MakeTensor<double>({DType::kF32}, {b}));
    GraphBuilder builder;
    std::vector<ValueId> inputs;
    inputs.reserve(operands.size());
    for (const Tensor& operand : operands) inputs.push_back(builder.AddInput(operand.type()));
    const std::vector<ValueId> results = builder.AddNode(GetParam(), inputs, {});
    const Graph graph = std::move(builder).Build(results);
    return ReadScalars<double>(runtime::Plan(graph).Run(operands)[0])[0];
  }
};

TEST_P(FloatOperator, SeesTheSignOfZeroIfItSaysSo) {
  const auto differ = [](double x, double y) {
    return x != y && !(std::isnan(x) && std::isnan(y));
  };
  EXPECT_EQ(Has(Trait::kSeesSignOfZero), std::ranges::any_of(kPlainNumbers, [&](double x) {
              return differ(At(0.0, x), At(-0.0, x)) || differ(At(x, 0.0), At(x, -0.0));
            }));
}

TEST_P(FloatOperator, JumpsIfItSaysSo) {
  constexpr double kNudge = 0x1p-20;
  const auto jumps_at = [](double x) {
    const double step = std::abs(At(x + kNudge, 1) - At(x - kNudge, 1));
    return step > 0.1 && step < 10;
  };
  EXPECT_EQ(Has(Trait::kStepped), std::ranges::any_of(std::array{0.0, 0.5, 1.0, 2.0}, jumps_at));
}

TEST_P(FloatOperator, GivesNaNForANegativeOperandIfItSaysSo) {
  EXPECT_EQ(Has(Trait::kNeedsNonNegative), std::isnan(At(-2.5, 0.75)));
}

TEST_P(FloatOperator, HasTheNeutralElementThatItSays) {
  const auto is_neutral = [](double b) {
    return std::ranges::all_of(kPlainNumbers, [&](double a) { return At(a, b) == a; });
  };
  EXPECT_TRUE(!Has(Trait::kNeutralAtZero) || is_neutral(0));
  EXPECT_TRUE(!Has(Trait::kNeutralAtOne) || is_neutral(1));
}

std::vector<Op> ElementwiseOnFloats() {
  std::vector<Op> ops;
  for (const OpSpec& spec : OpTable()) {
    const bool elementwise = spec.form == Form::kUnary || spec.form == Form::kBinary;
    if (elementwise && spec.dtypes.contains(DType::kF32)) ops.push_back(spec.op);
  }
  return ops;
}

INSTANTIATE_TEST_SUITE_P(Traits, FloatOperator, testing::ValuesIn(ElementwiseOnFloats()),
                         [](const auto& info) { return std::string(ToString(info.param)); });

}  // namespace
}  // namespace lockstep
