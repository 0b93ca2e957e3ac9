// Serialises a Model with protobuf, in the encodings that the spelling asks for.
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <set>

#include "reference/converters/common/constants.h"
#include "reference/converters/common/legalize.h"
#include "reference/converters/onnx/model.h"

namespace lockstep::onnx_writer {
namespace {

using onnx::AttributeProto;
using onnx::TensorProto;

constexpr std::string_view kFunctionDomain = "lockstep";

void Append(auto* field, const auto& values) { field->Add(values.begin(), values.end()); }

void SetTypedData(TensorProto& proto, const Tensor& tensor) {
  using enum DType;
  // clang-format off
  switch (ScalarDType(tensor.dtype())) {
    case kF32: Append(proto.mutable_float_data(), tensor.As<float>()); break;
    case kF64: Append(proto.mutable_double_data(), tensor.As<double>()); break;
    case kI64: Append(proto.mutable_int64_data(), tensor.As<int64_t>()); break;
    case kU64: Append(proto.mutable_uint64_data(), tensor.As<uint64_t>()); break;
    case kU32: Append(proto.mutable_uint64_data(), tensor.As<uint32_t>()); break;
    case kI32: Append(proto.mutable_int32_data(), tensor.As<int32_t>()); break;
    case kI16: Append(proto.mutable_int32_data(), tensor.As<int16_t>()); break;
    case kI8: Append(proto.mutable_int32_data(), tensor.As<int8_t>()); break;
    case kU16: case kF16: case kBF16: Append(proto.mutable_int32_data(), tensor.As<uint16_t>()); break;
    default: Append(proto.mutable_int32_data(), tensor.As<uint8_t>());
  }
  // clang-format on
}

void SetTensor(TensorProto& proto, const Tensor& tensor, bool typed) {
  proto.set_data_type(CodeOf(tensor.dtype()));
  Append(proto.mutable_dims(), tensor.shape());
  if (typed) {
    SetTypedData(proto, tensor);
  } else {
    proto.set_raw_data(std::string_view(tensor.As<char>()));
  }
}

AttributeProto& AddAttribute(onnx::NodeProto& node, std::string_view name,
                             AttributeProto::AttributeType type) {
  AttributeProto& attribute = *node.add_attribute();
  attribute.set_name(name);
  attribute.set_type(type);
  return attribute;
}

void SetAttribute(onnx::NodeProto& node, std::string_view name, const OnnxAttribute& attr) {
  if (const auto* real = std::get_if<float>(&attr)) {
    AddAttribute(node, name, AttributeProto::FLOAT).set_f(*real);
  } else if (const auto* text = std::get_if<std::string>(&attr)) {
    AddAttribute(node, name, AttributeProto::STRING).set_s(*text);
  } else if (const auto* list = std::get_if<Ints>(&attr)) {
    Append(AddAttribute(node, name, AttributeProto::INTS).mutable_ints(), *list);
  } else if (const auto* reals = std::get_if<std::vector<float>>(&attr)) {
    Append(AddAttribute(node, name, AttributeProto::FLOATS).mutable_floats(), *reals);
  } else if (const auto* texts = std::get_if<std::vector<std::string>>(&attr)) {
    Append(AddAttribute(node, name, AttributeProto::STRINGS).mutable_strings(), *texts);
  } else {
    const auto* dtype = std::get_if<DType>(&attr);
    AddAttribute(node, name, AttributeProto::INT)
        .set_i(dtype ? int64_t{CodeOf(*dtype)} : std::get<int64_t>(attr));
  }
}

void Import(onnx::OperatorSetIdProto& import, std::string_view domain, int64_t version) {
  import.set_domain(domain);
  import.set_version(version);
}

// What all the graphs of a file share.
struct FileDraft {
  Spelling spelling;
  onnx::ModelProto proto;
  std::vector<std::string> operators;
  std::set<std::string> taken = {""};
  std::set<std::string> domains;
};

// NOLINTBEGIN(misc-no-recursion): kMaxNesting bounds it.
class GraphEncoder {
 public:
  GraphEncoder(FileDraft& file, const Model& model, onnx::GraphProto& graph)
      : file_(file), model_(model), graph_(graph) {}

