#include "runtime_under_test/converters/common/narrowing.h"

#include <gmock/gmock.h>

#include "reference/evaluation/evaluate.h"
#include "specs/types/scalars.h"

namespace lockstep::runtime {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Graph AddingConstant(DType dtype, const Shape& shape, const std::vector<Scalar>& numbers) {
  GraphBuilder builder;
  const ValueId x = builder.AddInput({dtype, shape}, "x");
  const ValueId offsets = builder.AddConstant(MakeTensor({dtype, shape}, numbers), "offsets");
  const ValueId sum = builder.Add(Op::kAdd, {x, offsets});
  return std::move(builder).Build({sum});
}

// MindSpore Lite's converter reinterprets the bytes, and overruns those of a scalar.
TEST(Narrowing, ConvertsTheValuesOfConstants) {
  const auto narrowed = [](DType dtype, const Shape& shape, const std::vector<Scalar>& numbers) {
    return *Narrow(AddingConstant(dtype, shape, numbers)).graph.values()[1].constant;
  };
  EXPECT_THAT(narrowed(DType::kI64, {4}, {1, 2, 3, -4}).As<int32_t>(), ElementsAre(1, 2, 3, -4));
  EXPECT_THAT(narrowed(DType::kF64, {2}, {1, 2}).As<float>(), ElementsAre(1, 2));
  EXPECT_THAT(narrowed(DType::kF64, {}, {0.1}).As<float>(), ElementsAre(0.1F));
}

TEST(Narrowing, ListsWhatItNarrowed) {
  EXPECT_THAT(Narrow(AddingConstant(DType::kI64, {}, {1})).notes,
              ElementsAre(HasSubstr("input \"x\" from i64 to i32"),
                          HasSubstr("constant \"offsets\""), HasSubstr("of add")));
  EXPECT_THAT(Narrow(AddingConstant(DType::kF32, {}, {1})).notes, ElementsAre());
}

TEST(Narrowing, RefusesAnIntegerThatDoesNotFit) {
  EXPECT_THAT([] { Narrow(AddingConstant(DType::kI64, {2}, {0, 0x1p63L - 1})); },
              testing::ThrowsMessage<Error>(HasSubstr("\"offsets\" holds 9223372036854775807")));
  EXPECT_THAT([] { Narrow(AddingConstant(DType::kU64, {2}, {0x1p32L - 1, 0x1p32L})); },
              testing::ThrowsMessage<Error>(HasSubstr("\"offsets\" holds 4294967296")));
}

TEST(Narrowing, IsAllowedOnlyByAContractThatSaysSo) {
  const Contract narrowed = {{{Relaxation::Kind::kNarrowed, OpSet::All(), kAllDTypes}}};
  const auto allows = [](const Contract& contract, DType dtype, Scalar x, Scalar sum) {
    const Graph graph = AddingConstant(dtype, {}, {1});
    const std::array inputs = {MakeTensor({dtype}, std::vector{x})};
    return EvaluateGraph(graph, inputs, contract)
        .back()
        .Violations(MakeTensor({dtype}, std::vector{sum}))
        .empty();
  };
  EXPECT_TRUE(allows(narrowed, DType::kI64, 0x1p31L - 1, -0x1p31L));
  EXPECT_FALSE(allows(narrowed, DType::kI64, 0x1p31L - 1, 0x1p31L));
  EXPECT_FALSE(allows({}, DType::kI64, 0x1p31L - 1, -0x1p31L));
  EXPECT_TRUE(allows(narrowed, DType::kU64, 0x1p32L - 1, 0));
  EXPECT_FALSE(allows(narrowed, DType::kU64, 0x1p32L - 1, 1));
  EXPECT_FALSE(allows({}, DType::kU64, 0x1p32L - 1, 0));
  EXPECT_TRUE(allows(narrowed, DType::kF64, 0x1p24L, 0x1p24L));
  EXPECT_FALSE(allows(narrowed, DType::kF64, 0x1p24L, 0x1p24L + 4));
  EXPECT_FALSE(allows({}, DType::kF64, 0x1p24L, 0x1p24L));
}

}  // namespace
}  // namespace lockstep::runtime
