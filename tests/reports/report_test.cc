#include "reports/model/report.h"

#include <gmock/gmock.h>

#include "tests/reports/examples.h"

namespace lockstep {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::Optional;
using testing::Pair;

TEST(Tally, LargeSizesKeepTheirFiveLeadingBits) {
  Tally tally;
  for (int64_t elements : {0, 255, 256, 271, 272, 1'000'000}) tally.AddTensor(elements);
  EXPECT_THAT(tally.tensor_sizes,
              ElementsAre(Pair(0, 1), Pair(255, 1), Pair(256, 2), Pair(272, 1), Pair(983'040, 1)));
}

TEST(Tally, TheMedianIsTheLowerMiddleSize) {
  Tally tally;
  EXPECT_EQ(tally.MedianElements(), 0);
  for (int64_t elements : {90, 1, 7, 55}) tally.AddTensor(elements);
  EXPECT_EQ(tally.MedianElements(), 7);
  tally.AddTensor(90);
  EXPECT_EQ(tally.MedianElements(), 55);
}

TEST(Tally, SharesAreAveraged) {
  MeanShare share;
  EXPECT_EQ(share.Mean(), 0);
  for (double term : {0.0, 0.25, 0.5, 1.0}) share.Add(term);
  EXPECT_EQ(share.Mean(), 0.4375);
}

TEST(Title, NamesTheCauseAndStaysShort) {
  EXPECT_EQ(Title(FusionFinding()), "wrong values from conv + relu on f32 with dilations");
  EXPECT_EQ(Title(CrashFinding()), "crash in reduce_sum on f16");
  EXPECT_EQ(Title({.kind = FindingKind::kRefused}), "refusal of a graph");
  EXPECT_EQ(Title({.kind = FindingKind::kTimeout, .ops = std::vector<std::string>(300, "add")}),
            "timeout in add + add + add + add + 296 more");
}

TEST(AddFinding, TheEarlierCaseSuppliesAllButCountAndTargets) {
  const Finding early = {.id = "a", .target = "y", .targets = {"y"}, .count = 2, .first_case = 3};
  const Finding late = {
      .id = "a", .target = "x", .targets = {"x", "y"}, .count = 5, .first_case = 9};
  Finding both = early;
  both.count = 7;
  both.targets = {"x", "y"};
  for (const auto& arrivals : {std::array{early, late}, std::array{late, early}}) {
    std::vector<Finding> findings;
    for (const Finding& finding : arrivals) AddFinding(findings, finding);
    EXPECT_THAT(findings, ElementsAre(both));
  }
}

TEST(AddFinding, OrdersByFirstCaseAndThenById) {
  std::vector<Finding> findings;
  AddFinding(findings, {.id = "c", .first_case = 5});
  AddFinding(findings, {.id = "d", .first_case = 8});
  AddFinding(findings, {.id = "b", .first_case = 5});
  AddFinding(findings, {.id = "d", .first_case = 1});
  EXPECT_THAT(findings, ElementsAre(Field(&Finding::id, "d"), Field(&Finding::id, "b"),
                                    Field(&Finding::id, "c")));
}

TEST(ExitStatus, OnlyANewFindingAgainstANamedTargetFails) {
  Report report = CleanReport();
  EXPECT_EQ(ExitStatus(report), 0);
  report.findings = {KnownFinding()};
  report.findings[0].known = false;
  EXPECT_EQ(ExitStatus(report), 0);
  report.config.targets.back().named = true;
  EXPECT_EQ(ExitStatus(report), 1);
  report.findings[0].known = true;
  EXPECT_EQ(ExitStatus(report), 0);
}

TEST(ExitStatus, AFailureOutranksComparingNothing) {
  Report report = VoidReport();
  EXPECT_EQ(ExitStatus(report), 3);
  report.unmet_outputs = {{"case", "simd", "differs"}};
  EXPECT_EQ(ExitStatus(report), 1);
}

std::optional<std::string> DifferenceAfter(void (*change)(Config&)) {
  Config changed = CleanReport().config;
  change(changed);
  return Difference(CleanReport().config, changed);
}

TEST(Difference, IgnoresTheShardsIndexAndTheLimits) {
  EXPECT_EQ(DifferenceAfter([](Config& c) {
              c.shard.index = 1;
              c.cases = std::nullopt;
              c.seconds = 60;
            }),
            std::nullopt);
}

TEST(Difference, NamesTheSettingWithBothValues) {
  const std::vector<std::pair<void (*)(Config&), std::string>> changes = {
      {[](Config& c) { ++c.seed; },
       R"(seed differs: "18446744073709551613" versus "18446744073709551614")"},
      {[](Config& c) { c.nodes = 20; }, "nodes differs: 10 versus 20"},
      {[](Config& c) { c.timeout_seconds = 2.5; }, "timeout_seconds differs: 10.0 versus 2.5"},
      {[](Config& c) { c.shard.count = 4; }, "the number of shards differs: 1 versus 4"},
      {[](Config& c) { c.paths = {"a\nb"}; }, R"(paths differs: [] versus ["a\nb"])"},
      {[](Config& c) { c.targets.resize(1); },
       R"(the list of targets differs: ["simd","simd:avx2","pytorch"] versus ["simd"])"},
      {[](Config& c) { c.targets[2].version = "3"; },
       R"(version of target "pytorch" differs: "2.14.1" versus "3")"},
      {[](Config& c) { c.targets[1].contract = {}; },
       R"(the number of relaxations in the contract of target "simd:avx2" differs: 1 versus 0)"},
      {[](Config& c) { c.targets[0].contract.relaxations[0].amount = 9; },
       R"(amount of a relaxation in the contract of target "simd" differs: 8.0 versus 9.0)"},
      {[](Config& c) { c.support[Op::kReal] = {}; },
       R"(support for real differs: ["c64","c128"] versus [])"},
  };
  for (const auto& [change, text] : changes) EXPECT_THAT(DifferenceAfter(change), Optional(text));
}

}  // namespace
}  // namespace lockstep
