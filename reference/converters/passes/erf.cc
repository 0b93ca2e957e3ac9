#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include "reference/converters/passes/graph_copy.h"
#include "reference/converters/passes/passes.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace passes {
namespace {

// A number times some tensors.
struct Product {
  double number = 1;
  Values factors;
};

// Follows mul, and div by a number, to at most this depth.
// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it.
void Multiply(const Graph& graph, ValueId id, int depth, std::optional<ValueId> whole,
              Product& product) {
  const Node* node = depth > 0 && id != whole ? ProducerOf(graph, id) : nullptr;
  if (const std::optional<double> number = NumberOf(graph, id)) {
    product.number *= *number;
  } else if (node && node->op == Op::kMul) {
    for (ValueId factor : node->operands) Multiply(graph, factor, depth - 1, whole, product);
  } else if (node != nullptr && node->op == Op::kDiv && NumberOf(graph, node->operands[1])) {
    product.number /= *NumberOf(graph, node->operands[1]);
    Multiply(graph, node->operands[0], depth - 1, whole, product);
  } else {
    product.factors.push_back(id);
  }
}

// The value `whole` stays one factor, even if it is a product.
Product AsProduct(const Graph& graph, ValueId id, int depth, std::optional<ValueId> whole = {}) {
  Product product;
  Multiply(graph, id, depth, whole, product);
  return product;
}

// The x of 1 + erf(x / sqrt(2)).
std::optional<ValueId> GateOf(const Graph& graph, ValueId id) {
  const Node* sum = ProducerOf(graph, id, {Op::kAdd});
  for (size_t k = 0; sum && k < 2; ++k) {
    const Node* erf = ProducerOf(graph, sum->operands[k], {Op::kErf});
    if (erf == nullptr || NumberOf(graph, sum->operands[1 - k]) != 1) continue;
    const Product scaled = AsProduct(graph, erf->operands.front(), 1);
    const double roundoff = FormatOf(graph.DTypeOf(*erf)).unit_roundoff;
    if (scaled.factors.size() == 1 &&
        std::abs(scaled.number * std::numbers::sqrt2 - 1) <= 2 * roundoff) {
      return scaled.factors.front();
    }
  }
  return std::nullopt;
}

// The x of x * (1 + erf(x / sqrt(2))) / 2, with its factors in any order.
std::optional<ValueId> GeluOperand(const Graph& graph, ValueId y) {
  if (ProducerOf(graph, y, {Op::kMul, Op::kDiv}) == nullptr) return std::nullopt;
  for (ValueId gate : AsProduct(graph, y, 2).factors) {
    const std::optional<ValueId> x = GateOf(graph, gate);
    if (!x || graph.TypeOf(*x) != graph.TypeOf(y)) continue;
    const Product product = AsProduct(graph, y, 2, x);
    if (product.number == 0.5 && std::ranges::is_permutation(product.factors, Values{*x, gate})) {
      return x;
    }
  }
  return std::nullopt;
}

// erf(x) = tanh(x * P(x^2)). P is a minimax fit on [0, 4], beyond which erf rounds to 1. Evaluated
// in f32 it puts the result within 2 ULP, before the error of tanh itself.
ValueId ErfFormula(GraphCopy& copy, ValueId x) {
  constexpr std::array kHighestFirst = {1.41852226e-07,  -5.66847575e-06, 8.76373306e-05,
                                        -6.19784696e-04, -1.91830797e-04, 1.02769054e-01,
                                        1.12837923};
  const auto number = [&](double value) {
    return copy.AddConstant(MakeTensor({DType::kF32, {}}, std::vector{value}));
  };
  const auto cast = [&](ValueId id, DType to) {
    return copy.TypeOf(id).dtype == to ? id : copy.Add(Op::kCast, {id}, {{Attr::kTo, to}});
  };
  const ValueId near = copy.Add(Op::kClamp, {cast(x, DType::kF32), number(-4), number(4)});
  const ValueId square = copy.Add(Op::kMul, {near, near});
  ValueId sum = number(kHighestFirst.front());
  for (double coefficient : std::span(kHighestFirst).subspan(1)) {
    sum = copy.Add(Op::kAdd, {copy.Add(Op::kMul, {sum, square}), number(coefficient)});
  }
  return cast(copy.Add(Op::kTanh, {copy.Add(Op::kMul, {sum, near})}), copy.TypeOf(x).dtype);
}

Graph WithGeluFused(const Graph& graph, const Dialect& dialect) {
  GraphCopy copy(graph);
  for (const Node& node : graph.nodes()) {
    const std::optional<ValueId> x = GeluOperand(graph, node.results.front());
    if (x && CanHold(dialect, graph, {Op::kGelu, {*x}})) {
      copy.Define(node.results.front(), copy.Add(Op::kGelu, {copy[*x]}, {}, node.name));
    } else {
      copy.Copy(node);
    }
  }
  return std::move(copy).Finish();
}

}  // namespace
}  // namespace passes

Graph WithoutErf(const Graph& graph, const Dialect& dialect, std::vector<std::string>& notes) {
  const auto is_refused = [&](const Graph& whole, const Node& node) {
    return node.op == Op::kErf && whole.DTypeOf(node) != DType::kF64 &&
           !passes::CanHold(dialect, whole, node);
  };
  if (std::ranges::none_of(graph.nodes(), [&](const Node& n) { return is_refused(graph, n); })) {
    return graph;
  }
  const Graph fused = passes::WithGeluFused(graph, dialect);
  passes::GraphCopy copy(fused);
  int formulas = 0;
  for (const Node& node : fused.nodes()) {
    if (is_refused(fused, node)) {
      copy.Define(node.results.front(), passes::ErfFormula(copy, copy[node.operands.front()]));
      ++formulas;
    } else {
      copy.Copy(node);
    }
  }
  if (formulas > 0) {
    notes.push_back(StrFormat(
        "{} has no erf. Where it is not part of a GELU ({} of the nodes), it becomes the tanh of a "
        "polynomial, which adds up to 2 ULP of error.",
        dialect.name, formulas));
  }
  return std::move(copy).Finish();
}

}  // namespace lockstep
