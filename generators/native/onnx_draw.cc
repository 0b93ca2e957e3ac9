// Draws a node by its schema: an opset, dtypes, and which of its optional parts it has.
#include <onnx/defs/attr_proto_util.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "generators/native/onnx_node.h"
#include "generators/native/onnx_rules.h"
#include "reference/converters/onnx/model.h"

namespace lockstep {
namespace onnx_native {
namespace {

using onnx::AttributeProto;
using onnx::OpSchema;

constexpr double kInF32 = 0.6;
constexpr int kTriesForOperator = 24;
constexpr int64_t kMostVariadic = 3;

DTypeSet DTypesOf(const OpSchema::FormalParameter& input) {
  DTypeSet dtypes;
  for (const std::string* type : input.GetTypes())
    dtypes = dtypes | onnx_writer::DTypesNamed(*type);
  return dtypes - kPacked - kLowBit - kComplexes;
}

bool TakesTensors(const OpSchema& schema) {
  return schema.min_input() > 0 &&
         std::ranges::none_of(schema.inputs(), &DTypeSet::empty, DTypesOf);
}

// The more parts an operator has, the more of its nodes differ. A text chooses among kernels.
double WeightOf(const OpSchema& schema) {
  auto weight = static_cast<double>(schema.inputs().size());
  for (const OpSchema::Attribute& attribute : std::views::values(schema.attributes()))
    weight += attribute.type == AttributeProto::STRING ? 8 : 2;
  return weight;
}

// The versions of an operator share its weight.
std::vector<Weighted<const OpSchema*>> WeighSchemas() {
  const auto newest = onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map().at("").second;
  std::map<std::string, std::vector<const OpSchema*>> versions;
  for (const OpSchema& named : onnx::OpSchemaRegistry::get_all_schemas()) {
    if (!named.domain().empty() || !IsDrawn(named.Name())) continue;
    for (int opset = kOldestOpset; opset <= newest; ++opset) {
      const OpSchema* schema = onnx::OpSchemaRegistry::Schema(named.Name(), opset);
      if (schema == nullptr || schema->Deprecated() || !TakesTensors(*schema)) continue;
      if (!std::ranges::contains(versions[named.Name()], schema))
        versions[named.Name()].push_back(schema);
    }
  }
  std::vector<Weighted<const OpSchema*>> weighted;
  for (const std::vector<const OpSchema*>& schemas : std::views::values(versions)) {
    for (const OpSchema* schema : schemas) {
      weighted.push_back({schema, WeightOf(*schema) / static_cast<double>(schemas.size())});
    }
  }
  return weighted;
}

const std::vector<Weighted<const OpSchema*>>& Schemas() {
  static const std::vector<Weighted<const OpSchema*>> kSchemas = WeighSchemas();
  return kSchemas;
}

// Integers are rounded down, and a number that the dtype lacks becomes its nearest.
Tensor TensorOf(Array array, DType dtype) {
  for (Scalar& x : array.values) {
    if (HasFloatScalars(dtype)) break;
    x = std::clamp(std::floor(x), static_cast<Scalar>(LowestInteger(dtype)),
                   static_cast<Scalar>(HighestInteger(dtype)));
  }
  return MakeTensor({dtype, array.shape}, array.values);
}

AttributeProto AttributeOf(const OpSchema::Attribute& spec, const Drawn& drawn) {
  if (const auto* texts = std::get_if<Texts>(&drawn)) {
    return spec.type == AttributeProto::STRING ? onnx::MakeAttribute(spec.name, texts->front())
                                               : onnx::MakeAttribute(spec.name, *texts);
  }
  const std::vector<Scalar>& values = std::get<Array>(drawn).values;
  if (spec.type == AttributeProto::FLOAT || spec.type == AttributeProto::FLOATS) {
    const std::vector<float> reals(values.begin(), values.end());
    return spec.type == AttributeProto::FLOAT ? onnx::MakeAttribute(spec.name, reals.front())
                                              : onnx::MakeAttribute(spec.name, reals);
  }
  const Ints integers(values.begin(), values.end());
  return spec.type == AttributeProto::INT ? onnx::MakeAttribute(spec.name, integers.front())
                                          : onnx::MakeAttribute(spec.name, integers);
}

class NodeDraft final : public Draft {
 public:
  NodeDraft(Random& draws, const OpSchema& schema, double share_of_optional,
            const OnnxNode* like = nullptr)
      : Draft(draws, schema.Name(), std::max(kOldestOpset, schema.SinceVersion())),
        schema_(schema),
        like_(like),
        share_of_optional_(share_of_optional) {}

  const Drawn& Part(const std::string& name) override {
    if (!parts_.contains(name)) parts_.emplace(name, DrawPart(name));
    return parts_.at(name);
  }

  OnnxNode Finish() {
    OnnxNode node = {.opset = opset};
    node.proto.set_op_type(op);
    // In order of name, whatever order the library keeps them in.
    for (const auto& [name, spec] : std::map(std::from_range, schema_.attributes())) {
      if (Has(name)) *node.proto.add_attribute() = AttributeOf(spec, Part(name));
    }
    for (const OpSchema::FormalParameter& input : schema_.inputs()) AddOperands(input, node);
    while (node.proto.input().rbegin()->empty()) node.proto.mutable_input()->RemoveLast();
    const std::span outputs = schema_.outputs();
    for (int64_t k = 0, count = CountOutputs(); k < count; ++k) {
      // A few schemas give an input and an output the same name.
      node.proto.add_output(outputs.front().GetOption() == OpSchema::Variadic
                                ? StrFormat("result_{}", k)
                                : "result_" + outputs[k].GetName());
    }
    return node;
  }

