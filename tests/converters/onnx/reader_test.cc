// What the reader makes of valid models, where the round trip or ONNX's own vectors cannot tell.
#include <cmath>
#include <numbers>

#include "reference/evaluation/evaluate.h"
#include "specs/io/files.h"
#include "specs/ops/contract.h"
#include "tests/converters/onnx/models.h"

namespace lockstep {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(OnnxReader, ACastHasItsDestinationsTypeAndSize) {
  const Graph graph = ReadText("(uint8[2] x) => (float[2] y) { y = Cast<to = 1>(x) }").graph;
  const std::vector inputs = {MakeTensor<double>({DType::kU8, {2}}, {1, 2})};
  const Tensor y = runtime::Plan(graph).Run(inputs).front();
  EXPECT_EQ(y, MakeTensor<double>({DType::kF32, {2}}, {1, 2}));
  EXPECT_EQ(y.bytes().size(), 8);
}

TEST(OnnxReader, KeepsAll64BitsOfConstantsAndScalars) {
  EXPECT_THAT(Computed("() => (int64[3] y) <int64[3] y = {1, 2, 9223372036854775807}> {}"),
              ElementsAre(1, 2, 0x1p63L - 1));
  EXPECT_THAT(Computed("() => (double y) <double y = {0.1}> {}"), ElementsAre(0.1));
}

TEST(OnnxReader, RoundsTiesToEven) {
  EXPECT_THAT(Computed("() => (double[3] y) <double[3] x = {0.5, 1.5, -2.5}> { y = Round(x) }"),
              ElementsAre(0, 2, -2));
}

TEST(OnnxReader, RaisesIntegersToExactPowers) {
  EXPECT_THAT(Computed(R"(() => (int64[5] y)
      <int64[5] a = {3, -1, 2, -1, 0}, int64[5] b = {39, 1001, -1, -2, 256}> { y = Pow(a, b) })"),
              ElementsAre(4052555153018976267, -1, 0, 1, 0));
}

TEST(OnnxReader, ABackwardSliceFromBeforeTheStartTakesTheFirstElement) {
  EXPECT_THAT(Computed(R"(() => (float[1] y) <float[3] x = {7, 8, 9}, int64[1] far = {-100},
      int64[1] axis = {0}, int64[1] step = {-1}> { y = Slice(x, far, far, axis, step) })"),
              ElementsAre(7));
}

TEST(OnnxReader, AFunctionOfOnnxNeedNotGiveItsOptionalOutput) {
  EXPECT_THAT(Computed(R"(() => (float y) <float[1, 2] x = {3, 3}, int64[1] label = {1}>
      { y = SoftmaxCrossEntropyLoss(x, label) })"),
              ElementsAre(testing::ResultOf([](Scalar y) { return static_cast<float>(y); },
                                            testing::FloatEq(std::numbers::ln2_v<float>))));
}

TEST(OnnxReader, APadMayRepeatItsAxisSeveralTimes) {
  const auto padded = [](std::string_view mode) {
    return Computed(
        StrFormat(R"(() => (float[9] y) <float[3] x = {{1, 2, 3}}, int64[2] p = {{5, 1}}>
        {{ y = Pad<mode = "{}">(x, p) }})",
                  mode));
  };
  EXPECT_THAT(padded("wrap"), ElementsAre(2, 3, 1, 2, 3, 1, 2, 3, 1));
  EXPECT_THAT(padded("reflect"), ElementsAre(2, 1, 2, 3, 2, 1, 2, 3, 2));
}

TEST(OnnxReader, APoolWhoseSamePaddingWouldMoveItsWindowsIsRefused) {
  const auto pooled = [](int stride) {
    return Computed(StrFormat(R"(() => (float[1, 1, 2] y) <float[1, 1, 6] x = {{1, 2, 3, 4, 5, 6}}>
        {{ y = MaxPool<auto_pad = "SAME_UPPER", kernel_shape = [1], strides = [{}]>(x) }})",
                              stride));
  };
  EXPECT_THAT(pooled(4), ElementsAre(1, 5));
  EXPECT_THAT([&] { pooled(3); }, FailsWith("a padding of -2"));
}

