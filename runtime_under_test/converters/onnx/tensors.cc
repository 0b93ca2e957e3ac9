#include "runtime_under_test/converters/onnx/tensors.h"

#include <charconv>
#include <fstream>
#include <ranges>
#include <utility>

#include "runtime_under_test/converters/onnx/reader.h"
#include "specs/types/limits.h"

namespace lockstep::runtime::onnx_reader {
namespace {

namespace fs = std::filesystem;
using onnx::TensorProto;

constexpr auto kElementTypes = std::to_array<std::pair<int64_t, DType>>({
    {TensorProto::BOOL, DType::kBool},
    {TensorProto::INT4, DType::kI4},
    {TensorProto::INT8, DType::kI8},
    {TensorProto::INT16, DType::kI16},
    {TensorProto::INT32, DType::kI32},
    {TensorProto::INT64, DType::kI64},
    {TensorProto::UINT4, DType::kU4},
    {TensorProto::UINT8, DType::kU8},
    {TensorProto::UINT16, DType::kU16},
    {TensorProto::UINT32, DType::kU32},
    {TensorProto::UINT64, DType::kU64},
    {TensorProto::FLOAT16, DType::kF16},
    {TensorProto::BFLOAT16, DType::kBF16},
    {TensorProto::FLOAT, DType::kF32},
    {TensorProto::DOUBLE, DType::kF64},
    {TensorProto::COMPLEX64, DType::kC64},
    {TensorProto::COMPLEX128, DType::kC128},
    {TensorProto::INT2, DType::kI2},
    {TensorProto::UINT2, DType::kU2},
    {TensorProto::FLOAT4E2M1, DType::kF4E2M1},
    {TensorProto::FLOAT8E4M3FN, DType::kF8E4M3FN},
    {TensorProto::FLOAT8E4M3FNUZ, DType::kF8E4M3FNUZ},
    {TensorProto::FLOAT8E5M2, DType::kF8E5M2},
    {TensorProto::FLOAT8E5M2FNUZ, DType::kF8E5M2FNUZ},
    {TensorProto::FLOAT8E8M0, DType::kF8E8M0},
});

std::optional<DType> FindElementType(int64_t code) {
  const auto* found = std::ranges::find(kElementTypes, code, &std::pair<int64_t, DType>::first);
  return found == kElementTypes.end() ? std::nullopt : std::optional(found->second);
}

// Each entry of a typed field holds one scalar in its low bytes, or a byte of packed ones.
template <class Entry>
Bytes LowBytes(const google::protobuf::RepeatedField<Entry>& entries, DType dtype) {
  const size_t width = std::max(BitsOf(ScalarDType(dtype)) / 8, 1);
  Bytes bytes;
  bytes.reserve(entries.size() * width);
  for (const Entry& entry : entries) {
    bytes.append_range(std::as_bytes(std::span(&entry, 1)).first(width));
  }
  return bytes;
}

Bytes TypedData(const TensorProto& tensor, DType dtype) {
  if (ScalarDType(dtype) == DType::kF32) return LowBytes(tensor.float_data(), dtype);
  if (ScalarDType(dtype) == DType::kF64) return LowBytes(tensor.double_data(), dtype);
  if (dtype == DType::kI64) return LowBytes(tensor.int64_data(), dtype);
  if (dtype == DType::kU32 || dtype == DType::kU64) return LowBytes(tensor.uint64_data(), dtype);
  return LowBytes(tensor.int32_data(), dtype);
}

uint64_t ByteCount(const std::string& text) {
  uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || *end != '\0') Fail("{:?} is no offset or length", text);
  return count;
}

// Links are followed first, so that a model cannot have us read another of the user's files.
fs::path FileWithin(const fs::path& folder, const std::string& location) {
  std::error_code error;
  const fs::path root = fs::canonical(folder / ".", error);
  fs::path file = fs::weakly_canonical(root / location, error);
  if (root.empty() || std::ranges::mismatch(root, file).in1 != root.end()) {
    Fail("its external data {:?} is outside the model's folder", location);
  }
  if (!fs::is_regular_file(file, error)) Fail("its external data {:?} is missing", location);
  return file;
}

Bytes ExternalData(const TensorProto& tensor, uint64_t size, const fs::path& folder) {
  std::map<std::string, std::string> keys = {{"offset", "0"}, {"length", std::to_string(size)}};
  for (const auto& entry : tensor.external_data()) keys[entry.key()] = entry.value();
  const std::string& location = keys["location"];
  const fs::path file = FileWithin(folder, location);
  const uint64_t offset = ByteCount(keys["offset"]);
  const uint64_t available = fs::file_size(file);
  if (ByteCount(keys["length"]) != size || offset > available || size > available - offset) {
    Fail("its external data {:?} is truncated or corrupt", location);
  }
  CheckByteCount(size, "a tensor");
  Bytes bytes(size);
  std::ifstream stream(file, std::ios::binary);
  stream.seekg(static_cast<std::streamoff>(offset));
  stream.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
  if (!stream) Fail("its external data {:?} cannot be read", location);
  return bytes;
}

Tensor Contents(const TensorProto& tensor, const fs::path& folder) {
  const TensorType type = {ElementType(tensor.data_type()), Shape(std::from_range, tensor.dims())};
  ValidateType(type);
  if (tensor.data_location() == TensorProto::EXTERNAL) {
    return {type, ExternalData(tensor, type.byte_size(), folder)};
  }
  if (tensor.has_raw_data()) return {type, std::as_bytes(std::span(tensor.raw_data()))};
  return {type, TypedData(tensor, type.dtype)};
}

}  // namespace

