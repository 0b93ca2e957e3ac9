// The optimisations. Each leaves a valid program, so any of them may be left out.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "runtime_under_test/plan/program.h"

namespace lockstep::runtime {

using PassFunction = void(Program& program, const Backend& backend);

// Drops the steps that no output depends on.
PassFunction RemoveDeadSteps;
// Drops the steps whose result has the same bytes as their operand.
PassFunction RemoveViews;
// Runs the steps whose operands are all constant.
PassFunction FoldConstants;
// Moves the addition of a value per column or channel into the matmul or conv before it.
PassFunction FuseBias;
// Moves an activation, or a clamp to constant bounds, into the matmul or conv before it.
PassFunction FuseActivation;
// Takes the zero points off constant quantised weights, and lays out a matmul's constant matrix as
// its kernel reads it.
PassFunction PrepackWeights;
// Lets results share the arena when their lives do not overlap. It must come last.
PassFunction ReuseBuffers;

struct Pass {
  std::string name;
  std::function<PassFunction> run;
};

// The parts of a plan that a caller may replace.
struct Pipeline {
  std::vector<Pass> passes;
  KernelSelector select_kernel;
};

const Pipeline& StandardPipeline();

}  // namespace lockstep::runtime
