// Walks a model's graph, and inlines its functions and subgraphs.
#include "runtime_under_test/converters/onnx/reader.h"

#include <deque>
#include <ranges>
#include <utility>

#include "runtime_under_test/converters/onnx/function_bodies.h"
#include "runtime_under_test/converters/onnx/node_order.h"
#include "runtime_under_test/converters/onnx/survey.h"
#include "runtime_under_test/converters/onnx/tensors.h"
#include "specs/types/limits.h"

namespace lockstep::runtime::onnx_reader {
namespace {

using Arguments = std::map<std::string_view, const onnx::AttributeProto*>;
using OptionalValues = std::vector<std::optional<ValueId>>;

constexpr int64_t kNewestKnownOpset = 29;

// The names of a graph, a branch or one call of a function.
struct Scope {
  int64_t opset = 0;
  int depth = 0;
  // A branch also sees the names around it.
  const Scope* outer = nullptr;
  // The attributes that the function was called with.
  Arguments arguments;
  // None for an optional input that a function was not given.
  std::map<std::string_view, std::optional<ValueId>> values;
  std::multimap<std::string_view, const onnx::TypeProto*> declarations;

  void ExpectTypesOf(const onnx::GraphProto& graph) {
    for (const auto* infos : {&graph.value_info(), &graph.output()}) {
      for (const auto& info : *infos) declarations.emplace(info.name(), &info.type());
    }
  }

  std::optional<ValueId> Find(std::string_view name) const {
    if (name.empty()) return std::nullopt;
    for (const Scope* scope = this; scope; scope = scope->outer) {
      if (const auto found = scope->values.find(name); found != scope->values.end()) {
        return found->second;
      }
    }
    Fail("{:?} is used but never defined", name);
  }

  ValueId Output(std::string_view name) const {
    const std::optional<ValueId> value = Find(name);
    if (!value) Fail("the output {:?} has no value", name);
    return *value;
  }

  Arguments AttributesOf(const onnx::NodeProto& node) const {
    Arguments attributes;
    for (const onnx::AttributeProto& attribute : node.attribute()) {
      if (attribute.ref_attr_name().empty()) {
        attributes[attribute.name()] = &attribute;
      } else if (const auto given = arguments.find(attribute.ref_attr_name());
                 given != arguments.end()) {
        if (given->second->has_g()) Fail("unsupported: a graph as a function's attribute");
        attributes[attribute.name()] = given->second;
      }
    }
    return attributes;
  }
};

// For each node of the main graph that we cannot read, what a runtime gave for its results, and for
// the operands of one that selects.
using OpaqueNodes = std::map<const onnx::NodeProto*, std::map<std::string, Tensor>>;

// The last digit of a float may decide such a size, and a runtime's would then differ from ours.
bool HasSizeFromValues(const onnx::NodeProto& node) {
  return std::ranges::contains(SelectionOperators(), OperatorName(node), &Operator::name);
}

std::vector<std::string> TensorsToAskFor(const onnx::NodeProto& node) {
  std::vector names(std::from_range, node.output());
  if (HasSizeFromValues(node)) names.append_range(node.input());
  std::erase(names, "");
  return names;
}

// Throws if the model has anything else that we lack, or if no runtime can be asked.
OpaqueNodes RunUnknownNodes(const onnx::GraphProto& graph, const Functions& functions,
                            int64_t opset, const ReadOptions& options) {
  const std::set<std::string> unsupported = UnsupportedIn(graph, functions, opset);
  if (unsupported.empty() && std::ranges::none_of(graph.node(), HasSizeFromValues)) return {};
  if (!options.run_file || !UnsupportedTypesOf(graph).empty()) {
    RefuseUnsupported(unsupported);
    return {};
  }

  std::map<std::string, size_t> positions;
  for (const auto& [k, output] : std::views::enumerate(graph.output()))
    positions[output.name()] = k;
  OpaqueNodes opaque;
  std::vector<AddedOutput> added;
  for (const onnx::NodeProto& node : graph.node()) {
    if (UnsupportedIn(node, functions, opset).empty() && !HasSizeFromValues(node)) continue;
    opaque[&node];
    for (const std::string& name : TensorsToAskFor(node)) {
      if (positions.emplace(name, graph.output_size() + added.size()).second) {
        added.push_back({name});
      }
    }
  }
  const std::optional<std::vector<Tensor>> outputs = options.run_file(added);
  if (!outputs || outputs->size() != graph.output_size() + added.size()) {
    RefuseUnsupported(unsupported);
    return {};
  }
  for (auto& [node, results] : opaque) {
    for (const std::string& name : TensorsToAskFor(*node))
      results.emplace(name, outputs.value()[positions.at(name)]);
  }
  return opaque;
}

class GraphReader {
 public:
  GraphReader(const Functions& functions, const ReadOptions& options, OpaqueNodes opaque)
      : functions_(functions), opaque_(std::move(opaque)), folder_(options.folder), to_(options) {}

