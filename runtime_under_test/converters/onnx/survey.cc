#include "runtime_under_test/converters/onnx/survey.h"

#include <ranges>
#include <utility>
#include <vector>

#include "runtime_under_test/converters/onnx/function_bodies.h"
#include "runtime_under_test/converters/onnx/tensors.h"

namespace lockstep::runtime::onnx_reader {
namespace {

bool IsDefaultDomain(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

// Escaped, so that a damaged name cannot break the message's line.
std::string Printable(const std::string& name) {
  const std::string quoted = StrFormat("{:?}", name);
  return quoted.substr(1, quoted.size() - 2);
}

std::optional<std::string> UnsupportedOperator(const onnx::NodeProto& node, int64_t opset) {
  const std::string name = OperatorName(node);
  const Operator* found = FindOperator(name);
  if (!found) return Printable(name);
  if (opset < found->since) return StrFormat("{} of opset {}", found->name, opset);
  return std::nullopt;
}

class Survey {
 public:
  explicit Survey(const Functions& functions) : functions_(functions) {}

  // NOLINTNEXTLINE(misc-no-recursion)
  std::set<std::string> Run() && {
    while (!pending_.empty()) {
      const auto [node, version] = pending_.back();
      pending_.pop_back();
      Visit(*node, version);
    }
    return std::move(unsupported_);
  }

  void AddGraph(const onnx::GraphProto& graph, int64_t opset) {
    unsupported_.merge(UnsupportedTypesOf(graph));
    for (const onnx::NodeProto& node : graph.node()) pending_.emplace_back(&node, opset);
  }

  // NOLINTNEXTLINE(misc-no-recursion)
  void Visit(const onnx::NodeProto& node, int64_t opset) {
    const onnx::FunctionProto* function = functions_.CalledBy(node);
    if (!function) {
      VisitOperator(node, opset);
    } else if (seen_.insert(function).second) {
      const int64_t version = DefaultOpset(function->opset_import(), opset);
      for (const onnx::NodeProto& inner : function->node()) pending_.emplace_back(&inner, version);
    }
    for (const onnx::AttributeProto& attribute : node.attribute()) {
      if (attribute.has_g()) AddGraph(attribute.g(), opset);
      if (attribute.has_t()) Record(UnsupportedType(attribute.t().data_type()));
      if (node.op_type() == "Cast" && attribute.name() == "to" && attribute.has_i()) {
        Record(UnsupportedType(attribute.i()));
      }
    }
  }

 private:
  // NOLINTNEXTLINE(misc-no-recursion): ONNX's function bodies do not call themselves.
  void VisitOperator(const onnx::NodeProto& node, int64_t opset) {
    std::optional<std::string> unsupported = UnsupportedOperator(node, opset);
    if (!unsupported) return;
    // The types are not known yet. They change a body's casts and constants, but not what it calls.
    const std::vector<TensorType> types(node.input_size(), {DType::kF32});
    const std::optional<onnx::FunctionProto> body = FunctionBodyOf(node, opset, types);
    Survey of_body(functions_);
    if (body) {
      for (const onnx::NodeProto& inner : body->node()) of_body.Visit(inner, opset);
    }
    if (!body || !std::move(of_body).Run().empty()) Record(std::move(unsupported));
  }

  void Record(std::optional<std::string> name) {
    if (name) unsupported_.insert(*std::move(name));
  }

  const Functions& functions_;
  std::vector<std::pair<const onnx::NodeProto*, int64_t>> pending_;
  std::set<const onnx::FunctionProto*> seen_;
  std::set<std::string> unsupported_;
};

}  // namespace

std::string OperatorName(const onnx::NodeProto& node) {
  return IsDefaultDomain(node.domain()) ? node.op_type() : node.domain() + "." + node.op_type();
}

int64_t DefaultOpset(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports,
                     int64_t otherwise) {
  const auto found = std::ranges::find_if(
      imports, [](const auto& import) { return IsDefaultDomain(import.domain()); });
  return found == imports.end() ? otherwise : found->version();
}

Functions::Functions(const onnx::ModelProto& model) {
  for (const onnx::FunctionProto& function : model.functions()) {
    functions_.emplace(Key(function.domain(), function.name(), function.overload()), &function);
  }
}

const onnx::FunctionProto* Functions::CalledBy(const onnx::NodeProto& node) const {
  const auto found = functions_.find({node.domain(), node.op_type(), node.overload()});
  return found == functions_.end() ? nullptr : found->second;
}

std::set<std::string> UnsupportedIn(const onnx::GraphProto& graph, const Functions& functions,
                                    int64_t opset) {
  Survey survey(functions);
  survey.AddGraph(graph, opset);
  return std::move(survey).Run();
}

std::set<std::string> UnsupportedIn(const onnx::NodeProto& node, const Functions& functions,
                                    int64_t opset) {
  Survey survey(functions);
  survey.Visit(node, opset);
  return std::move(survey).Run();
}

std::set<std::string> UnsupportedTypesOf(const onnx::GraphProto& graph) {
  std::set<std::string> types;
  const auto record = [&](std::optional<std::string> name) {
    if (name) types.insert(*std::move(name));
  };
  for (const auto& value : graph.input()) record(UnsupportedType(value.type()));
  for (const auto& value : graph.output()) record(UnsupportedType(value.type()));
  for (const auto& tensor : graph.initializer()) record(UnsupportedType(tensor.data_type()));
  if (graph.sparse_initializer_size() > 0) record("type sparse_tensor");
  return types;
}

}  // namespace lockstep::runtime::onnx_reader
