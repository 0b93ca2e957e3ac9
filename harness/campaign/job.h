#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/triage/case_checker.h"
#include "harness/verdict/stored_outputs.h"
#include "reports/model/report.h"

namespace lockstep {

// One case of a campaign.
struct Task {
  EvaluatedCase evaluated;
  // For check: where it came from, and what its outputs should be, where that is stored.
  std::string path;
  std::vector<StoredOutput> stored_outputs;
  // For check: the model's own format and file.
  std::string format;
  Bytes file;
  // For conform.
  bool measures_ulps = false;
};

// What one case adds to the report.
struct TaskResult {
  Tally tally;
  std::vector<Finding> findings;
  std::vector<UnmetOutput> unmet_outputs;
  // By a finding's id: the user's file, if its target was given that for the reproducer.
  std::map<std::string, Bytes> originals;
};

struct CrewSettings {
  // The named targets. PyTorch joins them as the witness unless it is among them.
  std::vector<std::string> targets;
  Seconds timeout{10};
  int64_t memory_mib = 4096;
};

// The workers of one job, one for each target. Like them, it must stay on one thread.
class Crew {
 public:
  // `reported` tells whether the report already has a reproducer for an id.
  Crew(CrewSettings settings, Examiner::SeenBefore reported);
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;

  std::vector<TargetRecord> Records() const;
  // What every named target declares. Of `wanted`, the probed ones are also tried.
  Support CommonSupport(const std::optional<Support>& wanted);
  std::span<const Examiner> named() const { return std::span(examiners_).first(named_count_); }

  // A crew's tasks must come in order of their indices.
  TaskResult Run(const Task& task, int64_t index);

 private:
  Seconds timeout_;
  size_t named_count_;
  std::deque<Worker> workers_;
  std::vector<Examiner> examiners_;
  // Those that this crew has made a reproducer for, which may not have reached the report yet.
  std::set<std::string> reduced_ids_;
};

}  // namespace lockstep
