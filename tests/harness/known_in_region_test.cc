#include <gtest/gtest.h>

#include "specs/ir/regions.h"
#include "tests/harness/findings_of.h"

namespace lockstep {
namespace {

Case IfWithUnusedFloor() {
  const Tensor x({DType::kF32, {2}});
  const Tensor condition({DType::kBool});
  GraphBuilder branch;
  const ValueId given = branch.AddInput(x.type());
  const std::vector results = {branch.Add(Op::kAbs, {given}), branch.Add(Op::kFloor, {given})};
  const Region region = AsRegion(std::move(branch).Build(results));
  GraphBuilder builder;
  const std::vector<ValueId> chosen = builder.AddNode(
      Op::kIf, {builder.AddInput(x.type()), builder.AddInput(condition.type())},
      {{Attr::kThen, region}, {Attr::kElse, region}, {Attr::kResults, TensorTypes(2, x.type())}});
  return {std::move(builder).Build({chosen.front()}), {x, condition}};
}

TEST(KnownInRegion, AnOperatorsEntryExplainsItInABranchOnlyIfItFailsWithoutTheBranch) {
  const Baseline baseline = {
      .entries = {{.id = "000000000001",
                   .family = "simd",
                   .also = {{.kind = FindingKind::kRefused, .ops = {"floor"}}}}}};
  const ActiveEntries entries({{BaselineUse{&baseline, false, true}}}, {"simd", "simd"}, {});
  for (const auto& [target, is_known] :
       {std::pair("asserts_on_floor", true), std::pair("asserts_on_floor_in_region", false)}) {
    const std::vector<Finding> findings = FindingsOf(target, IfWithUnusedFloor(), entries);
    ASSERT_EQ(findings.size(), 1) << target;
    EXPECT_EQ(findings.front().known, is_known) << Title(findings.front());
  }
}

}  // namespace
}  // namespace lockstep
