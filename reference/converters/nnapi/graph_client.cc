#include "reference/converters/nnapi/graph_client.h"

#include <algorithm>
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

// NNAPI cannot compute a size. But the caller can, and a parameter may be an input.
std::vector<GraphClient::Instance> GraphClient::WriteInstances(const Model& model,
                                                               Spelling spelling) {
  const Spelling open = model.instances.size() > 1 ? Spelling{Respelling::kOpenShapes} : Spelling();
  for (Spelling tried :
       {spelling | open, spelling | open | Spelling{Respelling::kComputedShapes}}) {
    std::vector<Instance> instances;
    instances.reserve(model.instances.size());
    for (const Graph& graph : model.instances) {
      instances.emplace_back(TypesOf(graph, graph.inputs()), TypesOf(graph, graph.outputs()),
                             WriteGraph(graph, tried));
    }
    // A caller knows the inputs' sizes, but not what a branch or a loop will make of them.
    const auto is_alike = [&](const Instance& each) {
      return AreAlike(each.written.model, instances.front().written.model) &&
             each.written.feeds ==
                 std::ranges::find(instances, each.inputs, &Instance::inputs)->written.feeds;
    };
    if (std::ranges::all_of(instances, is_alike)) return instances;
  }
  throw ExportError("NNAPI would need another model at other sizes");
}

GraphClient::GraphClient(const Library& library, const Device& device, const Model& model,
                         Spelling spelling)
    : instances_(WriteInstances(model, spelling)),
      session_(library, device, instances_.front().written.model, StyleOf(spelling)) {}

std::vector<Tensor> GraphClient::Run(std::span<const Tensor> inputs) const {
  const auto instance = std::ranges::find(instances_, TypesOf(inputs), &Instance::inputs);
  if (instance == instances_.end()) Fail("the model has no instance for {}", TypesOf(inputs));
  std::vector<Buffer> buffers;
  for (const std::variant<size_t, Buffer>& feed : instance->written.feeds) {
    const size_t* position = std::get_if<size_t>(&feed);
    buffers.push_back(position ? BufferOf(inputs[*position]) : std::get<Buffer>(feed));
  }
  std::vector<size_t> lengths;
  lengths.reserve(instance->outputs.size());
  for (const TensorType& type : instance->outputs) lengths.push_back(Narrowed(type).byte_size());
  const std::vector<Buffer> outputs = session_.Run(buffers, lengths);
  return {std::from_range, std::views::zip_transform(TensorFrom, outputs, instance->outputs)};
}

std::vector<std::string> GraphClient::Operations() const {
  std::vector<std::string> names;
  names.reserve(instances_.front().written.model.operations.size());
  for (const OperationSpec& operation : instances_.front().written.model.operations) {
    names.emplace_back(NameOf(operation.type));
  }
  return names;
}

}  // namespace lockstep::nnapi::client
