// What the real loader and kernels demand of a file, which a round trip cannot tell.
#include "reference/converters/mslite/writer.h"

#include <set>

#include "tests/converters/mslite/model_file.h"

namespace lockstep::mslite_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class MsliteWriter : public testing::Test {
 protected:
  const msl::MetaGraph& Write(const std::vector<ValueId>& outputs, Spelling spelling = {}) {
    written = WriteMindSporeLite(GraphBuilder(b).Build(outputs), spelling);
    return *msl::GetMetaGraph(written.bytes.data());
  }
  const msl::Tensor& Operand(uint32_t node, uint32_t i) const {
    const msl::MetaGraph& file = *msl::GetMetaGraph(written.bytes.data());
    return *file.tensors()->Get(file.nodes()->Get(node)->inputs()->Get(i));
  }
  Numbers RoundTrip(const Numbers& input) const {
    return ReadScalars<double>(
        RunGraph(runtime::ReadMindSporeLite(written.bytes).graph, {input})[0]);
  }

  GraphBuilder b;
  WrittenModel written;
};

TEST_F(MsliteWriter, OutputsAreDistinctComputedTensorsOfTheSubgraph) {
  const ValueId x = b.AddInput({DType::kF32, {2}});
  const ValueId y = b.Add(Op::kAbs, {x});
  const msl::MetaGraph& file = Write({x, y, y, b.AddConstant(Tensor({DType::kU8, {}}))});
  EXPECT_TRUE(msl::MetaGraphBufferHasIdentifier(written.bytes.data()));
  std::set<uint32_t> interface(file.outputs()->begin(), file.outputs()->end());
  interface.insert(file.inputs()->Get(0));
  EXPECT_EQ(interface.size(), 5);
  for (uint32_t index : interface) {
    EXPECT_EQ(file.tensors()->Get(index)->node_type(), msl::NodeType::Computed);
    EXPECT_EQ(file.tensors()->Get(index)->data(), nullptr);
  }
  EXPECT_EQ(file.subgraphs()->Get(0)->tensors()->size(), file.tensors()->size());
}

TEST_F(MsliteWriter, RefusesAModelWithoutInputs) {
  const ValueId constant = b.AddConstant(Tensor({DType::kF32, {2}}));
  EXPECT_THAT([&] { Write({constant}); }, ThrowsMessage<ExportError>(HasSubstr("without inputs")));
}

TEST_F(MsliteWriter, NamesEachNodeAndDTypeThatItCannotHold) {
  const ValueId angle = b.Add(Op::kAtan, {b.AddInput({DType::kF32, {2}})});
  const ValueId wide = b.AddInput({DType::kF64, {2}});
  const auto write = [&] { Write({angle, wide}); };
  EXPECT_THAT(write,
              ThrowsMessage<ExportError>(testing::AllOf(HasSubstr("atan"), HasSubstr("f64"))));
}

TEST_F(MsliteWriter, ASumThatIsTooFineForFixedPointIsComputedInFloats) {
  const ValueId x = b.AddInput({DType::kI8, {1}, Quantization{{0x1p-30F}, {0}}});
  const ValueId zero = b.AddConstant(Tensor({DType::kI8, {1}, Quantization{{1}, {0}}}));
  const Attributes finer = {{Attr::kQuantization, Quantization{{0x1p-32F}, {0}}}};
  for (Op op : {Op::kAdd, Op::kSub}) {
    Write({b.Add(op, {x, zero}, finer)});
    EXPECT_THAT(RoundTrip({3}), ElementsAre(12));
  }
}

TEST_F(MsliteWriter, FourBitWeightsStayQuantizedAndPacked) {
  const ValueId weights = b.AddConstant(
      MakeTensor({DType::kI4, {2, 2}, Quantization{{1, 2}, {0, 0}, 1}}, Numbers{-8, 7, 0, 1}));
  const msl::MetaGraph& file = Write(
      {b.Add(Op::kMatMul, {b.AddInput({DType::kF32, {1, 2}}), b.Add(Op::kDequantize, {weights})})});
  ASSERT_THAT(written.operators, ElementsAre("MatMulFusion"));
  EXPECT_EQ(file.nodes()->Get(0)->quant_type(), msl::QuantType::Weights);
  EXPECT_THAT(std::vector(std::from_range, *Operand(0, 1).data()), ElementsAre(0xF0, 0x98));
  EXPECT_EQ(Operand(0, 1).quant_params()->Get(0)->bits(), 4);
  EXPECT_THAT(RoundTrip({1, 1}), ElementsAre(-8, 16));
}

TEST_F(MsliteWriter, WeightsWhoseAxisTheReleaseWouldMisreadAreStoredAsFloats) {
  const ValueId weights = b.AddConstant(MakeTensor(
      {DType::kI8, {2, 2, 1, 1}, Quantization{{1, 10}, {0, 0}, 0}}, Numbers{1, 1, 1, 1}));
  const ValueId y = b.Add(Op::kConvTranspose, {b.AddInput({DType::kF32, {1, 2, 1, 1}}),
                                               b.Add(Op::kDequantize, {weights})});
  for (bool old : {false, true}) {
    Write({y}, old ? Spelling{Respelling::kOlderVersion} : Spelling());
    const uint32_t position =
        std::ranges::find(written.operators, "Conv2dTransposeFusion") - written.operators.begin();
    EXPECT_EQ(Operand(position, 1).data_type(), old ? msl::TypeId::Float32 : msl::TypeId::Int8);
    EXPECT_THAT(RoundTrip({1, 1}), ElementsAre(2, 20));
  }
}

