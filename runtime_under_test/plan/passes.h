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
// Turns a batch_norm with constant parameters into a multiplication and an addition.
PassFunction FoldBatchNorm;
// Puts the channels of convolutions last, and transposes a value only where a step needs it so.
PassFunction ChooseLayout;
// Drops the steps whose result has the same bytes as their operand.
PassFunction RemoveViews;
// Runs a matmul or conv of dequantised or widened 8-bit integers on those integers.
PassFunction UseIntegerProducts;
// Moves and pools the integers themselves, where a step stands between dequantize and quantize.
PassFunction MoveIntegers;
// Runs the steps whose operands are all constant.
PassFunction FoldConstants;
// Moves the addition of, or multiplication by, a value per filter into the matmul or conv before
// it.
PassFunction FuseBias;
// Moves the addition of a whole tensor there.
PassFunction FuseResidual;
// Moves an activation, or a clamp to constant bounds, into the matmul or conv before it.
PassFunction FuseActivation;
// Moves a quantize into the product of integers before it.
PassFunction FuseQuantize;
// Groups the steps that can run a few rows at a time, as in a norm, a GELU or attention.
PassFunction FuseRows;
// Computes a 3x3 conv as F(2x2, 3x3) where that is faster.
PassFunction UseWinograd;
// Lays out constant weights as their kernel reads them.
PassFunction PrepackWeights;
// Shares the larger products and groups of rows between the threads.
PassFunction Parallelize;
// Lets results share the arena when their lives do not overlap. It must come last.
PassFunction ReuseBuffers;

// Whether a transpose of that shape leaves the axes that are longer than 1 in their order.
bool KeepsOrder(const Shape& shape, const Ints& permutation);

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
