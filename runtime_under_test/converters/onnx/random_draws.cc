#include "runtime_under_test/converters/onnx/random_draws.h"

#include <algorithm>
#include <array>
#include <map>

#include "runtime_under_test/converters/onnx/survey.h"
#include "runtime_under_test/converters/onnx/tensors.h"

namespace lockstep::runtime {
namespace {

constexpr auto kRandomOperators =
    std::to_array<std::string_view>({"Bernoulli", "Multinomial", "RandomNormal", "RandomNormalLike",
                                     "RandomUniform", "RandomUniformLike"});

void MakeConstant(onnx::NodeProto& node, const Tensor& draws) {
  node.set_op_type("Constant");
  node.clear_input();
  node.clear_attribute();
  onnx::AttributeProto& value = *node.add_attribute();
  value.set_name("value");
  value.set_type(onnx::AttributeProto::TENSOR);
  onnx::TensorProto& tensor = *value.mutable_t();
  tensor.set_data_type(onnx_reader::CodeOf(draws.dtype()));
  for (int64_t size : draws.shape()) tensor.add_dims(size);
  tensor.set_raw_data(reinterpret_cast<const char*>(draws.bytes().data()), draws.bytes().size());
}

}  // namespace

std::optional<std::vector<std::byte>> WithOnnxDraws(std::span<const std::byte> file,
                                                    const Graph& graph,
                                                    std::span<const FileNode> nodes) {
  std::map<std::string, Tensor> draws;
  for (const FileNode& node : nodes) {
    if (!node.opaque || !std::ranges::contains(kRandomOperators, node.op)) continue;
    for (const auto& [key, value] : node.results) {
      draws.emplace(key, graph.values()[value.value()].constant.value());
    }
  }
  if (draws.empty()) return std::nullopt;
  onnx::ModelProto model;
  if (!model.ParseFromArray(file.data(), static_cast<int>(file.size()))) {
    Fail("the ONNX model is truncated or corrupt");
  }
  for (onnx::NodeProto& node : *model.mutable_graph()->mutable_node()) {
    if (std::ranges::contains(kRandomOperators, onnx_reader::OperatorName(node)) &&
        node.output_size() == 1 && draws.contains(node.output(0))) {
      MakeConstant(node, draws.at(node.output(0)));
    }
  }
  const std::string encoded = model.SerializeAsString();
  return std::vector(std::from_range, std::as_bytes(std::span(encoded)));
}

}  // namespace lockstep::runtime
