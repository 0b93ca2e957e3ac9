#include "runtime_under_test/converters/onnx/external_data.h"

#include <cstring>
#include <utility>

#include "runtime_under_test/converters/onnx/call.h"
#include "runtime_under_test/converters/onnx/tensors.h"

namespace lockstep::runtime {
namespace {

std::vector<onnx::TensorProto*> ExternalTensorsOf(onnx::ModelProto& model) {
  std::vector<onnx::TensorProto*> tensors;
  std::vector graphs = {model.mutable_graph()};
  const auto search = [&](auto& graph_or_function) {
    for (onnx::NodeProto& node : *graph_or_function.mutable_node()) {
      for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
        if (attribute.has_t()) tensors.push_back(attribute.mutable_t());
        if (attribute.has_g()) graphs.push_back(attribute.mutable_g());
      }
    }
  };
  for (onnx::FunctionProto& function : *model.mutable_functions()) search(function);
  while (!graphs.empty()) {
    onnx::GraphProto& graph = *graphs.back();
    graphs.pop_back();
    for (onnx::TensorProto& tensor : *graph.mutable_initializer()) tensors.push_back(&tensor);
    search(graph);
  }
  std::erase_if(tensors, [](const onnx::TensorProto* tensor) {
    return tensor->data_location() != onnx::TensorProto::EXTERNAL;
  });
  return tensors;
}

uint64_t SizeOf(std::span<onnx::TensorProto* const> tensors) {
  uint64_t size = 0;
  for (const onnx::TensorProto* tensor : tensors) {
    // The reader refuses such a tensor, and says why.
    if (onnx_reader::UnsupportedType(tensor->data_type())) continue;
    const TensorType type = {onnx_reader::ElementType(tensor->data_type()),
                             Shape(std::from_range, tensor->dims())};
    ValidateType(type);
    size += type.byte_size();
  }
  return size;
}

}  // namespace

uint64_t SizeOfExternalData(std::span<const std::byte> file) {
  // Parsing takes as long as copying the weights, and each external tensor has this key.
  constexpr std::string_view kKey = "location";
  if (memmem(file.data(), file.size(), kKey.data(), kKey.size()) == nullptr) return 0;
  onnx::ModelProto model;
  onnx_reader::Parse(file, model, "model");
  return SizeOf(ExternalTensorsOf(model));
}

Bytes WithExternalDataInside(std::span<const std::byte> file, const std::filesystem::path& folder) {
  onnx::ModelProto model;
  onnx_reader::Parse(file, model, "model");
  const std::vector<onnx::TensorProto*> tensors = ExternalTensorsOf(model);
  if (tensors.empty()) return {std::from_range, file};
  if (!std::in_range<int>(SizeOf(tensors))) return {};
  for (onnx::TensorProto* tensor : tensors) {
    const Tensor contents = onnx_reader::DecodeTensor(*tensor, folder);
    tensor->set_raw_data(contents.bytes().data(), contents.bytes().size());
    tensor->clear_external_data();
    tensor->clear_data_location();
  }
  const size_t size = model.ByteSizeLong();
  if (!std::in_range<int>(size)) return {};
  Bytes whole(size);
  return model.SerializeToArray(whole.data(), static_cast<int>(size)) ? whole : Bytes();
}

}  // namespace lockstep::runtime