  // A subgraph's last inputs are the outer tensors of these names.
  void Run(std::string_view name, std::span<const std::string> captured = {}) && {
    graph_.set_name(name);
    const std::span inputs = std::span(model_.inputs).first(model_.inputs.size() - captured.size());
    for (const auto& [index, outer] :
         std::views::zip(std::span(model_.inputs).last(captured.size()), captured)) {
      names_[index] = outer;
    }
    for (TensorIndex index : inputs) Declare(*graph_.add_input(), index);
    for (TensorIndex index : model_.outputs) Declare(*graph_.add_output(), index);
    for (const Operator& op : model_.operators) AddOperator(op);
  }

 private:
  std::string Unique(std::string name) {
    while (!file_.taken.insert(name).second) name = StrFormat("{}_{}", name, file_.taken.size());
    return name;
  }

  // A constant is written when it is first named.
  const std::string& NameOf(TensorIndex index) {
    const auto [entry, is_new] = names_.try_emplace(index);
    if (is_new && index != kNoTensor) {
      entry->second = Unique(model_.tensors[index].name);
      if (model_.tensors[index].constant) AddConstant(index, entry->second);
    }
    return entry->second;
  }

  void SetType(onnx::ValueInfoProto& info, TensorIndex index) {
    const TensorInfo& tensor = model_.tensors[index];
    onnx::TypeProto::Tensor& type = *info.mutable_type()->mutable_tensor_type();
    type.set_elem_type(CodeOf(tensor.dtype));
    onnx::TensorShapeProto& shape = *type.mutable_shape();
    for (const auto [axis, size] :
         std::views::enumerate(tensor.constant ? tensor.constant->shape() : tensor.shape.value())) {
      std::optional<std::string> name = tensor.open.empty() ? std::nullopt : tensor.open[axis];
      if (file_.spelling.contains(Respelling::kOpenShapes) && !tensor.constant &&
          !tensor.needs_sizes && IsMain()) {
        name = StrFormat("size_{}", size);
      }
      onnx::TensorShapeProto::Dimension& dimension = *shape.add_dim();
      if (!name) dimension.set_dim_value(size);
      if (name && !name->empty()) dimension.set_dim_param(*name);
    }
  }

  void Declare(onnx::ValueInfoProto& info, TensorIndex index) {
    info.set_name(NameOf(index));
    SetType(info, index);
  }

  onnx::NodeProto& AddNode(onnx::GraphProto& graph, std::string_view op_type) {
    file_.operators.emplace_back(op_type.substr(op_type.starts_with('.') ? 1 : 0));
    onnx::NodeProto& node = *graph.add_node();
    if (const size_t dot = op_type.rfind('.'); dot != std::string_view::npos) {
      node.set_domain(op_type.substr(0, dot));
      file_.domains.insert(node.domain());
      op_type.remove_prefix(dot + 1);
    }
    node.set_op_type(op_type);
    return node;
  }

  // Under Respelling::kOtherStorage, the index chooses among three encodings.
  void AddConstant(TensorIndex index, const std::string& name) {
    const Tensor& tensor = *model_.tensors[index].constant;
    const bool other = file_.spelling.contains(Respelling::kOtherStorage);
    if (other && index % 3 != 0) {
      AddConstantNode(tensor, name, index % 3 == 1);
      return;
    }
    TensorProto& initializer = *graph_.add_initializer();
    initializer.set_name(name);
    SetTensor(initializer, tensor, other);
    if (other && IsMain()) {
      onnx::ValueInfoProto& input = *graph_.add_input();
      input.set_name(name);
      SetType(input, index);
    }
  }

