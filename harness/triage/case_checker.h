#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/triage/reducer.h"
#include "harness/verdict/judge.h"

namespace lockstep {

// All that one case showed of one target.
struct Examination {
  Outcome outcome = Outcome::kCompared;
  std::vector<NodeId> compared_nodes;
  std::vector<Finding> findings;
  // What the target said of each node that it refuses alone.
  std::map<NodeId, std::string> refused_nodes;
};

// Judges cases on one target, and turns each distinct fault in them into a finding.
class Examiner {
 public:
  // Whether an earlier case has given this id. If so, the finding needs no reproducer.
  using SeenBefore = std::function<bool(const std::string& id)>;

  Examiner(Worker& target, Worker& witness, Seconds limit, SeenBefore seen_before);

  Worker& worker() const { return target_; }

  // `memo` may be shared by the examiners of one case.
  Examination Examine(const EvaluatedCase& evaluated, NodeMemo& memo,
                      const OriginalModel* original = nullptr);

  // Whether a reproducer still fails. Nothing if the target does not support it.
  std::optional<bool> StillFails(const Case& reproducer) const;

 private:
  // The time limits for judging a case and for reducing a hang.
  struct Pace {
    Seconds judging;
    Seconds reducing;
  };
  struct Diagnosis {
    Finding finding;
    std::vector<NodeId> guilty_nodes;
  };

  // These give nothing if a short limit has made a slow run look like a hang.
  std::optional<Examination> ExamineAt(Pace pace, const EvaluatedCase& evaluated,
                                       NodeMemo& shared_memo);
  std::optional<Diagnosis> Diagnose(Pace pace, const FailingCase& failing, Spelling spelling);

  void AttachReproducer(const FailingCase& failing, Spelling spelling, Finding& finding) const;

  Worker& target_;
  Worker& witness_;
  Seconds limit_;
  SeenBefore seen_before_;
  // That of the case at hand, if any.
  const OriginalModel* original_ = nullptr;
  LackMemo lacks_;
  // The ids of faults that have shown on every rerun. Their repeats are not rerun.
  std::set<std::string> steady_;
  // The ids of timeouts that have been confirmed at the full limit.
  std::set<std::string> hangs_;
};

}  // namespace lockstep
