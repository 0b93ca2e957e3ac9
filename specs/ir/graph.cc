#include "specs/ir/graph.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "specs/ir/graph_text.h"
#include "specs/ir/regions.h"
#include "specs/ops/signature.h"
#include "specs/types/limits.h"

namespace lockstep {
namespace {

void CheckBools(const Tensor& tensor) {
  if (tensor.dtype() != DType::kBool) return;
  for (uint8_t byte : tensor.As<uint8_t>()) {
    if (byte > 1) Fail("a bool tensor holds the byte {}, which is neither 0 nor 1", byte);
  }
}

// By ValueId. A node's results are needed all together or not at all.
std::vector<bool> NeededValues(const Graph& graph) {
  std::vector<bool> needed(graph.values().size());
  for (ValueId id : graph.outputs()) needed[id] = true;
  for (const Node& node : graph.nodes() | std::views::reverse) {
    if (std::ranges::none_of(node.results, [&](ValueId id) -> bool { return needed[id]; }))
      continue;
    for (ValueId id : node.results) needed[id] = true;
    for (ValueId id : node.operands) needed[id] = true;
  }
  return needed;
}

}  // namespace

bool ComputesQuantized(const Node& node) {
  const bool rescales =
      SpecOf(node.op).quantized == Quantized::kRescaled && node.attributes.ResultQuantization();
  return rescales || node.op == Op::kQuantize || node.op == Op::kDequantize ||
         node.op == Op::kRequantize;
}

Graph Graph::WithNativeFile(std::optional<NativeFile> file) const {
  Graph graph = *this;
  graph.native_file_ = std::move(file);
  return graph;
}

Graph Graph::WithOutputs(std::vector<ValueId> outputs) const {
  Graph graph = WithNativeFile(std::nullopt);
  graph.SetOutputs(std::move(outputs));
  return graph;
}

Graph Graph::WithConstantsIn(const std::function<SharedBytes(const Tensor&)>& relocate) const {
  Graph graph = *this;
  for (Value& value : graph.values_) {
    if (value.constant) value.constant = Tensor::Sharing(value.type, relocate(*value.constant));
  }
  return graph;
}

void Graph::SetOutputs(std::vector<ValueId> outputs) {
  if (outputs.empty()) Fail("the graph has no outputs");
  for (ValueId id : outputs) {
    if (id >= values_.size()) Fail("output %{} is not defined", id);
  }
  outputs_ = std::move(outputs);
}

void Graph::CheckInputs(std::span<const Tensor> tensors) const {
  if (tensors.size() != inputs_.size()) {
    Fail("the graph takes {} inputs, but {} were given", inputs_.size(), tensors.size());
  }
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (tensors[i].type() != TypeOf(inputs_[i])) {
      Fail("input {} should be {}, but is {}", i, TypeOf(inputs_[i]), tensors[i].type());
    }
    CheckBools(tensors[i]);
  }
}

ValueId GraphBuilder::AddInput(TensorType type, std::string name) {
  ValidateType(type);
  graph_.inputs_.push_back(graph_.values_.size());
  graph_.values_.push_back({std::move(name), std::move(type)});
  return graph_.inputs_.back();
}

ValueId GraphBuilder::AddConstant(Tensor tensor, std::string name) {
  CheckBools(tensor);
  TensorType type = tensor.type();
  graph_.values_.push_back({std::move(name), std::move(type), std::move(tensor).Shared()});
  return graph_.values_.size() - 1;
}

