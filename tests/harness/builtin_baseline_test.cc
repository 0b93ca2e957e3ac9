#include <gtest/gtest.h>

#include "harness/campaign/job.h"
#include "harness/triage/known_faults.h"
#include "harness/api/registry.h"
#include "reference/evaluate.h"
#include "specs/scalars.h"

namespace lockstep {
namespace {

// So the entries are the targets' faults, and not the reference's.
TEST(BuiltinBaseline, EachEntryHasANoteAndOurRuntimePassesItsReproducer) {
  Worker runtime("simd", CrewSettings().memory_mib);
  const Prober prober = {runtime, CrewSettings().timeout};
  ASSERT_FALSE(BuiltinBaseline().entries.empty());
  for (const BaselineEntry& entry : BuiltinBaseline().entries) {
    SCOPED_TRACE(entry.title);
    EXPECT_FALSE(entry.family.empty());
    EXPECT_FALSE(entry.note.empty());
    // A hang would make each campaign wait for its replay, and a fault may have many ids.
    if (!entry.reproducer && entry.family != kWitnessName) continue;
    ASSERT_TRUE(entry.reproducer.has_value());
    EXPECT_TRUE(prober.Run(entry.reproducer->graph, entry.reproducer->inputs).has_value());
    EXPECT_FALSE(prober.Probe(*entry.reproducer).has_value());
  }
}

TEST(BuiltinBaseline, KnowsPyTorchsGroupNormWhicheverOperatorLeftChannelsLast) {
  const std::vector inputs = {
      MakeTensor<double>({DType::kF32, {1, 3, 1, 1}}, {1000, 1000.125, 1000.375})};
  GraphBuilder builder;
  const ValueId x = builder.Add(Op::kLocalResponseNorm, {builder.AddInput(inputs[0].type())},
                                {{Attr::kSize, 1}, {Attr::kAlpha, 0.0}});
  const ValueId y = builder.Add(Op::kGroupNorm, {x});
  const Case norms = {std::move(builder).Build({y}), inputs};

  Crew crew({.targets = {"simd"}}, [](const std::string&) { return false; });
  Finding finding = crew.Run({{norms, EvaluateGraph(norms.graph, inputs)}}, 0).findings.at(0);
  KnownFindings(std::nullopt, false).Mark(finding, {});
  EXPECT_EQ(finding.passes, std::vector<std::string>{"channels_last_group_norm"});
  EXPECT_TRUE(finding.known);
}

}  // namespace
}  // namespace lockstep
