// A program as protobuf's bytes, in whichever of ONNX's encodings the spelling asks for.
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <set>

#include "reference/converters/common/constants.h"
#include "reference/converters/common/legalize.h"
#include "reference/converters/onnx/program.h"

namespace lockstep::onnx_writer {
namespace {

using onnx::AttributeProto;
using onnx::TensorProto;

constexpr std::string_view kFunctionDomain = "lockstep";

TensorProto::DataType CodeOf(DType dtype) {
  static constexpr ByDType<TensorProto::DataType> kCodes = {
      {DType::kBool, TensorProto::BOOL},      {DType::kI4, TensorProto::INT4},
      {DType::kI8, TensorProto::INT8},        {DType::kI16, TensorProto::INT16},
      {DType::kI32, TensorProto::INT32},      {DType::kI64, TensorProto::INT64},
      {DType::kU4, TensorProto::UINT4},       {DType::kU8, TensorProto::UINT8},
      {DType::kU16, TensorProto::UINT16},     {DType::kU32, TensorProto::UINT32},
      {DType::kU64, TensorProto::UINT64},     {DType::kF16, TensorProto::FLOAT16},
      {DType::kBF16, TensorProto::BFLOAT16},  {DType::kF32, TensorProto::FLOAT},
      {DType::kF64, TensorProto::DOUBLE},     {DType::kC64, TensorProto::COMPLEX64},
      {DType::kC128, TensorProto::COMPLEX128}};
  return kCodes[dtype];
}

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

void AddSetting(onnx::NodeProto& node, std::string_view name, const Setting& setting) {
  if (const auto* real = std::get_if<float>(&setting)) {
    AddAttribute(node, name, AttributeProto::FLOAT).set_f(*real);
  } else if (const auto* text = std::get_if<std::string_view>(&setting)) {
    AddAttribute(node, name, AttributeProto::STRING).set_s(*text);
  } else if (const auto* list = std::get_if<Ints>(&setting)) {
    Append(AddAttribute(node, name, AttributeProto::INTS).mutable_ints(), *list);
  } else {
    const auto* dtype = std::get_if<DType>(&setting);
    AddAttribute(node, name, AttributeProto::INT)
        .set_i(dtype ? int64_t{CodeOf(*dtype)} : std::get<int64_t>(setting));
  }
}

void Import(onnx::OperatorSetIdProto& import, std::string_view domain, int64_t version) {
  import.set_domain(domain);
  import.set_version(version);
}

class Encoder {
 public:
  Encoder(Program program, Spelling spelling, std::vector<std::string>& operators)
      : program_(std::move(program)), spelling_(spelling), operators_(operators) {}

  Bytes Run() && {
    // The version of the file format that came with each opset.
    static const std::map<int64_t, int64_t> kIrVersions = {{11, 6}, {13, 7}, {18, 8}, {23, 11}};
    model_.set_ir_version(kIrVersions.at(program_.opset));
    model_.set_producer_name("lockstep");
    Import(*model_.add_opset_import(), "", program_.opset);
    graph_.set_name("main");
    for (const Wires* wires : {&program_.inputs, &program_.outputs}) {
      for (Wire wire : *wires)
        Declare(wires == &program_.inputs ? *graph_.add_input() : *graph_.add_output(), wire);
    }
    for (const Step& step : program_.steps) AddStep(step);
    if (model_.functions_size() > 0) Import(*model_.add_opset_import(), kFunctionDomain, 1);

    Bytes bytes(model_.ByteSizeLong());
    if (!std::in_range<int>(bytes.size())) throw ExportError("ONNX cannot hold 2 GiB in one file");
    if (!model_.SerializeToArray(bytes.data(), static_cast<int>(bytes.size()))) {
      Fail("protobuf cannot encode the model");
    }
    return bytes;
  }

 private:
  std::string Unique(std::string name) {
    while (!taken_.insert(name).second) name = StrFormat("{}_{}", name, taken_.size());
    return name;
  }

  // A constant is written when it is first named.
  const std::string& NameOf(Wire wire) {
    const auto [entry, is_new] = names_.try_emplace(wire);
    if (is_new && wire != kNoWire) {
      entry->second = Unique(program_.slots[wire].name);
      if (program_.slots[wire].constant) AddConstant(wire, entry->second);
    }
    return entry->second;
  }

  void SetType(onnx::ValueInfoProto& info, Wire wire) {
    const Slot& slot = program_.slots[wire];
    onnx::TypeProto::Tensor& type = *info.mutable_type()->mutable_tensor_type();
    type.set_elem_type(CodeOf(slot.dtype));
    onnx::TensorShapeProto& shape = *type.mutable_shape();
    for (int64_t size : slot.constant ? slot.constant->shape() : *slot.shape) {
      if (spelling_.contains(Respelling::kOpenShapes) && !slot.constant) {
        shape.add_dim()->set_dim_param(StrFormat("size_{}", size));
      } else {
        shape.add_dim()->set_dim_value(size);
      }
    }
  }

