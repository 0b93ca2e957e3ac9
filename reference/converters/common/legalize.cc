#include "reference/converters/common/legalize.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "specs/ir/graph_text.h"
#include "specs/ops/contract.h"
#include "specs/ops/operand_types.h"

namespace lockstep {
namespace {

// Each rewrite is a step towards some format's operators, and no format is many steps away.
constexpr size_t kMostNestedRewrites = 5;

// For each value of the graph, its id in the builder. Those of the nodes' results are left open.
std::vector<ValueId> CopyLeaves(const Graph& graph, GraphBuilder& builder) {
  std::vector<ValueId> ids(graph.values().size());
  for (ValueId id = 0; id < ids.size(); ++id) {
    const Value& value = graph.values()[id];
    if (value.constant) ids[id] = builder.AddConstant(*value.constant, value.name);
    if (!value.constant && !value.producer) ids[id] = builder.AddInput(value.type, value.name);
  }
  return ids;
}

class Legalizer {
 public:
  Legalizer(const Dialect& dialect, bool decomposes) : dialect_(dialect), decomposes_(decomposes) {}

  // Calls `refused` with each node that it cannot legalise, until that returns false.
  // NOLINTBEGIN(misc-no-recursion): kMostNestedRewrites bounds it.
  std::optional<Graph> Run(const Graph& graph, const std::function<bool(NodeId)>& refused) {
    GraphBuilder builder;
    std::vector<ValueId> ids = CopyLeaves(graph, builder);
    bool whole = true;
    for (const auto& [position, node] : std::views::enumerate(graph.nodes())) {
      const bool held = !Check(graph, node);
      const std::optional<Graph> part =
          held && !decomposes_ ? std::nullopt : Replacement(graph, node, held);
      if (!part && !held) {
        if (!refused(position)) return std::nullopt;
        whole = false;
      }
      std::vector<ValueId> operands;
      for (ValueId id : node.operands) {
        if (!part || !graph.values()[id].constant) operands.push_back(ids[id]);
      }
      const size_t first_new = builder.graph().values().size();
      const std::vector<ValueId> results =
          part ? builder.Inline(*part, operands)
               : builder.AddNode(node.op, operands, node.attributes, node.name);
      for (const auto& [old, result] : std::views::zip(node.results, results)) {
        ids[old] = result;
        if (result >= first_new) builder.NameValue(result, graph.values()[old].name);
      }
    }
    if (!whole) return std::nullopt;
    const auto outputs =
        graph.outputs() | std::views::transform([&](ValueId id) { return ids[id]; });
    return Pruned(std::move(builder).Build({std::from_range, outputs}));
  }

  UnsupportedReason Check(const Graph& graph, const Node& node) const {
    for (const auto* values : {&node.operands, &node.results}) {
      for (ValueId id : *values) {
        if (UnsupportedReason objection = dialect_.check_type(graph.TypeOf(id))) return objection;
      }
    }
    if (IsDynamicRange(node.attributes) && !dialect_.dynamic_range) {
      return "it has no dynamic-range quantisation";
    }
    return dialect_.check_node(graph, node);
  }

 private:
  // A rewrite that is legal as it stands is preferred to one that needs more rewrites.
  std::optional<Graph> Replacement(const Graph& graph, const Node& node, bool held) {
    if (open_.size() == kMostNestedRewrites || IsHopeless(graph, node)) return std::nullopt;
    std::vector<std::pair<const Rewrite*, Graph>> candidates;
    for (std::span<const Rewrite> rewrites : {std::span(dialect_.rewrites), CommonRewrites()}) {
      for (const Rewrite& rewrite : rewrites) {
        if (!rewrite.ops.contains(node.op) || (held && !rewrite.decomposes)) continue;
        if (std::ranges::contains(open_, std::pair(&rewrite, node.op))) continue;
        std::optional<Graph> part = ApplyRewrite(rewrite, graph, node);
        if (!part || LosesFixedPoint(node, *part) || LosesDynamicRange(node, *part)) continue;
        const auto is_held = [&](const Node& each) { return !Check(*part, each); };
        if (std::ranges::all_of(part->nodes(), is_held)) return part;
        candidates.emplace_back(&rewrite, *std::move(part));
      }
    }
    for (const auto& [rewrite, part] : candidates) {
      open_.emplace_back(rewrite, node.op);
      std::optional<Graph> legal = Run(part, [](NodeId /*node*/) { return false; });
      open_.pop_back();
      if (legal) return legal;
    }
    return std::nullopt;
  }
  // NOLINTEND(misc-no-recursion)

