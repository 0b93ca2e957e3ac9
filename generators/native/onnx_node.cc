#include "generators/native/onnx_node.h"

#include <onnx/checker.h>
#include <onnx/defs/printer.h>
#include <onnx/shape_inference/implementation.h>

#include <algorithm>
#include <ranges>

#include "reference/converters/onnx/model.h"
#include "specs/ir/graph_text.h"

namespace lockstep::onnx_native {
namespace {

DType DTypeOfCode(int32_t code) {
  const std::vector<DType> dtypes = kAllDTypes.Members();
  const auto found = std::ranges::find(dtypes, code, onnx_writer::CodeOf);
  if (found == dtypes.end()) Fail("a native node has the unknown type {}", code);
  return *found;
}

void Declare(const TensorType& type, onnx::ValueInfoProto& info) {
  onnx::TypeProto::Tensor& declared = *info.mutable_type()->mutable_tensor_type();
  declared.set_elem_type(onnx_writer::CodeOf(type.dtype));
  declared.mutable_shape()->clear_dim();
  for (int64_t size : type.shape) declared.mutable_shape()->add_dim()->set_dim_value(size);
}

// Its outputs have no types yet.
onnx::ModelProto ModelOf(const OnnxNode& node, std::vector<Tensor>& inputs) {
  onnx::ModelProto model;
  model.set_ir_version(onnx_writer::IrVersionOf(node.opset));
  model.set_producer_name("lockstep");
  model.add_opset_import()->set_version(node.opset);
  onnx::GraphProto& graph = *model.mutable_graph();
  graph.set_name("main");
  *graph.add_node() = node.proto;
  for (const std::string& name : node.proto.input()) {
    if (name.empty()) continue;
    const auto& [tensor, is_constant] = node.operands.at(name);
    if (is_constant) {
      onnx::TensorProto& constant = *graph.add_initializer();
      constant.set_name(name);
      constant.set_data_type(onnx_writer::CodeOf(tensor.dtype()));
      constant.mutable_dims()->Assign(tensor.shape().begin(), tensor.shape().end());
      constant.set_raw_data(std::string_view(tensor.As<char>()));
    } else {
      onnx::ValueInfoProto& input = *graph.add_input();
      input.set_name(name);
      Declare(tensor.type(), input);
      inputs.push_back(tensor);
    }
  }
  for (const std::string& name : node.proto.output()) graph.add_output()->set_name(name);
  return model;
}

Bytes Serialized(const onnx::ModelProto& model) {
  return {std::from_range, std::as_bytes(std::span<const char>(model.SerializeAsString()))};
}

// What only ONNX's prose forbids, and what our reader lets pass because some runtimes do.
bool IsForbidden(const OnnxNode& node) {
  const auto flag = [&](std::string_view name, bool usual) {
    const auto found = std::ranges::find(node.proto.attribute(), name, &onnx::AttributeProto::name);
    return found == node.proto.attribute().end() ? usual : found->i() != 0;
  };
  const Tensor& data = node.first_operand();
  if (node.proto.op_type() == "Mod") return kFloats.contains(data.dtype()) && !flag("fmod", false);
  return node.proto.op_type() == "STFT" && data.shape().back() == 2 && flag("onesided", true);
}

// ONNX's inference is a second reading of the specification. Where it differs from ours, a runtime
// may follow either.
bool DeclareOutputs(const Graph& graph, onnx::ModelProto& model) try {
  for (const auto& [k, id] : std::views::enumerate(graph.outputs())) {
    Declare(graph.TypeOf(id), *model.mutable_graph()->mutable_output(static_cast<int>(k)));
  }
  onnx::checker::check_model(model, /*full_check=*/true);
  return true;
} catch (const std::runtime_error&) {
  return false;
}

std::string TextOf(const OnnxNode& node) {
  std::vector<std::string> arguments;
  for (const std::string& name : node.proto.input()) {
    if (name.empty()) continue;
    const auto& [tensor, is_constant] = node.operands.at(name);
    arguments.push_back(StrFormat("{}: {}{}", name, tensor.type(),
                                  is_constant ? " = " + ElementsToString(tensor) : ""));
  }
  for (const onnx::AttributeProto& attribute : node.proto.attribute()) {
    arguments.push_back(onnx::ProtoToString(attribute));
  }
  return StrFormat("{}({:n:s}) of opset {}", node.proto.op_type(), arguments, node.opset);
}

}  // namespace

const onnx::OpSchema* OnnxNode::schema() const {
  const onnx::OpSchema* found = onnx::OpSchemaRegistry::Schema(proto.op_type(), opset);
  return found == nullptr || found->Deprecated() ? nullptr : found;
}

int PlainOpsetOf(const std::string& op) {
  auto opset = static_cast<int>(onnx_writer::kDefaultOpset);
  while (onnx::OpSchemaRegistry::Schema(op, opset) == nullptr) ++opset;
  // A withdrawn operator is plainest as it was before.
  const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(op, opset);
  if (schema->Deprecated()) schema = onnx::OpSchemaRegistry::Schema(op, schema->SinceVersion() - 1);
  return std::max(kOldestOpset, schema->SinceVersion());
}

std::optional<Case> CaseOf(const OnnxNode& node, const FileReader& read) try {
  if (node.schema() == nullptr || IsForbidden(node)) return std::nullopt;
  std::vector<Tensor> inputs;
  onnx::ModelProto model = ModelOf(node, inputs);
  // Our reader goes first, since ONNX's inference may crash on an invalid node.
  const Graph graph = read(Serialized(model), inputs);
  graph.CheckInputs(inputs);
  if (!DeclareOutputs(graph, model)) return std::nullopt;
  NativeFile file = {"onnx", Serialized(model), node.proto.op_type(), TagsOf(node), TextOf(node)};
  return Case{graph.WithNativeFile(std::move(file)), std::move(inputs)};
} catch (const Error&) {
  return std::nullopt;
}

OnnxNode NodeOf(const Case& native) {
  const Bytes& file = native.graph.native_file().value().bytes;
  onnx::ModelProto model;
  const onnx::GraphProto& graph = *model.mutable_graph();
  if (!model.MergeFromString(
          std::string_view(reinterpret_cast<const char*>(file.data()), file.size())) ||
      graph.node_size() != 1 || model.opset_import_size() != 1 ||
      graph.input_size() != std::ssize(native.inputs)) {
    Fail("the file of a native node is corrupt");
  }
  OnnxNode node = {graph.node(0), static_cast<int>(model.opset_import(0).version())};
  for (const auto& [input, tensor] : std::views::zip(graph.input(), native.inputs)) {
    node.operands.emplace(input.name(), Operand{tensor, false});
  }
  for (const onnx::TensorProto& constant : graph.initializer()) {
    const Tensor tensor({DTypeOfCode(constant.data_type()), {std::from_range, constant.dims()}},
                        std::as_bytes(std::span(constant.raw_data())));
    node.operands.emplace(constant.name(), Operand{tensor, true});
  }
  const auto is_defined = [&](const std::string& name) {
    return name.empty() || node.operands.contains(name);
  };
  if (!std::ranges::contains(NativeOnnxOperators(), node.proto.op_type()) ||
      node.schema() == nullptr || node.proto.input().empty() || node.proto.input(0).empty() ||
      !std::ranges::all_of(node.proto.input(), is_defined))
    Fail("the file of a native node is corrupt");
  return node;
}

}  // namespace lockstep::onnx_native
