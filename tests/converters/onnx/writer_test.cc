#include <onnx/checker.h>
#include <onnx/shape_inference/implementation.h>

#include "generators/graphs/generator.h"
#include "reference/converters/onnx/writer.h"
#include "specs/ir/graph_text.h"
#include "tests/converters/onnx/models.h"

namespace lockstep {
namespace {

onnx::ModelProto Written(const Graph& graph, Spelling spelling) {
  WriteOptions options(spelling);
  options.exact_applied = false;
  const Bytes file = WriteOnnx(graph, options).bytes;
  onnx::ModelProto model;
  EXPECT_TRUE(model.ParseFromArray(file.data(), static_cast<int>(file.size())));
  return model;
}

Graph Single(Op op, const TensorType& type) {
  GraphBuilder builder;
  const ValueId y = builder.Add(op, {builder.AddInput(type, "x")});
  builder.NameValue(y, "y");
  return std::move(builder).Build({y});
}

TEST(OnnxWriter, EveryFilePassesOnnxsFullCheck) {
  const std::array dialects = {OnnxDialect({})};
  std::set<int64_t> opsets;
  for (int index = 0; index < 1500; ++index) {
    const Graph graph = GenerateCase({1, 4, Support::Of(), dialects}, index).test_case.graph;
    const Spelling standard = RandomSpelling(1, index) - Spelling{Respelling::kRuntimeOperators};
    const onnx::ModelProto model = Written(graph, standard);
    opsets.insert(model.opset_import(0).version());
    // This libonnx predates them. targets.onnxruntime.campaign runs them on a later one.
    if (model.DebugString().contains("_window_size")) continue;
    EXPECT_NO_THROW(onnx::checker::check_model(model, /*full_check=*/true)) << index << "\n"
                                                                            << ToString(graph);
  }
  EXPECT_THAT(opsets, testing::ElementsAre(11, 13, 18, 23, 24, 25, 27));
}

TEST(OnnxWriter, AnOlderOpsetIsWrittenOnlyIfItCanHoldTheGraph) {
  const auto opset = [](DType dtype) {
    const Spelling oldest = {Respelling::kOldestVersion};
    return Written(Single(Op::kNot, {dtype, {2}}), oldest).opset_import(0).version();
  };
  EXPECT_EQ(opset(DType::kBool), 13);
  EXPECT_EQ(opset(DType::kI32), 23);
}

TEST(OnnxWriter, AnOpsetThatIsNotWrittenIsNotReportedAsApplied) {
  const Spelling opset_11 = {Respelling::kOlderVersion, Respelling::kOldestVersion};
  const auto applied = [&](Op op, DType dtype) {
    return WriteOnnx(Single(op, {dtype, {2}}), opset_11).applied;
  };
  EXPECT_EQ(applied(Op::kNot, DType::kBool), opset_11);
  // Opset 18 could hold this one, so either respelling alone would give another file.
  EXPECT_EQ(applied(Op::kNot, DType::kI32), Spelling());
}

TEST(OnnxWriter, KeepsTheNamesOfInputsAndOutputs) {
  const onnx::ModelProto model = Written(Single(Op::kSilu, {DType::kF32, {2}}), {});
  EXPECT_EQ(model.graph().input(0).name(), "x");
  EXPECT_EQ(model.graph().output(0).name(), "y");
}

TEST(OnnxWriter, ConstantsOfEveryDtypeSurviveEveryStorage) {
  for (DType dtype : kAllDTypes.Members()) {
    const TensorType type = {dtype, {3}};
    const bool whole = !HasFloatScalars(dtype);
    std::vector<Scalar> values(type.scalar_count(),
                               whole ? static_cast<Scalar>(HighestInteger(dtype)) : 0.1L);
    values[1] = whole ? static_cast<Scalar>(LowestInteger(dtype)) : -3;
    const Tensor tensor = MakeTensor(type, values);
    GraphBuilder builder;
    const std::vector outputs = {builder.AddConstant(tensor), builder.AddConstant(tensor),
                                 builder.AddConstant(tensor)};
    const Graph graph = std::move(builder).Build(outputs);
    for (const Spelling spelling : {Spelling(), Spelling{Respelling::kOtherStorage}}) {
      const Graph read = runtime::ReadOnnx(WriteOnnx(graph, spelling).bytes, {}).graph;
      EXPECT_THAT(runtime::Plan(read).Run({}), testing::ElementsAre(tensor, tensor, tensor))
          << ToString(dtype);
    }
  }
}

TEST(OnnxWriter, NamesTheNodeThatItCannotHold) {
  EXPECT_THAT([] { WriteOnnx(Single(Op::kImag, {DType::kC64, {2}}), {}); },
              FailsWith("ONNX cannot hold node 0 (imag) on c64 (it has no such operator)"));
}

}  // namespace
}  // namespace lockstep
