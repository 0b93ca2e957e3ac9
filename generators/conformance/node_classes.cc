#include "generators/conformance/node_classes.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "generators/graphs/choices.h"
#include "specs/ir/regions.h"
#include "specs/ops/composite.h"
#include "specs/ops/operand_types.h"
#include "specs/ops/signature.h"

namespace lockstep {
namespace {

using Types = std::span<const TensorType>;

constexpr std::array kFollowOperandTypes = {Attr::kQuantization, Attr::kDynamicRange,
                                            Attr::kAsymmetric, Attr::kFollows};

NodeClass WithAttributes(std::vector<Attribute> wanted) {
  std::string name;
  for (const Attribute& attribute : wanted) name += (name.empty() ? "" : " ") + ToString(attribute);
  return {name, [wanted = std::move(wanted)](Types, const Attributes& attributes) {
            return std::ranges::all_of(
                wanted, [&](const Attribute& one) { return attributes.At(one.attr) == one.value; });
          }};
}

std::vector<NodeClass> CastClasses(DType from, DTypeSet dtypes) {
  std::vector<NodeClass> classes;
  for (DType to : dtypes.Members()) {
    for (Overflow rule : {Overflow::kUnspecified, Overflow::kSaturate, Overflow::kWrap}) {
      if (!CastMayName(rule, from, to)) continue;
      classes.push_back(WithAttributes({{Attr::kTo, to}, {Attr::kOverflow, rule}}));
    }
    if (to != DType::kF8E8M0) continue;
    for (Rounding rounding : {Rounding::kCeil, Rounding::kFloor, Rounding::kHalfUp})
      classes.push_back(WithAttributes({{Attr::kTo, to}, {Attr::kRounding, rounding}}));
  }
  return classes;
}

// None where any value but the default will do.
std::vector<AttributeValue> ValuesToTry(Op op, Attr attr) {
  for (const AttributeChoices& row : FreeAttributes()) {
    if (row.ops.contains(op) && row.attr == attr) return row.values;
  }
  std::vector<AttributeValue> values;
  values.reserve(SpecOf(attr).choices.size());
  for (size_t i = 0; i < SpecOf(attr).choices.size(); ++i) values.emplace_back(Choice(i));
  return values;
}

void AddAttributeClasses(Op op, DType dtype, std::vector<NodeClass>& classes) {
  for (const auto& [attr, default_value] : SpecOf(op).attributes) {
    if (!default_value || std::ranges::contains(kFollowOperandTypes, attr)) continue;
    // No format gives minifloats a zero point.
    if (attr == Attr::kZeroPoints && kMinifloats.contains(dtype)) continue;
    const std::vector<AttributeValue> values = ValuesToTry(op, attr);
    for (auto value = values.begin(); value != values.end(); ++value) {
      if (*value != *default_value && std::find(values.begin(), value, *value) == value)
        classes.push_back(WithAttributes({{attr, *value}}));
    }
    if (!values.empty()) continue;
    classes.push_back(
        {std::string(SpecOf(attr).name), [op, attr](Types, const Attributes& attributes) {
           return !IsDefault(op, {attr, attributes.At(attr)});
         }});
  }
}

void AddWeightClasses(DTypeSet dtypes, std::vector<NodeClass>& classes) {
  for (DType dtype : dtypes.Members()) {
    for (bool per_axis : {false, true}) {
      classes.push_back({StrFormat("{} weights per {}", dtype, per_axis ? "axis" : "tensor"),
                         [=](Types operands, const Attributes&) {
                           return operands[1].dtype == dtype &&
                                  operands[1].quantization->axis.has_value() == per_axis;
                         }});
    }
  }
}

// Of a composite that takes codes beside its data, or gives them.
void AddCodeClasses(Op op, DTypeSet dtypes, std::vector<NodeClass>& classes) {
  if (op == Op::kQuantizeBlocks) {
    for (DType to : (dtypes & SpecOf(Op::kDequantizeBlocks).dtypes).Members())
      classes.push_back(WithAttributes({{Attr::kTo, to}}));
  }
  for (const auto& [k, operand] : std::views::enumerate(SpecOf(op).composite->operands)) {
    if (operand.content != Content::kCodes) continue;
    for (DType dtype : (dtypes & operand.dtypes).Members()) {
      classes.push_back(
          {StrFormat("{} codes", dtype),
           [k, dtype](Types operands, const Attributes&) { return operands[k].dtype == dtype; }});
    }
  }
}

void AddRegionClasses(Op op, std::vector<NodeClass>& classes) {
  std::vector features = {kNestedControlFlow};
  if (op != Op::kScan) features.push_back(kChangingShapes);
  if (op != Op::kIf) features.push_back(kStackedResults);
  for (std::string_view feature : features) {
    classes.push_back({std::string(feature), [feature](Types, const Attributes& attributes) {
                         return std::ranges::contains(RegionFeatures(attributes), feature);
                       }});
  }
}

}  // namespace

std::vector<NodeClass> ClassesOf(Op op, DType dtype, bool quantized, DTypeSet dtypes) {
  if (op == Op::kCast) return CastClasses(dtype, dtypes);
  std::vector<NodeClass> classes = {
      {"defaults", [op](Types, const Attributes& attributes) {
         return std::ranges::all_of(SpecOf(op).attributes, [&](const AttributeUse& use) {
           return !use.default_value || use.attr == Attr::kQuantization ||
                  attributes.At(use.attr) == *use.default_value;
         });
       }}};
  AddAttributeClasses(op, dtype, classes);
  if (IsComposite(op)) AddCodeClasses(op, dtypes, classes);
  if (kControlFlowOps.contains(op)) AddRegionClasses(op, classes);
  if (IsComposite(op) || IsDynamic(op)) return classes;
  const Form form = SpecOf(op).form;
  for (size_t count = FewestOperands(form); MostOperands(form) > FewestOperands(form) &&
                                            count <= std::min<size_t>(MostOperands(form), 3);
       ++count) {
    classes.push_back({StrFormat("{} operands", count), [count](Types operands, const Attributes&) {
                         return operands.size() == count;
                       }});
  }
  if (form == Form::kQuantize) {
    for (DType to : (dtypes & (op == Op::kQuantize ? kQuantizable : kActivations)).Members())
      classes.push_back(WithAttributes({{Attr::kTo, to}}));
  }
  if (quantized && kWeightedOps.contains(op))
    AddWeightClasses((dtypes & kQuantizedWeights) | DTypeSet{dtype}, classes);
  return classes;
}

}  // namespace lockstep
