#include <gmock/gmock.h>

#include <cmath>

#include "specs/types/scalars.h"
#include "tests/converters/pytorch/scripts.h"

namespace lockstep {
namespace {

using testing::HasSubstr;

TEST(TorchLanguage, ASquareIsOneProduct) {
  const Graph graph = ReadScript(ScriptWith("return torch.square(x), x ** 2, x ** 2.0")).graph;
  EXPECT_THAT(graph.nodes(), testing::AllOf(testing::SizeIs(3),
                                            testing::Each(testing::Field(&Node::op, Op::kMul))));
}

TEST(TorchLanguage, WrittenConstantsKeepTheSignOfZero) {
  GraphBuilder builder;
  const TensorType type = {DType::kF32, {1}};
  const ValueId x = builder.AddInput(type);
  const auto over = [&](double zero) {
    return builder.Add(Op::kDiv, {x, builder.AddConstant(MakeTensor(type, std::vector{zero}))});
  };
  std::vector outputs = {over(0.0), over(-0.0)};
  const Graph graph = std::move(builder).Build(std::move(outputs));
  const Format& format = FindFormat("torchscript");
  const std::vector<Tensor> results =
      format.run_original(format.write(graph, Spelling{Respelling::kOtherStorage}).bytes,
                          {{MakeTensor(type, std::vector{1.0})}});
  EXPECT_EQ(results.at(0).As<float>()[0], INFINITY);
  EXPECT_EQ(results.at(1).As<float>()[0], -INFINITY);
}

TEST(TorchLanguage, WorksOutNumbersAndLists) {
  ExpectEachSameAsLibTorch(R"(
-7 // x.size(1), -7 % x.size(1), 7.5 // 2, x.dim() / 4, x.numel() ** 0.5, torch.sqrt(len(x)), min(x.size()), max(1.5, x.dim()), sum(x.size())
image.size()[1:], image.size()[::-2], image.size()[-9:2], [1] * x.dim(), x.size() == [2, 3], 3 in x.size(), x.dim() <= 2.5, "a" + "b" == "ab"
x.is_floating_point(), n.is_complex(), x.dtype == n.dtype, x.is_cuda, x is x, x is y, isinstance(x, Tensor), any([x.dim() > 2, True]), all([False])
{"b": x, "a": y}, {1: x}[1], "a" in {"a": x}, {"a": x}.values(), int(self.w[0, 0] * 9), float(self.w[1, 1]), bool(self.w[0, 1])
{"a": x}[{"a": y}.keys()[0]], {"a": x}.items()[0][1], {"a": x}.get("b", y), abs(-x.dim()), round(x.dim() * 1.25), torch.exp(x.dim()))");
  ExpectSameAsLibTorch(R"(
sizes = x.size()
same = sizes
same.append(1)
sizes.extend([4, 5])
sizes.reverse()
table = {"x": x}
table["y"] = y
for i in range(1, 6, 2):
  x = x * i if i > 1 else x + y
return x, same, len(table))");
}

TEST(TorchLanguage, TakesTypesFromTheTraceUnlessShapesAreGiven) {
  const Bytes file = ScriptWith("return n * x.size(0)");
  const Graph traced = ReadScript(file).graph;
  EXPECT_EQ(ToString(traced.TypeOf(traced.outputs()[0])), "i64[2, 3]");
  const Graph given = FindFormat("torchscript").read(file, {{{{1}}, {{1}}, {{7}}, {{1}}}}).graph;
  EXPECT_EQ(ToString(given.TypeOf(given.outputs()[0])), "i64[7]");
}

TEST(TorchLanguage, SaysWhenABranchDependsOnAnInput) {
  const Bytes file = ScriptWith("return x if bool(y.sum() > 0) else -x");
  EXPECT_THAT(RefusalOf(file), HasSubstr("depends on the values of input 1"));
}

TEST(TorchLanguage, ReportsOnlyTheBranchThatIsTaken) {
  const std::string body =
      "if x.dim() == {}:\n  ops.prim.RaiseException(\"no matrices\")\nif self.training:\n  x = "
      "torch.rand_like(x)\nreturn x";
  const auto for_rank = [&](int rank) {
    return ScriptWith(std::vformat(body, std::make_format_args(rank)));
  };
  EXPECT_EQ(RefusalOf(for_rank(1)), "");
  EXPECT_THAT(RefusalOf(for_rank(2)), HasSubstr("no matrices"));
}

TEST(TorchLanguage, StopsALoopThatNeverEnds) {
  EXPECT_THAT(RefusalOf(ScriptWith("while True:\n  pass\nreturn x")), HasSubstr("iterations"));
}

TEST(TorchLanguage, NormalisesKindsByTheirSchemas) {
  ExpectSameAsLibTorch(R"(
a = torch.__and__(n, n + 1)
torch.__iand__(a, 6)
kernel = image[:, :, :2, :2]
b = torch._convolution(image, kernel, None, [1, 1], [0, 0], [1, 1], False, [0, 0], 1, False, False, True)
return a, torch.relu_(b))");
}

TEST(TorchLanguage, KeepsNamespacesApart) {
  EXPECT_EQ(RefusalOf(ScriptWith("return ops.quantized.add(x, x, 1., 0), ops.quantized.relu6(x)")),
            "unsupported: quantized::add, quantized::relu6");
  EXPECT_THAT(RefusalOf(ScriptWith("return ops.custom.relu(x)")),
              HasSubstr("unsupported: custom::relu"));
  EXPECT_THAT(RefusalOf(ScriptWith("return ops.custom._(x)")), HasSubstr("unsupported: custom::_"));
}

TEST(TorchLanguage, KeepsConstantsOfEveryDTypeAndRank) {
  for (DType dtype : (kAllDTypes - kPacked - kMinifloats - kBools).Members()) {
    const std::vector<double> numbers = {1, 2, 3, 4};
    const int parts = ScalarsPerElement(dtype);
    const std::vector constants = {MakeTensor({dtype, {4 / parts}}, numbers),
                                   MakeTensor({dtype}, std::vector<double>(parts, 7))};
    EXPECT_EQ(RunOnRuntime(ScriptWith("return CONSTANTS.c0, CONSTANTS.c1", constants)), constants)
        << ToString(dtype);
  }
}

TEST(TorchLanguage, KeepsAllBitsOfNumbers) {
  const std::vector<Tensor> results =
      RunOnRuntime(ScriptWith("return n * 0 + 9223372036854775807, n.to(7) * 0 + 0.1"));
  EXPECT_EQ(results[0].As<int64_t>()[0], std::numeric_limits<int64_t>::max());
  EXPECT_EQ(results[1].As<double>()[0], 0.1);
}

TEST(TorchLanguage, FlattensNestedOutputs) {
  const std::vector<Tensor> results =
      RunOnRuntime(ScriptWith(R"(return [x, y], ({"a": n, "b": image}, None))"));
  EXPECT_EQ(results, ScriptInputs());
}

}  // namespace
}  // namespace lockstep