std::vector<ValueId> GraphBuilder::AddNode(Op op, std::vector<ValueId> operands,
                                           Attributes attributes, std::string name) {
  const NodeId id = graph_.nodes_.size();
  CheckNodeCount(id + 1);
  Node node = {op, std::move(operands), {}, std::move(name)};
  std::vector<TensorType> result_types;
  try {
    std::vector<TensorType> operand_types;
    operand_types.reserve(node.operands.size());
    for (ValueId operand : node.operands) {
      if (operand >= graph_.values_.size()) Fail("operand %{} is not defined before it", operand);
      operand_types.push_back(graph_.TypeOf(operand));
    }
    node.attributes = CompleteAttributes(op, std::move(attributes));
    result_types = InferResults(op, operand_types, node.attributes);
    CheckRegions(op, operand_types, node.attributes);
  } catch (const Error& error) {
    Fail("{}: {}", NodeLabel(node, id), error.what());
  }
  for (TensorType& type : result_types) {
    node.results.push_back(graph_.values_.size());
    graph_.values_.push_back({.type = std::move(type), .producer = id});
  }
  return graph_.nodes_.emplace_back(std::move(node)).results;
}

ValueId GraphBuilder::Add(Op op, std::vector<ValueId> operands, Attributes attributes,
                          std::string name) {
  return AddNode(op, std::move(operands), std::move(attributes), std::move(name)).front();
}

std::vector<ValueId> GraphBuilder::Inline(const Graph& part, std::span<const ValueId> inputs) {
  std::vector<ValueId> ids(part.values().size());
  for (size_t k = 0; k < inputs.size(); ++k) ids[part.inputs()[k]] = inputs[k];
  const auto mapped = [&](std::span<const ValueId> old) {
    return std::vector(std::from_range,
                       old | std::views::transform([&](ValueId id) { return ids[id]; }));
  };
  const std::vector<bool> needed = NeededValues(part);
  for (ValueId id = 0; id < ids.size(); ++id) {
    const Value& value = part.values()[id];
    if (!needed[id]) continue;
    if (value.constant) ids[id] = AddConstant(*value.constant, value.name);
    if (!value.producer) continue;
    const Node& node = part.nodes()[*value.producer];
    ids[id] = id == node.results.front()
                  ? Add(node.op, mapped(node.operands), node.attributes, node.name)
                  : ids[id - 1] + 1;
    NameValue(ids[id], value.name);
  }
  return mapped(part.outputs());
}

void GraphBuilder::NameValue(ValueId id, std::string name) {
  graph_.values_.at(id).name = std::move(name);
}

Graph GraphBuilder::Build(std::vector<ValueId> outputs) && {
  graph_.SetOutputs(std::move(outputs));
  return std::move(graph_);
}

Graph Pruned(const Graph& graph) {
  GraphBuilder builder;
  for (ValueId id : graph.inputs()) builder.AddInput(graph.TypeOf(id), graph.values()[id].name);
  const std::vector inputs(std::from_range, builder.graph().inputs());
  std::vector<ValueId> outputs = builder.Inline(graph, inputs);
  return std::move(builder).Build(std::move(outputs));
}

int64_t LargestTensor(const Graph& graph) {
  int64_t largest = 0;
  for (const Value& value : graph.values()) largest = std::max(largest, value.type.element_count());
  return largest;
}

bool HasEmptyTensor(const Graph& graph) {
  return std::ranges::any_of(graph.values(),
                             [](const Value& value) { return value.type.element_count() == 0; });
}

Steps StepsOf(const Case& test_case) {
  Steps steps(std::from_range, test_case.sequence.before);
  steps.emplace_back(test_case.inputs);
  steps.append_range(test_case.sequence.after);
  return steps;
}

bool HasSeveralSizes(const Case& test_case) {
  return !std::ranges::all_of(StepsOf(test_case), [&](std::span<const Tensor> step) {
    return std::ranges::equal(step, test_case.inputs, {}, &Tensor::shape, &Tensor::shape);
  });
}

std::vector<TensorType> TypesOf(const Graph& graph, std::span<const ValueId> ids) {
  std::vector<TensorType> types;
  types.reserve(ids.size());
  for (ValueId id : ids) types.push_back(graph.TypeOf(id));
  return types;
}

std::vector<TensorType> TypesOf(std::span<const Tensor> tensors) {
  return {std::from_range, tensors | std::views::transform(&Tensor::type)};
}

}  // namespace lockstep
