#include <gtest/gtest.h>

#include "harness/cli/builtin_targets.h"
#include "harness/triage/known_faults.h"
#include "specs/types/scalars.h"
#include "tests/harness/findings_of.h"

namespace lockstep {
namespace {

constexpr std::array kFamilies = {"pytorch", "onnxruntime", "litert",     "openvino",
                                  "onert",   "mslite",      "executorch", "onnxslim"};

const Baseline* ShippedFor(const std::string& target) {
  return ShippedBaselineOf(BuiltinTargets(), target);
}

// So the entries are the targets' faults, and not the reference's.
TEST(ShippedBaseline, EachEntryHasANoteAndOurRuntimePassesItsReproducer) {
  Runner runtime("simd");
  for (const char* family : kFamilies) {
    ASSERT_FALSE(ShippedFor(family)->entries.empty());
    for (const BaselineEntry& entry : ShippedFor(family)->entries) {
      SCOPED_TRACE(entry.title);
      EXPECT_EQ(entry.family, family);
      EXPECT_FALSE(entry.note.empty());
      // A hang would make each campaign wait for its replay, and a fault may have many ids.
      if (!entry.reproducer && family != kWitnessName) continue;
      ASSERT_TRUE(entry.reproducer.has_value());
      EXPECT_TRUE(runtime.Run(*entry.reproducer).has_value());
      EXPECT_FALSE(FindFault(runtime, *entry.reproducer).has_value());
    }
  }
}

TEST(ShippedBaseline, RecordsTheSupportOfEachRuntimeAndVariant) {
  const TargetRegistry registry = BuiltinTargets();
  for (const TargetEntry& target : registry.entries()) {
    if (!target.has_shipped_baseline || target.name == kWitnessName) continue;
    // It is not probed, so each refusal is a finding.
    if (target.name == "torch-compile") continue;
    ASSERT_TRUE(ShippedFor(target.name)->support.contains(target.name)) << target.name;
    EXPECT_TRUE(
        ShippedFor(target.name)->support.at(target.name).contains({Op::kConv, DType::kF32}));
  }
}

TEST(ShippedBaseline, NoEntryStandsForEveryFaultThatDoesNotRecur) {
  for (const char* family : kFamilies) {
    for (const BaselineEntry& entry : ShippedFor(family)->entries) {
      EXPECT_FALSE(entry.title.contains(kNoReproducer)) << entry.id;
    }
  }
}

// local_response_norm leaves its result with channels last, where the variance cancels.
TEST(ShippedBaseline, NeedsNoEntryForPyTorchsGroupNormOnChannelsLast) {
  const std::vector inputs = {
      MakeTensor<double>({DType::kF32, {1, 3, 1, 1}}, {1000, 1000.125, 1000.375})};
  GraphBuilder builder;
  const ValueId x = builder.Add(Op::kLocalResponseNorm, {builder.AddInput(inputs[0].type())},
                                {{Attr::kSize, 1}, {Attr::kAlpha, 0.0}});
  const ValueId y = builder.Add(Op::kGroupNorm, {x});
  const Case norms = {std::move(builder).Build({y}), inputs};

  EXPECT_TRUE(FindingsOf("pytorch", norms).empty());
}

}  // namespace
}  // namespace lockstep