  // Any replacement has the same results, and the same operands but for constants.
  bool IsHopeless(const Graph& graph, const Node& node) const {
    const auto is_refused = [&](ValueId id) {
      return !graph.values()[id].constant && dialect_.check_type(graph.TypeOf(id));
    };
    return std::ranges::any_of(node.operands, is_refused) ||
           std::ranges::any_of(node.results, is_refused);
  }

  bool LosesFixedPoint(const Node& node, const Graph& part) const {
    return dialect_.fixed_point && IsFixedPoint(node) &&
           std::ranges::none_of(part.nodes(), IsFixedPoint);
  }

  // The float operator would be judged by a bound that is far too wide for it.
  bool LosesDynamicRange(const Node& node, const Graph& part) const {
    return dialect_.dynamic_range && IsDynamicRange(node.attributes) && !part.nodes().empty() &&
           std::ranges::none_of(part.nodes(), IsDynamicRange, &Node::attributes);
  }

  static bool IsFixedPoint(const Node& node) {
    const AttributeValue* ties = node.attributes.Find(Attr::kTies);
    return kFixedPointOps.contains(node.op) && ComputesQuantized(node) &&
           (ties == nullptr || *ties == AttributeValue(Ties::kUnspecified));
  }

  const Dialect& dialect_;
  bool decomposes_;
  // The rewrites that have led to the node at hand. None may lead to itself.
  std::vector<std::pair<const Rewrite*, Op>> open_;
};

std::set<std::string> ObjectionsToInterface(const Graph& graph, const Dialect& dialect) {
  std::set<std::string> objections;
  for (std::span<const ValueId> values : {graph.inputs(), graph.outputs()}) {
    for (ValueId id : values) {
      if (UnsupportedReason objection = dialect.check_type(graph.TypeOf(id))) {
        objections.insert(StrFormat("{} ({})", graph.TypeOf(id).dtype, *objection));
      }
    }
  }
  return objections;
}

}  // namespace

Graph Legalize(const Graph& graph, const Dialect& dialect, Spelling spelling) {
  Legalizer legalizer(dialect, spelling.contains(Respelling::kDecomposed));
  std::set<std::string> objections = ObjectionsToInterface(graph, dialect);
  // A deep network repeats its nodes, so only the first of each kind is named.
  std::set<std::pair<Op, UnsupportedReason>> kinds;
  std::optional<Graph> legal = legalizer.Run(graph, [&](NodeId id) {
    const Node& node = graph.nodes()[id];
    const UnsupportedReason objection = legalizer.Check(graph, node);
    if (kinds.emplace(node.op, objection).second) {
      objections.insert(
          StrFormat("{} on {} ({})", NodeLabel(node, id), graph.DTypeOf(node), *objection));
    }
    return true;
  });
  if (objections.empty()) return *std::move(legal);
  throw ExportError(StrFormat("{} cannot hold {:n:s}", dialect.name, objections));
}

bool SumIsTooFine(const Graph& graph, const Node& node) {
  const TensorType& first = graph.TypeOf(node.operands[0]);
  if (!first.quantization) return false;
  const auto scale = [&](ValueId id) -> double {
    return graph.TypeOf(id).quantization->scales.front();
  };
  const double room = first.dtype == DType::kI16 ? 0x1p15 : 0x1p20;
  const double common = 2 * std::max(scale(node.operands[0]), scale(node.operands[1]));
  return common >= room * scale(node.results.front());
}

bool CanLegalize(const Graph& graph, const Dialect& dialect) {
  return ObjectionsToInterface(graph, dialect).empty() &&
         Legalizer(dialect, false).Run(graph, [](NodeId /*node*/) { return false; });
}

}  // namespace lockstep
