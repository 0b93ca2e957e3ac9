// One node's true results, and its results in runs that make rounding errors of the usual size.
#pragma once

#include <memory>
#include <set>
#include <span>
#include <vector>

#include "specs/ir/graph.h"
#include "specs/ops/contract.h"

namespace lockstep::reference {

// A tensor's scalars. NaN stands for one that may be anything, in an integer tensor too. Whether a
// target's NaN is right is left to the intervals.
using Numbers = std::shared_ptr<const std::vector<double>>;

Numbers NumbersOf(const Tensor& tensor);

// One value, without errors and in each run. A run that has made no error shares `truth`.
struct PerturbedValue {
  // For a value that is known exactly, in place of the numbers. Weights are converted only when
  // they are used, and an embedding table never is.
  const Tensor* exact = nullptr;
  Numbers truth;
  std::vector<Numbers> runs;
};

// Whether a rounding error in an operand may move the node's result far.
bool MayJump(const Graph& graph, const Node& node);

// Computes the runs numbered from `first_run`. A run's errors depend only on its number and on the
// value that they are in.
class NodePerturber {
 public:
  NodePerturber(const Graph& graph, const Contract& contract, int first_run, int runs);

  std::vector<PerturbedValue> Evaluate(const Node& node,
                                       std::vector<PerturbedValue> operands) const;

  // A result that a target has reported. It may have given later nodes the unrounded one.
  PerturbedValue Reported(ValueId id, const Tensor& tensor) const;

 private:
  std::vector<PerturbedValue> EvaluateSteps(const Node& composite,
                                            std::vector<PerturbedValue> values) const;
  // Gives a value that is known exactly its numbers.
  void Convert(PerturbedValue& value) const;
  std::vector<Numbers> TrueResults(const Node& node,
                                   std::span<const PerturbedValue> operands) const;
  std::vector<Numbers> ResultsOfRun(const Node& node, std::span<const PerturbedValue> operands,
                                    int run) const;

  const Graph& graph_;
  const Contract& contract_;
  // The relaxations that say what the result is, and not how far it may be off.
  Contract of_truth_;
  int first_run_;
  int runs_;
  // Added to a value's id to choose its errors, so that those in two composites differ.
  ValueId first_id_ = 0;
  // The nodes whose results go on to a quantize.
  std::set<const Node*> quantized_next_;
};

}  // namespace lockstep::reference