  Model Read(const onnx::GraphProto& graph, int64_t opset) && {
    if (opset > kNewestKnownOpset) {
      to_.Note(StrFormat("Opset {} is read as opset {}.", opset, kNewestKnownOpset));
    }
    Scope scope = {opset};
    scope.ExpectTypesOf(graph);
    DefineInitializers(graph, scope);
    for (const onnx::ValueInfoProto& input : graph.input()) {
      // One with an initializer is a weight: older files have to list those.
      if (scope.values.contains(input.name())) continue;
      Define(input.name(), to_.Input(Declared(input.type()), input.name()), scope);
    }
    if (std::optional<Model> model = to_.FinishIfOnlyInputs()) return *std::move(model);
    if (graph.output().empty()) Fail("the model has no outputs");
    Values outputs = Body(graph, scope);
    return std::move(to_).Finish(std::move(outputs));
  }

 private:
  void Define(const std::string& name, ValueId value, Scope& scope) {
    if (!scope.values.emplace(name, value).second) Fail("{:?} is defined twice", name);
    to_.Declare(value, {}, name);
    for (auto [at, end] = scope.declarations.equal_range(name); at != end; ++at) {
      to_.Declare(value, Declared(*at->second), name);
    }
  }

  void DefineInitializers(const onnx::GraphProto& graph, Scope& scope) {
    for (const onnx::TensorProto& tensor : graph.initializer()) {
      Define(tensor.name(), to_.Constant(DecodeTensor(tensor, folder_)), scope);
    }
  }

  // NOLINTBEGIN(misc-no-recursion): CheckNesting bounds it.
  Values Body(const onnx::GraphProto& graph, Scope& scope) {
    ReadNodes(graph.node(), scope);
    Values outputs;
    for (const auto& output : graph.output()) outputs.push_back(scope.Output(output.name()));
    return outputs;
  }

  void ReadNodes(const Nodes& nodes, Scope& scope) {
    CheckNesting(scope.depth);
    const auto [order, is_new] = orders_.try_emplace(&nodes);
    if (is_new) order->second = RunningOrder(nodes);
    if (!std::ranges::is_sorted(order->second)) {
      to_.Note("The nodes are not in topological order, which ONNX demands. They were sorted.");
    }
    for (int i : order->second) {
      CheckNodeCount(++node_count_);
      const onnx::NodeProto& node = nodes[i];
      const std::string name = node.name().empty() ? "" : StrFormat(" {:?}", node.name());
      to_.Within(StrFormat("node {}{} ({})", i, name, node.op_type()), node.name(),
                 [&] { ReadNode(node, scope); });
      if (scope.depth == 0) Record(node, i, scope);
    }
  }

  void Record(const onnx::NodeProto& node, int position, const Scope& scope) {
    FileNode recorded = {node.name().empty() ? StrFormat("node {}", position) : node.name(),
                         node.op_type(),
                         {},
                         opaque_.contains(&node)};
    for (const std::string& name : node.output()) {
      if (!name.empty()) recorded.results.push_back({name, scope.Output(name)});
    }
    if (recorded.opaque && HasSizeFromValues(node))
      recorded.selection = JudgeSelection(node, scope);
    to_.Record(std::move(recorded));
  }

  FileNode::Selection JudgeSelection(const onnx::NodeProto& node, const Scope& scope) {
    const std::map<std::string, Tensor>& given = opaque_.at(&node);
    OptionalValues inputs;
    for (const std::string& name : node.input())
      inputs.push_back(name.empty() ? std::nullopt : std::optional(to_.Constant(given.at(name))));
    while (!inputs.empty() && !inputs.back()) inputs.pop_back();
    const Values own = Evaluate(node, inputs, node.output_size(), scope);
    const auto agrees = [&](const auto& result) {
      const auto& [name, id] = result;
      return name.empty() || to_.Known(id) == given.at(name);
    };
    if (std::ranges::all_of(std::views::zip(node.output(), own), agrees))
      return FileNode::Selection::kNotWrong;
    // Overlaps are rounded, halves may be held wider, and floats may be equal without equal bits.
    const DType dtype = given.at(node.input(0)).dtype();
    const bool may_round =
        HasFloatScalars(dtype) && (kHalves.contains(dtype) || node.op_type() == "Unique" ||
                                   node.op_type() == "NonMaxSuppression");
    return may_round ? FileNode::Selection::kWrongOrRounded : FileNode::Selection::kWrong;
  }

  void ReadNode(const onnx::NodeProto& node, Scope& scope) {
    if (opaque_.contains(&node)) {
      for (const std::string& name : node.output()) {
        if (!name.empty()) Define(name, to_.OpaqueResult(opaque_.at(&node).at(name)), scope);
      }
      return;
    }
    OptionalValues inputs;
    for (const std::string& name : node.input()) inputs.push_back(scope.Find(name));
    while (!inputs.empty() && !inputs.back()) inputs.pop_back();
    int outputs = node.output_size();
    while (outputs > 0 && node.output(outputs - 1).empty()) --outputs;

    const Values results = Evaluate(node, std::move(inputs), outputs, scope);
    if (results.size() < outputs) Fail("{} outputs, but it has {}", outputs, results.size());
    for (int i = 0; i < outputs; ++i) {
      if (!node.output(i).empty()) Define(node.output(i), results[i], scope);
    }
  }