 private:
  // That of the node which this one is to be like.
  const AttributeProto* GivenAttribute(const std::string& name) const {
    if (like_ == nullptr) return nullptr;
    const auto found = std::ranges::find(like_->proto.attribute(), name, &AttributeProto::name);
    return found == like_->proto.attribute().end() ? nullptr : &*found;
  }

  bool HasOptional(const std::string& name) {
    const bool may_have =
        like_ == nullptr || like_->operands.contains(name) || GivenAttribute(name) != nullptr;
    return IsUsual(op, name) || (may_have && random.Chance(share_of_optional_));
  }

  Drawn DrawAttribute(const OpSchema::Attribute& spec, Rule rule) {
    if (!spec.required && !HasOptional(spec.name)) return Absent();
    const AttributeProto* given = GivenAttribute(spec.name);
    if (given != nullptr && given->has_s()) return Texts{given->s()};
    if (rule != nullptr) return rule(*this);
    if (given != nullptr && given->has_i()) return One(given->i());
    if (spec.type == AttributeProto::INT) return One(random.Chance(0.8) ? 1 : 0);
    if (spec.type == AttributeProto::FLOAT) return One(random.Pick({0.25, 0.5, 1.5, 2.0}));
    return Absent();
  }

  Drawn DrawPart(const std::string& name) {
    const Rule rule = FindRule(op, name);
    if (const auto spec = schema_.attributes().find(name); spec != schema_.attributes().end())
      return DrawAttribute(spec->second, rule);
    const auto input =
        std::ranges::find(schema_.inputs(), name, &OpSchema::FormalParameter::GetName);
    if (input == schema_.inputs().end()) return Absent();
    if (input->GetOption() == OpSchema::Optional && !HasOptional(name)) return Absent();
    if (rule != nullptr) return rule(*this);
    const bool is_first = input == schema_.inputs().begin() && !parts_.contains(name);
    return is_first ? Data(*this, x) : Broadcasting(*this, x);
  }

  void AddOperands(const OpSchema::FormalParameter& input, OnnxNode& node) {
    const std::string& name = input.GetName();
    const auto add = [&](const std::string& unique, const Drawn& drawn) {
      const auto* array = std::get_if<Array>(&drawn);
      node.proto.add_input(array != nullptr ? unique : "");
      if (array == nullptr) return;
      node.operands.emplace(unique, Operand{TensorOf(*array, DTypeOf(input)), array->is_constant});
    };
    add(name, Part(name));
    if (input.GetOption() != OpSchema::Variadic) return;
    for (int64_t more = random.Below(kMostVariadic); more > 0; --more) {
      add(StrFormat("{}_{}", name, node.proto.input_size()), DrawPart(name));
    }
  }

  int64_t CountOutputs() {
    if (const Rule rule = FindRule(op, kOutputCount))
      return static_cast<int64_t>(std::get<Array>(rule(*this)).values.front());
    return random.Between(std::max(1, schema_.min_output()), std::ssize(schema_.outputs()));
  }

  DType DTypeOf(const OpSchema::FormalParameter& input) {
    const auto [chosen, is_new] = dtypes_.try_emplace(input.GetTypeStr());
    if (!is_new) return chosen->second;
    if (like_ != nullptr && like_->operands.contains(input.GetName()))
      return chosen->second = like_->operands.at(input.GetName()).tensor.dtype();
    const bool is_data = &input == &schema_.inputs().front();
    const DTypeSet allowed = DTypesOf(input) & (is_data ? DTypesOfData(op) : kAllDTypes);
    const bool in_f32 = allowed.contains(DType::kF32) && random.Chance(kInF32);
    return chosen->second = in_f32 ? DType::kF32 : random.Pick(allowed.Members());
  }

  const OpSchema& schema_;
  const OnnxNode* like_;
  double share_of_optional_;
  std::map<std::string, Drawn> parts_;
  std::map<std::string, DType> dtypes_;
};

}  // namespace

OnnxNode DrawLike(const OnnxNode& node, double share, Random& random) {
  return NodeDraft(random, *node.schema(), share, &node).Finish();
}

}  // namespace onnx_native

std::vector<std::string> NativeOnnxOperators() {
  std::set<std::string> names;
  for (const auto& [schema, weight] : onnx_native::Schemas()) names.insert(schema->Name());
  return {std::from_range, names};
}

std::optional<Case> DrawOnnxNode(const FileReader& read, std::span<const std::string> ops,
                                 Random& random) {
  using namespace onnx_native;
  std::vector<Weighted<const OpSchema*>> chosen = Schemas();
  std::erase_if(chosen, [&](const auto& each) {
    return !ops.empty() && !std::ranges::contains(ops, each.value->Name());
  });
  const OpSchema& schema = *random.PickWeighted(chosen);
  for (int tries = 0; tries < kTriesForOperator; ++tries) {
    const double share = random.Pick({0.3, 0.5, 0.8});
    if (std::optional<Case> valid = CaseOf(NodeDraft(random, schema, share).Finish(), read))
      return valid;
  }
  return std::nullopt;
}

}  // namespace lockstep
