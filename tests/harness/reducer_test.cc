#include "harness/triage/reducer.h"

#include <gtest/gtest.h>

#include "harness/triage/attribution.h"
#include "harness/triage/step_isolation.h"
#include "harness/triage/triage.h"
#include "specs/types/scalars.h"
#include "tests/harness/findings_of.h"

namespace lockstep {
namespace {

// PyTorch's vectorised fmod gives NaN where the quotient overflows, and that is cast to 0.
TEST(Reducer, ADivisionByAWrongZeroIsBlamedOnWhatComputedIt) {
  const auto row = [](DType dtype, double value) {
    return MakeTensor({dtype, {64}}, std::vector(64, value));
  };
  const std::vector inputs = {row(DType::kF32, 1), row(DType::kF32, 3e-40), row(DType::kI16, 6)};
  GraphBuilder builder;
  const ValueId one = builder.AddInput(inputs[0].type());
  const ValueId rest = builder.Add(Op::kFmod, {one, builder.AddInput(inputs[1].type())});
  const ValueId sum = builder.Add(Op::kAdd, {builder.Add(Op::kAdd, {rest, one}), one});
  const ValueId two = builder.Add(Op::kCast, {sum}, {{Attr::kTo, DType::kI16}});
  const ValueId y = builder.Add(Op::kTruncDiv, {builder.AddInput(inputs[2].type()), two});
  const Case division = {std::move(builder).Build({y}), inputs};

  Runner witness((std::string(kWitnessName)));
  const Fault refusal = FindFault(witness, division).value();
  ASSERT_EQ(refusal.kind, FindingKind::kRefused);
  const FailingCase isolated =
      IsolateNodes({TracedCase::Original(division), refusal}, TestOn(witness, {}));
  EXPECT_EQ(isolated.fault.kind, FindingKind::kValue);
  EXPECT_EQ(isolated.traced.origins, std::vector<NodeId>{0});
}

TEST(Reducer, AStepThatFailsOnTheTargetsOwnStateNeedsNoOtherStep) {
  const auto scalar = [](double value) { return MakeTensor<double>({DType::kF32, {}}, {value}); };
  GraphBuilder builder;
  const ValueId y = builder.Add(Op::kNeg, {builder.AddInput(scalar(0).type())});
  const Case stateful = {std::move(builder).Build({y}),
                         {scalar(-1)},
                         {},
                         {.before = {{scalar(1)}}, .state = {{0, 0}}}};
  // Its first step gives 7, and it is wrong on that.
  const FailureTest test = {
      [&](const Case& each) {
        const bool gets_seven = each.inputs[0] == scalar(7) || each.sequence == stateful.sequence;
        return gets_seven && !each.graph.nodes().empty() ? std::optional(Fault{FindingKind::kValue})
                                                         : std::nullopt;
      },
      [&](const Case&) { return std::vector{scalar(7)}; }};
  const Case alone =
      IsolateSteps({TracedCase::Original(stateful), {FindingKind::kValue}}, test).traced.test_case;
  EXPECT_TRUE(alone.sequence.empty());
  EXPECT_EQ(alone.inputs[0], scalar(7));
}

TEST(Reducer, AnAttributeThatTheTargetLacksIsNoFaultAtSeveralSizes) {
  const auto step = [](int64_t width) {
    return std::vector(3, Tensor({DType::kF32, {1, 1, 1, width}}));
  };
  GraphBuilder builder;
  std::vector<ValueId> operands;
  for (const Tensor& input : step(1)) operands.push_back(builder.AddInput(input.type()));
  const ValueId y = builder.Add(Op::kAttention, operands, {{Attr::kWindow, Ints{1, -1}}});
  const ValueId negated = builder.Add(Op::kNeg, {y});
  const Case windowed = {std::move(builder).Build({negated}),
                         step(1),
                         {Respelling::kDecomposed},
                         {.after = {step(2)}}};
  Runner target("onnxruntime@1.24.2");
  EXPECT_TRUE(FailedAs(target.Run(windowed), RunFailure::Kind::kUnsupported));
}

// ONNX Runtime's QLinearSoftmax is a step short here. Blocked scales keep it from being fused, but
// the writer has none for a model in which a quantised tensor may be empty.
TEST(Reducer, AFaultThatARespellingAvoidsNeedsNoSteps) {
  const Quantization steps = {{0.013815281}, {-127}};
  const Tensor scores = MakeTensor<double>({DType::kI8, {1, 3}, steps}, {1, 88, -100});
  const auto zeros = [](int64_t count) { return Tensor({DType::kF32, {count}}); };
  GraphBuilder builder;
  const ValueId other =
      builder.Add(Op::kQuantize, {builder.AddInput(zeros(3).type())},
                  {{Attr::kTo, DType::kI8}, {Attr::kQuantization, std::optional(steps)}});
  const ValueId y = builder.Add(Op::kSoftmax, {builder.AddInput(scores.type())},
                                {{Attr::kAxis, 1}, {Attr::kQuantization, std::optional(steps)}});
  const Case emptied = {std::move(builder).Build({other, y}),
                        {zeros(3), scores},
                        {Respelling::kRareSynonyms},
                        {.after = {{zeros(0), scores}}}};

  Runner target("onnxruntime");
  const Fault fault = FindFault(target, emptied).value();
  ASSERT_FALSE(FindFault(target, {emptied.graph, emptied.inputs, emptied.spelling}));
  const FailingCase isolated =
      IsolateSteps({TracedCase::Original(emptied), fault}, TestOn(target, {}));
  EXPECT_EQ(isolated.traced.test_case, (Case{emptied.graph, emptied.inputs}));
}

TEST(Reducer, AWrongConstantLosesTheNodeThatOnlyARespellingNeeded) {
  const Tensor x({DType::kF32, {2}});
  GraphBuilder builder;
  const std::vector outputs = {builder.AddConstant(x),
                               builder.Add(Op::kAbs, {builder.AddInput(x.type())})};
  const Case both = {std::move(builder).Build(outputs), {x}, {Respelling::kOpenShapes}};
  const FailureTest test = {[](const Case& variant) -> std::optional<Fault> {
    const ValueId first = variant.graph.outputs().front();
    const bool is_hidden = variant.graph.nodes().empty() && !variant.spelling.empty();
    if (is_hidden || !variant.graph.values()[first].constant) return std::nullopt;
    return Fault{.kind = FindingKind::kShape, .value = first};
  }};
  const FailingCase of_nodes =
      IsolateNodes({TracedCase::Original(both), test.fault_in(both).value()}, test);
  ASSERT_EQ(of_nodes.traced.origins.size(), 1);
  EXPECT_TRUE(IsolateAttributes(of_nodes, test).traced.origins.empty());
}

TEST(Reducer, ShrinkingKeepsTheFailingCaseOnceItsTimeIsUp) {
  const Tensor x({DType::kF32, {64}});
  GraphBuilder builder;
  const ValueId y = builder.Add(Op::kAbs, {builder.AddInput(x.type())});
  const Fault crash = {FindingKind::kCrash};
  const FailingCase failing = {TracedCase::Original({std::move(builder).Build({y}), {x}}), crash};
  const auto size_after = [&](Seconds time) {
    const FailureTest test = ForAtMost(time, {[&](const Case&) { return std::optional(crash); }});
    return LargestTensor(Shrink(failing, test, /*keep_id=*/true).traced.graph());
  };
  EXPECT_EQ(size_after(Seconds(0)), 64);
  EXPECT_EQ(size_after(std::chrono::hours(1)), 1);
}

// ONNX Runtime's DivMulFusion crashes on an empty constant, and its Erf takes NaN to 1.
TEST(Reducer, APassIsBlamedForACrashThoughAnotherNodeIsWrongWithoutIt) {
  const Tensor nothing({DType::kI32, {0}});
  const std::vector inputs = {nothing, Tensor({DType::kI32}),
                              MakeTensor<double>({DType::kF32}, {kNaN<double>})};
  GraphBuilder builder;
  const ValueId quotient =
      builder.Add(Op::kTruncDiv, {builder.AddConstant(nothing), builder.AddInput(nothing.type())});
  const ValueId product = builder.Add(Op::kMul, {quotient, builder.AddInput(inputs[1].type())});
  const ValueId erf = builder.Add(Op::kErf, {builder.AddInput(inputs[2].type())});
  const Case both = {std::move(builder).Build({product, erf}), inputs};

  Runner target("onnxruntime@1.24.2");
  const Fault crash = FindFault(target, both).value();
  ASSERT_EQ(crash.kind, FindingKind::kCrash);
  EXPECT_EQ(NeededPasses(target, {TracedCase::Original(both), crash}, false),
            (std::vector<std::string>{"graph_optimization", "DivMulFusion"}));
}

// ONNX Runtime's TransposeOptimizer spoils this product. In two dimensions it does so without a
// bias.
TEST(Reducer, AShrunkCaseStillNeedsWhatItsIdNames) {
  const std::vector inputs = {Tensor({DType::kU8, {2, 3, 4}, Quantization{{0.25}, {0}}}),
                              Tensor({DType::kI8, {4, 5}, Quantization{{0.5}, {0}}}),
                              Tensor({DType::kI32, {5}})};
  GraphBuilder builder;
  std::vector<ValueId> operands;
  operands.reserve(inputs.size());
  for (const Tensor& input : inputs) operands.push_back(builder.AddInput(input.type()));
  const ValueId y = builder.Add(Op::kMatMul, operands,
                                {{Attr::kQuantization, std::optional(Quantization{{2}, {93}})}});
  const Case product = {
      std::move(builder).Build({y}), inputs, {Respelling::kOtherLayout, Respelling::kImpliedSizes}};

  const auto finding_of = [](const Case& failing) {
    return FindingsOf("onnxruntime@1.24.2", failing).at(0);
  };
  const Finding first = finding_of(product);
  EXPECT_EQ(LargestTensor(first.reproducer.graph), 1);
  EXPECT_EQ(Title(finding_of(first.reproducer)), Title(first));
}

}  // namespace
}  // namespace lockstep
