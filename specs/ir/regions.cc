#include "specs/ir/regions.h"

#include <algorithm>
#include <ranges>

#include "specs/ops/rules.h"

namespace lockstep {
namespace {

bool AreAlikeButForSizes(const TensorType& a, const TensorType& b) {
  return a.rank() == b.rank() && a.WithShape(b.shape) == b;
}

void RequireAlike(std::span<const TensorType> given, std::span<const TensorType> due) {
  Require(std::ranges::equal(given, due, AreAlikeButForSizes), rule::kRegion,
          "it gives {} where {} is due", given, due);
}

void CheckOutputsOfBody(Op op, const Graph& body, const Attributes& attributes) {
  TensorTypes outputs = TypesOf(body, body.outputs());
  if (op == Op::kLoop) {
    Require(outputs.back() == TensorType{DType::kBool}, rule::kControl, "the body's last is {}",
            outputs.back());
    outputs.pop_back();
  }
  const size_t carried = attributes.Int(Attr::kCarried);
  Require(outputs.size() >= carried, rule::kRegion, "it gives {}, and carries {}", outputs,
          carried);
  RequireAlike(std::span(outputs).first(carried),
               TypesOf(body, body.inputs().subspan(FirstCarriedParameter(attributes), carried)));
  Require(op == Op::kLoop || !ChangesCarriedShape(attributes), rule::kRegion,
          "a value that a scan carries changes its shape");
  for (TensorType& stacked : outputs | std::views::drop(carried)) {
    stacked.shape.insert(stacked.shape.begin(), 0);
  }
  RequireAlike(outputs, attributes.Results());
}

}  // namespace

Region AsRegion(Graph graph) {
  return {std::make_shared<const Graph>(std::move(graph)),
          [](const Graph& a, const Graph& b) { return a == b; }};
}

std::vector<const Graph*> RegionsOf(const Attributes& attributes) {
  std::vector<const Graph*> regions;
  for (const Attribute& attribute : attributes) {
    if (const auto* region = std::get_if<Region>(&attribute.value)) {
      regions.push_back(region->graph.get());
    }
  }
  return regions;
}

bool HasControlFlow(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(),
                             [](const Node& node) { return kControlFlowOps.contains(node.op); });
}

bool HasDynamicNode(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), IsDynamic, &Node::op);
}

TensorTypes ParameterTypes(Op op, std::span<const TensorType> operands,
                           const Attributes& attributes) {
  TensorTypes types(std::from_range, operands);
  if (op != Op::kScan) types.pop_back();
  if (op == Op::kLoop) {
    // The trip's number comes first, and has the type of the limit.
    types.pop_back();
    TensorTypes numbered = {operands[types.size()]};
    numbered.append_range(types);
    return numbered;
  }
  if (op != Op::kScan) return types;
  const int64_t axis = attributes.Int(Attr::kAxis);
  for (TensorType& slice : types | std::views::take(attributes.Int(Attr::kScanned))) {
    Require(axis >= 0 && axis < slice.rank(), rule::kAxis, "axis {} of {}", axis, slice);
    slice.shape.erase(slice.shape.begin() + axis);
  }
  return types;
}

size_t FirstCarriedParameter(const Attributes& attributes) {
  return attributes.Find(Attr::kScanned) ? attributes.Int(Attr::kScanned) : 1;
}

size_t CountStacked(const Attributes& attributes) {
  const size_t conditions = attributes.Find(Attr::kScanned) ? 0 : 1;
  return attributes.GraphOf(Attr::kBody).outputs().size() - attributes.Int(Attr::kCarried) -
         conditions;
}

bool ChangesCarriedShape(const Attributes& attributes) {
  const Graph& body = attributes.GraphOf(Attr::kBody);
  const size_t carried = attributes.Int(Attr::kCarried);
  return TypesOf(body, body.outputs().first(carried)) !=
         TypesOf(body, body.inputs().subspan(FirstCarriedParameter(attributes), carried));
}

void CheckRegions(Op op, std::span<const TensorType> operands, const Attributes& attributes) {
  if (!kControlFlowOps.contains(op)) return;
  const TensorTypes parameters = ParameterTypes(op, operands, attributes);
  for (const Graph* region : RegionsOf(attributes)) {
    const TensorTypes taken = TypesOf(*region, region->inputs());
    Require(taken == parameters, rule::kRegion, "it takes {}, and gets {}", taken, parameters);
    // A region is written once for all its runs, so values may decide no size within it.
    for (const Node& inner : region->nodes()) {
      Require(!std::ranges::contains(RegionFeatures(inner.attributes), kChangingShapes),
              rule::kRegion, "a nested {} changes a shape", inner.op);
    }
    if (op == Op::kIf) {
      RequireAlike(TypesOf(*region, region->outputs()), attributes.Results());
    } else {
      CheckOutputsOfBody(op, *region, attributes);
    }
  }
}

std::vector<std::string_view> RegionFeatures(const Attributes& attributes) {
  const std::vector<const Graph*> regions = RegionsOf(attributes);
  std::vector<std::string_view> features;
  if (regions.empty()) return features;
  if (std::ranges::any_of(regions, [](const Graph* region) { return HasControlFlow(*region); })) {
    features.push_back(kNestedControlFlow);
  }
  const auto outputs_of = [](const Graph* region) { return TypesOf(*region, region->outputs()); };
  const bool is_loop = regions.size() == 1;
  if (is_loop ? ChangesCarriedShape(attributes)
              : outputs_of(regions[0]) != outputs_of(regions[1])) {
    features.push_back(kChangingShapes);
  }
  if (is_loop && CountStacked(attributes) > 0) features.push_back(kStackedResults);
  return features;
}

}  // namespace lockstep