TEST(OnnxReader, AnEvenResponseWindowReachesUpTheChannels) {
  const auto y = Computed(R"(() => (float[1, 2, 1] y) <float[1, 2, 1] x = {1, 2}>
      { y = LRN<size = 2, alpha = 2.0, beta = 1.0, bias = 1.0>(x) })");
  EXPECT_NEAR(y[0], 1.0 / (1 + 1 + 4), 1e-6);
  EXPECT_NEAR(y[1], 2.0 / (1 + 4), 1e-6);
}

TEST(OnnxReader, AScaleIsTheFractionThatItWasRoundedFrom) {
  EXPECT_THAT(Computed(R"(() => (float[2] y) <float[6] x = {0, 1, 2, 3, 4, 5},
      float[1] s = {0.33333334}> { y = Resize<nearest_mode = "floor",
      coordinate_transformation_mode = "asymmetric">(x, , s) })"),
              ElementsAre(0, 3));
}

TEST(OnnxReader, ReadsTheOperatorsOfOldOpsets) {
  const std::string head = "() => (float[?, ?] y) <float[1, 4] x = {1, 2, 3, 4}> ";
  EXPECT_THAT(Computed(head + "{ y = Clip<min = 2.0, max = 3.0>(x) }", 7), ElementsAre(2, 2, 3, 3));
  EXPECT_THAT(Computed(head + "{ y = Pad<pads = [0, 1, 0, -2], value = 9.0>(x) }", 7),
              ElementsAre(9, 1, 2));
  EXPECT_THAT(Computed(head + "{ y = Slice<starts = [1], ends = [-1], axes = [1]>(x) }", 9),
              ElementsAre(2, 3));
  EXPECT_THAT(Computed(head + "{ y, i = TopK<k = 2>(x) }", 9), ElementsAre(4, 3));
  EXPECT_THAT(Computed(head + "{ y = Upsample<scales = [1.0, 1.5]>(x) }", 7),
              ElementsAre(1, 1, 2, 3, 3, 4));
  EXPECT_THAT(Computed(head + "{ s = Constant<value = float[2] {1, 0.6}>() y = Resize(x, s) }", 10),
              ElementsAre(1, 3));
}

TEST(OnnxReader, SoftmaxTookInAllLaterAxesBeforeOpset13) {
  const std::string graph =
      "() => (float[1, 2, 2] y) <float[1, 2, 2] x = {1, 1, 1, 1}> { y = Softmax<axis = 1>(x) }";
  EXPECT_THAT(Computed(graph, 12), testing::Each(0.25));
  EXPECT_THAT(Computed(graph, 13), testing::Each(0.5));
}

TEST(OnnxReader, GroupNormalizationHadAScaleForEachGroupInOpset18) {
  EXPECT_THAT(Computed(R"(() => (float[1, 4, 1] y) <float[1, 4, 1] x = {-1, 1, -1, 1},
      float[2] s = {2, 3}, float[2] b = {0, 10}>
      { y = GroupNormalization<num_groups = 2, epsilon = 0.0>(x, s, b) })",
                       18),
              ElementsAre(-2, 2, 7, 13));
}

TEST(OnnxReader, QuantisedProductsRoundTiesToEvenAndNotInFixedPoint) {
  const std::string graph = R"(() => (int8[1, 4] y) <int8[1, 1] a = {1},
      int8[1, 4] b = {1, 3, 5, -1}, float one = {1}, float two = {2}, int8 z = {0}>
      { y = QLinearMatMul(a, one, z, b, one, z, two, z) })";
  EXPECT_THAT(Computed(graph), ElementsAre(0, 2, 2, 0));
  const Graph read = ReadText(graph).graph;
  for (const Node& node : read.nodes()) {
    EXPECT_FALSE(kFixedPointOps.contains(node.op) && ComputesQuantized(node));
  }
}

