// ONNX's tensors, types and attributes, as ours.
#pragma once

#include <onnx/onnx_pb.h>

#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "runtime_under_test/converters/onnx/call.h"

namespace lockstep::runtime::onnx_reader {

// Throws if the bytes are no such message. `what` is its name for a user.
void Parse(std::span<const std::byte> file, google::protobuf::MessageLite& message,
           std::string_view what);

// The name of the type, if we lack it.
std::optional<std::string> UnsupportedType(int64_t element_type);
std::optional<std::string> UnsupportedType(const onnx::TypeProto& type);

// Of TensorProto.DataType.
int CodeOf(DType dtype);
DeclaredType Declared(const onnx::TypeProto& type);

// External data must lie within `folder`.
Tensor DecodeTensor(const onnx::TensorProto& tensor, const std::filesystem::path& folder);
Setting DecodeSetting(const onnx::AttributeProto& attribute, const std::filesystem::path& folder);

}  // namespace lockstep::runtime::onnx_reader
