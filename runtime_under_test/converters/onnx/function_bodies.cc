#include "runtime_under_test/converters/onnx/function_bodies.h"

#include <onnx/defs/schema.h>

#include <utility>

#include "runtime_under_test/converters/onnx/survey.h"
#include "runtime_under_test/converters/onnx/tensors.h"

namespace lockstep::runtime::onnx_reader {
namespace {

std::vector<onnx::TypeProto> TypeProtosOf(std::span<const TensorType> types) {
  std::vector<onnx::TypeProto> protos(types.size());
  for (size_t i = 0; i < types.size(); ++i) {
    onnx::TypeProto::Tensor& tensor = *protos[i].mutable_tensor_type();
    tensor.set_elem_type(CodeOf(types[i].dtype));
    onnx::TensorShapeProto& shape = *tensor.mutable_shape();
    for (int64_t size : types[i].shape) shape.add_dim()->set_dim_value(size);
  }
  return protos;
}

std::optional<onnx::FunctionProto> BuildBody(const onnx::OpSchema& schema,
                                             const onnx::NodeProto& node, int opset,
                                             std::span<const TensorType> inputs) try {
  if (const onnx::FunctionProto* fixed = schema.GetFunction(opset)) return *fixed;
  onnx::FunctionProto body;
  const onnx::FunctionBodyBuildContextImpl context(node, TypeProtosOf(inputs));
  if (schema.HasContextDependentFunction() &&
      schema.BuildContextDependentFunction(context, body, opset)) {
    return body;
  }
  return std::nullopt;
} catch (const std::exception&) {
  return std::nullopt;
}

}  // namespace

std::optional<onnx::FunctionProto> FunctionBodyOf(const onnx::NodeProto& node, int64_t opset,
                                                  std::span<const TensorType> inputs) {
  if (!std::in_range<int>(opset)) return std::nullopt;
  const onnx::OpSchema* schema =
      onnx::OpSchemaRegistry::Schema(OperatorName(node), static_cast<int>(opset));
  if (schema == nullptr || node.input_size() < schema->min_input() ||
      node.input_size() > schema->max_input()) {
    return std::nullopt;
  }
  std::optional<onnx::FunctionProto> body =
      BuildBody(*schema, node, static_cast<int>(opset), inputs);
  if (!body) return body;
  // A body may list an optional output that it computes only if the node has it.
  while (body->output_size() > node.output_size()) body->mutable_output()->RemoveLast();
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    if (schema->attributes().contains(attribute.name())) continue;
    Fail("unsupported attribute {:?} of {}", attribute.name(), schema->Name());
  }
  for (const auto& [name, attribute] : schema->attributes()) {
    if (attribute.default_value.has_name()) *body->add_attribute_proto() = attribute.default_value;
  }
  return body;
}

}  // namespace lockstep::runtime::onnx_reader