TEST(OnnxReader, ScalesThatAreInputsNeedNoValues) {
  const runtime::Model model =
      ReadText("(int8[2] x, float s, int8 z) => (float[2] y) { y = DequantizeLinear(x, s, z) }");
  const std::vector inputs = {MakeTensor<double>({DType::kI8, {2}}, {-128, 127}),
                              MakeTensor<double>({DType::kF32, {}}, {0.5}),
                              MakeTensor<double>({DType::kI8, {}}, {127})};
  EXPECT_THAT(ReadScalars(runtime::Plan(model.graph).Run(inputs)[0]), ElementsAre(-127.5, 0));
}

TEST(OnnxReader, ArithmeticOnShapesNeedsNoValuesAndLeavesNoNodes) {
  const std::string graph = R"((float[batch, 4, 6] x) => (float[batch, ?] y)
      <int64[1] first = {0}, int64[1] rest = {-1}>
      { s = Shape(x) n = Gather(s, first) flat = Concat<axis = 0>(n, rest) y = Reshape(x, flat) })";
  const runtime::Model model = ReadText(graph, 23, {{{{5, 4, 6}}}});
  ASSERT_EQ(model.graph.nodes().size(), 1);
  EXPECT_THAT(model.graph.TypeOf(model.graph.outputs()[0]).shape, ElementsAre(5, 24));
  EXPECT_THAT(model.notes, testing::IsEmpty());
  EXPECT_THAT([&] { ReadText(graph); }, FailsWith("[?, 4, 6]; give its shape with --shape"));
}

TEST(OnnxReader, AnInputWithAnInitializerIsAConstant) {
  const Graph graph =
      ReadText("(float w, float x) => (float y) <float w = {3}> { y = Mul(x, w) }").graph;
  ASSERT_EQ(graph.inputs().size(), 1);
  EXPECT_EQ(graph.values()[graph.inputs()[0]].name, "x");
}

TEST(OnnxReader, InlinesFunctionsWithTheirAttributesAndDefaults) {
  EXPECT_THAT(Computed(R"(() => (float y) <float x = {-1}>
      { t = own.Twice<slope = 3.0>(x) y = own.Twice(t) }
      <domain: "own", opset_import: ["": 23]> Twice <slope: float = 2.0> (x) => (y)
      { t = LeakyRelu<alpha: float = @slope>(x) y = LeakyRelu<alpha: float = @slope>(t) })"),
              ElementsAre(-36));
}

TEST(OnnxReader, AnIfOnAnInputIsSpecialisedToItsValue) {
  const std::string graph = R"((bool c) => (float y) <float x = {2}> { y = If(c)
      <then_branch = a () => (float t) { t = Neg(x) }, else_branch = b () => (float t) { t = Add(x, x) }> })";
  EXPECT_THAT([&] { ReadText(graph); }, FailsWith("depends on the values of input 0"));
  for (const auto& [condition, expected] : {std::pair(1.0, -2), {0.0, 4}}) {
    const std::vector inputs = {MakeTensor<double>({DType::kBool, {}}, {condition})};
    const runtime::Model model = ReadText(graph, 23, {{runtime::GivenInput::Of(inputs[0])}});
    EXPECT_THAT(ReadScalars(runtime::Plan(model.graph).Run(inputs)[0]), ElementsAre(expected));
    EXPECT_THAT(model.notes, ElementsAre(HasSubstr("specialised")));
  }
}

// Whether the reference allows this first output of a model with no inputs.
bool Allows(const std::string& text, const std::vector<Scalar>& output) {
  const Graph graph = ReadText(text).graph;
  const Bounds allowed = EvaluateGraph(graph, {})[graph.outputs()[0]];
  return allowed.Violations(MakeTensor(allowed.type(), output)).empty();
}

TEST(OnnxReader, AlignedCornersGoByTheWholeLengthAndNotByTheScale) {
  const auto resized = [](const std::string& mode, double scale) {
    return Computed(StrFormat(R"(() => (float[?] y) <float[5] x = {{0, 3, 6, 9, 12}},
        float[1] s = {{{}}}> {{ y = Resize<mode = "{}",
        coordinate_transformation_mode = "align_corners">(x, , s) }})",
                              scale, mode));
  };
  EXPECT_THAT(resized("linear", 1.5),
              testing::Pointwise(testing::FloatNear(1e-5), {0.0, 2.0, 4.0, 6.0, 8.0, 10.0, 12.0}));
  EXPECT_THAT(resized("nearest", 0.7), ElementsAre(0, 6, 12));
}