  void Declare(onnx::ValueInfoProto& info, Wire wire) {
    info.set_name(NameOf(wire));
    SetType(info, wire);
  }

  onnx::NodeProto& AddNode(onnx::GraphProto& graph, std::string_view op_type) {
    operators_.emplace_back(op_type);
    onnx::NodeProto& node = *graph.add_node();
    node.set_op_type(op_type);
    return node;
  }

  // With other storage, constants take turns among the encodings.
  void AddConstant(Wire wire, const std::string& name) {
    const Tensor& tensor = *program_.slots[wire].constant;
    const bool other = spelling_.contains(Respelling::kOtherStorage);
    if (other && wire % 3 != 0) {
      AddConstantNode(tensor, name, wire % 3 == 1);
      return;
    }
    TensorProto& initializer = *graph_.add_initializer();
    initializer.set_name(name);
    SetTensor(initializer, tensor, other);
    if (other) {
      onnx::ValueInfoProto& input = *graph_.add_input();
      input.set_name(name);
      SetType(input, wire);
    }
  }

  void AddConstantNode(const Tensor& tensor, const std::string& name, bool brief) {
    const TensorType& type = tensor.type();
    const bool listed =
        brief && program_.opset >= 12 && type.rank() <= 1 && type.element_count() > 0;
    if (brief && !listed && AddFill(tensor, name)) return;
    onnx::NodeProto& node = AddNode(graph_, "Constant");
    node.add_output(name);
    if (listed && type.dtype == DType::kI64) {
      const Ints values(std::from_range, tensor.As<int64_t>());
      AddSetting(node, type.rank() == 0 ? "value_int" : "value_ints",
                 type.rank() == 0 ? Setting(values[0]) : values);
    } else if (listed && type.dtype == DType::kF32 && type.rank() == 0) {
      AddSetting(node, "value_float", tensor.As<float>()[0]);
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
    if ((kPacked | kComplexes | DTypeSet{DType::kBF16}).contains(tensor.dtype()) || bytes.empty() ||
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

  void AddStep(const Step& step) {
    for (Wire wire : step.inputs) NameOf(wire);
    const std::string& guard = NameOf(step.guard);
    onnx::NodeProto& node = AddNode(graph_, guard.empty() ? step.op_type : "If");
    if (!step.name.empty()) node.set_name(Unique(step.name));
    for (Wire wire : step.outputs) {
      node.add_output(NameOf(wire));
      if (program_.slots[wire].shape && !std::ranges::contains(program_.outputs, wire)) {
        Declare(*graph_.add_value_info(), wire);
      }
    }
    if (!guard.empty()) {
      node.add_input(guard);
      AddBranch(node, "then_branch", step, step.expected);
      AddBranch(node, "else_branch", step, !step.expected);
      return;
    }
    for (Wire wire : step.inputs) node.add_input(NameOf(wire));
    for (const auto& [name, setting] : step.settings) AddSetting(node, name, setting);
    // ONNX's checker does not see through a call that an input is absent.
    if (!std::ranges::contains(step.inputs, kNoWire) && spelling_.contains(Respelling::kSynonyms) &&
        spelling_.contains(Respelling::kRareSynonyms) && program_.opset >= 18 &&
        !step.settings.empty()) {
      MoveIntoFunction(node);
    }
  }

  void AddBranch(onnx::NodeProto& parent, std::string_view name, const Step& step, bool taken) {
    onnx::GraphProto& branch = *AddAttribute(parent, name, AttributeProto::GRAPH).mutable_g();
    branch.set_name(name);
    onnx::NodeProto& node = AddNode(branch, taken ? step.op_type : "Identity");
    node.add_input(NameOf(step.inputs.front()));
    node.add_output(Unique(std::string(name)));
    branch.add_output()->set_name(node.output(0));
    SetType(*branch.mutable_output(0), step.outputs.front());
  }

  // The node becomes a call of a function that passes its inputs and attributes on.
  void MoveIntoFunction(onnx::NodeProto& node) {
    onnx::FunctionProto& function = *model_.add_functions();
    function.set_domain(kFunctionDomain);
    function.set_name(StrFormat("{}_{}", node.op_type(), model_.functions_size()));
    Import(*function.add_opset_import(), "", program_.opset);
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
    node.set_op_type(function.name());
  }

  Program program_;
  Spelling spelling_;
  std::vector<std::string>& operators_;
  onnx::ModelProto model_;
  onnx::GraphProto& graph_ = *model_.mutable_graph();
  std::map<Wire, std::string> names_;
  std::set<std::string> taken_ = {""};
};

}  // namespace

Bytes Encode(Program program, Spelling spelling, std::vector<std::string>& operators) {
  return Encoder(std::move(program), spelling, operators).Run();
}

}  // namespace lockstep::onnx_writer
