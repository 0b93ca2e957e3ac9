#include "reference/converters/common/write_options.h"

#include <gmock/gmock.h>

#include "generators/graphs/generator.h"
#include "harness/formats/format.h"
#include "specs/ir/graph_text.h"

namespace lockstep {
namespace {

class AppliedSpellings : public testing::TestWithParam<const char*> {
 protected:
  static const Format& format() { return FindFormat(GetParam()); }

  // MindSpore Lite needs a graph to have an input.
  static Graph RandomGraph(int64_t index) {
    const std::array dialects = {format().dialect({})};
    for (uint64_t seed = 1;; ++seed) {
      Graph graph = GenerateCase({seed, 2, Support::Of(), dialects}, index).test_case.graph;
      if (!graph.inputs().empty()) return graph;
    }
  }
};

TEST_P(AppliedSpellings, ARespellingIsReportedExactlyIfItChangesTheFile) {
  Spelling sometimes_applied;
  Spelling sometimes_ignored;
  for (int index = 0; index < 40; ++index) {
    const Graph graph = RandomGraph(index);
    const WrittenModel plain = format().write(graph, {});
    EXPECT_EQ(plain.applied, Spelling());
    for (Respelling respelling : Spelling::All().Members()) {
      const WrittenModel written = format().write(graph, Spelling{respelling});
      const bool differs = written.bytes != plain.bytes;
      EXPECT_EQ(written.applied, differs ? Spelling{respelling} : Spelling()) << ToString(graph);
      (differs ? sometimes_applied : sometimes_ignored).Insert(respelling);
    }
  }
  EXPECT_GE((sometimes_applied & sometimes_ignored).Members().size(), 3);
}

TEST_P(AppliedSpellings, ThoseReportedGiveTheSameFileAndEachIsNeeded) {
  for (int index = 0; index < 40; ++index) {
    const Graph graph = RandomGraph(index);
    const Spelling wanted = RandomSpelling(1, index);
    const auto bytes_with = [&](Spelling spelling) {
      WriteOptions options(spelling);
      options.exact_applied = false;
      return format().write(graph, options).bytes;
    };
    const WrittenModel written = format().write(graph, wanted);
    EXPECT_EQ(written.applied - wanted, Spelling());
    EXPECT_TRUE(bytes_with(written.applied) == written.bytes) << ToString(graph);
    for (Respelling respelling : written.applied.Members()) {
      EXPECT_FALSE(bytes_with(written.applied - Spelling{respelling}) == written.bytes)
          << ToString(graph);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Formats, AppliedSpellings,
                         testing::Values("onnx", "tflite", "circle", "mslite", "torchscript"));

// A node, and the format in which a workaround changes how it is written.
struct WorkaroundExample {
  Workaround workaround;
  const char* format;
  Op op;
  std::vector<TensorType> operands;
  Attributes attributes;
  Spelling spelling;
};

std::vector<WorkaroundExample> WorkaroundExamples() {
  using enum Attr;
  using enum DType;
  using enum Workaround;
  const TensorType rank_5 = {kF32, {2, 1, 2, 1, 2}};
  const TensorType floats = {kF32, {3}};
  const TensorType words = {kI32, {3}};
  const TensorType bytes = {kI8, {3}, Quantization{{1}, {0}}};
  const TensorType image = {kF32, {1, 1, 2, 2}};
  const std::optional<Quantization> fine = Quantization{{0x1p-24F}, {0}};
  // clang-format off
  return {
    {kHighRanks, "tflite", Op::kLess, {rank_5, rank_5}},
    {kHighRanks, "mslite", Op::kArgMax, {rank_5}, {{kAxis, 0}}},
    {kFineResultScales, "tflite", Op::kAdd, {bytes, bytes}, {{kQuantization, fine}}},
    {kFloatFloorDivByZero, "tflite", Op::kFloorDiv, {floats, floats}},
    {kInexactNearestResize, "tflite", Op::kResizeNearest, {{kF32, {1, 1, 1, 2}}},
     {{kShape, Ints{1, 1, 1, 82}}, {kCoordinates, Coordinates::kAsymmetric}, {kRounding, Rounding::kFloor}}},
    {kScalarTranspose, "tflite", Op::kTranspose, {{kF32, {}}}, {{kPermutation, Ints{}}}},
    {kTfliteOnlyOperators, "circle", Op::kAtan2, {floats, floats}},
    {kZeroEpsilon, "circle", Op::kRmsNorm, {{kF32, {1, 2, 3}}}, {{kAxis, 2}, {kEpsilon, 0.0}}},
    {kAlignCornersToOne, "mslite", Op::kResizeLinear, {image},
     {{kShape, Ints{1, 1, 1, 3}}, {kCoordinates, Coordinates::kAlignCorners}}},
    {kIntegerDivisorTensors, "mslite", Op::kTruncDiv, {words, words}},
    {kLateShapes, "mslite", Op::kConv, {image, image}, {}, {Respelling::kOpenShapes}},
    {kNegativeGatherAndSoftmaxAxes, "mslite", Op::kSoftmax, {image}, {{kAxis, 2}}, {Respelling::kNegativeAxes}},
  };
  // clang-format on
}

// No bytes if the format cannot hold the node.
Bytes FileOf(const WorkaroundExample& example, Workarounds workarounds) {
  GraphBuilder builder;
  std::vector<ValueId> operands;
  operands.reserve(example.operands.size());
  for (const TensorType& type : example.operands) operands.push_back(builder.AddInput(type));
  const ValueId y = builder.Add(example.op, operands, example.attributes);
  const Graph graph = std::move(builder).Build({y});
  const Format& format = FindFormat(example.format);
  const WriteOptions options(example.spelling, workarounds);
  return CanLegalize(graph, format.dialect(options)) ? format.write(graph, options).bytes : Bytes();
}

TEST(WriterWorkarounds, EachChangesItsOwnNodeAndOnlyIfItIsNamed) {
  Workarounds covered;
  for (const WorkaroundExample& example : WorkaroundExamples()) {
    SCOPED_TRACE(kWorkaroundNames[std::to_underlying(example.workaround)]);
    const Workarounds own = {example.workaround};
    const Bytes direct = FileOf(example, {});
    EXPECT_FALSE(direct.empty());
    EXPECT_FALSE(FileOf(example, own) == direct);
    EXPECT_TRUE(FileOf(example, Workarounds::All() - own) == direct);
    covered = covered | own;
  }
  EXPECT_EQ(covered, Workarounds::All());
}

}  // namespace
}  // namespace lockstep
