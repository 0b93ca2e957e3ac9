#include "reference/converters/common/formulas.h"

#include <gmock/gmock.h>

#include <cmath>
#include <map>
#include <set>

#include "generators/blocks/blocks.h"
#include "generators/random/edges.h"
#include "harness/formats/format.h"
#include "reference/evaluation/evaluate.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

Case FormulaOn(std::string_view name, const Tensor& x) {
  const Formula& formula = *std::ranges::find(Formulas(), name, &Formula::name);
  return CaseOf({formula.define(std::array{Symbol::Input(x)}, {{0}, 1.5, 2})});
}

TEST(Formulas, TheBoundsHoldTheTrueValueAndLittleElse) {
  using Function = Scalar (*)(Scalar);
  const std::map<std::string_view, Function> functions = {
      {"tan", tanl},
      {"asin", asinl},
      {"acos", acosl},
      {"sinh", sinhl},
      {"cosh", coshl},
      {"asinh", asinhl},
      {"acosh", acoshl},
      {"atanh", atanhl},
      {"softsign", [](Scalar x) { return x / (1 + fabsl(x)); }},
      {"celu", [](Scalar x) { return x > 0 ? x : 1.5L * expm1l(x / 1.5L); }},
      {"selu", [](Scalar x) { return 2 * (x > 0 ? x : 1.5L * expm1l(x)); }}};
  std::vector<Scalar> values = ReadScalars(TellingValues({DType::kF32}, 0));
  values.insert(values.begin(), {0.75, 1.75});
  const Tensor x = MakeTensor({DType::kF32, {std::ssize(values)}}, values);
  for (const auto& [name, function] : functions) {
    const Case formula = FormulaOn(name, x);
    const Bounds y = EvaluateGraph(formula.graph, formula.inputs).back();
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      const Scalar right = static_cast<float>(function(values[i]));
      EXPECT_TRUE(std::isnan(right) ? y.At(i).nan : y.At(i).Contains(right))
          << name << " of " << values[i];
      if (i < 2 && !std::isnan(right)) {
        EXPECT_LT(y.At(i).hi - y.At(i).lo, 1e-5 * fabsl(right));
      }
    }
  }
}

TEST(Formulas, EachIsWrittenToOnnxAsOneOperatorThatIsReadBackAlike) {
  const Format& onnx = FindFormat("onnx");
  std::set<std::string_view> written;
  for (uint64_t index = 0; index < 400; ++index) {
    Random random(4, index);
    const Case formula = RandomFormula(random, DType::kF32, InputMode::kOrdinary);
    const std::vector<FormulaUse> uses = FindFormulas(formula.graph);
    ASSERT_EQ(uses.size(), 1);
    EXPECT_EQ(uses[0].nodes.size(), formula.graph.nodes().size());
    const WrittenModel file = onnx.write(formula.graph, Spelling{Respelling::kSynonyms});
    EXPECT_THAT(file.operators, testing::SizeIs(1)) << uses[0].formula->name;
    written.insert(uses[0].formula->name);
    const Graph read = onnx.read(file.bytes, {}).graph;
    const Bounds ours = EvaluateGraph(formula.graph, formula.inputs).back();
    const Bounds theirs = EvaluateGraph(read, formula.inputs)[read.outputs()[0]];
    for (int64_t i = 0; i < ours.type().scalar_count(); ++i) {
      const auto [a, b] = std::pair(ours.At(i), theirs.At(i));
      EXPECT_TRUE((a.nan && b.nan) || (a.lo <= b.hi && b.lo <= a.hi)) << uses[0].formula->name;
    }
  }
  EXPECT_EQ(written.size(), Formulas().size());
}

TEST(Formulas, OneWhoseInnerValueHasAnotherUserStaysAsItIs) {
  const Graph tan = FormulaOn("tan", Tensor({DType::kF32, {2}})).graph;
  EXPECT_EQ(FindFormulas(tan).size(), 1);
  EXPECT_EQ(FindFormulas(tan.WithOutputs({tan.outputs()[0], tan.nodes()[0].results[0]})).size(), 0);
}

}  // namespace
}  // namespace lockstep
