#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "generators/graphs/partial_graph.h"
#include "generators/shrink/other_steps.h"

namespace lockstep {

// A case that was derived from another, and for each of its nodes the node that it came from.
struct TracedCase {
  Case test_case;
  std::vector<NodeId> origins;

  static TracedCase Original(Case test_case);
  const Graph& graph() const { return test_case.graph; }
};

// A case taken apart, to be edited and built again. Values keep their ids until then.
struct EditableCase {
  explicit EditableCase(const TracedCase& source);

  // Gives nothing if the edits have left no valid graph, or one that is far larger. Nodes and
  // leaves that no output depends on are dropped. Where an edit has changed a shape, the leaves and
  // attributes that depend on it are refitted.
  std::optional<TracedCase> Build() const;

  ValueId AddLeaf(Leaf leaf);
  // Puts a node of one result before the node at `position`. It has the origin of the last node.
  ValueId InsertNode(NodeId position, Op op, std::vector<ValueId> operands, Attributes attributes);
  // A composite loses the operands and results that the attribute gave it. Returns false if another
  // node needs one of those.
  bool SetAttribute(NodeId n, Attr attr, const AttributeValue& value);
  // For a node that has several. Returns false if another node needs it.
  bool DropResult(NodeId n, size_t k);
  // Keeps only a node's first groups, each with all its channels. Its first operand must be a leaf.
  void KeepGroups(NodeId n, int64_t kept);

  // By ValueId. A leaf in the place of a result cuts the graph there.
  std::vector<std::optional<Leaf>> leaves;
  std::vector<std::string> names;
  std::vector<Node> nodes;
  std::vector<NodeId> origins;
  std::vector<ValueId> outputs;
  // Which end of an axis a refitted leaf keeps.
  bool keep_end = false;
  // Limits growth. For example, replacing a thousand groups by one makes the weights a thousand
  // times larger.
  int64_t most_elements;
  // Null for a case of one step.
  std::shared_ptr<OtherSteps> other_steps;
};

}  // namespace lockstep
