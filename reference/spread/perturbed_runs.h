// Runs a graph without errors, and again with random errors of the size that a correct
// implementation makes. Their spread judges results at any depth, where propagated intervals allow
// anything. See docs/verdict.md#the-spread.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "reference/spread/spread.h"

namespace lockstep {

using TensorsByValue = std::map<ValueId, Tensor>;

TensorsByValue InputsByValue(const Case& test_case);

// The nodes that the values are computed from, in order, back to the leaves and to the other values
// for which `is_known` holds.
std::vector<NodeId> NodesBehind(const Graph& graph, std::span<const ValueId> values,
                                const std::function<bool(ValueId)>& is_known);

// By ValueId: whether it follows from constants alone, and from none of those that are `varying`.
std::vector<bool> FixedValues(const Graph& graph, std::span<const ValueId> varying = {});

class PerturbedRuns {
 public:
  // `known` has the inputs, and any results that a target has reported, even for constants. Later
  // nodes then start from those, so each such result is judged by the nodes since the last ones.
  // The graph and the contract must outlive this.
  PerturbedRuns(const Graph& graph, const Contract& contract, TensorsByValue known);

  const TensorsByValue& known() const { return known_; }

  // Makes as many runs as it takes to settle each deviation from the true values. Here and below,
  // the tensors must have their values' dtypes and shapes.
  std::map<ValueId, Deviation> Compare(const TensorsByValue& actual);
  // The same for the difference between two implementations' results.
  Deviation CompareTwo(ValueId id, const Tensor& a, const Tensor& b);

  // Of at least so many runs.
  const Spread& SpreadOf(ValueId id, int runs = Spread::kStages.back());
  // For each of the values, a range that correct results stay in.
  std::vector<Bounds> RangesOf(std::span<const ValueId> values);
  // Brings each of the values to that many runs, at less cost than one by one.
  void Extend(std::span<const ValueId> values, int runs);

 private:
  void Run(std::span<const ValueId> values, int first_run, int runs);
  // An input or a constant, as the target holds it. Any copy that this takes is kept in `narrowed`.
  const Tensor& Leaf(ValueId id, TensorsByValue& narrowed) const;
  // How many runs can be held in memory at once.
  int MostRunsAtOnce(std::span<const ValueId> values) const;
  std::vector<NodeId> NodesFor(std::span<const ValueId> values) const;

  const Graph& graph_;
  const Contract& contract_;
  TensorsByValue known_;
  std::map<ValueId, Spread> spreads_;
};

}  // namespace lockstep
