#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "specs/ir/spelling.h"
#include "specs/ops/op.h"
#include "specs/types/tensor.h"

namespace lockstep {

// Positions in Graph::values() and Graph::nodes().
using ValueId = size_t;
using NodeId = size_t;

// An input, a constant or a node's result. Names are free text: optional, and not always unique.
struct Value {
  std::string name;
  TensorType type;
  std::optional<Tensor> constant;
  std::optional<NodeId> producer;

  bool operator==(const Value&) const = default;
};

struct Node {
  Op op;
  std::vector<ValueId> operands;
  Attributes attributes;
  std::string name;
  std::vector<ValueId> results;

  bool operator==(const Node&) const = default;
};

// Whether it quantises, dequantises or rescales, and does not just move stored integers about.
bool ComputesQuantized(const Node& node);

// A file of one node that was drawn in a foreign format, and not written from a graph. See
// docs/cases.md#native-nodes.
struct NativeFile {
  std::string format;
  Bytes bytes;
  // The format's own name for the operator.
  std::string op;
  // What the node has that the operator's plainest node lacks, such as "mode=cubic".
  std::vector<std::string> tags;
  // The node, on one line.
  std::string text;

  bool operator==(const NativeFile&) const = default;
};

// Immutable, and valid because only a GraphBuilder makes one. Values and nodes are in order of
// definition. A copy shares the constants' bytes.
class Graph {
 public:
  std::span<const Value> values() const { return values_; }
  std::span<const Node> nodes() const { return nodes_; }
  std::span<const ValueId> inputs() const { return inputs_; }
  // Any values, inputs and constants included; one may be listed more than once.
  std::span<const ValueId> outputs() const { return outputs_; }

  const TensorType& TypeOf(ValueId id) const { return values_[id].type; }
  DType DTypeOf(const Node& node) const {
    return TypeOf(node.operands[DataOperand(node.op)]).dtype;
  }

  // The file that it was read from, which a target of that format gets in the place of a written
  // one. A graph that is made of this one's nodes, or has other outputs, has none.
  const std::optional<NativeFile>& native_file() const { return native_file_; }
  Graph WithNativeFile(std::optional<NativeFile> file) const;

  // The same graph, with the same ids, and other outputs.
  Graph WithOutputs(std::vector<ValueId> outputs) const;

  // The same graph, with each constant held where `relocate` puts it. That must keep its value.
  Graph WithConstantsIn(const std::function<SharedBytes(const Tensor&)>& relocate) const;

  // Throws unless the tensors match the inputs in number and type.
  void CheckInputs(std::span<const Tensor> tensors) const;

  bool operator==(const Graph&) const = default;

 private:
  friend class GraphBuilder;
  void SetOutputs(std::vector<ValueId> outputs);

  std::vector<Value> values_;
  std::vector<Node> nodes_;
  std::vector<ValueId> inputs_;
  std::vector<ValueId> outputs_;
  std::optional<NativeFile> native_file_;
};

// Each method throws an Error on invalid input, and then leaves the builder as it was.
class GraphBuilder {
 public:
  ValueId AddInput(TensorType type, std::string name = {});
  ValueId AddConstant(Tensor tensor, std::string name = {});

  // Returns the node's results. An error names the node, the rule and the values.
  std::vector<ValueId> AddNode(Op op, std::vector<ValueId> operands, Attributes attributes = {},
                               std::string name = {});
  // The same, for an operator with one result.
  ValueId Add(Op op, std::vector<ValueId> operands, Attributes attributes = {},
              std::string name = {});

  // Adds the nodes and constants of `part`, with `inputs` for its inputs. Returns its outputs.
  std::vector<ValueId> Inline(const Graph& part, std::span<const ValueId> inputs);

  void NameValue(ValueId id, std::string name);

  // What has been added so far, without outputs.
  const Graph& graph() const { return graph_; }

  Graph Build(std::vector<ValueId> outputs) &&;

 private:
  Graph graph_;
};

// The most elements that any value has.
int64_t LargestTensor(const Graph& graph);
bool HasEmptyTensor(const Graph& graph);

// The same outputs from the same inputs, without the nodes and constants that they do not need.
Graph Pruned(const Graph& graph);

// An input that, after the first step, holds what an output gave in the step before. Both are
// positions in the graph's lists.
struct State {
  size_t input;
  size_t output;

  bool operator==(const State&) const = default;
};

// The other steps of a case: runs of the same loaded model, before and after its own. Each is a
// list of inputs, whose sizes may differ from those of the case's own.
struct Sequence {
  std::vector<std::vector<Tensor>> before;
  std::vector<std::vector<Tensor>> after;
  std::vector<State> state;

  bool empty() const { return before.empty() && after.empty() && state.empty(); }
  bool operator==(const Sequence&) const = default;
};

// A graph with the tensors to feed it.
struct Case {
  Graph graph;
  std::vector<Tensor> inputs;
  // For a target that takes the graph in a foreign format.
  Spelling spelling;
  Sequence sequence;

  bool operator==(const Case&) const = default;
};

// The inputs of each run of one loaded model.
using Steps = std::vector<std::span<const Tensor>>;
Steps StepsOf(const Case& test_case);

// Whether an input's shape differs between steps.
bool HasSeveralSizes(const Case& test_case);

std::vector<TensorType> TypesOf(const Graph& graph, std::span<const ValueId> ids);
std::vector<TensorType> TypesOf(std::span<const Tensor> tensors);

}  // namespace lockstep