  Values Evaluate(const onnx::NodeProto& node, OptionalValues inputs, size_t outputs,
                  const Scope& scope) {
    const Arguments attributes = scope.AttributesOf(node);
    if (const onnx::FunctionProto* function = functions_.CalledBy(node)) {
      return Inline(*function, std::move(inputs), attributes, scope);
    }
    const std::string op = OperatorName(node);
    const Operator* known = FindOperator(op);
    if (known == nullptr || scope.opset < known->since) {
      return Inline(BodyOf(node, inputs, attributes, scope.opset), inputs, attributes, scope);
    }
    Settings settings;
    for (const auto& [name, attribute] : attributes) {
      settings.emplace(name, attribute->has_g() ? SubgraphOf(attribute->g(), scope)
                                                : DecodeSetting(*attribute, folder_));
    }
    return Call::Read(to_, *known, scope.opset, std::move(inputs), outputs, std::move(settings));
  }

  const onnx::FunctionProto& BodyOf(onnx::NodeProto node, const OptionalValues& inputs,
                                    const Arguments& attributes, int64_t opset) {
    node.clear_attribute();
    for (const auto& [name, attribute] : attributes) {
      (*node.add_attribute() = *attribute).set_name(name);
    }
    std::vector<TensorType> types(node.input_size());
    for (auto [type, input] : std::views::zip(types, inputs)) {
      if (input) type = to_.TypeOf(*input);
    }
    std::optional<onnx::FunctionProto> body = FunctionBodyOf(node, opset, types);
    if (!body) Fail("unsupported: {} on {}", node.op_type(), types);
    return bodies_.emplace_back(*std::move(body));
  }

  Values Inline(const onnx::FunctionProto& function, OptionalValues inputs,
                const Arguments& attributes, const Scope& caller) {
    const int most = function.input_size();
    if (inputs.size() > most) Fail("{} inputs, but it takes {}", inputs.size(), most);
    inputs.resize(most);
    Scope scope = {DefaultOpset(function.opset_import(), caller.opset), caller.depth + 1, nullptr,
                   attributes};
    for (const auto& usual : function.attribute_proto()) {
      scope.arguments.emplace(usual.name(), &usual);
    }
    for (int i = 0; i < most; ++i) scope.values.emplace(function.input(i), inputs[i]);
    ReadNodes(function.node(), scope);
    Values outputs;
    for (const std::string& name : function.output()) outputs.push_back(scope.Output(name));
    return outputs;
  }

  Setting SubgraphOf(const onnx::GraphProto& graph, const Scope& outer) {
    Subgraph subgraph;
    for (const auto& output : graph.output()) subgraph.outputs.push_back(Declared(output.type()));
    subgraph.read = [this, &graph, &outer](const Values& inputs) {
      if (inputs.size() != graph.input_size()) {
        Fail("its subgraph takes {} inputs, and gets {}", graph.input_size(), inputs.size());
      }
      Scope scope = {outer.opset, outer.depth + 1, &outer, outer.arguments};
      // The shapes in a loop may change from trip to trip, whatever the file declares.
      if (inputs.empty()) scope.ExpectTypesOf(graph);
      DefineInitializers(graph, scope);
      for (const auto& [input, value] : std::views::zip(graph.input(), inputs))
        Define(input.name(), value, scope);
      return Body(graph, scope);
    };
    return subgraph;
  }
  // NOLINTEND(misc-no-recursion)

  const Functions& functions_;
  OpaqueNodes opaque_;
  std::filesystem::path folder_;
  Importer to_;
  // Kept, since a function may be called many times.
  std::map<const Nodes*, std::vector<int>> orders_;
  // Of the operators that ONNX defines as functions. `orders_` points into them.
  std::deque<onnx::FunctionProto> bodies_;
  int64_t node_count_ = 0;
};

}  // namespace
}  // namespace lockstep::runtime::onnx_reader

namespace lockstep::runtime {

Model ReadOnnx(std::span<const std::byte> file, const ReadOptions& options) {
  using namespace onnx_reader;
  onnx::ModelProto model;
  Parse(file, model, "model");
  // Protobuf cannot tell that a file ends between two fields.
  if (!model.has_graph() || model.opset_import().empty()) {
    Fail("the ONNX model is truncated or corrupt: it has no {}",
         std::string_view(model.has_graph() ? "opset" : "graph"));
  }
  CheckNodeCount(model.graph().node_size());
  const int64_t opset = DefaultOpset(model.opset_import(), 0);
  const Functions functions(model);
  OpaqueNodes opaque;
  if (!options.only_inputs) opaque = RunUnknownNodes(model.graph(), functions, opset, options);
  return GraphReader(functions, options, std::move(opaque)).Read(model.graph(), opset);
}

}  // namespace lockstep::runtime
