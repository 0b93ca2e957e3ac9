#include "harness/triage/reducer.h"

#include <gtest/gtest.h>

#include "harness/campaign/crew.h"
#include "harness/registry.h"
#include "specs/scalars.h"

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

  Worker witness(std::string(kWitnessName), CrewSettings().memory_mib);
  Prober prober = {witness, CrewSettings().timeout};
  const Fault refusal = prober.Probe(division).value();
  ASSERT_EQ(refusal.kind, FindingKind::kRefused);
  Reducer reducer(prober, {TracedCase::Original(division), refusal});
  reducer.Isolate();
  EXPECT_EQ(reducer.current().fault.kind, FindingKind::kValue);
  EXPECT_EQ(reducer.current().traced.origins, std::vector<NodeId>{0});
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

  Worker target("onnxruntime", CrewSettings().memory_mib);
  Prober prober = {target, CrewSettings().timeout};
  const Fault crash = prober.Probe(both).value();
  ASSERT_EQ(crash.kind, FindingKind::kCrash);
  EXPECT_EQ(Reducer(prober, {TracedCase::Original(both), crash}).NeededPasses(),
            (std::vector<std::string>{"graph_optimization", "DivMulFusion"}));
}

}  // namespace
}  // namespace lockstep
