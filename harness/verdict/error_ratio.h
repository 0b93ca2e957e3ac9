// On a deep network, propagated bounds are too wide to show anything. There a target's error
// against the true values is compared with PyTorch's error. See docs/verdict.md#deep-networks.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "generators/graphs/partial_graph.h"
#include "specs/ops/contract.h"

namespace lockstep {

class ErrorRatio {
 public:
  // Returns nothing unless the graph is deep, has no result that a rounding error could make jump,
  // and has enough float outputs, most of them vacuous.
  static std::optional<ErrorRatio> For(const EvaluatedCase& evaluated);

  // Whether the contract allows no more than the rounding errors that the limit was measured on.
  bool AppliesUnder(const Contract& contract) const;

  // How many times PyTorch's error the target's is; nothing if PyTorch's outputs are not finite.
  std::optional<double> Ratio(std::span<const Tensor> target,
                              std::span<const Tensor> pytorch) const;
  double limit() const;

 private:
  explicit ErrorRatio(const Graph& graph) : graph_(&graph) {}
  // The RMS error, with each output in units of its own RMS.
  double ErrorOf(std::span<const Tensor> outputs) const;

  const Graph* graph_;
  // The coarsest of the graph's float dtypes.
  DType dtype_ = DType::kF64;
  // By output; empty for one that is not judged.
  std::vector<std::vector<Scalar>> truth_;
};

}  // namespace lockstep
