#include "tests/converters/tflite/test_file.h"

#include <ranges>

#include "runtime_under_test/converters/tflite/reader.h"
#include "runtime_under_test/plan/runtime.h"
#include "specs/types/scalars.h"

namespace lockstep::tflite {
namespace {

template <class Table>
using Tables = std::vector<flatbuffers::Offset<Table>>;

struct Encoder {
  flatbuffers::Offset<wire::Tensor> Add(const TestFile::Entry& entry) {
    const std::vector<uint8_t> data(std::from_range,
                                    entry.data | std::views::transform(std::to_integer<uint8_t>));
    buffers.push_back(wire::CreateBufferDirect(builder, &data));
    const Quantization scales = entry.type.quantization.value_or(Quantization());
    const Indices shape(entry.type.shape.begin(), entry.type.shape.end());
    const auto quantization =
        wire::CreateQuantizationDirect(builder, &scales.scales, &scales.zero_points,
                                       entry.details_type, {}, scales.axis.value_or(0));
    return wire::CreateTensorDirect(
        builder, &shape, entry.type_code.value_or(file.variant->TypeFor(entry.type.dtype)),
        buffers.size() - 1, "t", quantization, false, {}, &entry.signature);
  }

  flatbuffers::Offset<wire::Operator> Add(const TestFile::Step& step) {
    const auto short_code =
        static_cast<int8_t>(std::min(step.code, Code::PLACEHOLDER_FOR_GREATER_OP_CODES));
    codes.push_back(wire::CreateOperatorCodeDirect(builder, short_code, "Mystery", 1,
                                                   file.short_codes_only ? Code::ADD : step.code));
    const auto options = step.options.build ? step.options.build(builder) : 0;
    const auto composite = wire::CreateCompositeOptions(builder, {}, step.subgraph);
    return wire::CreateOperatorDirect(builder, codes.size() - 1, &step.inputs, &step.outputs,
                                      step.options.tag, options, nullptr, nullptr,
                                      wire::LaterOptions::CompositeOptions, composite.Union());
  }

  const TestFile& file;
  flatbuffers::FlatBufferBuilder builder;
  Tables<wire::Buffer> buffers = {wire::CreateBuffer(builder)};
  Tables<wire::OperatorCode> codes;
};

}  // namespace

int32_t TestFile::Input(TensorType type) {
  last().inputs.push_back(last().tensors.size());
  last().tensors.push_back({std::move(type)});
  return last().inputs.back();
}

int32_t TestFile::Constant(const TensorType& type, const Numbers& numbers) {
  last().tensors.push_back({type, Bytes(std::from_range, MakeTensor(type, numbers).bytes())});
  return last().tensors.size() - 1;
}

int32_t TestFile::Add(Code code, Indices inputs, TensorType result, Options options) {
  last().outputs = {static_cast<int32_t>(last().tensors.size())};
  last().tensors.push_back({std::move(result)});
  last().steps.push_back({code, std::move(inputs), last().outputs, std::move(options)});
  return last().outputs.front();
}

Bytes TestFile::Encode() const {
  Encoder encoder = {*this, flatbuffers::FlatBufferBuilder()};
  Tables<wire::SubGraph> tables;
  for (const Subgraph& subgraph : subgraphs) {
    Tables<wire::Tensor> tensors;
    for (const Entry& entry : subgraph.tensors) tensors.push_back(encoder.Add(entry));
    Tables<wire::Operator> steps;
    for (const Step& step : subgraph.steps) steps.push_back(encoder.Add(step));
    tables.push_back(wire::CreateSubGraphDirect(encoder.builder, &tensors, &subgraph.inputs,
                                                &subgraph.outputs, &steps));
  }
  flatbuffers::FlatBufferBuilder& builder = encoder.builder;
  std::vector<flatbuffers::Offset<wire::Signature>> entries;
  entries.reserve(signatures.size());
  for (const std::string& key : signatures)
    entries.push_back(wire::CreateSignatureDirect(builder, key.c_str(), entries.size()));
  builder.Finish(wire::CreateModelDirect(builder, variant->version, &encoder.codes, &tables,
                                         nullptr, &encoder.buffers, &entries),
                 variant->identifier);
  return {std::from_range, std::as_bytes(std::span(builder.GetBufferPointer(), builder.GetSize()))};
}

runtime::Model TestFile::Read(const runtime::ReadOptions& options) const {
  return ReadAs(*variant, Encode(), options);
}

Numbers TestFile::Run(const std::vector<Numbers>& inputs) const {
  return FirstOutput(Read().graph, inputs);
}

std::string TestFile::Refusal() const {
  try {
    Read();
    return {};
  } catch (const Error& error) {
    return error.what();
  }
}

Numbers FirstOutput(const Graph& graph, const std::vector<Numbers>& inputs) {
  std::vector<Tensor> tensors;
  for (const auto& [id, numbers] : std::views::zip(graph.inputs(), inputs)) {
    tensors.push_back(MakeTensor(graph.TypeOf(id), numbers));
  }
  return ReadScalars<double>(runtime::Plan(graph).Run(tensors).front());
}

runtime::Model ReadAs(const Variant& variant, std::span<const std::byte> bytes,
                      const runtime::ReadOptions& options) {
  return (&variant == &kCircle ? runtime::ReadCircle : runtime::ReadTflite)(bytes, options);
}

}  // namespace lockstep::tflite
