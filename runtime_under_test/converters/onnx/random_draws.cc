#include "runtime_under_test/converters/onnx/random_draws.h"

#include <algorithm>
#include <array>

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
                                                    const std::map<std::string, Tensor>& results) {
  onnx::ModelProto model;
  if (!model.ParseFromArray(file.data(), static_cast<int>(file.size()))) {
    Fail("the ONNX model is truncated or corrupt");
  }
  bool has_draws = false;
  for (onnx::NodeProto& node : *model.mutable_graph()->mutable_node()) {
    if (!std::ranges::contains(kRandomOperators, node.op_type()) || node.output_size() != 1 ||
        !results.contains(node.output(0))) {
      continue;
    }
    MakeConstant(node, results.at(node.output(0)));
    has_draws = true;
  }
  if (!has_draws) return std::nullopt;
  const std::string encoded = model.SerializeAsString();
  return std::vector(std::from_range, std::as_bytes(std::span(encoded)));
}

}  // namespace lockstep::runtime
