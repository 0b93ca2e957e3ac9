#include "tests/converters/mslite/model_file.h"

#include <cstdlib>
#include <ranges>

#include "runtime_under_test/plan/runtime.h"
#include "specs/io/files.h"

namespace lockstep::mslite_test {
namespace {

flatbuffers::Offset<msl::Tensor> BuildTensor(flatbuffers::FlatBufferBuilder& builder,
                                             const TensorSpec& spec) {
  std::vector<flatbuffers::Offset<msl::QuantParam>> channels;
  channels.reserve(spec.channels.size());
  for (const Channel& c : spec.channels) {
    // The real converter does not mark the parameters of weights as inited.
    channels.push_back(msl::CreateQuantParam(builder, c.scale, c.zero_point, c.bits, false,
                                             c.variance_correction, c.mean_correction));
  }
  return msl::CreateTensorDirect(
      builder, spec.data.empty() ? msl::NodeType::Computed : msl::NodeType::Constant, spec.type,
      &spec.dims, msl::Layout::NHWC, &spec.data, &channels, &spec.clusters, nullptr, false,
      spec.compression);
}

std::vector<uint8_t> BytesOf(DType dtype, const Numbers& values) {
  const Tensor tensor = MakeTensor({dtype, {std::ssize(values)}}, values);
  return {std::from_range, tensor.As<uint8_t>()};
}

}  // namespace

TensorSpec Floats(std::vector<int32_t> dims, const Numbers& values) {
  return {msl::TypeId::Float32, std::move(dims), BytesOf(DType::kF32, values)};
}

TensorSpec Integers(const std::vector<int32_t>& values) {
  return {msl::TypeId::Int32,
          {static_cast<int32_t>(values.size())},
          BytesOf(DType::kI32, {values.begin(), values.end()})};
}

// The containers of the two schemas are alike on the wire.
Bytes ModelFile::Finish() {
  std::vector<flatbuffers::Offset<msl::Tensor>> tensors;
  std::vector<uint32_t> inputs;
  std::vector<uint32_t> all;
  for (const auto& [index, operand] : std::views::enumerate(operands)) {
    tensors.push_back(BuildTensor(builder, operand));
    all.push_back(index);
    if (operand.data.empty()) inputs.push_back(index);
  }
  const std::vector<uint32_t> outputs = {static_cast<uint32_t>(tensors.size())};
  tensors.push_back(BuildTensor(builder, result));
  std::vector<flatbuffers::Offset<msl::Node>> nodes;
  for (uint8_t tag : operators) {
    const auto primitive = msl::CreatePrimitive(builder, msl::Operator{tag}, attributes);
    nodes.push_back(
        msl::CreateNodeDirect(builder, "node", primitive, input_indices ? &*input_indices : &all,
                              output_indices ? &*output_indices : &outputs, quant_type));
  }
  const auto root = msl::CreateMetaGraphDirect(builder, nullptr, version.c_str(), &inputs, &outputs,
                                               &nodes, &tensors);
  constexpr std::array<const char*, 3> kIdentifiers = {"MSL2", "MSL1", nullptr};
  builder.Finish(root, kIdentifiers[std::to_underlying(schema)]);
  const auto file = std::as_bytes(std::span(builder.GetBufferPointer(), builder.GetSize()));
  // The writer makes no file of the older schema, so the fuzzer starts from these too.
  if (const char* seeds = std::getenv("LOCKSTEP_SEEDS")) {
    static int count = 0;
    WriteFile(StrFormat("{}/{}.test", seeds, ++count), file);
  }
  return {std::from_range, file};
}

Numbers ModelFile::Run(const Numbers& input) {
  return ReadScalars<double>(RunGraph(Read().graph, {input}).front());
}

std::vector<Tensor> RunGraph(const Graph& graph, const std::vector<Numbers>& inputs) {
  std::vector<Tensor> tensors;
  for (const auto& [id, values] : std::views::zip(graph.inputs(), inputs)) {
    tensors.push_back(MakeTensor(graph.TypeOf(id), values));
  }
  return runtime::Plan(graph).Run(tensors);
}

std::string Refusal(std::span<const std::byte> file) {
  try {
    runtime::ReadMindSporeLite(file);
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

}  // namespace lockstep::mslite_test
