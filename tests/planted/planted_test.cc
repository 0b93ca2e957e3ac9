#include <gmock/gmock.h>

#include <ranges>

#include "generators/graphs/generator.h"
#include "harness/campaign/job.h"
#include "harness/cli/builtin_targets.h"
#include "harness/triage/evidence.h"
#include "reference/evaluation/evaluate.h"
#include "specs/ir/graph_text.h"
#include "specs/types/scalars.h"
#include "tests/planted/faults.h"
#include "tests/planted/hunt.h"

namespace lockstep::planted {
namespace {

using testing::Contains;
using testing::IsEmpty;
using testing::SizeIs;

constexpr uint64_t kSeed = 7;

class Planted : public testing::Test {
 protected:
  std::vector<Finding> Findings(const std::string& target, HuntLimits limits,
                                uint64_t seed = kSeed) {
    std::vector<Finding> findings;
    for (Catch& caught : Hunt(target, witness_, seed, limits)) {
      findings.push_back(std::move(caught.finding));
    }
    return findings;
  }

  std::vector<Finding> Replay(const std::string& target, const Case& reproducer) {
    Runner runner(target, {Seconds(1)});
    NodeMemo memo;
    return CaseChecker({runner, witness_, {[](const Finding&) { return true; }}})
        .Check({reproducer, EvaluateGraph(reproducer.graph, reproducer.inputs)}, EveryRunPlan(),
               memo)
        .findings;
  }

