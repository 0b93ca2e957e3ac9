// How the client carries what NNAPI lacks, and what it refuses.
#include "reference/converters/nnapi/graph_client.h"
#include "specs/types/scalars.h"
#include "tests/converters/nnapi/support.h"

namespace lockstep::nnapi {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Tensor Numbers(DType dtype, Shape shape, const std::vector<double>& numbers) {
  return MakeTensor({dtype, std::move(shape)}, numbers);
}

Graph OneNode(Op op, const std::vector<Tensor>& inputs, const Attributes& attributes = {}) {
  GraphBuilder builder;
  std::vector<ValueId> operands;
  operands.reserve(inputs.size());
  for (const Tensor& input : inputs) operands.push_back(builder.AddInput(input.type()));
  const std::vector<ValueId> results = builder.AddNode(op, operands, attributes);
  return std::move(builder).Build(results);
}

// The same in the plainest spelling and in the strangest.
std::vector<Tensor> OnLibrary(const Graph& graph, const std::vector<Tensor>& inputs) {
  static const client::Library kLibrary(NNAPI_LIBRARY);
  static const client::Device kDevice = client::ChooseDevice(kLibrary);
  std::vector<Tensor> plain = client::GraphClient(kLibrary, kDevice, graph, {}).Run(inputs);
  EXPECT_EQ(client::GraphClient(kLibrary, kDevice, graph, Spelling::All()).Run(inputs), plain);
  return plain;
}

std::vector<Tensor> OnLibrary(Op op, const std::vector<Tensor>& inputs,
                              const Attributes& attributes = {}) {
  return OnLibrary(OneNode(op, inputs, attributes), inputs);
}

TEST(NnapiClient, GivesIndicesAsI64AndRankZeroAsSuch) {
  const Tensor x = Numbers(DType::kF32, {4}, {1, 5, 5, 1});
  EXPECT_THAT(OnLibrary(Op::kArgMax, {x}, {{Attr::kAxis, 0}}),
              ElementsAre(Numbers(DType::kI64, {}, {1})));
  EXPECT_THAT(
      OnLibrary(Op::kTopK, {x}, {{Attr::kAxis, 0}, {Attr::kK, 3}}),
      ElementsAre(Numbers(DType::kF32, {3}, {5, 5, 1}), Numbers(DType::kI64, {3}, {1, 2, 0})));
}

TEST(NnapiClient, TransposesASliceWhoseOnlyAxisIsSpeltAsShrunk) {
  const Tensor x = Numbers(DType::kF32, {3}, {7, 8, 9});
  GraphBuilder builder;
  const ValueId one = builder.Add(Op::kSlice, {builder.AddInput(x.type())},
                                  {{Attr::kStarts, Ints{1}}, {Attr::kSizes, Ints{1}}});
  const ValueId y = builder.Add(Op::kTranspose, {one}, {{Attr::kPermutation, Ints{0}}});
  EXPECT_THAT(OnLibrary(std::move(builder).Build({y}), {x}),
              ElementsAre(Numbers(DType::kF32, {1}, {8})));
}

TEST(NnapiClient, SpellsOutNegativeIndices) {
  const std::vector inputs = {Numbers(DType::kU8, {3, 1}, {7, 8, 9}),
                              Numbers(DType::kI64, {}, {-1})};
  EXPECT_THAT(OnLibrary(Op::kGather, inputs, {{Attr::kAxis, 0}}),
              ElementsAre(Numbers(DType::kU8, {1}, {9})));
}

TEST(NnapiClient, CopiesOutputsThatNoOperationOfTheirOwnWrites) {
  const Tensor x = Numbers(DType::kF16, {1}, {2});
  const Tensor truth = Numbers(DType::kBool, {}, {1});
  GraphBuilder builder;
  builder.AddInput(truth.type());
  const ValueId input = builder.AddInput(x.type());
  const ValueId constant = builder.AddConstant(truth);
  const ValueId negated = builder.Add(Op::kNeg, {input});
  const Graph graph = std::move(builder).Build({input, constant, negated, negated});
  const Tensor y = Numbers(DType::kF16, {1}, {-2});
  EXPECT_THAT(OnLibrary(graph, {truth, x}), ElementsAre(x, truth, y, y));

  const Graph no_input = graph.WithOutputs({constant});
  EXPECT_EQ(client::WriteGraph(no_input, {}).model.inputs.size(), 1);
  EXPECT_THAT(OnLibrary(no_input, {truth, x}), ElementsAre(truth));
}

TEST(NnapiClient, NeverNarrowsAnI64Silently) {
  const Tensor wide = Numbers(DType::kI64, {1}, {0x1p32});
  EXPECT_THAT([&] { OnLibrary(Op::kReshape, {wide}, {{Attr::kShape, Ints{1, 1}}}); },
              ThrowsMessage<ExportError>(HasSubstr("no 64-bit integers")));
  GraphBuilder builder;
  const ValueId input = builder.AddInput(wide.type());
  const Graph identity = std::move(builder).Build({input});
  EXPECT_THAT([&] { OnLibrary(identity, {wide}); },
              ThrowsMessage<ExportError>(HasSubstr("the i64 value 4294967296")));
}

TEST(NnapiClient, ObjectsWhereNnapiMeansSomethingElse) {
  const auto holds = [](Op op, const Tensor& x, const Attributes& attributes = {}) {
    return CanLegalize(OneNode(op, {x}, attributes), client::NnapiDialect());
  };
  const Tensor words({DType::kI32, {2}});
  const Tensor floats({DType::kF32, {2}});
  EXPECT_TRUE(
      holds(Op::kCast, words, {{Attr::kTo, DType::kU8}, {Attr::kOverflow, Overflow::kSaturate}}));
  EXPECT_FALSE(
      holds(Op::kCast, words, {{Attr::kTo, DType::kU8}, {Attr::kOverflow, Overflow::kWrap}}));
  Attributes quantize = {{Attr::kTo, DType::kU8}, {Attr::kQuantization, Quantization{{1}, {0}}}};
  EXPECT_FALSE(holds(Op::kQuantize, floats, quantize));
  quantize.Set(Attr::kTies, Ties::kAway);
  EXPECT_TRUE(holds(Op::kQuantize, floats, quantize));
  EXPECT_FALSE(holds(Op::kNeg, Tensor({DType::kF32, {0, 2}})));
}

TEST(NnapiClient, NamesTheLibraryOrTheCallAtFault) {
  EXPECT_THAT([] { client::Library("absent.so"); },
              ThrowsMessage<Error>(HasSubstr("cannot load \"absent.so\"")));
  const client::Library library(NNAPI_LIBRARY);
  EXPECT_THAT([&] { client::Session(library, client::ChooseDevice(library), {}, {}); },
              ThrowsMessage<Error>(HasSubstr("ANeuralNetworksModel_finish gave BAD_DATA")));
  // Nothing but the ABI is exported.
  EXPECT_THAT([&] { library.Find("_ZTIN8lockstep5ErrorE"); },
              ThrowsMessage<Error>(HasSubstr("has no function")));
}

}  // namespace
}  // namespace lockstep::nnapi