  void AddConstantNode(const Tensor& tensor, const std::string& name, bool brief) {
    const TensorType& type = tensor.type();
    const bool listed = brief && model_.opset >= 12 && type.rank() <= 1 && type.element_count() > 0;
    if (brief && !listed && AddFill(tensor, name)) return;
    onnx::NodeProto& node = AddNode(graph_, "Constant");
    node.add_output(name);
    if (listed && type.dtype == DType::kI64) {
      const Ints values(std::from_range, tensor.As<int64_t>());
      SetAttribute(node, type.rank() == 0 ? "value_int" : "value_ints",
                   type.rank() == 0 ? OnnxAttribute(values[0]) : values);
    } else if (listed && type.dtype == DType::kF32 && type.rank() == 0) {
      SetAttribute(node, "value_float", tensor.As<float>()[0]);
    } else if (listed && type.dtype == DType::kF32) {
      Append(AddAttribute(node, "value_floats", AttributeProto::FLOATS).mutable_floats(),
             tensor.As<float>());
    } else {
      SetTensor(*AddAttribute(node, "value", AttributeProto::TENSOR).mutable_t(), tensor, true);
    }
  }

  // A ConstantOfShape, if all elements are the same and every opset has it for their dtype.
  bool AddFill(const Tensor& tensor, const std::string& name) {
    const std::span bytes = tensor.bytes();
    const size_t width = BitsOf(tensor.dtype()) / 8;
    if ((kPacked | kMinifloats | kComplexes | DTypeSet{DType::kBF16}).contains(tensor.dtype()) ||
        bytes.empty() ||
        !std::equal(bytes.begin() + static_cast<std::ptrdiff_t>(width), bytes.end(),
                    bytes.begin())) {
      return false;
    }
    TensorProto& shape = *graph_.add_initializer();
    shape.set_name(Unique(name));
    SetTensor(shape, IntegerTensor(tensor.shape(), DType::kI64), true);
    onnx::NodeProto& node = AddNode(graph_, "ConstantOfShape");
    node.add_input(shape.name());
    node.add_output(name);
    SetTensor(*AddAttribute(node, "value", AttributeProto::TENSOR).mutable_t(),
              Tensor({tensor.dtype(), {1}}, bytes.first(width)), true);
    return true;
  }

  void AddOperator(const Operator& op) {
    for (TensorIndex index : op.inputs) NameOf(index);
    std::vector<std::string> captured;
    captured.reserve(op.captured.size());
    for (TensorIndex index : op.captured) captured.push_back(NameOf(index));
    const std::string& guard = NameOf(op.guard);
    onnx::NodeProto& node = AddNode(graph_, guard.empty() ? op.op_type : "If");
    if (!op.name.empty()) node.set_name(Unique(op.name));
    for (TensorIndex index : op.outputs) {
      node.add_output(NameOf(index));
      if (index != kNoTensor && model_.tensors[index].shape &&
          !std::ranges::contains(model_.outputs, index)) {
        Declare(*graph_.add_value_info(), index);
      }
    }
    if (!guard.empty()) {
      node.add_input(guard);
      AddBranch(node, "then_branch", op, op.expected);
      AddBranch(node, "else_branch", op, !op.expected);
      return;
    }
    for (TensorIndex index : op.inputs) node.add_input(NameOf(index));
    for (const auto& [name, attr] : op.attrs) SetAttribute(node, name, attr);
    for (const auto& [name, inner] : op.subgraphs) {
      GraphEncoder(file_, *inner, *AddAttribute(node, name, AttributeProto::GRAPH).mutable_g())
          .Run(name, captured);
    }
    // ONNX's checker mishandles a function call with an absent input.
    if (op.subgraphs.empty() && !std::ranges::contains(op.inputs, kNoTensor) &&
        !std::ranges::contains(op.outputs, kNoTensor) && !op.op_type.contains('.') &&
        file_.spelling.contains(Respelling::kSynonyms) &&
        file_.spelling.contains(Respelling::kRareSynonyms) && model_.opset >= 18 &&
        !op.attrs.empty()) {
      MoveIntoFunction(node);
    }
  }

  void AddBranch(onnx::NodeProto& parent, std::string_view name, const Operator& op, bool taken) {
    onnx::GraphProto& branch = *AddAttribute(parent, name, AttributeProto::GRAPH).mutable_g();
    branch.set_name(name);
    onnx::NodeProto& node = AddNode(branch, taken ? op.op_type : "Identity");
    node.add_input(NameOf(op.inputs.front()));
    node.add_output(Unique(std::string(name)));
    branch.add_output()->set_name(node.output(0));
    SetType(*branch.mutable_output(0), op.outputs.front());
  }

