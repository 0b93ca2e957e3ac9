#include "harness/runner/features.h"

#include <array>

#include "specs/ir/regions.h"
#include "specs/ops/operand_types.h"
#include "specs/ops/signature.h"

namespace lockstep {
namespace {

// Where runtimes tend to have limits, or to change kernels.
constexpr std::array kRankSteps = {4, 6};
constexpr std::array kSizeSteps = {16, 256, 4096};

void AddFeaturesOfNode(const Graph& graph, const Node& node, Features& found) {
  const OpSpec& spec = SpecOf(node.op);
  for (const auto& [attr, default_value] : spec.attributes) {
    const Attribute attribute = {attr, node.attributes.At(attr)};
    if (!default_value || attribute.value == *default_value || attr == Attr::kQuantization ||
        attr == Attr::kFollows)
      continue;
    const bool chosen = SpecOf(attr).kind == AttributeKind::kChoice;
    found.insert(chosen ? ToString(attribute) : std::string(SpecOf(attr).name));
  }
  const bool has_parameters = spec.form != Form::kConcat && spec.form != Form::kPad &&
                              !IsComposite(node.op) && !IsDynamic(node.op);
  if (has_parameters && node.operands.size() > FewestOperands(spec.form)) {
    found.insert(node.operands.size() == 3 ? "bias" : "scale");
  }
  if (kWeightedOps.contains(node.op) && kPacked.contains(graph.TypeOf(node.operands[1]).dtype))
    found.insert("4-bit weights");
  for (std::string_view feature : RegionFeatures(node.attributes)) found.emplace(feature);
  for (const Graph* region : RegionsOf(node.attributes)) {
    for (const Node& inner : region->nodes()) {
      if (!IsDynamic(inner.op)) found.insert(StrFormat("{} in a region", inner.op));
    }
  }
}

}  // namespace

Features NodeFeatures(const Graph& graph) {
  Features found;
  for (const Node& node : graph.nodes()) AddFeaturesOfNode(graph, node, found);
  for (const Value& value : graph.values()) {
    if (value.constant) found.insert("a constant");
    const std::optional<Quantization>& quantization = value.type.quantization;
    if (!value.producer && quantization && quantization->axis) found.insert("per-axis scales");
  }
  return found;
}

Features TensorFeatures(const Graph& graph) {
  Features found;
  if (graph.inputs().size() > 1) found.insert("several inputs");
  for (ValueId id : graph.inputs()) {
    const TensorType& type = graph.TypeOf(id);
    if (type.rank() <= kRankSteps.front()) {
      found.insert(type.rank() == 0 ? "a scalar" : StrFormat("rank {}", type.rank()));
    }
    if (kIntegers.contains(type.dtype))
      found.insert(type.quantization ? "quantised" : "unquantised");
    for (int rank : kRankSteps) {
      if (type.rank() > rank) found.insert("rank above " + std::to_string(rank));
    }
    for (int size : kSizeSteps) {
      if (type.element_count() > size) found.insert("size above " + std::to_string(size));
    }
  }
  return found;
}

}  // namespace lockstep