TEST(OnnxReader, ALinearResizeOfIntegersMayRoundOrTruncate) {
  for (const char* type : {"uint8", "int8", "uint16", "int32", "int64"}) {
    SCOPED_TRACE(type);
    // The blends are 0, 0, 0, 1.75, 5.25 and 7.
    const std::string graph = StrFormat(R"(() => ({0}[6] y) <{0}[3] x = {{0, 0, 7}},
        int64[1] n = {{6}}> {{ y = Resize<mode = "linear">(x, , , n) }})",
                                        type);
    EXPECT_THAT(Computed(graph), ElementsAre(0, 0, 0, 2, 5, 7));
    EXPECT_TRUE(Allows(graph, {0, 0, 0, 2, 5, 7}));
    EXPECT_TRUE(Allows(graph, {0, 0, 0, 1, 5, 7}));
    EXPECT_FALSE(Allows(graph, {0, 0, 0, 3, 5, 7}));
    EXPECT_FALSE(Allows(graph, {0, 0, 0, 2, 4, 7}));
    EXPECT_FALSE(Allows(graph, {0, 0, 0, 2, 5, 8}));
    EXPECT_FALSE(Allows(graph, {1, 0, 0, 2, 5, 7}));
  }
}

TEST(OnnxReader, AnUnsortedTopKMayComeInAnyOrder) {
  const auto graph = [](int sorted) {
    return StrFormat(R"(() => (float[3] y) <float[4] x = {{5, 1, 9, 7}}, int64[1] k = {{3}}>
        {{ y, i = TopK<sorted = {}>(x, k) }})",
                     sorted);
  };
  EXPECT_TRUE(Allows(graph(0), {5, 9, 7}));
  EXPECT_FALSE(Allows(graph(0), {5, 9, 9}));
  EXPECT_FALSE(Allows(graph(1), {5, 9, 7}));
}

TEST(OnnxReader, QuantizeLinearDividesInTheScalesTypeOrInPrecision) {
  // The scale is 0.1 in f16. The quotient is 202.55, which is 202.5 in f16 and 203 in bf16.
  const auto quantized = [](const std::string& scale_type, const std::string& attributes) {
    return Computed(
        StrFormat(R"(() => (uint8 y) <float x = {{20.25}}, float f = {{0.0999755859375}}>
        {{ s = Cast<to = {}>(f) y = QuantizeLinear{}(x, s) }})",
                  scale_type, attributes));
  };
  EXPECT_THAT(quantized("10", ""), ElementsAre(202));
  EXPECT_THAT(quantized("10", "<precision = 1>"), ElementsAre(203));
  EXPECT_THAT(quantized("1", ""), ElementsAre(203));
  EXPECT_THAT(quantized("1", "<precision = 10>"), ElementsAre(202));
}

TEST(OnnxReader, AnAbsentBoundOfClipIsTheLargestFiniteNumber) {
  const auto clipped = [](int type, int opset) {
    return Computed(StrFormat(R"(() => (double[2] y) <double[2] a = {{-1, 1}}, double z = {{0}}>
        {{ b = Div(a, z) x = Cast<to = {}>(b) c = Clip(x) y = Cast<to = 11>(c) }})",
                              type),
                    opset);
  };
  const auto both = [](DType dtype) {
    return ElementsAre(-FormatOf(dtype).max, FormatOf(dtype).max);
  };
  for (int opset : {7, 11, 23}) {
    EXPECT_THAT(clipped(onnx::TensorProto::FLOAT16, opset), both(DType::kF16));
    EXPECT_THAT(clipped(onnx::TensorProto::FLOAT, opset), both(DType::kF32));
    EXPECT_THAT(clipped(onnx::TensorProto::DOUBLE, opset),
                both(opset < 11 ? DType::kF32 : DType::kF64));
  }
  EXPECT_THAT(clipped(onnx::TensorProto::BFLOAT16, 23), both(DType::kBF16));
  EXPECT_THAT(Computed(R"(() => (float[2] y) <float[2] a = {-1, 1}, float z = {0}>
      { x = Div(a, z) y = Clip(x, z) })"),
              ElementsAre(0, FormatOf(DType::kF32).max));
}

