#include "reports/model/merge.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <algorithm>

#include "tests/reports/examples.h"

namespace lockstep {
namespace {

using testing::StrEq;
using testing::ThrowsMessage;

// A run in which each case's results follow from one number.
ShardReport RunShard(const std::vector<uint8_t>& cases, Shard shard) {
  Report report = {.config = {.command = "check", .shard = shard}, .complete = true};
  report.config.support = Support::Of(OpSet::All(), kAllDTypes);
  for (size_t i = 0; i < cases.size(); ++i)
    report.config.paths.push_back("case" + std::to_string(i));
  report.replays = {{.id = IdOf(9), .target = "simd", .fixed = true}};
  for (int64_t i = shard.index; i < std::ssize(cases); i += shard.count) {
    const int result = cases[i];
    const std::string target = result % 2 == 0 ? "simd" : "simd:avx2";
    const Outcomes outcome = result % 5 == 0 ? Outcomes{0, 1, 0} : Outcomes{1, 0, 0};
    report.tally.outcomes += outcome;
    report.tally.outcomes_by_target[target] += outcome;
    ++report.tally.coverage[{static_cast<Op>(result % 4), DType::kF32}];
    report.tally.AddTensor(int64_t{result} * result);
    report.tally.vacuous_floats.Add(result / 255.0);
    report.tally.vacuous_quantized.Add(result / 999.0);
    report.cpu_seconds += result;
    if (result % 11 == 0) report.unmet_outputs.push_back({report.config.paths[i], target});
    if (result % 3 != 0) continue;
    AddFinding(report.findings,
               {.id = IdOf(result % 7), .target = target, .targets = {target}, .first_case = i});
  }
  return {"out" + std::to_string(shard.index), report};
}

RC_GTEST_PROP(Merge, EqualsOneRunInAnyOrder, (const std::vector<uint8_t>& cases)) {
  const auto count = *rc::gen::inRange<int64_t>(1, 6);
  std::vector<ShardReport> shards;
  for (int64_t index = 0; index < count; ++index) {
    shards.insert(shards.begin() + *rc::gen::inRange<int64_t>(0, index + 1),
                  RunShard(cases, {index, count}));
  }
  RC_ASSERT(Merge(shards) == RunShard(cases, {0, 1}).report);
}

TEST(Merge, TheWorstShardSetsTimeCompletenessAndWhatIsFixed) {
  std::vector shards = {RunShard({}, {0, 3}), RunShard({}, {1, 3}), RunShard({}, {2, 3})};
  shards[0].report.wall_seconds = 5;
  shards[1].report.wall_seconds = 7;
  shards[1].report.complete = false;
  shards[1].report.replays[0].fixed = false;
  const Report merged = Merge(shards);
  EXPECT_EQ(merged.wall_seconds, 7);
  EXPECT_FALSE(merged.complete);
  EXPECT_EQ(merged.replays, shards[1].report.replays);
}

TEST(Merge, NamesEveryProblemAtOnce) {
  std::vector shards = {RunShard({}, {4, 1000}), RunShard({}, {1, 1000}), RunShard({}, {2, 1000}),
                        RunShard({}, {2, 1000}), RunShard({}, {3, 4})};
  shards[0].report.config.cases = 50;
  shards[3].path = "out2 copy";
  EXPECT_THAT([&] { Merge(shards); },
              ThrowsMessage<Error>(StrEq(
                  R"(cannot merge: shard 0/1000 is missing; )"
                  R"(shard 2/1000 is repeated, in "out2" and "out2 copy"; )"
                  R"("out3" does not match "out1" (the number of shards differs: 4 versus 1000); )"
                  R"("out4" does not match "out1" (the limit on cases differs: 50 versus none); )"
                  R"(shard 3/1000 is missing; shards 5/1000 to 999/1000 are missing)")));
  EXPECT_THROW(Merge({}), Error);
}

}  // namespace
}  // namespace lockstep
