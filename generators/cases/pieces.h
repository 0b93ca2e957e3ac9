// Cuts cases out of a user's model, so that a team fuzzes what it ships.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "generators/random/random.h"
#include "specs/ir/support.h"

namespace lockstep {

class SourceModel {
 public:
  // The inputs are a sample, from which a piece that reads one takes its values.
  explicit SourceModel(Case model);

  // Whether it has a node that a piece can be cut around.
  bool HasPieces(const Support& support) const;

  // Up to that many connected nodes, with their weights and whatever computes those. Long axes are
  // mostly cut short, and what the piece reads from other nodes becomes a random input. Nothing if
  // the nodes do not take the sizes that were drawn.
  std::optional<Case> RandomPiece(Random& random, const Support& support, int64_t nodes) const;

 private:
  bool IsUsable(NodeId n, const Support& support) const;
  std::vector<NodeId> Grow(NodeId first, Random& random, const Support& support,
                           int64_t count) const;

  Case model_;
  // By ValueId: whether it follows from constants alone, and the nodes that read it.
  std::vector<bool> is_constant_;
  std::vector<std::vector<NodeId>> users_;
  // The nodes that are not constant. Each operator is drawn as often, however rare it is.
  std::map<Op, std::vector<NodeId>> by_operator_;
};

}  // namespace lockstep
