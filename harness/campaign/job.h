#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "harness/campaign/tasks.h"
#include "harness/triage/case_checker.h"
#include "harness/triage/known_faults.h"
#include "harness/triage/support_findings.h"

namespace lockstep {

// What one case adds to the report.
struct TaskResult {
  Tally tally;
  std::vector<Finding> findings;
  std::vector<ModelProblem> unmet_outputs;
  std::vector<ModelProblem> unjudged;
  // By a finding's id: the user's model, if its target was given that file for the reproducer.
  std::map<std::string, std::shared_ptr<const UserModel>> originals;
};

struct JobSettings {
  // The named targets. PyTorch joins them as the witness unless it is among them.
  std::vector<std::string> targets;
  RunLimits limits;
  // By name, for those that are files: the absolute path, with any variant.
  std::map<std::string, std::string> paths;
};

// Runs cases on one of a campaign's threads. It has its own worker process for each target.
class Job {
 public:
  // Whether the report already has a reproducer for this id.
  using IsReported = std::function<bool(const std::string& id)>;

  struct Member {
    Member(const std::string& name, const JobSettings& settings, const KnownFaults& known);

    Runner runner;
    bool named;
    // For Finding::target_path.
    std::string path;
    ProbedFormat format;
    LostSupport lost_support;
  };

  // Starts the targets.
  Job(const JobSettings& settings, const KnownFaults& known, IsReported is_reported);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  // The named targets, and then the witness.
  std::deque<Member>& members() { return members_; }

  // Tasks must come in order of their indices.
  TaskResult Run(const Task& task, int64_t index);

 private:
  Runner& witness();
  void CheckUserModel(const Task& task, int64_t index, std::span<const CaseResult> of_named,
                      bool pytorch_is_wrong, TaskResult& result);
  void AddFindings(const Member& member, const Task& task, int64_t index,
                   std::vector<Finding> findings, TaskResult& result);

  std::deque<Member> members_;
  // One for each member.
  std::vector<CaseChecker> checkers_;
  // The ids that this job has made a reproducer for, which may not have reached the report yet.
  std::set<std::string> reduced_ids_;
};

}  // namespace lockstep
