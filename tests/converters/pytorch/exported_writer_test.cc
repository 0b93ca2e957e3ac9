#include <gmock/gmock.h>

#include "harness/formats/format.h"

namespace lockstep {
namespace {

using enum DType;
using testing::ElementsAre;

const Format& Exported() { return FindFormat("pt2"); }

// Whether the file leaves it to PyTorch to convert the first operand of a product.
bool IsLeftToPromotion(const TensorType& first, const TensorType& second) {
  GraphBuilder builder;
  const ValueId x = builder.Add(Op::kCast, {builder.AddInput(first)}, {{Attr::kTo, second.dtype}});
  const ValueId y = builder.Add(Op::kMul, {x, builder.AddInput(second)});
  const Graph graph = std::move(builder).Build({y});
  const WrittenModel written = Exported().write(graph, Spelling{Respelling::kSynonyms});
  const Graph read = Exported().read(written.bytes, {}).graph;
  EXPECT_EQ(read.TypeOf(read.outputs().front()), graph.TypeOf(y));
  return written.operators.size() == 1;
}

TEST(ExportedWriter, LeavesACastToPromotionOnlyIfThatGivesTheSame) {
  EXPECT_TRUE(IsLeftToPromotion({kI64, {3}}, {kF32, {3}}));
  EXPECT_TRUE(IsLeftToPromotion({kBool, {3}}, {kI32, {}}));
  EXPECT_TRUE(IsLeftToPromotion({kF16, {3}}, {kF32, {3}}));
  EXPECT_FALSE(IsLeftToPromotion({kF64, {3}}, {kF32, {3}}));
  // The product would be f16, since a tensor with axes outranks one without.
  EXPECT_FALSE(IsLeftToPromotion({kF16, {3}}, {kF32, {}}));
  // The kernel would not round the integer to f16 first.
  EXPECT_FALSE(IsLeftToPromotion({kI32, {3}}, {kF16, {3}}));
}

Graph FlattenedSum(int64_t batch, int64_t length) {
  GraphBuilder builder;
  const ValueId x = builder.AddInput({kF32, {batch, length, 4}});
  const ValueId sum = builder.Add(Op::kAdd, {x, builder.AddInput({kF32, {length, 4}})});
  const ValueId y = builder.Add(Op::kReshape, {sum}, {{Attr::kShape, Ints{batch * length, 4}}});
  return std::move(builder).Build({y});
}

TEST(ExportedWriter, SizesOfOneNameShareASymbolAndOthersAreComputedFromThem) {
  Model model = FlattenedSum(2, 3);
  model.instances.append_range(std::array{FlattenedSum(5, 7), FlattenedSum(3, 11)});
  model.dimensions = {{"batch", "length", ""}, {"length", ""}};

  const runtime::Model read =
      Exported().read(Exported().write(model, {}).bytes, {.inputs = {{{6, 9, 4}}, {{9, 4}}}});

  const std::vector<std::string>& names = read.declared_inputs[0].dimensions;
  ASSERT_THAT(names, ElementsAre(testing::Ne(""), testing::Ne(""), ""));
  EXPECT_NE(names[0], names[1]);
  EXPECT_THAT(read.declared_inputs[1].dimensions, ElementsAre(names[1], ""));
  EXPECT_EQ(read.graph.TypeOf(read.graph.outputs().front()).shape, (Shape{54, 4}));
}

}  // namespace
}  // namespace lockstep
