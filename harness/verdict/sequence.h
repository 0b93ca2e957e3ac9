// The verdict on a case of several steps. Each step is held to the whole-graph verdict, from the
// state that the target itself gave in the step before.
#pragma once

#include "harness/verdict/whole_graph.h"

namespace lockstep {

enum class Judged : uint8_t { kOwnStep, kEveryStep };

struct SequenceResult : WholeGraphResult {
  // The one that went wrong, from 0.
  size_t step = 0;
};

// A run that fails is a fault in any step. `bounds` are those of the case's own.
SequenceResult JudgeSequence(Runner& runner, const Case& test_case, std::span<const Bounds> bounds,
                             const RunPlan& plan, Judged judged);

// The same steps, of which this one is now the case's own.
Case FocusedOn(const Case& test_case, size_t step);

}  // namespace lockstep
