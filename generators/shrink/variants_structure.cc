#include <algorithm>
#include <array>

#include "generators/random/values.h"
#include "generators/shrink/resized.h"
#include "generators/shrink/subgraph.h"
#include "generators/shrink/variants.h"
#include "specs/ir/decompose.h"
#include "specs/ops/operand_types.h"
#include "specs/ops/signature.h"

namespace lockstep {
namespace {

bool ReadsOnlyConstants(const Graph& graph, const Node& node) {
  return std::ranges::all_of(node.operands,
                             [&](ValueId id) { return graph.values()[id].constant.has_value(); });
}

// The node before `quantize` on the quantised values, if all of its operands are dequantised.
std::optional<TracedCase> FoldedInto(const Node& quantize, const TracedCase& source) {
  const Graph& graph = source.graph();
  const std::optional<NodeId> producer = graph.values()[quantize.operands[0]].producer;
  if (!producer) return std::nullopt;
  EditableCase editable(source);
  Node& node = editable.nodes[*producer];
  for (ValueId& id : node.operands) {
    const std::optional<NodeId> before = graph.values()[id].producer;
    if (!before || graph.nodes()[*before].op != Op::kDequantize) return std::nullopt;
    id = graph.nodes()[*before].operands[0];
  }
  if (node.attributes.Find(Attr::kQuantization) != nullptr)
    node.attributes.Set(Attr::kQuantization, quantize.attributes.At(Attr::kQuantization));
  for (Node& user : editable.nodes)
    std::ranges::replace(user.operands, quantize.results[0], quantize.operands[0]);
  std::ranges::replace(editable.outputs, quantize.results[0], quantize.operands[0]);
  std::optional<TracedCase> folded = editable.Build();
  const auto results = [](const Graph& each) { return TypesOf(each, each.outputs()); };
  return folded && results(folded->graph()) == results(graph) ? folded : std::nullopt;
}

// Replacements for an operator, simplest first.
constexpr std::array kPlainOps = {Op::kNeg, Op::kRelu, Op::kAdd};

// A format may pack a composite's codes in its own way, and have no tensor of their dtype.
bool ArePackedCodes(const Graph& graph, ValueId id) {
  return kPacked.contains(graph.TypeOf(id).dtype) &&
         std::ranges::any_of(graph.nodes(), [&](const Node& node) {
           return IsComposite(node.op) && std::ranges::contains(node.operands, id);
         });
}

// The weights for all channels in one group may be too large. Those for a few channels are not, and
// nor are those of one filter.
Variants InOneSmallGroup(const TracedCase& source, NodeId n) {
  const Node& node = source.graph().nodes()[n];
  EditableCase editable(source);
  if (editable.leaves[node.operands[0]]) {
    editable.KeepGroups(n, 1);
    co_yield editable.Build();
  }
  editable = EditableCase(source);
  if (!kWeightedOps.contains(node.op) || !editable.leaves[node.operands[1]]) co_return;
  Tensor& weights = editable.leaves[node.operands[1]]->tensor;
  Shape shape = weights.shape();
  shape[0] = 1;
  weights = Resized(weights, shape, false);
  editable.nodes[n].attributes.Set(Attr::kGroups, int64_t{1});
  co_yield editable.Build();
}

}  // namespace

// Graphs of one constant. Without these, a converter that corrupts a constant would get one finding
// for each operator that reads one.
Variants LoneConstants(const TracedCase& source) {
  if (source.graph().values().size() < 2) co_return;
  for (ValueId id = 0; id < source.graph().values().size(); ++id) {
    if (!source.graph().values()[id].constant || ArePackedCodes(source.graph(), id)) continue;
    EditableCase editable(source);
    editable.outputs = {id};
    co_yield editable.Build();
  }
}

Variants SingleNodes(const TracedCase& source) {
  const size_t count = source.graph().nodes().size();
  if (count < 2) co_return;
  const ValueSource values = ReferenceValues(source.test_case);
  for (NodeId n = 0; n < count; ++n) {
    std::vector<bool> keep(count, false);
    keep[n] = true;
    co_yield Subgraph(source, keep, values);
  }
}

Variants FewerNodes(const TracedCase& source) {
  const size_t count = source.graph().nodes().size();
  const ValueSource values = ReferenceValues(source.test_case);
  for (size_t run = count; run > 0; run /= 2) {
    for (size_t end = count; end > 0; end -= std::min(end, run)) {
      std::vector<bool> keep(count, true);
      std::fill(keep.begin() + (end - std::min(end, run)), keep.begin() + end, false);
      co_yield Subgraph(source, keep, values);
    }
  }
}

// Replaces a node by its result. Unlike cutting the node off, this leaves a constant and not an
// input.
Variants FoldedNodes(const TracedCase& source) {
  const Graph& graph = source.graph();
  if (graph.nodes().size() < 2) co_return;
  for (const Node& node : graph.nodes()) {
    if (!ReadsOnlyConstants(graph, node)) continue;
    const ValueSource values = ReferenceValues(source.test_case);
    EditableCase editable(source);
    for (ValueId id : node.results) editable.leaves[id] = Leaf{values(id), true};
    co_yield editable.Build();
  }
}

// Connects a node's users to its operand. Unlike cutting the node off, this keeps the chain joined.
Variants BypassedNodes(const TracedCase& source) {
  const Graph& graph = source.graph();
  for (const Node& node : graph.nodes()) {
    for (ValueId operand : node.operands) {
      const ValueId result = node.results.front();
      if (node.results.size() > 1 || !graph.values()[operand].producer) continue;
      if (graph.TypeOf(operand).rank() != graph.TypeOf(result).rank()) continue;
      EditableCase editable(source);
      for (Node& user : editable.nodes) std::ranges::replace(user.operands, result, operand);
      std::ranges::replace(editable.outputs, result, operand);
      co_yield editable.Build();
    }
  }
}

std::optional<TracedCase> AsDecomposed(const TracedCase& source) {
  TracedCase decomposed = {
      .test_case = {.inputs = source.test_case.inputs, .sequence = source.test_case.sequence}};
  decomposed.test_case.graph = WithoutComposites(source.graph(), &decomposed.origins);
  for (NodeId& origin : decomposed.origins) origin = source.origins[origin];
  return EditableCase(decomposed).Build();
}

Variants FewerOutputs(const TracedCase& source) {
  const size_t count = source.graph().outputs().size();
  for (size_t i = 0; i < count && count > 1; ++i) {
    EditableCase editable(source);
    editable.outputs.erase(editable.outputs.begin() + i);
    co_yield editable.Build();
  }
}

// Replaces operators by simpler ones. A fault that needs several nodes often works with other
// operators too.
Variants PlainerOps(const TracedCase& source) {
  const Graph& graph = source.graph();
  if (graph.nodes().size() < 2) co_return;
  for (NodeId n = 0; n < graph.nodes().size(); ++n) {
    const Node& node = graph.nodes()[n];
    if (node.results.size() > 1) continue;
    std::vector<ValueId> computed = node.operands;
    std::erase_if(computed, [&](ValueId id) { return !graph.values()[id].producer; });
    for (Op op : std::ranges::subrange(kPlainOps.begin(), std::ranges::find(kPlainOps, node.op))) {
      EditableCase editable(source);
      Node& plain = editable.nodes[n];
      plain.op = op;
      plain.attributes = {};
      if (op != Op::kAdd && computed.empty()) {
        Random random(0, n);
        plain.operands = {editable.AddLeaf(
            {RandomTensor(random, graph.TypeOf(node.results[0]), {.mode = InputMode::kExact}),
             false})};
      } else if (op != Op::kAdd) {
        plain.operands = {computed.front()};
      }
      co_yield editable.Build();
    }
  }
}

// Any piece of a concat may go; otherwise only the last operand.
Variants FewerOperands(const TracedCase& source) {
  for (NodeId n = 0; n < source.graph().nodes().size(); ++n) {
    const Node& node = source.graph().nodes()[n];
    if (IsComposite(node.op) || IsDynamic(node.op) ||
        node.operands.size() <= FewestOperands(SpecOf(node.op).form))
      continue;
    for (size_t i = node.operands.size(); i-- > 0;) {
      EditableCase editable(source);
      editable.nodes[n].operands.erase(editable.nodes[n].operands.begin() + i);
      co_yield editable.Build();
      if (node.op != Op::kConcat) break;
    }
  }
}

// A concatenation needs all of its operand's sizes to be right.
Variants PlainerReaders(const TracedCase& source) {
  const Graph& graph = source.graph();
  for (NodeId reader = 1; reader < graph.nodes().size(); ++reader) {
    const Node& node = graph.nodes()[reader];
    if (node.op == Op::kConcat && reader + 1 == graph.nodes().size()) break;
    for (ValueId id : node.operands) {
      if (!graph.values()[id].producer || graph.TypeOf(id).rank() == 0) continue;
      EditableCase editable(source);
      const ValueId other = editable.AddLeaf({Tensor(graph.TypeOf(id)), true});
      editable.outputs = {
          editable.InsertNode(graph.nodes().size(), Op::kConcat, {id, other}, {{Attr::kAxis, 0}})};
      co_yield editable.Build();
    }
  }
}

Variants FoldedQuantizers(const TracedCase& source) {
  for (const Node& node : source.graph().nodes()) {
    if (node.op == Op::kQuantize) co_yield FoldedInto(node, source);
  }
}

Variants FewerConstants(const TracedCase& source) {
  for (ValueId id = 0; id < source.graph().values().size(); ++id) {
    if (!source.graph().values()[id].constant) continue;
    EditableCase editable(source);
    editable.leaves[id]->constant = false;
    co_yield editable.Build();
  }
}

Variants DefaultAttributes(const TracedCase& source) {
  const Graph& graph = source.graph();
  for (NodeId n = 0; n < graph.nodes().size(); ++n) {
    const Node& node = graph.nodes()[n];
    for (const auto& [attr, default_value] : SpecOf(node.op).attributes) {
      if (!default_value || node.attributes.At(attr) == *default_value) continue;
      EditableCase editable(source);
      if (!editable.SetAttribute(n, attr, *default_value)) continue;
      if (node.op == Op::kPad) {
        const Tensor zero(graph.TypeOf(node.operands[0]).WithShape({}));
        editable.nodes[n].operands.push_back(editable.AddLeaf({zero, false}));
      }
      co_yield editable.Build();
      if (attr == Attr::kGroups) co_yield std::ranges::elements_of(InOneSmallGroup(source, n));
    }
  }
}

}  // namespace lockstep