TEST_F(MsliteWriter, DataIsAlignedForI64UnlessTheSpellingSaysOtherwise) {
  const ValueId indices = b.AddConstant(MakeTensor({DType::kI64, {1}}, Numbers{1}));
  const ValueId y =
      b.Add(Op::kGather, {b.AddInput({DType::kF32, {2}}), indices}, {{Attr::kAxis, 0}});
  for (bool other : {false, true}) {
    Write({y}, other ? Spelling{Respelling::kOtherStorage} : Spelling());
    const auto* data = reinterpret_cast<const std::byte*>(Operand(0, 1).data()->data());
    EXPECT_EQ((data - written.bytes.data()) % 8, other ? 4 : 0);
    EXPECT_THAT(RoundTrip({5, 7}), ElementsAre(7));
  }
}

TEST_F(MsliteWriter, QuantizedBiasCountsInTheProductsSteps) {
  const ValueId x = b.AddInput({DType::kI8, {1, 1}, Quantization{{0.5F}, {0}}});
  const ValueId weights =
      b.AddConstant(Tensor({DType::kI8, {1, 2}, Quantization{{2, 8}, {0, 0}, 1}}));
  const ValueId bias = b.AddConstant(Tensor({DType::kI32, {2}}));
  const msl::MetaGraph& file = Write(
      {b.Add(Op::kMatMul, {x, weights, bias}, {{Attr::kQuantization, Quantization{{1}, {0}}}})});
  EXPECT_EQ(file.nodes()->Get(0)->quant_type(), msl::QuantType::Full);
  EXPECT_EQ(Operand(0, 2).quant_params()->Get(1)->scale(), 4);
}

TEST_F(MsliteWriter, EvenTiesAreSpelledOut) {
  Write({b.Add(Op::kQuantize, {b.AddInput({DType::kF32, {3}})},
               {{Attr::kTo, DType::kI8}, {Attr::kQuantization, Quantization{{2}, {0}}}})});
  EXPECT_THAT(RoundTrip({1, 3, -5}), ElementsAre(0, 2, -2));
}

TEST_F(MsliteWriter, IndicesOfGatherNdAreMadePositive) {
  Write({b.Add(Op::kGatherNd, {b.AddInput({DType::kF32, {3}}),
                               b.AddConstant(MakeTensor({DType::kI32, {1, 1}}, Numbers{-1}))})});
  EXPECT_THAT(written.operators, ElementsAre("FloorMod", "GatherNd"));
  EXPECT_THAT(RoundTrip({1, 2, 3}), ElementsAre(3));
}

// The first pool's result is transposed to NCHW, and the runtime hands that label on through the
// reshape and through a transpose that is not the one back.
TEST_F(MsliteWriter, PoolNeverGetsAnInputThatIsLabelledNchw) {
  const Attributes window = {{Attr::kKernel, Ints{1, 1}}};
  ValueId x = b.Add(Op::kMaxPool, {b.AddInput({DType::kF32, {1, 2, 2, 1}})}, window);
  x = b.Add(Op::kReshape, {x}, {{Attr::kShape, Ints{1, 2, 1, 2}}});
  x = b.Add(Op::kTranspose, {x}, {{Attr::kPermutation, Ints{0, 1, 3, 2}}});
  Write({b.Add(Op::kAvgPool, {x}, window)});
  const auto pool =
      std::ranges::find(written.operators, "AvgPoolFusion") - written.operators.begin();
  EXPECT_EQ(Operand(pool - 3, 0).layout(), msl::Layout::NCHW);
  EXPECT_EQ(Operand(pool, 0).layout(), msl::Layout::NHWC);
  EXPECT_THAT(RoundTrip({1, 2, 3, 4}), ElementsAre(1, 2, 3, 4));
}

TEST_F(MsliteWriter, PReluAndComputedWeightsAreLabelledNhwc) {
  const ValueId x = b.AddInput({DType::kF32, {1, 2, 2, 2}});
  const ValueId image = b.Add(Op::kMaxPool, {x}, {{Attr::kKernel, Ints{1, 1}}});
  const ValueId slope = b.AddConstant(Tensor({DType::kF32, {1}}));
  const auto layout = [&](std::string_view name, uint32_t i) {
    return Operand(std::ranges::find(written.operators, name) - written.operators.begin(), i)
        .layout();
  };
  Write({b.Add(Op::kPrelu, {image, slope})});
  EXPECT_EQ(layout("PReLUFusion", 0), msl::Layout::NHWC);
  Write({b.Add(Op::kConvTranspose, {x, b.Add(Op::kConcat, {image, image}, {{Attr::kAxis, 0}})})});
  EXPECT_EQ(layout("Conv2dTransposeFusion", 1), msl::Layout::NHWC);
}

}  // namespace
}  // namespace lockstep::mslite_test
