// Dynamic nodes as the static ones that run on given inputs: the branch that is taken, each trip of
// a loop, and a gather of what is selected.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "reference/intervals/bounds.h"
#include "specs/ir/graph.h"
#include "specs/ops/contract.h"

namespace lockstep {

// Correct targets may decide differently, or a node that runs leaves its domain.
class Undecided : public Error {
 public:
  using Error::Error;
};

struct FlatGraph {
  Graph graph;
  // By ValueId. They allow for fusion.
  std::vector<Bounds> bounds;
  // By NodeId: the node that it comes from, in the graph that was flattened.
  std::vector<NodeId> origins;

  std::vector<Bounds> OutputBounds() const;
};

// These throw Undecided, or an Error past a limit on loops.
FlatGraph Flatten(const Graph& graph, std::span<const Tensor> inputs,
                  const Contract& contract = {});
FlatGraph FlattenNode(Op op, std::span<const Bounds* const> operands, const Attributes& attributes,
                      const Contract& contract = {});
// A case's steps up to `last` as one graph, in which the state flows from each to the next. Its
// outputs are those of the last.
FlatGraph FlattenSteps(const Case& test_case, size_t last, const Contract& contract);

// The bounds of a dynamic node's results, if it is sure to give the types that it states.
std::optional<std::vector<Bounds>> BoundsIfDecided(Op op, std::span<const Bounds* const> operands,
                                                   const Attributes& attributes,
                                                   const Contract& contract = {});

}  // namespace lockstep
