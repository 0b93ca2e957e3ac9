#include "reference/converters/pytorch/exported_program.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "reference/converters/pytorch/exported_graph.h"

namespace lockstep::pt2 {
namespace {

// A trace would lose what these do: it has no program that computes sizes, and some special cases
// have sizes that depend on values.
constexpr Spelling kOnlyInScripts = {Respelling::kComputedShapes, Respelling::kFusedActivations};

Bytes BytesOf(std::string_view text) { return {std::from_range, std::as_bytes(std::span(text))}; }

// A node of a pytree, which is how PyTorch describes nested arguments.
Json Tree(std::string_view type, std::string_view context, Json children) {
  return {{"type", type}, {"context", context}, {"children_spec", std::move(children)}};
}

Json TupleOfLeaves(size_t count) {
  const Json leaf = {{"type", nullptr}, {"context", nullptr}, {"children_spec", Json::array()}};
  return Tree("builtins.tuple", "null", Json(count, leaf));
}

// `forward` takes the inputs by position, and returns a tuple.
Json CallGraphOf(const aten::Trace& trace) {
  const auto text_of = [](const Json& tree) { return Json::array({1, tree}).dump(); };
  const Json no_keywords = Tree("builtins.dict", "[]", Json::array());
  const Json arguments = Json::array({TupleOfLeaves(trace.inputs.size()), no_keywords});
  const Json signature = {{"inputs", Json::array()},
                          {"outputs", Json::array()},
                          {"in_spec", text_of(Tree("builtins.tuple", "null", arguments))},
                          {"out_spec", text_of(TupleOfLeaves(trace.outputs.size()))}};
  return Json::array({{{"fqn", ""}, {"signature", signature}}});
}

Json SignatureOf(const aten::Trace& trace, const Json& graph) {
  Json inputs = Json::array();
  for (const auto& [k, argument] : std::views::enumerate(graph["inputs"])) {
    const Json& tensor = argument["as_tensor"];
    const Json& name = tensor["name"];
    if (k >= std::ssize(trace.weights)) {
      inputs.push_back(Union("user_input", {{"arg", argument}}));
    } else if (trace.weights[k].is_buffer) {
      inputs.push_back(
          Union("buffer", {{"arg", tensor}, {"buffer_name", name}, {"persistent", true}}));
    } else {
      inputs.push_back(Union("tensor_constant", {{"arg", tensor}, {"tensor_constant_name", name}}));
    }
  }
  Json outputs = Json::array();
  for (const Json& argument : graph["outputs"]) {
    outputs.push_back(Union("user_output", {{"arg", argument}}));
  }
  return {{"input_specs", inputs}, {"output_specs", outputs}};
}

void AddWeights(const aten::Trace& trace, const Json& graph, ExportedProgram& program) {
  for (const bool of_buffers : {true, false}) {
    const std::string_view folder = of_buffers ? "weights" : "constants";
    Json config = Json::object();
    for (const auto& [weight, argument] : std::views::zip(trace.weights, graph["inputs"])) {
      if (weight.is_buffer != of_buffers) continue;
      const std::string name = argument["as_tensor"]["name"];
      const std::string file = StrFormat("{}_{}", of_buffers ? "weight" : "tensor", config.size());
      config[name] = {{"path_name", file},
                      {"is_param", false},
                      {"use_pickle", false},
                      {"tensor_meta", graph["tensor_values"][name]}};
      program.records[StrFormat("data/{}/{}", folder, file)].assign_range(weight.value.bytes());
    }
    program.records[StrFormat("data/{0}/model_{0}_config.json", folder)] =
        BytesOf(Json{{"config", config}}.dump());
  }
}

aten::Trace TraceOf(const Occasion& occasion, const TraceScript& trace) {
  WriteOptions options = occasion.options;
  options.spelling = options.spelling - kOnlyInScripts;
  const Graph& graph = occasion.graph;
  return trace(torchscript::ScriptFor({graph, options}, ExportDialect()),
               TypesOf(graph, graph.inputs()));
}

}  // namespace

Dialect ExportDialect() {
  Dialect dialect = torchscript::TorchScriptDialect();
  dialect.name = "torch.export";
  dialect.check_node = [of_script = dialect.check_node](const Graph& graph, const Node& node) {
    return IsDynamic(node.op) ? "its writer has no control flow, and no sizes that depend on values"
                              : of_script(graph, node);
  };
  return dialect;
}

ExportedProgram WriteProgram(std::span<const Occasion> occasions, const TraceScript& trace) {
  const std::vector traces(std::from_range,
                           occasions | std::views::transform(std::bind_back(TraceOf, trace)));
  const aten::Trace& first = traces.front();
  const auto [graph, ranges] = WriteGraph(traces);
  const Json model = {{"graph_module",
                       {{"graph", graph},
                        {"signature", SignatureOf(first, graph)},
                        {"module_call_graph", CallGraphOf(first)}}},
                      {"opset_version", {{"aten", 10}}},
                      {"range_constraints", ranges},
                      {"schema_version", {{"major", 8}, {"minor", 20}}},
                      {"verifiers", Json::array({"TRAINING"})}};

  ExportedProgram program = {{{"archive_format", BytesOf("pt2")},
                              {"archive_version", BytesOf("0")},
                              {"models/model.json", BytesOf(model.dump())},
                              {"data/sample_inputs/model.pt", {}}}};
  AddWeights(first, graph, program);
  program.operators.assign_range(
      std::set(std::from_range, first.calls | std::views::transform(&aten::Call::op)));
  return program;
}

}  // namespace lockstep::pt2