 private:
  Runner witness_{std::string(kWitnessName)};
};

class EachFault : public Planted, public testing::WithParamInterface<PlantedFault> {};

TEST_P(EachFault, IsFoundAtTheRightNodeAndReduced) {
  const PlantedFault& fault = GetParam();
  // Drawing only the operators at fault makes this quick. detection_benchmark draws them all.
  OpSet ops = fault.ops.empty() ? OpSet::All() : OpSet();
  for (const std::string& name : fault.ops) ops.Insert(ParseOp(name));
  const std::vector<Finding> findings = Findings(fault.name, {20'000, 1, ops});
  ASSERT_THAT(findings, SizeIs(1));
  const Finding& finding = findings.front();
  const Graph& graph = finding.reproducer.graph;
  EXPECT_EQ(finding.kind, fault.kind);
  EXPECT_EQ(finding.ops, fault.ops);
  EXPECT_LE(graph.nodes().size(), 3);
  EXPECT_EQ(LargestTensor(graph) > 64, fault.needs_large_tensors) << ToString(graph);
  EXPECT_EQ(finding.flaky, fault.name == "sin-is-flaky");
  if (!fault.pass.empty()) {
    EXPECT_THAT(finding.passes, Contains(fault.pass));
  }

  EXPECT_THAT(Replay("simd", finding.reproducer), IsEmpty());
  if (finding.flaky) return;
  const std::vector<Finding> again = Replay(fault.name, finding.reproducer);
  ASSERT_THAT(again, SizeIs(1));
  EXPECT_EQ(again.front().id, finding.id);
}

INSTANTIATE_TEST_SUITE_P(Planted, EachFault, testing::ValuesIn(AllFaults()), [](const auto& info) {
  std::string name = info.param.name;
  std::ranges::replace(name, '-', '_');
  return name;
});

class EachStepFault : public Planted, public testing::WithParamInterface<std::string> {};

TEST_P(EachStepFault, IsFoundByDefaultCasesAndReducedToThreeSteps) {
  const std::vector<Finding> findings = Findings(GetParam(), {20'000, 1});
  ASSERT_THAT(findings, testing::Not(IsEmpty()));
  for (const Finding& finding : findings) {
    EXPECT_LE(StepsOf(finding.reproducer).size(), 3) << Title(finding);
    EXPECT_THAT(Replay("simd", finding.reproducer), IsEmpty());
    EXPECT_THAT(Replay(GetParam(), finding.reproducer), testing::Not(IsEmpty()));
    RecordProperty("first_case", StrFormat("{}", finding.first_case));
  }
}

INSTANTIATE_TEST_SUITE_P(Planted, EachStepFault,
                         testing::ValuesIn(StepFaults() |
                                           std::views::transform(&TargetEntry::name) |
                                           std::ranges::to<std::vector>()),
                         [](const auto& info) {
                           std::string name = info.param;
                           std::ranges::replace(name, '-', '_');
                           return name;
                         });

TEST_F(Planted, TenFaultsAtOnceMakeAtMostThirteenEntries) {
  const std::vector<Finding> findings = Findings("ten-faults", {.cases = 1500, .failures = 1500});
  EXPECT_LE(findings.size(), 13);
  ASSERT_THAT(TenFaults(), SizeIs(10));
  for (const PlantedFault& fault : TenFaults()) {
    EXPECT_TRUE(std::ranges::any_of(findings, [&](const Finding& finding) {
      return finding.kind == fault.kind && finding.ops == fault.ops;
    })) << fault.name;
  }
}

// Each has something that the fault does not need, and that is hard to take away.
TEST_F(Planted, AwkwardCasesJoinTheirFaultsEntry) {
  const auto titles = [&](const std::string& target, Op op, std::vector<Tensor> inputs,
                          const Attributes& attributes = {}) {
    GraphBuilder builder;
    std::vector<ValueId> operands;
    operands.reserve(inputs.size());
    for (const Tensor& input : inputs) operands.push_back(builder.AddInput(input.type()));
    ValueId y = builder.Add(op, operands, attributes);
    if (op == Op::kConv) {
      y = builder.Add(Op::kRelu, {y},
                      {{Attr::kQuantization, builder.graph().TypeOf(y).quantization}});
    }
    const std::vector<Finding> findings =
        Replay(target, {std::move(builder).Build({y}), std::move(inputs)});
    return findings | std::views::transform(Title) | std::ranges::to<std::vector>();
  };
  const auto filled = [](const TensorType& type, double value) {
    return MakeTensor(type, std::vector(type.element_count(), value));
  };
  using testing::ElementsAre;

  EXPECT_THAT(titles("round-half-away", Op::kRound, {filled({DType::kF64, {}}, 0x1p50 + 0.5)}),
              ElementsAre("wrong values from round on f32"));

  const auto plain_conv = ElementsAre("wrong values from conv + relu on f32");
  const Tensor empty({DType::kF32, {1, 0, 1}});
  EXPECT_THAT(titles("fused-relu-lost", Op::kConv, {empty, empty, filled({DType::kF32, {1}}, -1)}),
              plain_conv);
  EXPECT_THAT(
      titles("fused-relu-lost", Op::kConv,
             {filled({DType::kF32, {1, 2048, 1}}, -1), filled({DType::kF32, {2048, 1, 1}}, 1)},
             {{Attr::kGroups, 2048}}),
      plain_conv);
  const TensorType bytes = {DType::kI8, {1, 1, 1}, Quantization{{0.5F}, {3}}};
  EXPECT_THAT(titles("fused-relu-lost", Op::kConv, {filled(bytes, -5), filled(bytes, 7)},
                     {{Attr::kQuantization, bytes.quantization}}),
              plain_conv);
}

// Which attributes put a coordinate on a tie depends on the sizes, and shrinking changes those.
TEST_F(Planted, AFaultThatDependsOnSizesKeepsItsIdsInAReplay) {
  const std::string target = "resize-ties-go-down";
  const std::vector<Finding> findings = Findings(target, {150, 150, {Op::kResizeNearest}});
  ASSERT_FALSE(findings.empty());
  for (const Finding& finding : findings) {
    const std::vector<Finding> again = Replay(target, finding.reproducer);
    ASSERT_THAT(again, SizeIs(1));
    EXPECT_EQ(Title(again.front()), Title(finding));
  }
}

TEST_F(Planted, TwoFaultsInOneOperatorStayTwo) {
  std::vector<std::string> titles;
  for (const Finding& finding : Findings("two-faults-in-add", {.cases = 2000, .failures = 2000})) {
    titles.push_back(Title(finding));
  }
  EXPECT_THAT(titles, testing::UnorderedElementsAre("wrong values from add on int",
                                                    "wrong values from add on int64"));
}

TEST_F(Planted, AFaultThatANewProcessDoesNotRepeatBlamesNoOperator) {
  for (const char* target : {"damages-itself", "confuses-itself"}) {
    const std::vector<Finding> findings = Findings(target, {50, 3, {Op::kNeg, Op::kAbs}});
    ASSERT_FALSE(findings.empty()) << target;
    for (const Finding& finding : findings) {
      EXPECT_THAT(finding.ops, IsEmpty());
      EXPECT_THAT(finding.attributes, Contains("no reproducer"));
    }
  }
}

TEST_F(Planted, ATargetThatKnowsNoDynamicRangeGetsFloatWeights) {
  const Tensor x = MakeTensor<double>({DType::kF32, {1, 2}}, {1, -2});
  const Tensor w = MakeTensor<double>({DType::kI8, {2, 1}, Quantization{{0.5}, {0}}}, {3, 4});
  GraphBuilder builder;
  const ValueId input = builder.AddInput(x.type());
  const ValueId y =
      builder.Add(Op::kMatMul, {input, builder.AddConstant(w)}, {{Attr::kDynamicRange, true}});
  const RunResult run = Runner("knows-no-dynamic-range").Run({std::move(builder).Build({y}), {x}});
  EXPECT_THAT(ReadScalars<double>(run.value().first().at(0)), testing::ElementsAre(-2.5));
}

// Baselines hold ids, so this value may never change.
TEST_F(Planted, AnIdIsTheSameOnEverySeed) {
  for (uint64_t seed : {1, 2, 3}) {
    const auto findings = Findings("sum-drops-last", {.cases = 1000, .failures = 5}, seed);
    ASSERT_THAT(findings, SizeIs(1));
    EXPECT_EQ(findings.front().id, "67dc2d75f36b");
  }
}

TEST_F(Planted, EvidenceSetsTheAllowedValueBesidePyTorchsAndTheTargets) {
  GraphBuilder builder;
  const TensorType type = {DType::kF32, {2, 2}};
  const ValueId rounded = builder.Add(Op::kRound, {builder.AddInput(type)});
  const Case ties = {std::move(builder).Build({rounded}),
                     {MakeTensor<double>(type, {1.5, 1, 2.5, 4})}};
  Runner faulty("round-half-away");
  Runner witness((std::string(kWitnessName)));

  const std::optional<Fault> fault = FindFault(faulty, ties);
  ASSERT_TRUE(fault.has_value());
  const Evidence evidence = GatherEvidence({TracedCase::Original(ties), *fault}, witness);
  EXPECT_EQ(evidence.samples.front(), (Sample{"[1, 0]", "2", "2", "3", true}));
  EXPECT_EQ(evidence.heat_map, (HeatMap{2, 2, {0, 0, 1, 0}}));
}

TEST_F(Planted, KeptPrecisionRaisesAlarmsButNoFinding) {
  const KnownFaults known({});
  Job job({{"keeps-precision"}}, known, [](const Finding&) { return false; });
  Outcomes outcomes;
  for (int64_t index = 0; index < 500; ++index) {
    const TaskResult result = job.Run(
        {GenerateCase({.seed = kSeed, .support = Support::Of(OpSet::All(), kHalves)}, index)},
        index);
    outcomes += result.tally.outcomes;
    for (const Finding& finding : result.findings)
      EXPECT_EQ(finding.target, kWitnessName) << Title(finding);
  }
  EXPECT_GT(outcomes.inconclusive, 0);
}

}  // namespace
}  // namespace lockstep::planted

int main(int argc, char** argv) {
  lockstep::ServeIfWorker(argc, argv, lockstep::planted::PlantedTargets());
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
