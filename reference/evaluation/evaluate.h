// The reference: what a correct implementation may give, under a target's contract.
#pragma once

#include <span>
#include <vector>

#include "reference/intervals/bounds.h"
#include "specs/ir/graph.h"
#include "specs/ops/contract.h"

namespace lockstep {

// The bounds of an operator's results for any operands within theirs. The attributes must be
// complete. Throws if the operands break one of the operator's rules.
std::vector<Bounds> EvaluateOp(Op op, std::span<const Bounds* const> operands,
                               const Attributes& attributes, const Contract& contract = {});

// The same with no rounding of any kind: the true values, to the reference's own precision, except
// where the operator leaves a choice.
std::vector<Bounds> EvaluateWithoutErrors(Op op, std::span<const Bounds* const> operands,
                                          const Attributes& attributes);

// An input or a constant as the target holds it, which may be in a narrower dtype.
Bounds AsHeld(const Bounds& leaf, const Contract& contract);

// For an operator that ends by quantising: the f32 values that it quantises. The node's own
// quantisation plays no part, so a fitting one can be chosen afterwards.
Bounds EvaluateBeforeQuantizing(Op op, std::span<const Bounds* const> operands,
                                const Attributes& attributes);

// The bounds of every value, by ValueId, with the intervals propagated from node to node.
std::vector<Bounds> EvaluateGraph(const Graph& graph, std::span<const Tensor> inputs,
                                  const Contract& contract = {});

// The same, given the bounds under no relaxations. It evaluates only what the contract changes.
std::vector<Bounds> Relax(const Graph& graph, std::span<const Bounds> strict,
                          const Contract& contract);

// What the contract demands of the node, less the relaxations that cannot concern it.
Accuracy AccuracyOf(const Graph& graph, const Node& node, const Contract& contract);

}  // namespace lockstep
