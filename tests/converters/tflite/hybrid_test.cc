// Operators whose operands differ in dtype: float data with integer weights, and i8 with i32 sums.
#include <functional>
#include <ranges>
#include <set>

#include "generators/graphs/generator.h"
#include "reference/converters/tflite/writer.h"
#include "runtime_under_test/plan/runtime.h"
#include "specs/ir/graph_text.h"
#include "specs/ops/operand_types.h"
#include "specs/types/scalars.h"
#include "tests/converters/tflite/test_file.h"

namespace lockstep::tflite {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using enum DType;

bool HasHybridNode(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), IsDynamicRange, &Node::attributes);
}

WrittenModel WriteAs(const Variant& variant, const Graph& graph, Spelling spelling = {}) {
  return (&variant == &kTflite ? WriteTflite : WriteCircle)(graph, spelling);
}

// Each multiplies the data [1] by the two weights that it is given.
TestFile Layer(Code code, const TensorType& weights, const Numbers& stored) {
  TestFile file;
  const bool is_planar = weights.rank() == 4;
  const int32_t x = file.Input({kF32, Shape(weights.rank(), 1)});
  const int32_t w = file.Constant(weights, stored);
  const TensorType y = {kF32, is_planar ? Shape{1, 1, 1, 2} : Shape{1, 2}};
  const auto valid = wire::Padding::VALID;
  const auto none = wire::Activation::NONE;
  if (code == Code::CONV_2D) {
    file.Add(code, {x, w}, y, OptionsOf(wire::CreateConv2DOptions, valid, 1, 1, none, 1, 1));
  } else if (code == Code::DEPTHWISE_CONV_2D) {
    file.Add(code, {x, w}, y,
             OptionsOf(wire::CreateDepthwiseConv2DOptions, valid, 1, 1, 2, none, 1, 1));
  } else if (code == Code::TRANSPOSE_CONV) {
    file.Add(code, {file.List({1, 1, 1, 2}), w, x}, y,
             OptionsOf(wire::CreateTransposeConvOptions, valid, 1, 1, none));
  } else if (code == Code::EMBEDDING_LOOKUP) {
    file.Add(code, {file.List({0}), w}, y);
  } else {
    file.Add(code, {x, w}, y);
  }
  return file;
}

TEST(TfliteHybrid, UnsignedWeightsHoldSignedBytes) {
  const std::vector<std::pair<Code, Shape>> layers = {
      {Code::FULLY_CONNECTED, {2, 1}},      {Code::BATCH_MATMUL, {1, 2}},
      {Code::CONV_2D, {2, 1, 1, 1}},        {Code::DEPTHWISE_CONV_2D, {1, 1, 1, 2}},
      {Code::TRANSPOSE_CONV, {2, 1, 1, 1}}, {Code::EMBEDDING_LOOKUP, {1, 2}}};
  for (const Variant* variant : {&kTflite, &kCircle}) {
    for (const auto& [code, shape] : layers) {
      SCOPED_TRACE(StrFormat("{} in {}", wire::EnumNameBuiltinOperator(code), variant->name));
      TestFile file = Layer(code, {kU8, shape, Quantization{{0.5}, {0}}}, {10, 236});
      file.variant = variant;
      EXPECT_THAT(file.Run({{1}}), ElementsAre(5, -10));
      const Graph converted = ReadAs(*variant, WriteAs(*variant, file.Read().graph).bytes).graph;
      EXPECT_THAT(FirstOutput(converted, {{1}}), ElementsAre(5, -10));
      EXPECT_EQ(HasHybridNode(converted), code != Code::EMBEDDING_LOOKUP);
    }
  }
}

TEST(TfliteHybrid, AZeroPointOfTheWeightsIsIgnoredWithANote) {
  const TestFile file =
      Layer(Code::CONV_2D, {kI8, {2, 1, 1, 1}, Quantization{{1}, {5}}}, {10, -20});
  EXPECT_THAT(file.Run({{1}}), ElementsAre(10, -20));
  EXPECT_THAT(file.Read().notes, ElementsAre(HasSubstr("zero point")));
}

