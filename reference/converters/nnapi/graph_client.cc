#include "reference/converters/nnapi/graph_client.h"

#include <ranges>

#include "reference/converters/common/constants.h"

namespace lockstep::nnapi::client {
namespace {

CallStyle StyleOf(Spelling spelling) {
  CallStyle style = {.shares_memory = spelling.contains(Respelling::kOtherStorage)};
  if (spelling.contains(Respelling::kInPlace)) style.compute = CallStyle::Compute::kInBurst;
  if (spelling.contains(Respelling::kOldestVersion)) style.compute = CallStyle::Compute::kWithEvent;
  return style;
}

TensorType Narrowed(TensorType type) {
  if (type.dtype == DType::kI64) type.dtype = DType::kI32;
  return type;
}

Tensor TensorFrom(const Buffer& buffer, const TensorType& expected) {
  Shape shape(std::from_range, buffer.dimensions);
  if (expected.rank() == 0 && shape == Shape{1}) shape.clear();
  Tensor tensor(Narrowed(expected).WithShape(shape), buffer.bytes);
  if (expected.dtype == DType::kI64) {
    return IntegerTensor({std::from_range, tensor.As<int32_t>()}, DType::kI64, shape);
  }
  if (expected.dtype == DType::kBool) {
    // Any byte but 0 is true.
    for (uint8_t& byte : tensor.As<uint8_t>()) byte = std::min<uint8_t>(byte, 1);
  }
  return tensor;
}

}  // namespace

GraphClient::GraphClient(const Library& library, const Device& device, const Graph& graph,
                         Spelling spelling)
    : written_(WriteGraph(graph, spelling)),
      session_(library, device, written_.model, StyleOf(spelling)) {
  for (ValueId id : graph.outputs()) output_types_.push_back(graph.TypeOf(id));
}

std::vector<Tensor> GraphClient::Run(std::span<const Tensor> inputs) const {
  std::vector<Buffer> buffers;
  buffers.reserve(written_.feeds.size());
  for (const std::variant<size_t, Buffer>& feed : written_.feeds) {
    const size_t* position = std::get_if<size_t>(&feed);
    buffers.push_back(position ? BufferOf(inputs[*position]) : std::get<Buffer>(feed));
  }
  std::vector<size_t> lengths;
  lengths.reserve(output_types_.size());
  for (const TensorType& type : output_types_) lengths.push_back(Narrowed(type).byte_size());
  const std::vector<Buffer> outputs = session_.Run(buffers, lengths);
  return {std::from_range, std::views::zip_transform(TensorFrom, outputs, output_types_)};
}

std::vector<std::string> GraphClient::Operations() const {
  std::vector<std::string> names;
  names.reserve(written_.model.operations.size());
  for (const OperationSpec& operation : written_.model.operations) {
    names.emplace_back(NameOf(operation.type));
  }
  return names;
}

}  // namespace lockstep::nnapi::client
