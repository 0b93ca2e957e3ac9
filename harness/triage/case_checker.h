#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "harness/triage/diagnosis.h"
#include "harness/verdict/judge.h"

namespace lockstep {

// All that one case showed of one target.
struct CaseResult {
  Outcome outcome = Outcome::kCompared;
  // For any other outcome.
  std::string reason;
  // As in Verdict.
  std::vector<NodeId> compared_nodes;
  std::vector<Finding> findings;
  // Of a native node that the target lacks.
  std::string refused_native_op;
  // As in RunFailure.
  std::map<NodeId, std::string> refused_nodes;
  std::map<Respelling, std::string> refused_spellings;
  std::vector<NodeId> respelled_nodes;
  RunCoverage coverage;
  // As in Verdict.
  bool judged_nodes = false;
  bool judged_steps = false;
  std::string refusal_of_steps;
  // As in ModelRuns.
  int64_t runs_on_known_faults = 0;
};

// Judges cases on one target, and turns each distinct fault in them into a finding.
class CaseChecker {
 public:
  explicit CaseChecker(Triage triage);

  Triage& triage() { return triage_; }

  // For after the baselines have been replayed.
  void UseEntries(ActiveEntries entries) { triage_.entries = std::move(entries); }

  // `memo` may be shared by the checkers of one case. `user_model` is for a user's own model.
  CaseResult Check(const EvaluatedCase& evaluated, std::span<const RunPlan> plans, NodeMemo& memo,
                   PerNode per_node = PerNode::kAlways, const UserModel* user_model = nullptr);

 private:
  // Nothing if the case must be checked again; see Diagnose.
  std::optional<CaseResult> CheckOnce(TracedCase traced, std::span<const Bounds> bounds,
                                      std::span<const RunPlan> plans, NodeMemo& memo,
                                      PerNode per_node);
  std::optional<CaseResult> CheckNativeOnce(const TracedCase& traced,
                                            std::span<const Bounds> bounds);

  Triage triage_;
};

}  // namespace lockstep
