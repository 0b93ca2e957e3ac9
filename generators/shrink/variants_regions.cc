#include <algorithm>
#include <ranges>
#include <utility>

#include "generators/shrink/variants.h"
#include "reference/evaluation/flatten.h"
#include "specs/ir/regions.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

constexpr std::array kRegionAttributes = {Attr::kBody, Attr::kThen, Attr::kElse};

// A region, to be edited and built again. Values keep their ids until then.
struct EditableRegion {
  explicit EditableRegion(const Graph& source)
      : graph(source),
        inputs(std::from_range, source.inputs()),
        outputs(std::from_range, source.outputs()) {}

  // Throws if it needs an input that is gone.
  Region Build() const {
    GraphBuilder builder;
    std::vector<std::optional<ValueId>> ids(graph.values().size());
    for (ValueId id : inputs) ids[id] = builder.AddInput(graph.TypeOf(id));
    const auto renumbered =
        [&](std::span<const ValueId> old) -> std::optional<std::vector<ValueId>> {
      std::vector<ValueId> found;
      for (ValueId id : old) {
        if (!ids[id]) return std::nullopt;
        found.push_back(*ids[id]);
      }
      return found;
    };
    for (const auto& [id, value] : std::views::enumerate(graph.values())) {
      const Node* node = value.producer ? &graph.nodes()[*value.producer] : nullptr;
      if (replaced && replaced->first == id) {
        ids[id] = replaced->second ? ids[*replaced->second] : builder.AddConstant(True());
      } else if (value.constant) {
        ids[id] = builder.AddConstant(*value.constant);
      } else if (node != nullptr && node->results.front() == id) {
        const std::optional<std::vector<ValueId>> operands = renumbered(node->operands);
        if (!operands) continue;
        const ValueId first = builder.Add(node->op, *operands, node->attributes);
        for (ValueId result : node->results) ids[result] = first + result - id;
      }
    }
    const std::optional<std::vector<ValueId>> results = renumbered(outputs);
    if (!results) Fail("the region needs that input");
    return AsRegion(Pruned(std::move(builder).Build(*results)));
  }

  static Tensor True() { return MakeTensor({DType::kBool}, std::vector{1.0}); }

  const Graph& graph;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  // A result, and an earlier value to take its place. With none, it is a bool and becomes true.
  std::optional<std::pair<ValueId, std::optional<ValueId>>> replaced;
};

void EraseAt(auto& list, size_t k) { list.erase(list.begin() + static_cast<std::ptrdiff_t>(k)); }

// Applies the edit to each of these regions of the node, and builds the case.
std::optional<TracedCase> WithRegionsEdited(EditableCase editable, NodeId n,
                                            std::span<const Attr> attrs, auto edit) try {
  Attributes& attributes = editable.nodes[n].attributes;
  for (Attr attr : attrs) {
    if (!attributes.Find(attr)) continue;
    EditableRegion region(attributes.GraphOf(attr));
    edit(region);
    attributes.Set(attr, region.Build());
  }
  return editable.Build();
} catch (const Error&) {
  return std::nullopt;
}

Variants WithoutInnerNodes(const TracedCase& source, NodeId n, Attr attr) {
  const Graph& region = source.graph().nodes()[n].attributes.GraphOf(attr);
  for (const Node& inner : region.nodes() | std::views::reverse) {
    const TensorType& type = region.TypeOf(inner.results.front());
    std::vector<std::optional<ValueId>> others;
    for (ValueId operand : inner.operands) {
      if (region.TypeOf(operand) == type) others.emplace_back(operand);
    }
    if (type == TensorType{DType::kBool}) others.emplace_back();
    for (const std::optional<ValueId>& other : others) {
      co_yield WithRegionsEdited(EditableCase(source), n, {&attr, 1}, [&](EditableRegion& edited) {
        edited.replaced = {inner.results.front(), other};
      });
    }
  }
}

// A value that is no longer carried is captured.
Variants WithoutLastResult(const TracedCase& source, NodeId n) {
  const Node& node = source.graph().nodes()[n];
  const size_t last = node.results.size() - 1;
  EditableCase editable(source);
  if (last == 0 || !editable.DropResult(n, last)) co_return;
  Attributes& attributes = editable.nodes[n].attributes;
  if (node.op != Op::kIf && CountStacked(attributes) == 0) {
    attributes.Set(Attr::kCarried, attributes.Int(Attr::kCarried) - 1);
  }
  TensorTypes results = attributes.Results();
  results.pop_back();
  attributes.Set(Attr::kResults, results);
  co_yield WithRegionsEdited(editable, n, kRegionAttributes,
                             [&](EditableRegion& region) { EraseAt(region.outputs, last); });
}

Variants WithoutCaptures(const TracedCase& source, NodeId n) {
  const Node& node = source.graph().nodes()[n];
  const Attributes& attributes = node.attributes;
  const size_t counters = node.op == Op::kLoop ? 1 : 0;
  const size_t first =
      node.op == Op::kIf ? 1 : FirstCarriedParameter(attributes) + attributes.Int(Attr::kCarried);
  for (size_t k = RegionsOf(attributes).front()->inputs().size(); k-- > first;) {
    EditableCase editable(source);
    EraseAt(editable.nodes[n].operands, k - counters);
    co_yield WithRegionsEdited(editable, n, kRegionAttributes,
                               [&](EditableRegion& region) { EraseAt(region.inputs, k); });
  }
}

}  // namespace

Variants FewerTrips(const TracedCase& source) {
  for (const Node& node : source.graph().nodes()) {
    if (node.op != Op::kLoop) continue;
    EditableCase editable(source);
    std::optional<Leaf>& limit = editable.leaves[node.operands.end()[-2]];
    const Scalar trips = limit ? ReadScalars(limit->tensor).front() : 0;
    // One first: a loop of no trips has faults of its own.
    for (double fewer : {1.0, 2.0}) {
      if (fewer >= trips) break;
      limit->tensor = MakeTensor(limit->tensor.type(), std::vector{fewer});
      co_yield editable.Build();
    }
  }
}

Variants SimplerRegions(const TracedCase& source) {
  for (NodeId n = 0; n < source.graph().nodes().size(); ++n) {
    const Node& node = source.graph().nodes()[n];
    if (!kControlFlowOps.contains(node.op)) continue;
    co_yield std::ranges::elements_of(WithoutLastResult(source, n));
    for (Attr attr : kRegionAttributes) {
      if (node.attributes.Find(attr))
        co_yield std::ranges::elements_of(WithoutInnerNodes(source, n, attr));
    }
    co_yield std::ranges::elements_of(WithoutCaptures(source, n));
  }
}

std::optional<TracedCase> AsUnrolled(const TracedCase& source) try {
  FlatGraph flat = Flatten(source.graph(), source.test_case.inputs);
  for (NodeId& origin : flat.origins) origin = source.origins[origin];
  return EditableCase({{std::move(flat.graph), source.test_case.inputs}, std::move(flat.origins)})
      .Build();
} catch (const Undecided&) {
  return std::nullopt;
}

}  // namespace lockstep
