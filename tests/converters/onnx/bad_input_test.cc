#include <random>

#include "generators/graphs/generator.h"
#include "reference/converters/onnx/writer.h"
#include "tests/converters/onnx/models.h"

namespace lockstep {
namespace {

// Reads nodes on x, an f32[2, 3], and i, an i64[2].
auto Reading(const std::string& nodes, int opset = 23) {
  return [=] {
    ReadText("(float[2, 3] x) => (float[2, 3] y) <int64[2] i = {1, 1}> { " + nodes + " }", opset);
  };
}

TEST(OnnxBadInput, ArityIsCheckedBeforeAnyInputIsUsed) {
  EXPECT_THAT(Reading("y = Cast<to = 1>()"), FailsWith("node 0 (Cast): 0 inputs, but it needs 1"));
  EXPECT_THAT(Reading("y = Round(x, x)"), FailsWith("2 inputs, but it takes 1"));
  EXPECT_THAT(Reading("y, z = Round(x)"), FailsWith("2 outputs, but it has 1"));
  EXPECT_THAT(Reading("y = Add(, x)"), FailsWith("input 0 is missing"));
}

TEST(OnnxBadInput, ACycleIsNamed) {
  EXPECT_THAT(Reading("y = Neg(y)"), FailsWith("form a cycle: \"y\", a result of node 0"));
  EXPECT_THAT(Reading("y = Abs(a) a = Neg(b) b = Add(x, a)"), FailsWith("cycle: \"a\""));
  EXPECT_THAT(Reading("y = If(x) <then_branch = g () => (float t) { t = Neg(y) }>"),
              FailsWith("cycle: \"y\""));
}

TEST(OnnxBadInput, NamesAreDefinedOnce) {
  EXPECT_THAT(Reading("y = Neg(z)"), FailsWith("\"z\" is used but never defined"));
  EXPECT_THAT(Reading("y = Neg(x) y = Abs(x)"), FailsWith("\"y\" is defined twice"));
}

TEST(OnnxBadInput, DtypesAreOnnxsAndNotOurs) {
  EXPECT_THAT(Reading("y = Not(i)"), FailsWith("(Not): it does not take i64"));
  EXPECT_THAT(Reading("y = Add(x, i)"), FailsWith("same-dtype"));
  EXPECT_THAT(Reading("y = Max(x, x, i)"), FailsWith("both f32 and i64"));
}

TEST(OnnxBadInput, AScaleOfSeveralAxesNeedsABlockSize) {
  EXPECT_THAT(Reading("y = QuantizeLinear(x, x)"), FailsWith("there is no block_size"));
}

TEST(OnnxBadInput, DeclaredTypesMustBeTheInferredOnes) {
  EXPECT_THAT(Reading("y = Cast<to = 11>(x)"),
              FailsWith("to be f32 [2, 3], but it comes out as f64"));
  EXPECT_THAT(Reading("y = Transpose(x)"), FailsWith("but it comes out as f32[3, 2]"));
}

TEST(OnnxBadInput, NoAttributeIsPassedOver) {
  EXPECT_THAT(Reading("y = Add<broadcast = 1, axis = 0>(x, x)", 6), FailsWith("attribute axis"));
  EXPECT_THAT(Reading("y = Softmax<axis = 1.0>(x)"), FailsWith("axis has the wrong type"));
  EXPECT_THAT(Reading("y = Softmax<axis = 2>(x)"), FailsWith("no axis 2 at rank 2"));
  EXPECT_THAT(Reading("y = Gelu<approximate = \"fast\">(x)"), FailsWith("approximate \"fast\""));
}

TEST(OnnxBadInput, AllThatIsUnsupportedIsListedAtOnce) {
  EXPECT_THAT(
      Reading(R"(a = Multinomial(x) b = own.Relu(x) c = Cast<to = 8>(x) d = Gelu(x)
      y = If(x) <then_branch = g () => (float t) { t = RandomNormalLike(x) }>)",
              19),
      FailsWith(
          "unsupported: Gelu of opset 19, Multinomial, RandomNormalLike, own.Relu, type STRING"));
}

TEST(OnnxBadInput, AFunctionCannotCallItself) {
  EXPECT_THAT(
      [] {
        ReadText(R"((float x) => (float y) { y = own.F(x) }
            <domain: "own", opset_import: ["own": 1]> F (x) => (y) { y = own.F(x) })");
      },
      FailsWith("nest past the limit"));
}

TEST(OnnxBadInput, ATensorMustHoldWhatItsShapeSays) {
  onnx::TensorProto tensor;
  tensor.set_data_type(onnx::TensorProto::DOUBLE);
  tensor.add_dims(2'000'000'000);
  tensor.add_double_data(1);
  EXPECT_THAT([&] { runtime::ReadOnnxTensor(BytesOf(tensor)); }, FailsWith("but 8 were given"));
  tensor.set_dims(0, -1);
  EXPECT_THAT([&] { runtime::ReadOnnxTensor(BytesOf(tensor)); }, FailsWith("[-1]"));
}

TEST(OnnxBadInput, EveryTruncationIsNamed) {
  const Bytes file = BytesOf(ParseModel("(float[2] x) => (float[2] y) { y = Relu(x) }"));
  // The last field imports a domain that is not used.
  constexpr size_t kLastField = 9;
  for (size_t size = 0; size < file.size() - kLastField; ++size) {
    EXPECT_THAT([&] { runtime::ReadOnnx(std::span(file).first(size), {}); },
                FailsWith("truncated or corrupt"))
        << size;
  }
}

TEST(OnnxBadInput, ADamagedFileIsReadOrRefusedInOneLine) {
  const std::array dialects = {OnnxDialect({})};
  int refused = 0;
  for (int index = 0; index < 200; ++index) {
    const Case test_case = GenerateCase({3, 3, Support::Of(), dialects}, index).test_case;
    const Spelling spelling = RandomSpelling(3, index) - Spelling{Respelling::kOpenShapes};
    const Bytes file = WriteOnnx(test_case.graph, spelling).bytes;
    std::mt19937 random(index);
    for (int attempt = 0; attempt < 50; ++attempt) {
      Bytes damaged = file;
      damaged[random() % std::min<size_t>(file.size(), 600)] ^= std::byte{1} << random() % 8;
      try {
        runtime::ReadOnnx(damaged, {});
      } catch (const Error& error) {
        EXPECT_THAT(error.what(), testing::Not(testing::HasSubstr("\n")));
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 5000);
}

}  // namespace
}  // namespace lockstep