  // The node becomes a call of a function that passes its inputs and attributes on.
  void MoveIntoFunction(onnx::NodeProto& node) {
    onnx::FunctionProto& function = *file_.proto.add_functions();
    function.set_domain(kFunctionDomain);
    function.set_name(StrFormat("{}_{}", node.op_type(), file_.proto.functions_size()));
    Import(*function.add_opset_import(), "", model_.opset);
    onnx::NodeProto& inner = *function.add_node();
    inner.set_op_type(node.op_type());
    for (int i = 0; i < node.input_size(); ++i) function.add_input(StrFormat("x{}", i));
    for (int i = 0; i < node.output_size(); ++i) function.add_output(StrFormat("y{}", i));
    *inner.mutable_input() = function.input();
    *inner.mutable_output() = function.output();
    for (const AttributeProto& attribute : node.attribute()) {
      function.add_attribute(attribute.name());
      AddAttribute(inner, attribute.name(), attribute.type()).set_ref_attr_name(attribute.name());
    }
    node.set_domain(kFunctionDomain);
    file_.domains.insert(node.domain());
    node.set_op_type(function.name());
  }

  bool IsMain() const { return &graph_ == &file_.proto.graph(); }

  FileDraft& file_;
  const Model& model_;
  onnx::GraphProto& graph_;
  std::map<TensorIndex, std::string> names_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

int32_t CodeOf(DType dtype) {
  static constexpr ByDType<TensorProto::DataType> kCodes = {
      {DType::kBool, TensorProto::BOOL},
      {DType::kI4, TensorProto::INT4},
      {DType::kI8, TensorProto::INT8},
      {DType::kI16, TensorProto::INT16},
      {DType::kI32, TensorProto::INT32},
      {DType::kI64, TensorProto::INT64},
      {DType::kU4, TensorProto::UINT4},
      {DType::kU8, TensorProto::UINT8},
      {DType::kU16, TensorProto::UINT16},
      {DType::kU32, TensorProto::UINT32},
      {DType::kU64, TensorProto::UINT64},
      {DType::kF16, TensorProto::FLOAT16},
      {DType::kBF16, TensorProto::BFLOAT16},
      {DType::kF32, TensorProto::FLOAT},
      {DType::kF64, TensorProto::DOUBLE},
      {DType::kC64, TensorProto::COMPLEX64},
      {DType::kC128, TensorProto::COMPLEX128},
      {DType::kI2, TensorProto::INT2},
      {DType::kU2, TensorProto::UINT2},
      {DType::kF4E2M1, TensorProto::FLOAT4E2M1},
      {DType::kF8E4M3FN, TensorProto::FLOAT8E4M3FN},
      {DType::kF8E4M3FNUZ, TensorProto::FLOAT8E4M3FNUZ},
      {DType::kF8E5M2, TensorProto::FLOAT8E5M2},
      {DType::kF8E5M2FNUZ, TensorProto::FLOAT8E5M2FNUZ},
      {DType::kF8E8M0, TensorProto::FLOAT8E8M0}};
  return kCodes[dtype];
}

WrittenModel Encode(const Model& model, Spelling spelling) {
  FileDraft file = {spelling};
  onnx::ModelProto& proto = file.proto;
  proto.set_ir_version(IrVersionOf(model.opset));
  proto.set_producer_name("lockstep");
  Import(*proto.add_opset_import(), "", model.opset);
  GraphEncoder(file, model, *proto.mutable_graph()).Run("main");
  file.domains.erase("");
  for (const std::string& domain : file.domains) Import(*proto.add_opset_import(), domain, 1);

  Bytes bytes(proto.ByteSizeLong());
  if (!std::in_range<int>(bytes.size())) throw ExportError("ONNX cannot hold 2 GiB in one file");
  if (!proto.SerializeToArray(bytes.data(), static_cast<int>(bytes.size()))) {
    Fail("protobuf cannot encode the model");
  }
  return {std::move(bytes), std::move(file.operators), spelling};
}

}  // namespace lockstep::onnx_writer
