#include <gmock/gmock.h>

#include <numeric>

#include "runtime_under_test/converters/common/arithmetic.h"
#include "runtime_under_test/converters/common/movement.h"
#include "specs/types/scalars.h"

namespace lockstep::runtime {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Importing : public testing::Test {
 protected:
  ValueId Counting(const Shape& shape) {
    Ints numbers(ElementCount(shape));
    std::ranges::iota(numbers, 0);
    return IntsConstant(to, numbers, shape, DType::kI32);
  }
  ValueId QuantizedConstant(const std::vector<double>& stored, Shape shape,
                            Quantization quantization, DType dtype = DType::kI8) {
    return to.Constant(MakeTensor({dtype, std::move(shape), std::move(quantization)}, stored));
  }

  ReadOptions options;
  Importer to{options};
};

TEST_F(Importing, AsksForWhatTheFileLeavesOpen) {
  const DeclaredType open = {DType::kF32, Shape{kOpenSize, 3}};
  EXPECT_THAT([&] { to.Input(open, "x"); },
              ThrowsMessage<Error>(AllOf(HasSubstr("[?, 3]"), HasSubstr("--shape"))));
  options.inputs = {{{2, 4}}};
  EXPECT_THAT([&] { to.Input(open, "x"); }, ThrowsMessage<Error>(HasSubstr("given as [2, 4]")));
  options.inputs = {{{2, 3}}};
  EXPECT_THAT(to.ShapeOf(to.Input(open, "x")), ElementsAre(2, 3));
}

TEST_F(Importing, SpecialisesToGivenValuesAndSaysSo) {
  options.inputs = {GivenInput::Of(MakeTensor({DType::kI32, {2}}, std::vector<double>{3, 2})),
                    {{2}}};
  const ValueId given = to.Input({DType::kI32}, "sizes");
  const ValueId unknown = to.Input({DType::kI32}, "other");
  const ValueId sum = to.Add(Op::kAdd, {given, Counting({2})});
  EXPECT_FALSE(to.IsFixed(sum));
  EXPECT_THAT(to.KnownInts(sum), ElementsAre(3, 3));
  EXPECT_THAT([&] { to.Known(unknown); }, ThrowsMessage<Error>(HasSubstr("--input")));
  const Model model = std::move(to).Finish({unknown});
  EXPECT_THAT(model.notes, ElementsAre(HasSubstr("\"sizes\"")));
  EXPECT_EQ(model.graph.inputs().size(), 2);
  EXPECT_TRUE(model.graph.nodes().empty());
}

TEST_F(Importing, ComparesDeclaredWithInferredTypes) {
  const ValueId x = Counting({2, 3});
  to.Declare(x, {DType::kI32, Shape{kOpenSize, 3}}, "x");
  for (const DeclaredType& wrong : {DeclaredType{DType::kF32}, {{}, Shape{3, 2}}, {{}, Shape{2}}}) {
    EXPECT_THAT([&] { to.Declare(x, wrong, "x"); }, ThrowsMessage<Error>(HasSubstr("i32[2, 3]")));
  }
}

TEST_F(Importing, SlicesAsPythonDoes) {
  const ValueId x = Counting({6});
  EXPECT_THAT(to.KnownInts(Slice(to, x, {{-2, 100}})), ElementsAre(4, 5));
  EXPECT_THAT(to.KnownInts(Slice(to, x, {{100, -100, -2}})), ElementsAre(5, 3, 1));
  EXPECT_THAT(to.KnownInts(Slice(to, x, {{4, 2}})), ElementsAre());
  const ValueId y = StridedSlice(to, Counting({2, 3, 2}), {0, 0, -1}, {0, 0, 0}, {1, 1, 1},
                                 {.ellipsis = 1, .new_axis = 2, .shrink = 4});
  EXPECT_THAT(to.ShapeOf(y), ElementsAre(2, 3, 1));
  EXPECT_THAT(to.KnownInts(y), ElementsAre(1, 3, 5, 7, 9, 11));
}

TEST_F(Importing, CancelsTransposesAndMovesTheQuantisedAxis) {
  const ValueId x = to.Input({DType::kF32, Shape{1, 2, 3, 4}}, "x");
  EXPECT_EQ(ChannelsLast(to, ChannelsFirst(to, x)), x);
  const ValueId weights = QuantizedConstant({1, 2, 3, 4, 5, 6}, {2, 3}, {{1, 10}, {0, 0}, 0});
  const ValueId transposed = Transpose(to, weights, {1, 0});
  EXPECT_TRUE(to.IsConstant(transposed));
  EXPECT_THAT(to.KnownReals(RealValue(to, transposed)), ElementsAre(1, 40, 2, 50, 3, 60));
}

TEST_F(Importing, ReconcilesScalesThatDiffer) {
  const ValueId a = QuantizedConstant({2, 8}, {2}, {{0.5}, {0}});
  const ValueId b = QuantizedConstant({4, 4}, {2}, {{1}, {1}});
  const DeclaredType result = {DType::kI8, {}, Quantization{{0.25}, {0}}};
  EXPECT_THAT(to.KnownInts(Compute(to, Op::kMaximum, {a, b}, {}, result)), ElementsAre(12, 16));
  EXPECT_THAT(to.KnownInts(Compute(to, Op::kLess, {a, b}, {}, {DType::kBool})), ElementsAre(1, 0));
  EXPECT_THAT(to.KnownInts(Compute(to, Op::kSqrt, {a}, {}, result)), ElementsAre(4, 8));
  EXPECT_THAT(to.KnownInts(Clamped(to, b, -1, 1)), ElementsAre(2, 2));
}

TEST_F(Importing, RefusesABiasOfAnotherScale) {
  const ValueId x = QuantizedConstant({2}, {1, 1}, {{0.5}, {0}});
  const DeclaredType result = {DType::kI8, {}, Quantization{{0.25}, {0}}};
  const auto with_bias = [&](float scale) {
    const ValueId bias = QuantizedConstant({3}, {1}, {{scale}, {0}}, DType::kI32);
    return to.KnownInt(Compute(to, Op::kMatMul, {x, x, bias}, {}, result));
  };
  EXPECT_EQ(with_bias(0.25), 7);
  EXPECT_THAT([&] { with_bias(0.5); }, ThrowsMessage<Error>(HasSubstr("steps of 0.25")));
}

TEST(SamePadding, PutsTheOddCellAtTheEnd) {
  EXPECT_THAT(SamePads(Ints{6, 5}, Ints{3, 2}, {2, 1}, {1, 3}), ElementsAre(0, 1, 1, 2));
}

}  // namespace
}  // namespace lockstep::runtime
