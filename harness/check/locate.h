// Narrows a fault down to a few nodes, by exposing more and more of the results around it. A fault
// of fusion stays for as long as the results inside the fused nodes are hidden.
#pragma once

#include <optional>

#include "harness/check/segment_judge.h"

namespace lockstep {

// A result that has not passed.
struct Suspect {
  // What a run must report to show it.
  Exposure exposure;
  SegmentVerdict verdict;
  Fault fault;
  // Its segment.
  TracedCase alone;

  static Suspect Of(const SegmentJudge& judge, const SegmentVerdict& verdict,
                    const ModelUnderCheck& model);
};

// The first result of the exposure that fails by the spread.
std::optional<Suspect> FirstFailure(Runner& runner, const ModelUnderCheck& model,
                                    const Exposure& exposure, const RunOptions& options);

// The same fault, in as short a segment as shows it.
Suspect Locate(Runner& runner, const ModelUnderCheck& model, Suspect suspect,
               const RunOptions& options);

}  // namespace lockstep
