// The part of a graph that is worth drawing. Private to this folder.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "specs/ir/graph.h"

namespace lockstep {

// An input, a constant, or a node with its results.
struct Box {
  // The value that it defines, or the first of them.
  ValueId value = 0;
  // For example "conv", "input 0" or "constant".
  std::string label;
  std::string name;
  std::string results;
  // Those that are not at their default.
  std::string attributes;
  bool source = false;
  bool guilty = false;
  bool output = false;
  // Earlier boxes, by position in the excerpt.
  std::vector<size_t> operands;
  // Whether some of its operands, or some of its users, are left out.
  bool more_operands = false;
  bool more_users = false;
};

// For example "%2 f32[1, 4]".
std::string ValueLabel(const Graph& graph, ValueId id);

// The `limit` boxes nearest to the nodes at fault, in order of definition.
std::vector<Box> GraphExcerpt(const Graph& graph, std::span<const NodeId> guilty, size_t limit);

}  // namespace lockstep
