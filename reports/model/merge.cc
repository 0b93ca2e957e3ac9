#include "reports/model/merge.h"

#include <algorithm>
#include <tuple>

#include "reports/model/text.h"

namespace lockstep {
namespace {

using Shards = std::vector<const ShardReport*>;

int64_t IndexOf(const ShardReport* shard) { return shard->report.config.shard.index; }

template <class Number>
std::optional<std::string> LimitDifference(std::string_view name, std::optional<Number> a,
                                           std::optional<Number> b) {
  if (a == b) return std::nullopt;
  const auto text = [](std::optional<Number> limit) {
    return limit ? StrFormat("{}", *limit) : "none";
  };
  return StrFormat("the limit on {} differs: {} versus {}", name, text(a), text(b));
}

std::optional<std::string> Mismatch(const Config& a, const Config& b) {
  return Difference(a, b)
      .or_else([&] { return LimitDifference("cases", a.cases, b.cases); })
      .or_else([&] { return LimitDifference("seconds", a.seconds, b.seconds); });
}

// The one whose settings the others must share.
const ShardReport& FirstThatStarted(const Shards& shards) {
  const auto started = std::ranges::find_if(
      shards, [](const ShardReport* shard) { return shard->report.Started(); });
  return started == shards.end() ? *shards.front() : **started;
}

// The shards are sorted by index.
std::vector<std::string> Problems(const Shards& shards) {
  const ShardReport& first = FirstThatStarted(shards);
  const int64_t count = first.report.config.shard.count;
  std::vector<std::string> problems;
  const auto note_gap = [&](int64_t from, int64_t to) {
    if (from == to) problems.push_back(StrFormat("shard {}/{} is missing", from, count));
    if (from < to) {
      problems.push_back(StrFormat("shards {0}/{2} to {1}/{2} are missing", from, to, count));
    }
  };
  const ShardReport* previous = nullptr;
  for (const ShardReport* shard : shards) {
    const Config& config = shard->report.config;
    const bool comparable = shard->report.Started() || config.shard.count != count;
    if (const auto mismatch = comparable ? Mismatch(config, first.report.config) : std::nullopt) {
      problems.push_back(
          StrFormat("{:?} does not match {:?} ({})", shard->path, first.path, *mismatch));
    }
    if (config.shard.count != count) continue;
    if (previous && IndexOf(previous) == IndexOf(shard)) {
      problems.push_back(StrFormat("shard {}/{} is repeated, in {:?} and {:?}", IndexOf(shard),
                                   count, previous->path, shard->path));
    }
    note_gap(previous ? IndexOf(previous) + 1 : 0, IndexOf(shard) - 1);
    previous = shard;
  }
  note_gap(IndexOf(previous) + 1, count - 1);
  return problems;
}

// Several shards may have replayed one entry. It is fixed only if none of them saw it fail.
void AddReplay(std::vector<Replay>& replays, const Replay& replay) {
  const auto same = std::ranges::find_if(replays, [&](const Replay& other) {
    return other.id == replay.id && other.target == replay.target &&
           other.shipped == replay.shipped;
  });
  if (same == replays.end()) {
    replays.push_back(replay);
  } else {
    same->fixed = same->fixed && replay.fixed;
    same->reproduced = same->reproduced || replay.reproduced;
    same->changed = same->changed || replay.changed;
    same->near_miss_failed = same->near_miss_failed || replay.near_miss_failed;
  }
}

void AddStopReasons(const ShardReport& shard, std::vector<std::string>& reasons) {
  if (shard.report.complete) return;
  const std::vector<std::string>& own = shard.report.stop_reasons;
  reasons.push_back(StrFormat("the shard {:?} is unfinished{}", shard.path,
                              own.empty() ? "" : " (" + Join(own, "; ") + ")"));
}

// The output names one of the paths, or a file inside it.
size_t CaseIndexOf(const ModelProblem& unmet, const std::vector<std::string>& paths) {
  const auto holds = [&](const std::string& path) {
    return unmet.path == path || unmet.path.starts_with(path.ends_with('/') ? path : path + '/');
  };
  return std::ranges::find_if(paths, holds) - paths.begin();
}

}  // namespace

Report Merge(std::span<const ShardReport> shards) {
  if (shards.empty()) Fail("cannot merge: no shards were given");
  Shards sorted;
  for (const ShardReport& shard : shards) sorted.push_back(&shard);
  std::ranges::sort(sorted, {}, [](const ShardReport* shard) {
    return std::tie(shard->report.config.shard.index, shard->path);
  });
  if (const auto problems = Problems(sorted); !problems.empty()) {
    Fail("cannot merge: {}", Join(problems, "; "));
  }

  const Report& first = FirstThatStarted(sorted).report;
  Report merged = {.environment = first.environment, .config = first.config, .complete = true};
  merged.config.shard = {};
  for (const ShardReport* shard : sorted) {
    const Report& report = shard->report;
    merged.complete = merged.complete && report.complete;
    AddStopReasons(*shard, merged.stop_reasons);
    merged.had_baseline = merged.had_baseline && (report.had_baseline || !report.Started());
    merged.tally += report.tally;
    merged.model_runs += report.model_runs;
    merged.cpu_seconds += report.cpu_seconds;
    merged.wall_seconds = std::max(merged.wall_seconds, report.wall_seconds);
    for (const Finding& finding : report.findings) AddFinding(merged.findings, finding);
    for (const Replay& replay : report.replays) AddReplay(merged.replays, replay);
    merged.unmet_outputs.append_range(report.unmet_outputs);
    merged.unjudged.append_range(report.unjudged);
    merged.models.append_range(report.models);
    merged.support.insert_range(report.support);
  }
  std::ranges::stable_sort(merged.unmet_outputs, {}, [&](const ModelProblem& unmet) {
    return CaseIndexOf(unmet, merged.config.paths);
  });
  return merged;
}

}  // namespace lockstep
