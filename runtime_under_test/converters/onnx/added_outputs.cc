#include "runtime_under_test/converters/onnx/added_outputs.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include "runtime_under_test/converters/onnx/tensors.h"

namespace lockstep::runtime {
namespace {

// As fields of a graph. The sizes stay open, so that a runtime learns nothing from them.
Bytes EncodeOutputs(std::span<const AddedOutput> outputs) {
  onnx::GraphProto graph;
  for (const auto& [key, type] : outputs) {
    onnx::ValueInfoProto& output = *graph.add_output();
    output.set_name(key);
    if (!type) continue;
    onnx::TypeProto::Tensor& tensor = *output.mutable_type()->mutable_tensor_type();
    tensor.set_elem_type(onnx_reader::CodeOf(type->dtype));
    onnx::TensorShapeProto& shape = *tensor.mutable_shape();
    for (int64_t axis = 0; axis < type->rank(); ++axis) shape.add_dim();
  }
  const std::string encoded = graph.SerializeAsString();
  return {std::from_range, std::as_bytes(std::span(encoded))};
}

Bytes EncodeLength(uint64_t length) {
  std::array<uint8_t, 10> bytes = {};
  const uint8_t* end =
      google::protobuf::io::CodedOutputStream::WriteVarint64ToArray(length, bytes.data());
  return {std::from_range, std::as_bytes(std::span(bytes).first(end - bytes.data()))};
}

}  // namespace

// The graph is not parsed, since it holds the weights. If a file has the field several times, the
// parts are merged, so the outputs go into the last.
std::vector<FileSplice> AddOnnxOutputs(std::span<const std::byte> file,
                                       std::span<const AddedOutput> outputs) {
  using google::protobuf::internal::WireFormatLite;
  const Bytes encoded = EncodeOutputs(outputs);
  google::protobuf::io::CodedInputStream fields(reinterpret_cast<const uint8_t*>(file.data()),
                                                static_cast<int>(file.size()));
  const auto require = [](bool was_read) {
    if (!was_read) Fail("the ONNX model is truncated or corrupt");
  };
  std::vector<FileSplice> splices;
  while (const uint32_t tag = fields.ReadTag()) {
    if (tag != WireFormatLite::MakeTag(onnx::ModelProto::kGraphFieldNumber,
                                       WireFormatLite::WIRETYPE_LENGTH_DELIMITED)) {
      require(WireFormatLite::SkipField(&fields, tag));
      continue;
    }
    const size_t length_at = fields.CurrentPosition();
    int length = 0;
    require(fields.ReadVarintSizeAsInt(&length));
    const size_t start = fields.CurrentPosition();
    require(fields.Skip(length));
    splices = {{length_at, start - length_at, EncodeLength(length + encoded.size())},
               {start + length, 0, encoded}};
  }
  return splices;
}

}  // namespace lockstep::runtime