TEST(TfliteHybrid, AnExplicitDequantizeKeepsItsMeaningAndTheFloatKernel) {
  TestFile file;
  const int32_t x = file.Input({kF32, {1, 1}});
  const int32_t stored = file.Constant({kU8, {2, 1}, Quantization{{0.5}, {128}}}, {10, 236});
  file.Add(Code::FULLY_CONNECTED, {x, file.Add(Code::DEQUANTIZE, {stored}, {kF32, {2, 1}})},
           {kF32, {1, 2}});
  EXPECT_THAT(file.Run({{1}}), ElementsAre(-59, 54));
  EXPECT_FALSE(HasHybridNode(file.Read().graph));
  EXPECT_THAT(WriteTflite(file.Read().graph).operators, testing::Contains("DEQUANTIZE"));
}

TEST(TfliteHybrid, AFormatWithoutItGetsDequantisedWeights) {
  Dialect floats_only = TfliteDialect();
  floats_only.dynamic_range = false;
  const Graph hybrid =
      Layer(Code::FULLY_CONNECTED, {kI8, {2, 1}, Quantization{{2}, {0}}}, {1, -3}).Read().graph;
  const Graph legal = Legalize(hybrid, floats_only, {});
  EXPECT_FALSE(HasHybridNode(legal));
  EXPECT_THAT(FirstOutput(legal, {{1}}), ElementsAre(2, -6));
}

TEST(TfliteBatchMatMul, GivesTheSumsOfTheStoredBytesAsI32) {
  TestFile file;
  file.Add(Code::BATCH_MATMUL,
           {file.Input({kI8, {1, 2}, Quantization{{0.5}, {3}}}),
            file.Constant({kI8, {2, 2}, Quantization{{2}, {1}}}, {127, -128, 30, -40})},
           {kI32, {1, 2}}, OptionsOf(wire::CreateBatchMatMulOptions, false, true, false));
  EXPECT_THAT(file.Run({{127, -128}}), ElementsAre(32513, 8930));
  const WrittenModel written = WriteTflite(file.Read().graph);
  EXPECT_THAT(written.operators, testing::Not(testing::Contains("CAST")));
  EXPECT_THAT(FirstOutput(ReadAs(kTflite, written.bytes).graph, {{127, -128}}),
              ElementsAre(32513, 8930));
}

// The cases of a campaign on TFLite that are one dynamic-range product.
const std::vector<EvaluatedCase>& HybridCases() {
  static const std::vector<EvaluatedCase> kCases = [] {
    const std::array dialects = {TfliteDialect()};
    const Support support = Support::Of(kWeightedOps, {kF32, kI8, kI4});
    std::vector<EvaluatedCase> cases;
    for (int64_t index = 0; index < 4000; ++index) {
      EvaluatedCase drawn = GenerateCase({1, 1, support, dialects}, index);
      if (HasHybridNode(drawn.test_case.graph)) cases.push_back(std::move(drawn));
    }
    return cases;
  }();
  return kCases;
}

bool Passes(const EvaluatedCase& drawn, const Graph& graph, std::span<const Tensor> inputs) {
  const std::vector<Tensor> outputs = runtime::Plan(graph).Run(inputs);
  return std::ranges::all_of(
      std::views::zip(drawn.test_case.graph.outputs(), outputs), [&](const auto& pair) {
        return drawn.bounds[std::get<0>(pair)].Violations(std::get<1>(pair)).empty();
      });
}

