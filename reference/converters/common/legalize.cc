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

// The result of a rewrite may need further rewrites. This limits the depth of that search.
constexpr size_t kMostNestedRewrites = 5;

// For each value of the graph, its id in the builder. The caller fills in the nodes' results.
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
    bool complete = true;
    for (const auto& [position, node] : std::views::enumerate(graph.nodes())) {
      const bool is_legal = !Check(graph, node);
      const std::optional<Graph> part =
          is_legal && !decomposes_ ? std::nullopt : Replacement(graph, node, is_legal);
      if (!part && !is_legal) {
        if (!refused(position)) return std::nullopt;
        complete = false;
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
    if (!complete) return std::nullopt;
    const auto outputs =
        graph.outputs() | std::views::transform([&](ValueId id) { return ids[id]; });
    return Pruned(std::move(builder).Build({std::from_range, outputs}));
  }

  UnsupportedReason Check(const Graph& graph, const Node& node) const {
    for (const auto* values : {&node.operands, &node.results}) {
      for (ValueId id : *values) {
        if (UnsupportedReason reason = dialect_.check_type(graph.TypeOf(id))) return reason;
      }
    }
    if (IsDynamicRange(node.attributes) && !dialect_.dynamic_range) {
      return "it has no dynamic-range quantisation";
    }
    return dialect_.check_node(graph, node);
  }

 private:
  // A rewrite that is legal as it stands is preferred to one that needs more rewrites.
  std::optional<Graph> Replacement(const Graph& graph, const Node& node, bool is_legal) {
    if (applying_.size() == kMostNestedRewrites || HasUnsupportedType(graph, node))
      return std::nullopt;
    std::vector<std::pair<const Rewrite*, Graph>> candidates;
    for (std::span<const Rewrite> rewrites : {std::span(dialect_.rewrites), CommonRewrites()}) {
      for (const Rewrite& rewrite : rewrites) {
        if (!rewrite.ops.contains(node.op) || (is_legal && !rewrite.decomposes)) continue;
        if (std::ranges::contains(applying_, std::pair(&rewrite, node.op))) continue;
        std::optional<Graph> part = ApplyRewrite(rewrite, graph, node);
        if (!part || LosesFixedPoint(node, *part) || LosesDynamicRange(node, *part)) continue;
        const auto passes = [&](const Node& each) { return !Check(*part, each); };
        if (std::ranges::all_of(part->nodes(), passes)) return part;
        candidates.emplace_back(&rewrite, *std::move(part));
      }
    }
    for (const auto& [rewrite, part] : candidates) {
      applying_.emplace_back(rewrite, node.op);
      std::optional<Graph> legal = Run(part, [](NodeId /*node*/) { return false; });
      applying_.pop_back();
      if (legal) return legal;
    }
    return std::nullopt;
  }
  // NOLINTEND(misc-no-recursion)

  // No rewrite can help then, since it keeps the types of the results and the non-constant
  // operands.
  bool HasUnsupportedType(const Graph& graph, const Node& node) const {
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

  // A float operator in its place would be judged by the far wider bound of a dynamic-range one.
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
  // The rewrites that produced the current node. None of them is tried again, to avoid cycles.
  std::vector<std::pair<const Rewrite*, Op>> applying_;
};

std::set<std::string> UnsupportedInterfaceTypes(const Graph& graph, const Dialect& dialect) {
  std::set<std::string> problems;
  for (std::span<const ValueId> values : {graph.inputs(), graph.outputs()}) {
    for (ValueId id : values) {
      if (UnsupportedReason reason = dialect.check_type(graph.TypeOf(id))) {
        problems.insert(StrFormat("{} ({})", graph.TypeOf(id).dtype, *reason));
      }
    }
  }
  return problems;
}

}  // namespace

Graph Legalize(const Graph& graph, const Dialect& dialect, Spelling spelling) {
  Legalizer legalizer(dialect, spelling.contains(Respelling::kDecomposed));
  std::set<std::string> problems = UnsupportedInterfaceTypes(graph, dialect);
  // A deep network repeats its nodes, so only the first of each kind is named.
  std::set<std::pair<Op, UnsupportedReason>> kinds;
  std::optional<Graph> legal = legalizer.Run(graph, [&](NodeId id) {
    const Node& node = graph.nodes()[id];
    const UnsupportedReason reason = legalizer.Check(graph, node);
    if (kinds.emplace(node.op, reason).second) {
      problems.insert(
          StrFormat("{} on {} ({})", NodeLabel(node, id), graph.DTypeOf(node), *reason));
    }
    return true;
  });
  if (problems.empty()) return *std::move(legal);
  throw ExportError(StrFormat("{} cannot hold {:n:s}", dialect.name, problems));
}

bool CanLegalize(const Graph& graph, const Dialect& dialect) {
  return UnsupportedInterfaceTypes(graph, dialect).empty() &&
         Legalizer(dialect, false).Run(graph, [](NodeId /*node*/) { return false; });
}

}  // namespace lockstep
