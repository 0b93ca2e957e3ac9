// Which dtypes each opset defines an operator for, according to libonnx.
#include <onnx/defs/schema.h>

#include <algorithm>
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
  for (const std::string* allowed : data.GetTypes()) dtypes = dtypes | DTypesNamed(*allowed);
  // Only respellings emit these two. They have never used them for these dtypes, and stored
  // findings depend on what a respelling writes.
  if (op_type == "CastLike") return dtypes - kPacked - kLowBit;
  if (op_type == "Trilu") return dtypes - kComplexes;
  return dtypes;
}

}  // namespace

DTypeSet DTypesNamed(std::string_view schema_type) {
  static const auto kByName = [] {
    std::map<std::string, DType, std::less<>> by_name;
    for (DType dtype : kAllDTypes.Members()) by_name.emplace(SchemaTypeOf(dtype), dtype);
    return by_name;
  }();
  const auto found = kByName.find(schema_type);
  return found == kByName.end() ? DTypeSet() : DTypeSet{found->second};
}

int64_t IrVersionOf(int64_t opset) {
  // By the first opset of each. Before version 4, a constant had to be listed as an input too.
  static const std::map<int64_t, int64_t> kVersions = {
      {1, 4}, {10, 5}, {11, 6}, {12, 7}, {15, 8}, {19, 9}, {21, 10}, {23, 11}, {24, 12}, {25, 13}};
  return std::prev(kVersions.upper_bound(opset))->second;
}

int64_t OpsetFor(Spelling spelling) {
  const bool older = spelling.contains(Respelling::kOlderVersion);
  if (spelling.contains(Respelling::kOldestVersion)) return older ? 11 : 13;
  return older ? 18 : kDefaultOpset;
}

int64_t OpsetNeeded(DType dtype) {
  if (kTwoBitIntegers.contains(dtype)) return 25;
  return dtype == DType::kF8E8M0 ? 24 : kDefaultOpset;
}

int64_t OpsetNeeded(const Graph& graph, const Node& node) {
  const Attributes& attributes = node.attributes;
  if (node.op == Op::kLinearAttention || node.op == Op::kCausalConv) return 27;
  if (node.op == Op::kAttention && !attributes.List(Attr::kWindow).empty()) return 25;
  const bool has_lengths = node.op == Op::kAttention && attributes.Flag(Attr::kLengths);
  // Before opset 24, an infinity saturates to NaN in the dtypes that have one zero.
  const bool saturates =
      node.op == Op::kCast && attributes.Chosen<Overflow>(Attr::kOverflow) == Overflow::kSaturate &&
      kDTypeTable[attributes.Type(Attr::kTo)].specials == Specials::kMinusZeroIsNaN;
  int64_t opset = has_lengths || saturates || node.op == Op::kTensorScatter ? 24 : kDefaultOpset;
  for (const std::vector<ValueId>* values : {&node.operands, &node.results}) {
    for (ValueId id : *values) opset = std::max(opset, OpsetNeeded(graph.TypeOf(id).dtype));
  }
  return opset;
}

// libonnx fills its registry at the first lookup, so only a process that writes ONNX pays for that.
bool OpsetHas(int64_t opset, std::string_view op_type, DType dtype) {
  // The lowerings to other domains check their dtypes themselves.
  if (op_type.contains('.')) return true;
  static std::mutex mutex;
  static std::map<std::pair<int64_t, std::string>, DTypeSet> cache;
  const std::scoped_lock lock(mutex);
  const auto [entry, is_new] = cache.try_emplace({opset, std::string(op_type)});
  if (is_new) entry->second = DTypesInSchema(opset, op_type);
  return entry->second.contains(dtype);
}

}  // namespace lockstep::onnx_writer