TEST(TfliteHybrid, CampaignsWriteEveryHybridOperatorAndReadItBack) {
  std::set<std::string> operators;
  for (const auto& [index, drawn] : std::views::enumerate(HybridCases())) {
    const auto& [graph, inputs, spelling, sequence] = drawn.test_case;
    const WrittenModel written = WriteTflite(graph, RandomSpelling(1, index));
    operators.insert_range(written.operators);
    const Graph read =
        ReadAs(kTflite, written.bytes,
               {{std::from_range, inputs | std::views::transform(runtime::GivenInput::Of)}})
            .graph;
    // A single scale is read back as that of the whole tensor.
    std::vector<Tensor> fed;
    for (const auto& [input, id] : std::views::zip(inputs, read.inputs())) {
      fed.emplace_back(read.TypeOf(id), input.bytes());
    }
    ASSERT_TRUE(Passes(drawn, read, fed)) << ToString(graph);
    const auto product = std::ranges::find_if(read.nodes(), IsDynamicRange, &Node::attributes);
    if (product == read.nodes().end() || product->op != Op::kMatMul) continue;
    EXPECT_EQ(product->attributes, graph.nodes().front().attributes);
  }
  EXPECT_THAT(operators, testing::IsSupersetOf({"FULLY_CONNECTED", "BATCH_MATMUL", "CONV_2D",
                                                "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV"}));
  EXPECT_FALSE(operators.contains("DEQUANTIZE"));
}

// Changes a product's operands, or returns false if the fault does not strike it.
using PlantedFault = std::function<bool(std::vector<Tensor>& operands)>;

// Of the cases that the fault strikes, the share in which it is found.
double ShareFound(Op op, const PlantedFault& plant) {
  double struck = 0;
  double found = 0;
  for (const EvaluatedCase& drawn : HybridCases()) {
    const Node& node = drawn.test_case.graph.nodes().front();
    if (node.op != op || drawn.test_case.graph.outputs().size() > 1) continue;
    std::vector<Tensor> operands;
    operands.reserve(node.operands.size());
    for (ValueId id : node.operands) operands.push_back(drawn.bounds[id].Representative());
    if (!plant(operands)) continue;
    GraphBuilder builder;
    std::vector<ValueId> inputs;
    inputs.reserve(operands.size());
    for (const Tensor& operand : operands) inputs.push_back(builder.AddInput(operand.type()));
    const ValueId y = builder.Add(op, inputs, node.attributes);
    ++struck;
    if (!Passes(drawn, std::move(builder).Build({y}), operands)) ++found;
  }
  return found / struck;
}

bool ScalesTwoPercentOff(std::vector<Tensor>& operands) {
  TensorType type = operands[1].type();
  for (float& scale : type.quantization->scales) scale *= 1.02F;
  operands[1] = Tensor(type, operands[1].bytes());
  return true;
}

bool LosesBias(std::vector<Tensor>& operands) {
  if (operands.size() < 3) return false;
  operands.pop_back();
  return true;
}

PlantedFault LosesLastTerm(int64_t fewest_terms) {
  return [=](std::vector<Tensor>& operands) {
    const int64_t terms = operands[0].shape().back();
    if (terms < fewest_terms) return false;
    std::vector<Scalar> x = ReadScalars(operands[0]);
    for (int64_t i = terms - 1; i < std::ssize(x); i += terms) x[i] = 0;
    operands[0] = MakeTensor(operands[0].type(), x);
    return true;
  };
}

TEST(TfliteHybrid, FaultsBehindTheBoundAreFound) {
  for (Op op : kWeightedOps.Members()) {
    SCOPED_TRACE(ToString(op));
    EXPECT_EQ(ShareFound(op, [](auto& /*operands*/) { return true; }), 0);
    EXPECT_GT(ShareFound(op, ScalesTwoPercentOff), 0.3);
    EXPECT_GT(ShareFound(op, LosesBias), 0.5);
    EXPECT_GT(ShareFound(op, LosesLastTerm(1)), 0.3);
  }
  EXPECT_GT(ShareFound(Op::kMatMul, LosesLastTerm(128)), 0);
}

}  // namespace
}  // namespace lockstep::tflite
