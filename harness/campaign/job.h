#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "harness/api/registry.h"
#include "harness/campaign/finding_folder.h"
#include "harness/campaign/tasks.h"
#include "harness/check/model_checker.h"
#include "harness/triage/case_checker.h"
#include "harness/triage/known_faults.h"
#include "harness/triage/support_findings.h"

namespace lockstep {

// What one case adds to the report.
struct TaskResult {
  Tally tally;
  ModelRuns model_runs;
  std::vector<Finding> findings;
  std::vector<ModelProblem> unmet_outputs;
  std::vector<ModelProblem> unjudged;
  std::vector<ModelRecord> models;
  // By a finding's id, if its reproducer is a user's whole model.
  std::map<std::string, WholeModel> originals;
};

struct JobSettings {
  // The named targets. PyTorch joins them as the witness unless it is among them.
  std::vector<std::string> targets;
  RunLimits limits;
  // By name, for those that are files: the absolute path, with any variant.
  std::map<std::string, std::string> paths;
  // The target that --against names, if any. There is then one named target.
  std::string against;
  // By name.
  std::map<std::string, ReproFiles> repro_files;
  // For check: takes a line on the first failure in a model, and now and then on progress.
  std::function<void(const std::string&)> tell;
};

// Runs cases on one of a campaign's threads. It has its own worker process for each target.
class Job {
 public:
  // Whether the report already has a reproducer that serves for this finding.
  using IsReported = std::function<bool(const Finding& finding)>;

  struct Member {
    Member(const std::string& name, const JobSettings& settings, LostSupport::Record record);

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

  // The named targets, then the one that --against names, and then the witness.
  std::deque<Member>& members() { return members_; }

  // Decides which of the baselines' entries hold, and adds the findings that their replays give.
  void ReplayBaselines(KnownFaults& known, Report& report);

  // Call it before Run, with the report's settings and replays.
  void Begin(const Config& config, std::span<const Replay> replays);

  // Tasks must come in order of their indices.
  TaskResult Run(const Task& task, int64_t index);

 private:
  Member& MemberNamed(std::string_view name);
  Runner& witness() { return MemberNamed(kWitnessName).runner; }
  // The target that --against names, if that is of the same family as this named one.
  Member* OtherReleaseOf(const Member& member);
  Features RecordedSupport(const std::string& name, OpAndDType pair);
  Counterpart CounterpartOf(const Member& member);
  TaskResult CheckUserModel(const Task& task, int64_t index);
  // Adds what the model's outputs show of each named target. `results` are by member.
  void JudgeOutputs(const ModelUnderCheck& model, std::vector<ModelResult> results,
                    bool pytorch_is_wrong, TaskResult& result);
  // Adds what one case showed of one member.
  void Record(Member& member, const Task& task, int64_t index, CaseResult& checked,
              TaskResult& result);
  void AddFindings(const Member& member, const Task& task, int64_t index,
                   std::vector<Finding> findings, TaskResult& result);

  const KnownFaults& known_;
  std::string against_;
  std::function<void(const std::string&)> tell_;
  Config config_;
  std::vector<Replay> replays_;
  std::deque<Member> members_;
  // One for each member.
  std::vector<CaseChecker> checkers_;
  int internal_errors_ = 0;
  // The findings that this job has made a reproducer for, which may not have reached the report
  // yet: by id, their least PrecedenceOf.
  std::map<std::string, int> reduced_;
};

}  // namespace lockstep
