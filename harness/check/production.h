// The production run: the user's file as it is, with all of the target's optimisations on.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "harness/check/locate.h"
#include "harness/verdict/whole_graph.h"

namespace lockstep {

struct Production {
  // Under the first plan. Empty if that gave none.
  std::vector<Tensor> outputs;
  // One for each of those. It may be doubtful or have failed.
  std::vector<SegmentVerdict> verdicts;
  RunCoverage coverage;

  // The first plan that went wrong, and else the first.
  RunPlan plan;
  // If a run gave no outputs. It has no `fault` if that is not the target's.
  std::optional<RunFailure> failure;
  std::optional<Fault> fault;
  // If the fault is that an output is beyond the spread, and not outside its bounds.
  std::optional<Suspect> suspect;
  // With a suspect, and unless a node reads an output: what each of them may be.
  std::vector<Bounds> allowed;
  // Of the last run that gave any.
  std::vector<Tensor> last_outputs;
};

// Under each plan, up to the first that goes wrong.
Production JudgeProduction(Runner& runner, const ModelUnderCheck& model,
                           std::span<const RunPlan> plans);

}  // namespace lockstep
