#include <gtest/gtest.h>

#include <cmath>

#include "generators/blocks/blocks.h"
#include "harness/formats/format.h"
#include "harness/verdict/sequence.h"
#include "harness/verdict/whole_graph.h"
#include "reference/converters/common/formulas.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

// The targets are those of refusing_targets.h.
bool IsRefusalAFault(const std::string& target, const Case& test_case) {
  Runner runner(target);
  EXPECT_FALSE(runner.Run(test_case).has_value());
  const std::optional<Fault> fault = FindFault(runner, test_case);
  return fault && fault->kind == FindingKind::kRefused;
}

Tensor Number(double value, DType dtype = DType::kF32) {
  return MakeTensor<double>({dtype, {1}}, {value});
}

TEST(Refusals, OnlyAFormulaWithoutAKernelIsUnsupported) {
  const Formula& tan = *std::ranges::find(Formulas(), "tan", &Formula::name);
  Case negated =
      lockstep::CaseOf({tan.define(std::array{Symbol::Input(Number(0.5))}, {})(Op::kNeg)});
  negated.spelling = {Respelling::kSynonyms};

  EXPECT_FALSE(IsRefusalAFault("lacks_formulas", negated));
  EXPECT_TRUE(IsRefusalAFault("asserts_on_formulas", negated));
  EXPECT_TRUE(IsRefusalAFault("refuses_formulas_before_neg", negated));
}

// Two steps, each of which divides by the whole part of 2 - state. The next state is exp(state).
Case DividingByState(float first) {
  GraphBuilder builder;
  const ValueId state = builder.AddInput(Number(0).type());
  const ValueId rest = builder.Add(Op::kSub, {builder.AddConstant(Number(2)), state});
  const ValueId divisor = builder.Add(Op::kCast, {rest}, {{Attr::kTo, DType::kI32}});
  const ValueId quotient =
      builder.Add(Op::kFloorDiv, {builder.AddConstant(Number(6, DType::kI32)), divisor});
  const ValueId next = builder.Add(Op::kExp, {state});
  return {std::move(builder).Build({next, quotient}),
          {Number(first)},
          {},
          {.after = {{Number(std::exp(first))}}, .state = {{0, 0}}}};
}

TEST(Refusals, StateExcusesOneOnlyIfRoundingMayTakeItOutOfADomain) {
  // A right exp(0) may be a little above 1.
  EXPECT_FALSE(IsRefusalAFault("refuses_steps", DividingByState(0)));
  EXPECT_TRUE(IsRefusalAFault("refuses_steps", DividingByState(-5)));
}

TEST(Refusals, OneOfStepsIsExcusedOnlyByAPlainNodeThatIsRefusedInTheSameWords) {
  GraphBuilder builder;
  const ValueId y = builder.Add(Op::kNeg, {builder.AddInput(Number(0).type())});
  const Case steps = {std::move(builder).Build({y}),
                      {Number(1)},
                      {Respelling::kSynonyms},
                      {.after = {{Number(2)}}}};
  EXPECT_FALSE(IsRefusalAFault("lacks_plain_node", steps));
  EXPECT_TRUE(IsRefusalAFault("also_loses_steps", steps));
}

// In the last step the broadcast changes nothing, so the first's sizes do not follow from that
// one's.
TEST(Refusals, OneOfStateThatGrowsToAFixedSizeIsAFault) {
  const auto row = [](int64_t length) { return Tensor({DType::kF32, {length}}); };
  GraphBuilder builder;
  const ValueId state = builder.AddInput(row(1).type());
  const ValueId next = builder.Add(Op::kBroadcast, {state}, {{Attr::kShape, Ints{3}}});
  const ValueId joined = builder.Add(Op::kConcat, {next, next}, {{Attr::kAxis, 0}});
  const ValueId sum = builder.Add(Op::kAdd, {joined, builder.AddConstant(row(6))});
  const Case growing = {std::move(builder).Build({next, sum}),
                        {row(1)},
                        {},
                        {.after = {{row(3)}}, .state = {{0, 0}}}};
  EXPECT_TRUE(IsRefusalAFault("refuses_steps", growing));
}

// Where sizes change, the writer cannot decompose the norm, and the runtime's own takes no empty
// row.
TEST(Refusals, AStepIsJudgedAlikeWhicheverStepIsTheCasesOwn) {
  const auto rows = [](int64_t count) { return Tensor({DType::kF32, {2, count, 3}}); };
  GraphBuilder builder;
  const ValueId x = builder.AddInput(rows(4).type());
  const ValueId y = builder.Add(Op::kLayerNorm, {x}, {{Attr::kAxis, 1}});
  const Case shrinking = {
      std::move(builder).Build({y}), {rows(4)}, {Respelling::kDecomposed}, {.after = {{rows(0)}}}};
  Runner runner("onnxruntime");
  for (size_t step : {0, 1})
    EXPECT_TRUE(FailedAs(runner.Run(FocusedOn(shrinking, step)), RunFailure::Kind::kUnsupported));
}

TEST(Refusals, WhatAnLsirFileCannotHoldIsNotTheTargetsFault) {
  const auto as_row = [](int64_t length) {
    GraphBuilder builder;
    const ValueId x = builder.AddInput({DType::kF32, {length}});
    const ValueId y = builder.Add(Op::kReshape, {x}, {{Attr::kShape, Ints{1, length}}});
    return std::move(builder).Build({y});
  };
  Model model = as_row(2);
  model.instances.push_back(as_row(3));
  EXPECT_THROW(FindFormat("lsir").write(model, {}), ExportError);
}

}  // namespace
}  // namespace lockstep