TEST(OnnxReader, HyperbolicFunctionsReachTheEndsOfF64) {
  const auto of = [](const std::string& function, const std::string& x) {
    const auto graph =
        StrFormat("() => (double y) <double x = {{{}}}> {{ y = {}(x) }}", x, function);
    return static_cast<double>(Computed(graph).front());
  };
  EXPECT_DOUBLE_EQ(of("Asinh", "-1e200"), std::asinh(-1e200));
  EXPECT_DOUBLE_EQ(of("Acosh", "1.7e308"), std::acosh(1.7e308));
  EXPECT_DOUBLE_EQ(of("Atanh", "1e-5"), std::atanh(1e-5));
  EXPECT_DOUBLE_EQ(of("Cosh", "710"), std::cosh(710.0));
  EXPECT_DOUBLE_EQ(of("Sinh", "-710"), std::sinh(-710.0));
}

TEST(OnnxReader, SortsTheNodesOfGraphsBranchesAndFunctions) {
  const std::string graph = R"(() => (float y) <float x = {2}, bool c = {1}> {
      y = If(c) <then_branch = a () => (float t) { t = own.F(u) u = Add(late, late) },
                 else_branch = b () => (float later) { }>
      later = Neg(late) late = Mul(x, x) }
      <domain: "own", opset_import: ["": 23]> F (x) => (y) { y = Add(t, t) t = Neg(x) })";
  EXPECT_THAT(Computed(graph), ElementsAre(-16));
  EXPECT_THAT(ReadText(graph).notes, ElementsAre(HasSubstr("not in topological order")));
}

TEST(OnnxReader, ABranchsOwnNamesMakeNoCycle) {
  const std::string graph = R"(() => (float t) <float x = {2}, bool c = {1}> {
      y = If(c) <then_branch = a () => (float t) { t = Neg(x) }> t = Add(y, y) })";
  EXPECT_THAT(Computed(graph), ElementsAre(-4));
  EXPECT_THAT(ReadText(graph).notes, testing::IsEmpty());
}

class OnnxExternalData : public InScratchFolder {
 protected:
  // Two bytes, from a model in a folder that holds "weights", beside which lies "other".
  std::vector<Scalar> Read(const std::string& location, const std::string& offset = "1") {
    CreateFolder(folder / "model");
    WriteFile(folder / "model/weights", "\1\2\3");
    WriteFile(folder / "other", "\4\5\6");
    const auto text =
        StrFormat(R"(() => (uint8[2] y) <uint8[2] y = ["location": "{}", "offset": "{}"]> {{}})",
                  location, offset);
    const Graph graph = ReadText(text, 23, {.folder = folder / "model"}).graph;
    return ReadScalars(*graph.values()[graph.outputs()[0]].constant);
  }
};

TEST_F(OnnxExternalData, IsReadFromItsOffset) { EXPECT_THAT(Read("weights"), ElementsAre(2, 3)); }

TEST_F(OnnxExternalData, MustBeWhole) {
  EXPECT_THAT([&] { Read("weights", "2"); }, FailsWith("truncated or corrupt"));
  EXPECT_THAT([&] { Read("weights", "18446744073709551615"); }, FailsWith("truncated or corrupt"));
  EXPECT_THAT([&] { Read("weights", "-1"); }, FailsWith("is no offset"));
  EXPECT_THAT([&] { Read("lost"); }, FailsWith("\"lost\" is missing"));
}

TEST_F(OnnxExternalData, CannotLeaveTheModelsFolder) {
  EXPECT_THAT([&] { Read("../other"); }, FailsWith("outside the model's folder"));
  EXPECT_THAT([&] { Read((folder / "other").string()); }, FailsWith("outside the model's folder"));
  std::filesystem::create_symlink(folder / "other", folder / "model/link");
  EXPECT_THAT([&] { Read("link"); }, FailsWith("outside the model's folder"));
}

}  // namespace
}  // namespace lockstep
