// Which dtypes each opset defines an operator for, according to libonnx.
#include <onnx/defs/schema.h>

#include <cctype>
#include <map>
#include <mutex>

#include "reference/converters/onnx/model.h"

namespace lockstep::onnx_writer {
namespace {

// For example "tensor(float16)".
std::string SchemaTypeOf(DType dtype) {
  std::string name = onnx::TensorProto::DataType_Name(CodeOf(dtype));
  for (char& letter : name) letter = static_cast<char>(std::tolower(letter));
  return "tensor(" + name + ")";
}

DTypeSet DTypesInSchema(int64_t opset, std::string_view op_type) {
  const onnx::OpSchema* schema =
      onnx::OpSchemaRegistry::Schema(std::string(op_type), static_cast<int>(opset));
  if (schema == nullptr || schema->Deprecated()) return {};
  const onnx::OpSchema::FormalParameter& data = op_type == "QuantizeLinear" || op_type == "If"
                                                    ? schema->outputs().front()
                                                    : schema->inputs()[DataInput(op_type)];
  DTypeSet dtypes;
  for (DType dtype : kAllDTypes.Members()) {
    const std::string name = SchemaTypeOf(dtype);
    for (const std::string* allowed : data.GetTypes()) {
      if (*allowed == name) dtypes.Insert(dtype);
    }
  }
  // Only respellings emit these two. They have never used them for these dtypes, and stored
  // findings depend on what a respelling writes.
  if (op_type == "CastLike") return dtypes - kPacked;
  if (op_type == "Trilu") return dtypes - kComplexes;
  return dtypes;
}

}  // namespace

int64_t OpsetFor(Spelling spelling) {
  const bool older = spelling.contains(Respelling::kOlderVersion);
  if (spelling.contains(Respelling::kOldestVersion)) return older ? 11 : 13;
  return older ? 18 : kDefaultOpset;
}

// libonnx fills its registry at the first lookup, so only a process that writes ONNX pays for that.
bool OpsetHas(int64_t opset, std::string_view op_type, DType dtype) {
  static std::mutex mutex;
  static std::map<std::pair<int64_t, std::string>, DTypeSet> cache;
  const std::scoped_lock lock(mutex);
  const auto [entry, is_new] = cache.try_emplace({opset, std::string(op_type)});
  if (is_new) entry->second = DTypesInSchema(opset, op_type);
  return entry->second.contains(dtype);
}

}  // namespace lockstep::onnx_writer
