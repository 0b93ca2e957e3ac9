// What the formats' own runtimes demand of a file, and our reader would not miss.
#include "reference/converters/tflite/writer.h"

#include "reference/converters/common/constants.h"
#include "tests/converters/tflite/test_file.h"

namespace lockstep::tflite {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using enum DType;

Graph OneNode(Op op, const std::vector<TensorType>& types, Attributes attributes = {}) {
  GraphBuilder builder;
  std::vector<ValueId> inputs;
  inputs.reserve(types.size());
  for (const TensorType& type : types) inputs.push_back(builder.AddInput(type));
  const ValueId result = builder.Add(op, inputs, std::move(attributes));
  return std::move(builder).Build({result});
}

const wire::Model& ModelIn(const Bytes& bytes) { return *wire::GetModel(bytes.data()); }

TEST(TfliteWriter, FillsBothFieldsOfAnOperatorCode) {
  const auto code_of = [](const WrittenModel& written) {
    const wire::OperatorCode& entry = *ModelIn(written.bytes).operator_codes()->Get(0);
    return Ints{entry.short_code(), std::to_underlying(entry.code()), entry.version()};
  };
  const TensorType quantized = {kI8, {2}, Quantization{{1}, {0}}};
  EXPECT_THAT(code_of(WriteTflite(OneNode(Op::kMaximum, {quantized, quantized}))),
              ElementsAre(55, 55, 2));
  EXPECT_THAT(code_of(WriteTflite(OneNode(Op::kBroadcast, {{kF32}}, {{Attr::kShape, Ints{2}}}))),
              ElementsAre(127, 130, 2));
  EXPECT_THAT(code_of(WriteCircle(OneNode(Op::kRmsNorm, {{kF32, {1, 1, 2}}}, {{Attr::kAxis, 2}}))),
              ElementsAre(-6, -6, 1));
}

TEST(TfliteWriter, GivesEachOperatorTheVersionThatFirstTookItsInputs) {
  const auto version = [](Op op, const std::vector<TensorType>& types, Attributes attributes = {}) {
    const Bytes bytes = WriteTflite(OneNode(op, types, std::move(attributes))).bytes;
    const auto& codes = *ModelIn(bytes).operator_codes();
    return codes.Get(codes.size() - 1)->version();
  };
  const auto of_transpose = [&](DType dtype, int64_t rank) {
    return version(Op::kTranspose, {{dtype, Shape(rank, 2)}},
                   {{Attr::kPermutation, MovingAxis(rank, 0, 1)}});
  };
  EXPECT_EQ(of_transpose(kF32, 4), 1);
  EXPECT_EQ(of_transpose(kF32, 5), 4);
  EXPECT_EQ(of_transpose(kF32, 6), 6);
  EXPECT_EQ(of_transpose(kF32, 7), 8);
  EXPECT_EQ(of_transpose(kBF16, 2), 8);
  EXPECT_EQ(of_transpose(kF16, 2), 9);

  const TensorType halves = {kF16, {2}};
  EXPECT_EQ(version(Op::kConcat, {halves, halves}, {{Attr::kAxis, 0}}), 6);
  EXPECT_EQ(version(Op::kSlice, {halves}, {{Attr::kStarts, Ints{0}}, {Attr::kSizes, Ints{1}}}), 8);
  EXPECT_EQ(version(Op::kBroadcast, {halves}, {{Attr::kShape, Ints{2, 2}}}), 5);
  EXPECT_EQ(version(Op::kDequantize, {{kU4, {2}, Quantization{{1}, {0}}}}), 8);
  EXPECT_EQ(version(Op::kCast, {{kI4, {2}}}, {{Attr::kTo, kF32}}), 6);
  EXPECT_EQ(version(Op::kSub, {{kF32, {2}}, {kF32, Shape(5, 2)}}), 3);

  const TensorType row = {kF32, {1, 2}};
  const TensorType one_scale = {kI8, {2, 2}, Quantization{{1}, {0}}};
  const Attribute hybrid = {Attr::kDynamicRange, true};
  EXPECT_EQ(version(Op::kMatMul, {row, one_scale}, {hybrid}), 3);
  EXPECT_EQ(version(Op::kMatMul, {row, one_scale}, {hybrid, {Attr::kAsymmetric, true}}), 9);
  EXPECT_EQ(version(Op::kMatMul, {row, {kI8, {2, 2}, Quantization{{1, 2}, {0, 0}, 1}}}, {hybrid}),
            12);
}

TEST(TfliteWriter, AlignsConstantsWithinTheFlatbufferAndAfterIt) {
  const Graph graph = OneNode(Op::kConv, {{kF32, {1, 3, 2, 2}}, {kF32, {5, 3, 1, 1}}});
  for (Spelling spelling : {Spelling(), Spelling{Respelling::kOtherStorage}}) {
    const Bytes bytes = WriteTflite(graph, spelling).bytes;
    const auto& buffers = *ModelIn(bytes).buffers();
    ASSERT_GT(buffers.size(), 2);
    for (uint32_t i = 1; i < buffers.size(); ++i) {
      ASSERT_EQ(buffers[i]->data() != nullptr, spelling.empty());
      const uint64_t offset = spelling.empty() ? buffers[i]->data()->data() -
                                                     reinterpret_cast<const uint8_t*>(bytes.data())
                                               : buffers[i]->offset();
      EXPECT_EQ(offset % 16, 0);
    }
  }
}

TEST(TfliteWriter, GivesAnEmptyConstantABufferWithData) {
  const Bytes bytes =
      WriteCircle(OneNode(Op::kReshape, {{kF32, {1}}}, {{Attr::kShape, Ints{}}})).bytes;
  const wire::SubGraph& subgraph = *ModelIn(bytes).subgraphs()->Get(0);
  const wire::Tensor& shape =
      *subgraph.tensors()->Get(subgraph.operators()->Get(0)->inputs()->Get(1));
  EXPECT_NE(ModelIn(bytes).buffers()->Get(shape.buffer())->data(), nullptr);
}

TEST(TfliteWriter, QuantisesAProbabilityNativelyOnlyAtTheFixedScale) {
  const auto operators = [](const Quantization& result) {
    return WriteTflite(OneNode(Op::kSigmoid, {{kI8, {2}, Quantization{{1}, {0}}}},
                               {{Attr::kQuantization, result}}))
        .operators;
  };
  EXPECT_THAT(operators({{1.0F / 256}, {-128}}), ElementsAre("LOGISTIC"));
  EXPECT_THAT(operators({{1.0F / 255}, {-128}}), ElementsAre("DEQUANTIZE", "LOGISTIC", "QUANTIZE"));
}

TEST(TfliteWriter, GivesSixteenBitProductsAWideBiasInTheirSteps) {
  const Graph graph = OneNode(
      Op::kMatMul,
      {{kI16, {1, 3}, Quantization{{0.5}, {0}}}, {kI8, {3, 2}, Quantization{{2, 8}, {0, 0}, 1}}},
      {{Attr::kQuantization, Quantization{{1}, {0}}}});
  const Bytes bytes = WriteTflite(graph).bytes;
  const wire::SubGraph& subgraph = *ModelIn(bytes).subgraphs()->Get(0);
  const wire::Tensor& bias =
      *subgraph.tensors()->Get(subgraph.operators()->Get(1)->inputs()->Get(2));
  const auto& scales = *bias.quantization()->scale();
  EXPECT_EQ(bias.type(), wire::TensorType::INT64);
  EXPECT_THAT(Numbers(scales.begin(), scales.end()), ElementsAre(1, 4));
}

TEST(TfliteWriter, SpellsOutAClampWhoseActivationWouldRoundATie) {
  const auto operators = [](float scale) {
    const TensorType type = {kI8, {}, Quantization{{scale}, {0}}};
    GraphBuilder builder;
    const auto bound = [&](double stored) {
      return builder.AddConstant(MakeTensor(type, std::vector{stored}));
    };
    const ValueId y = builder.Add(Op::kClamp, {builder.AddInput(type), bound(-1), bound(1)});
    return WriteTflite(std::move(builder).Build({y})).operators;
  };
  EXPECT_THAT(operators(1.5), ElementsAre("RELU_N1_TO_1"));
  EXPECT_THAT(operators(2), testing::UnorderedElementsAre("MAXIMUM", "MINIMUM"));
}

TEST(TfliteWriter, SpellsOutTiesToEven) {
  const Graph graph = OneNode(Op::kQuantize, {{kF32, {3}}},
                              {{Attr::kTo, kI8}, {Attr::kQuantization, Quantization{{2}, {1}}}});
  EXPECT_THAT(FirstOutput(ReadAs(kTflite, WriteTflite(graph).bytes).graph, {{1, 3, -5}}),
              ElementsAre(1, 3, -1));
}

TEST(TfliteWriter, NeverHandsAKernelANegativeIndex) {
  EXPECT_THAT(WriteTflite(OneNode(Op::kGather, {{kF32, {3}}, {kI32, {2, 1}}}, {{Attr::kAxis, 0}}))
                  .operators,
              ElementsAre("FLOOR_MOD", "GATHER"));
  GraphBuilder builder;
  const ValueId x = builder.AddInput({kF32, {3}});
  const ValueId y = builder.Add(Op::kGather, {x, builder.AddConstant(IntegerTensor({-1, 0}, kI32))},
                                {{Attr::kAxis, 0}});
  const Graph read = ReadAs(kTflite, WriteTflite(std::move(builder).Build({y})).bytes).graph;
  EXPECT_EQ(read.values()[read.nodes()[0].operands[1]].constant, IntegerTensor({2, 0}, kI32));
}

TEST(TfliteWriter, SpellsOutANormWhoseEpsilonWouldCountAsMissing) {
  const auto operators = [](double epsilon) {
    return WriteCircle(OneNode(Op::kRmsNorm, {{kF32, {1, 2, 3}}},
                               {{Attr::kAxis, 2}, {Attr::kEpsilon, epsilon}}),
                       {{}, {Workaround::kZeroEpsilon}})
        .operators;
  };
  EXPECT_THAT(operators(0.5), ElementsAre("RMS_NORM"));
  EXPECT_THAT(operators(0), testing::Not(testing::Contains("RMS_NORM")));
}

TEST(TfliteWriter, SaysWhyItCannotHoldANode) {
  const TensorType wide = {kI16, {2}, Quantization{{1}, {3}}};
  EXPECT_THAT(
      [&] {
        WriteTflite(OneNode(Op::kAdd, {wide, wide}, {{Attr::kQuantization, wide.quantization}}));
      },
      ThrowsMessage<ExportError>(HasSubstr("ADD takes no i16 with a zero point")));
  EXPECT_THAT([] { WriteCircle(OneNode(Op::kExp, {{kF64, {2}}})); },
              ThrowsMessage<ExportError>(HasSubstr("EXP takes no f64")));
}

}  // namespace
}  // namespace lockstep::tflite
