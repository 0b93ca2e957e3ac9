#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "reference/converters/common/formulas.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

// Numbers that no formula has of its own. In a pattern, they stand for the parameters.
constexpr double kAnyAlpha = 0.3125;
constexpr double kAnyBeta = 0.4375;

struct FormulaPattern {
  const Formula* formula;
  std::vector<Symbol> operands;
  Symbol result;
};

const std::vector<FormulaPattern>& FormulaPatterns() {
  static const auto kPatterns = [] {
    std::vector<FormulaPattern> patterns;
    for (const Formula& formula : Formulas()) {
      for (DType dtype : formula.dtypes.Members()) {
        const Tensor matrix({dtype, {2, 2}});
        const std::vector operands = {Symbol::Input(matrix), Symbol::Input(matrix),
                                      Symbol::Input(matrix)};
        patterns.emplace_back(&formula, operands,
                              formula.define(operands, {{0}, kAnyAlpha, kAnyBeta}));
      }
    }
    return patterns;
  }();
  return kPatterns;
}

template <class T>
bool BindOnce(std::optional<T>& bound, const T& value) {
  if (!bound) bound = value;
  return *bound == value;
}

class FormulaMatcher {
 public:
  explicit FormulaMatcher(const Graph& graph) : graph_(graph) {}

  std::optional<FormulaUse> Run(const FormulaPattern& pattern, ValueId result) && {
    if (!Matches(pattern.result, result)) return std::nullopt;
    if (pattern.formula->operands == Formula::Operands::kAlongOneAxis && axes_->size() != 1)
      return std::nullopt;
    FormulaUse use = {.formula = pattern.formula,
                      .parameters = {axes_.value_or(Ints()), alpha_.value_or(0), beta_.value_or(0)},
                      .nodes = {std::from_range, nodes_}};
    for (const Symbol& operand : pattern.operands) {
      if (const std::optional<ValueId> id = values_[&operand.definition()])
        use.operands.push_back(*id);
    }
    return use;
  }

 private:
  // NOLINTNEXTLINE(misc-no-recursion): as deep as the formula.
  bool Matches(const Symbol& symbol, ValueId id) {
    const Symbol::Definition& wanted = symbol.definition();
    const Value& value = graph_.values()[id];
    if (value.type.dtype != symbol.type().dtype || !BindOnce(values_[&wanted], id)) return false;
    if (wanted.constant) {
      return value.constant && value.type.rank() == 0 &&
             NumberMatches(ReadScalars(*wanted.tensor).front(),
                           ReadScalars(*value.constant).front());
    }
    if (wanted.tensor) return true;
    if (!value.producer) return false;
    const Node& node = graph_.nodes()[*value.producer];
    if (node.op != wanted.op || node.operands.size() != wanted.operands.size()) return false;
    nodes_.insert(*value.producer);
    for (const auto& [attr, setting] : wanted.attributes) {
      if (!AttributeMatches(attr, setting, node.attributes)) return false;
    }
    for (size_t k = 0; k < node.operands.size(); ++k) {
      if (!Matches(wanted.operands[k], node.operands[k])) return false;
    }
    return true;
  }

  // With any other parameter, the operators' definitions leave room for doubt.
  bool NumberMatches(Scalar wanted, Scalar found) {
    if (wanted != kAnyAlpha && wanted != kAnyBeta) return wanted == found;
    const auto rounded = static_cast<float>(found);
    return rounded == found && std::isnormal(rounded) && rounded > 0 &&
           BindOnce(wanted == kAnyAlpha ? alpha_ : beta_, double{rounded});
  }

  bool AttributeMatches(Attr attr, const AttributeValue& wanted, const Attributes& found) {
    if (attr == Attr::kAxes) return !found.List(attr).empty() && BindOnce(axes_, found.List(attr));
    if (attr == Attr::kAxis) return BindOnce(axes_, {found.Int(attr)});
    if (attr == Attr::kAlpha) return NumberMatches(kAnyAlpha, found.Real(attr));
    return wanted == *found.Find(attr);
  }

  const Graph& graph_;
  std::map<const Symbol::Definition*, std::optional<ValueId>> values_;
  std::set<NodeId> nodes_;
  std::optional<Ints> axes_;
  std::optional<double> alpha_;
  std::optional<double> beta_;
};

bool IsSelfContained(const Graph& graph, const FormulaUse& use) {
  const auto is_inner = [&](ValueId id) {
    const std::optional<NodeId> producer = graph.values()[id].producer;
    return producer && producer != use.nodes.back() && std::ranges::contains(use.nodes, *producer);
  };
  for (const auto& [n, node] : std::views::enumerate(graph.nodes())) {
    if (!std::ranges::contains(use.nodes, n) && std::ranges::any_of(node.operands, is_inner))
      return false;
  }
  return std::ranges::none_of(graph.outputs(), is_inner) &&
         std::ranges::none_of(use.operands, is_inner);
}

}  // namespace

std::vector<FormulaUse> FindFormulas(const Graph& graph) {
  std::vector<FormulaUse> uses;
  std::vector<bool> taken(graph.nodes().size());
  for (NodeId n = taken.size(); n-- > 0;) {
    const Node& node = graph.nodes()[n];
    for (const FormulaPattern& pattern : FormulaPatterns()) {
      if (taken[n] || pattern.result.definition().op != node.op) continue;
      std::optional<FormulaUse> use = FormulaMatcher(graph).Run(pattern, node.results.front());
      if (!use || !IsSelfContained(graph, *use)) continue;
      for (NodeId inner : use->nodes) taken[inner] = true;
      uses.push_back(*std::move(use));
    }
  }
  return uses;
}

}  // namespace lockstep