void Parse(std::span<const std::byte> file, google::protobuf::MessageLite& message,
           std::string_view what) {
  if (!std::in_range<int>(file.size()) ||
      !message.ParseFromArray(file.data(), static_cast<int>(file.size()))) {
    Fail("the ONNX {} is truncated or corrupt", what);
  }
}

DType ElementType(int64_t code) {
  const std::optional<DType> dtype = FindElementType(code);
  if (!dtype) Fail("unsupported: {}", *UnsupportedType(code));
  return *dtype;
}

int CodeOf(DType dtype) {
  return static_cast<int>(
      std::ranges::find(kElementTypes, dtype, &std::pair<int64_t, DType>::second)->first);
}

std::optional<std::string> UnsupportedType(int64_t element_type) {
  if (FindElementType(element_type)) return std::nullopt;
  const std::string name = TensorProto::DataType_Name(static_cast<int>(element_type));
  return StrFormat("type {}", name.empty() ? std::to_string(element_type) : name);
}

std::optional<std::string> UnsupportedType(const onnx::TypeProto& type) {
  if (type.has_sequence_type()) return "type sequence";
  if (type.has_optional_type()) return "type optional";
  if (type.has_map_type()) return "type map";
  if (type.has_sparse_tensor_type()) return "type sparse_tensor";
  const int code = type.tensor_type().elem_type();
  return code == TensorProto::UNDEFINED ? std::nullopt : UnsupportedType(code);
}

DeclaredType Declared(const onnx::TypeProto& type) {
  DeclaredType declared = {FindElementType(type.tensor_type().elem_type())};
  if (!type.tensor_type().has_shape()) return declared;
  declared.shape.emplace();
  for (const auto& dim : type.tensor_type().shape().dim()) {
    declared.shape->push_back(dim.has_dim_value() ? std::max(dim.dim_value(), kOpenSize)
                                                  : kOpenSize);
    declared.dimensions.push_back(dim.dim_param());
  }
  return declared;
}

Tensor DecodeTensor(const TensorProto& tensor, const fs::path& folder) {
  try {
    Tensor decoded = Contents(tensor, folder);
    if (decoded.dtype() == DType::kBool) {
      for (uint8_t& flag : decoded.As<uint8_t>()) flag = std::min<uint8_t>(flag, 1);
    }
    return decoded;
  } catch (const Error& error) {
    Fail("tensor {:?}: {}", tensor.name(), std::string_view(error.what()));
  }
}

Setting DecodeSetting(const onnx::AttributeProto& attribute, const fs::path& folder) {
  using onnx::AttributeProto;
  // clang-format off
  switch (attribute.type()) {
    case AttributeProto::INT: return attribute.i();
    case AttributeProto::FLOAT: return double{attribute.f()};
    case AttributeProto::STRING: return attribute.s();
    case AttributeProto::INTS: return Ints(std::from_range, attribute.ints());
    case AttributeProto::FLOATS: return Reals(std::from_range, attribute.floats());
    case AttributeProto::STRINGS: return Texts(std::from_range, attribute.strings());
    case AttributeProto::TENSOR: return DecodeTensor(attribute.t(), folder);
    default: Fail("unsupported attribute {:?}", attribute.name());
  }
  // clang-format on
}

}  // namespace lockstep::runtime::onnx_reader

namespace lockstep::runtime {

Tensor ReadOnnxTensor(std::span<const std::byte> file) {
  onnx::TensorProto tensor;
  onnx_reader::Parse(file, tensor, "tensor");
  if (!tensor.has_data_type()) Fail("the ONNX tensor is truncated or corrupt: it has no type");
  if (tensor.external_data_size() > 0) Fail("a tensor file must hold its own data");
  return onnx_reader::DecodeTensor(tensor, {});
}

}  // namespace lockstep::runtime
