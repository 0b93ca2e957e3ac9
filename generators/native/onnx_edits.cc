// What a node has beyond the plainest of its operator, and the edits that take that away.
#include <algorithm>
#include <cmath>
#include <generator>
#include <ranges>

#include "generators/native/onnx_node.h"
#include "generators/native/onnx_rules.h"

namespace lockstep {
namespace onnx_native {
namespace {

using Parameters = std::span<const onnx::OpSchema::FormalParameter>;

bool IsOptional(Parameters parameters, int64_t position) {
  return position < std::ssize(parameters) &&
         parameters[position].GetOption() == onnx::OpSchema::Optional;
}

// The integers of each attribute and of each constant, by name.
std::map<std::string, std::vector<Scalar>> SettingsOf(const OnnxNode& node) {
  std::map<std::string, std::vector<Scalar>> settings;
  for (const onnx::AttributeProto& attribute : node.proto.attribute()) {
    settings[attribute.name()].assign_range(attribute.ints());
    if (attribute.has_i()) settings[attribute.name()].push_back(attribute.i());
  }
  for (const auto& [name, operand] : node.operands) {
    if (operand.is_constant && kIntegers.contains(operand.tensor.dtype()))
      settings[name] = ReadScalars(operand.tensor);
  }
  return settings;
}

OnnxNode WithSetting(OnnxNode node, const std::string& name, const std::vector<Scalar>& values) {
  if (const auto operand = node.operands.find(name); operand != node.operands.end()) {
    operand->second.tensor = MakeTensor(operand->second.tensor.type(), values);
  }
  for (onnx::AttributeProto& attribute : *node.proto.mutable_attribute()) {
    if (attribute.name() != name) continue;
    if (attribute.has_i()) attribute.set_i(static_cast<int64_t>(values.front()));
    for (auto [old, value] : std::views::zip(*attribute.mutable_ints(), values))
      old = static_cast<int64_t>(value);
  }
  return node;
}

bool IsNegative(Scalar x) { return x < 0; }
bool IsHuge(Scalar x) { return std::abs(x) >= kHuge; }

std::generator<OnnxNode> WithPlainerSettings(const OnnxNode& node) {
  const auto rank = static_cast<Scalar>(node.first_operand().type().rank());
  // An edit need not keep the node's meaning. It must only leave it valid.
  const std::vector<std::function<Scalar(Scalar)>> edits = {
      [](Scalar x) { return IsHuge(x) ? std::copysign(Scalar{9}, x) : x; },
      [=](Scalar x) { return IsNegative(x) && x >= -rank ? x + rank : x; },
      [](Scalar x) { return IsNegative(x) && !IsHuge(x) ? -x : x; },
      [](Scalar x) { return std::max(x, Scalar{0}); }};
  for (const auto& [name, values] : SettingsOf(node)) {
    for (const auto& edit : edits) {
      co_yield WithSetting(node, name, {std::from_range, values | std::views::transform(edit)});
    }
  }
}

std::generator<OnnxNode> WithOnePartLess(const OnnxNode& node) {
  for (int k = 0; k < node.proto.attribute_size(); ++k) {
    OnnxNode edited = node;
    edited.proto.mutable_attribute()->DeleteSubrange(k, 1);
    co_yield edited;
  }
  for (int k = 0; k < node.proto.input_size(); ++k) {
    if (!IsOptional(node.schema()->inputs(), k)) continue;
    OnnxNode edited = node;
    edited.operands.erase(node.proto.input(k));
    auto& names = *edited.proto.mutable_input();
    names[k].clear();
    while (names.rbegin()->empty()) names.RemoveLast();
    co_yield edited;
  }
  if (const int last = node.proto.output_size() - 1; last > 0) {
    OnnxNode edited = node;
    edited.proto.mutable_output()->RemoveLast();
    co_yield edited;
  }
}

OnnxNode InPlainOpset(OnnxNode node) {
  node.opset = PlainOpsetOf(node.proto.op_type());
  return node;
}

OnnxNode InF32(OnnxNode node) {
  const DType own = node.first_operand().dtype();
  for (Operand& operand : std::views::values(node.operands)) {
    Tensor& tensor = operand.tensor;
    // Constant integers are mostly axes and sizes, whatever dtype the data have.
    if (tensor.dtype() != own || (operand.is_constant && kIntegers.contains(own))) continue;
    tensor = MakeTensor({DType::kF32, tensor.shape()}, ReadScalars(tensor));
  }
  return node;
}

std::generator<OnnxNode> Edits(const OnnxNode& node) {
  co_yield std::ranges::elements_of(WithOnePartLess(node));
  co_yield InPlainOpset(node);
  co_yield std::ranges::elements_of(WithPlainerSettings(node));
}

std::vector<std::string> TagsOfValues(const OnnxNode& node) {
  std::vector<std::string> tags;
  for (const auto& [name, values] : SettingsOf(node)) {
    if (std::ranges::any_of(values, IsNegative)) tags.push_back("negative " + name);
    if (std::ranges::any_of(values, IsHuge)) tags.push_back("huge " + name);
  }
  for (const auto& [name, operand] : node.operands) {
    const bool quantizes = name.ends_with("_scale") || name.ends_with("_zero_point");
    if (quantizes && operand.tensor.type().element_count() > 1) tags.push_back("per-axis " + name);
  }
  return tags;
}

}  // namespace

std::vector<std::string> TagsOf(const OnnxNode& node) {
  const onnx::OpSchema& schema = *node.schema();
  std::vector<std::string> tags;
  for (const onnx::AttributeProto& attribute : node.proto.attribute()) {
    const auto spec = schema.attributes().find(attribute.name());
    if (attribute.has_s()) {
      // Both kinds of SAME share all but one line of a runtime's code.
      const std::string text = attribute.s().starts_with("SAME_") ? "SAME" : attribute.s();
      tags.push_back(StrFormat("{}={}", attribute.name(), text));
    } else if (spec == schema.attributes().end() || !spec->second.required) {
      tags.push_back(attribute.name());
    }
  }
  for (const auto& [k, name] : std::views::enumerate(node.proto.input())) {
    if (!name.empty() && IsOptional(schema.inputs(), k)) tags.push_back(name);
  }
  for (int k = 1; k < node.proto.output_size(); ++k) {
    if (IsOptional(schema.outputs(), k)) tags.push_back(node.proto.output(k));
  }
  tags.append_range(TagsOfValues(node));
  if (node.opset != PlainOpsetOf(node.proto.op_type()))
    tags.push_back(StrFormat("opset={}", node.opset));
  std::erase_if(tags, std::bind_front(IsUsual, node.proto.op_type()));
  std::ranges::sort(tags);
  return tags;
}

}  // namespace onnx_native

std::vector<Case> SimilarOnnxNodes(const FileReader& read, const Case& native) {
  using namespace onnx_native;
  constexpr int kMostDraws = 200;
  constexpr size_t kDrawnOfEachKind = 6;
  const OnnxNode node = NodeOf(native);
  const std::vector<std::string> tags = TagsOf(node);
  std::vector<Case> similar;
  const auto add = [&](const OnnxNode& other, bool has_all_tags) {
    if (other.schema() == nullptr) return;
    const std::vector<std::string> others = TagsOf(other);
    if (!std::ranges::includes(tags, others) || (others == tags) != has_all_tags) return;
    std::optional<Case> valid = CaseOf(other, read);
    if (valid && valid != native && !std::ranges::contains(similar, *valid))
      similar.push_back(*std::move(valid));
  };
  for (const OnnxNode& edited : Edits(node)) add(edited, false);
  add(InF32(node), true);
  // The shapes of a node's operands may follow from its attributes, and no edit then removes those.
  Random random(0, 0);
  for (bool has_all_tags : {false, true}) {
    const size_t enough = similar.size() + kDrawnOfEachKind;
    for (int draws = 0; draws < kMostDraws && similar.size() < enough; ++draws) {
      const bool keeps_opset = has_all_tags || draws % 2 == 0;
      add(DrawLike(keeps_opset ? node : InPlainOpset(node), has_all_tags ? 1 : 0.5, random),
          has_all_tags);
    }
  }
  return similar;
}

}  // namespace lockstep
