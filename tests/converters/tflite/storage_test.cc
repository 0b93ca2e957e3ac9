// How tensors, constants and operator codes are stored.
#include "reference/converters/tflite/writer.h"
#include "specs/types/scalars.h"
#include "tests/converters/tflite/test_file.h"

namespace lockstep::tflite {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using enum DType;

Graph Giving(const Tensor& constant) {
  GraphBuilder builder;
  const ValueId id = builder.AddConstant(constant, "kept");
  return std::move(builder).Build({id});
}

// ONE cannot clone an f16 or f64 constant, and its exporter merges 0 with -0.
TEST(TfliteStorage, ConstantsOfEveryDTypeSurviveACopyAndBothFormats) {
  for (DType dtype : (kAllDTypes - kLowBit).Members()) {
    for (const Shape& shape : {Shape{}, Shape{0, 2}, Shape{3, 1}}) {
      const TensorType type = {dtype, shape};
      Numbers numbers = {1, HasFloatScalars(dtype) ? -0.0 : 0, 1, 0, 1, 1};
      numbers.resize(type.scalar_count());
      const Tensor constant = MakeTensor(type, numbers);
      for (Spelling storage : {Spelling{Respelling::kInPlace},
                               Spelling{Respelling::kInPlace, Respelling::kOtherStorage}}) {
        const Graph circle = ReadAs(kCircle, WriteCircle(Giving(constant), storage).bytes).graph;
        const Graph graph = ReadAs(kTflite, WriteTflite(Graph(circle), storage).bytes).graph;
        const Value& value = graph.values()[graph.outputs().front()];
        EXPECT_EQ(value.constant, constant) << ToString(type);
        EXPECT_EQ(value.name, "kept");
      }
    }
  }
}

TEST(TfliteStorage, StringsAreRefusedByName) {
  TestFile file = {&kCircle};
  file.Add(Code::RESHAPE, {file.Constant({kU8, {1}}, {0})}, {kU8, {1}});
  file.last().tensors[0].type_code = wire::TensorType::STRING;
  EXPECT_EQ(file.Refusal(), "unsupported: STRING tensors");
}

TEST(TfliteStorage, FourBitElementsStartInTheLowHalf) {
  TestFile file;
  const int32_t packed = file.Constant({kI4, {3}}, {0, 0, 0});
  file.last().tensors[packed].data = {std::byte{0xe1}, std::byte{0x03}};
  file.Add(Code::CAST, {packed}, {kF32, {3}});
  EXPECT_THAT(file.Run(), ElementsAre(1, -2, 3));
}

TEST(TfliteStorage, EachFormatHasItsOwnCodeForU4) {
  const auto refusal = [](const Variant& variant, int8_t code) {
    TestFile file = {&variant};
    file.Add(Code::DEQUANTIZE, {file.Constant({kU4, {1}, Quantization{{2}, {1}}}, {15})},
             {kF32, {1}});
    file.last().tensors[0].type_code = static_cast<wire::TensorType>(code);
    if (file.Refusal().empty()) {
      EXPECT_THAT(file.Run(), ElementsAre(28));
    }
    return file.Refusal();
  };
  EXPECT_EQ(refusal(kTflite, 20), "");
  EXPECT_EQ(refusal(kCircle, -1), "");
  EXPECT_EQ(refusal(kTflite, -1), "unsupported: tensor type -1");
  EXPECT_EQ(refusal(kCircle, 20), "unsupported: tensor type 20");
}

// TFLite's rule, the larger of the two fields, would make this an ADD.
TEST(TfliteStorage, AnOldCircleFileKeepsItsNegativeCodes) {
  TestFile file = {.variant = &kCircle, .short_codes_only = true};
  file.Add(Code::INSTANCE_NORM,
           {file.Input({kF32, {1, 1, 2, 1}}), file.Constant({kF32, {1}}, {2}),
            file.Constant({kF32, {1}}, {10})},
           {kF32, {1, 1, 2, 1}});
  EXPECT_THAT(file.Run({{1, 3}}), ElementsAre(8, 12));
  file.variant = &kTflite;
  EXPECT_EQ(file.Refusal(), "unsupported: operator code -2");
}

TEST(TfliteStorage, OpenSizesTakeTheirPlaceholdersUnlessOthersAreGiven) {
  TestFile file;
  file.Add(Code::NEG, {file.Input({kF32, {1, 2}})}, {kF32, {1, 2}});
  for (TestFile::Entry& entry : file.last().tensors) entry.signature = {-1, 2};
  const auto result = [&](const runtime::ReadOptions& options) {
    const Graph graph = file.Read(options).graph;
    return graph.TypeOf(graph.outputs().front()).shape;
  };
  EXPECT_THAT(result({}), ElementsAre(1, 2));
  EXPECT_THAT(result({{{{5, 2}}}}), ElementsAre(5, 2));
  EXPECT_THROW(result({{{{5, 3}}}}), Error);
}

TEST(TfliteStorage, WeightsForFloatsMayBeHalvesOrQuantised) {
  const auto layer = [](const TensorType& weights, const Numbers& stored) {
    TestFile file;
    file.Add(Code::FULLY_CONNECTED,
             {file.Input({kF32, {1, 2}}), file.Constant(weights, stored), -1}, {kF32, {1, 2}});
    return file;
  };
  EXPECT_THAT(layer({kF16, {2, 2}}, {0.5, 1, 6, -8}).Run({{1, 10}}), ElementsAre(10.5, -74));
  const TestFile hybrid = layer({kI4, {2, 2}, Quantization{{0.5, 2}, {0, 0}, 0}}, {1, 2, 3, -4});
  EXPECT_THAT(hybrid.Run({{1, 10}}), ElementsAre(10.5, -74));
}

TEST(TfliteStorage, SparseWeightsAreFilledIn) {
  const Tensor weights = MakeTensor<double>({kF32, {2, 3}}, {0, 0, 2, 0, -0.0, 3});
  GraphBuilder builder;
  const ValueId y =
      builder.Add(Op::kMatMul, {builder.AddInput({kF32, {1, 2}}), builder.AddConstant(weights)});
  const WrittenModel file =
      WriteTflite(std::move(builder).Build({y}),
                  Spelling{Respelling::kOtherStorage, Respelling::kRareSynonyms});
  EXPECT_THAT(file.operators, ElementsAre("DENSIFY", "FULLY_CONNECTED"));
  EXPECT_THAT(FirstOutput(ReadAs(kTflite, file.bytes).graph, {{1, 10}}), ElementsAre(0, 0, 32));
}

TEST(TfliteStorage, EachBlockOfWeightsHasItsScale) {
  GraphBuilder builder;
  const ValueId y = builder.Add(Op::kBlockMatMul,
                                {builder.AddInput({kF32, {1, 64}}),
                                 builder.AddConstant(MakeTensor({kI4, {1, 64}}, Numbers(64, -3))),
                                 builder.AddConstant(MakeTensor({kF32, {1, 2}}, Numbers{0.5, 4}))},
                                {{Attr::kBlockSize, 32}, {Attr::kRoundsData, true}});
  const Graph graph = std::move(builder).Build({y});
  for (const auto& [variant, file] :
       {std::pair(&kTflite, WriteTflite(graph, {})), {&kCircle, WriteCircle(graph, {})}}) {
    EXPECT_THAT(file.operators, ElementsAre("FULLY_CONNECTED"));
    EXPECT_THAT(FirstOutput(ReadAs(*variant, file.bytes).graph, {Numbers(64, 1)}),
                ElementsAre(-432));
  }
}

TEST(TfliteStorage, ACompositeIsItsDecomposition) {
  TestFile file;
  file.Add(Code::STABLEHLO_COMPOSITE, {file.Input({kF32, {2}})}, {kF32, {2}});
  EXPECT_THAT(file.Refusal(), HasSubstr("nest past the limit"));
  file.last().steps[0].subgraph = 1;
  file.subgraphs.emplace_back();
  file.Add(Code::SQUARE, {file.Input({kF32, {2}})}, {kF32, {2}});
  EXPECT_THAT(file.Run({{3, -4}}), ElementsAre(9, 16));
  file.last().steps[0].code = Code::SKIP_GRAM;
  EXPECT_EQ(file.Refusal(), "unsupported: SKIP_GRAM");
}

}  // namespace
}  // namespace lockstep::tflite
