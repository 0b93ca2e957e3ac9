// einsum, as a chain of batched matrix products from left to right.
#include <algorithm>
#include <ranges>
#include <set>

#include "specs/ops/composites/decompositions.h"

namespace lockstep::composites {
namespace {

// A value, with a label for each axis.
struct Labelled {
  Expr x;
  std::string labels;
};

std::string LabelsIf(std::string_view labels, auto keep) {
  return {std::from_range, labels | std::views::filter(keep)};
}

Shape SizesOf(const Decomposition& d, std::string_view labels) {
  return {std::from_range, labels | std::views::transform([&](char c) { return d.sizes()[c]; })};
}

int64_t CountOf(const Decomposition& d, std::string_view labels) {
  const Shape sizes = SizesOf(d, labels);
  ValidateShape(sizes);
  return ElementCount(sizes);
}

Expr InOrder(const Labelled& operand, std::string_view labels) {
  Ints permutation;
  for (char label : labels) permutation.push_back(static_cast<int64_t>(operand.labels.find(label)));
  return operand.x.Transposed(permutation);
}

Labelled Diagonals(const Decomposition& d, Labelled operand) {
  for (size_t second = 0; second < operand.labels.size();) {
    const char label = operand.labels[second];
    const size_t first = operand.labels.find(label);
    if (first == second) {
      ++second;
      continue;
    }
    Ints order(std::from_range, std::views::iota(int64_t{0}, operand.x.rank()));
    std::erase_if(order, [&](int64_t axis) { return axis == first || axis == second; });
    order.insert(order.end(), {static_cast<int64_t>(first), static_cast<int64_t>(second)});
    operand.labels.erase(second, 1).erase(first, 1).push_back(label);
    const int64_t size = d.sizes()[label];
    Shape flat = SizesOf(d, operand.labels);
    flat.back() = size * size;
    operand.x =
        operand.x.Transposed(order).Reshaped(flat).Sliced(std::ssize(flat) - 1, 0, size, size + 1);
    second = 0;
  }
  return operand;
}

Labelled SummedBut(const Labelled& operand, std::string_view needed) {
  Ints axes;
  for (const auto [axis, label] : std::views::enumerate(operand.labels)) {
    if (!needed.contains(label)) axes.push_back(axis);
  }
  if (axes.empty()) return operand;
  return {operand.x(Op::kReduceSum, {}, {{Attr::kAxes, axes}}),
          LabelsIf(operand.labels, [&](char label) { return needed.contains(label); })};
}

Labelled Contracted(const Decomposition& d, const Labelled& a, const Labelled& b,
                    std::string_view needed) {
  const auto in_b = [&](char label) { return b.labels.contains(label); };
  const std::string batch =
      LabelsIf(a.labels, [&](char c) { return in_b(c) && needed.contains(c); });
  const std::string inner =
      LabelsIf(a.labels, [&](char c) { return in_b(c) && !needed.contains(c); });
  const std::string rows = LabelsIf(a.labels, std::not_fn(in_b));
  const std::string columns = LabelsIf(b.labels, [&](char c) { return !a.labels.contains(c); });
  const auto matrices = [&](const Labelled& x, const std::string& down, const std::string& across) {
    return InOrder(x, batch + down + across)
        .Reshaped({CountOf(d, batch), CountOf(d, down), CountOf(d, across)});
  };
  const std::string labels = batch + rows + columns;
  return {matrices(a, rows, inner)(Op::kMatMul, {matrices(b, inner, columns)})
              .Reshaped(SizesOf(d, labels)),
          labels};
}

// In any order of contraction, a term passes through at most as many additions as there are terms,
// and is stored twice for each operand. The first allowance is for each operand, and the second for
// the result.
std::pair<Allowance, Allowance> AllowancesOf(const Decomposition& d, const Equation& equation) {
  const std::string all(std::from_range, equation.operands | std::views::join);
  const auto count = static_cast<double>(equation.operands.size());
  double terms = 1;
  // Those that may be summed in a stored partial result.
  double stored_terms = 1;
  for (char label : std::set(std::from_range, all)) {
    if (equation.result.contains(label)) continue;
    const double size = std::max(static_cast<double>(d.sizes()[label]), 1.0);
    terms *= size;
    const auto has_it = [&](const std::string& labels) { return labels.contains(label); };
    if (count > 2 || std::ranges::count_if(equation.operands, has_it) == 1) stored_terms *= size;
  }
  if (count == 1 && terms == 1) return {};
  const double limit =
      std::min(std::pow(LargestOf(d.dtype()) / stored_terms, 1 / std::max(count - 1, 1.0)),
               std::pow(LargestSumOf(d.dtype()) / terms / 2, 1 / count));
  const bool stores = count > 2 || stored_terms > 1;
  return {{.roundings = stores ? 2.0 : 0, .sum_roundings = terms + 1, .limit = limit},
          {.underflows = terms * std::pow(limit, std::max(count - 2, 0.0))}};
}

}  // namespace

void Einsum(Decomposition& d) {
  const Equation equation = ParseEquation(d.attributes().Text(Attr::kEquation));
  const bool rounds = kFloats.contains(d.dtype());
  const auto [of_operand, of_result] =
      rounds ? AllowancesOf(d, equation) : std::pair<Allowance, Allowance>();
  std::optional<Labelled> product;
  for (const auto& [k, labels] : std::views::enumerate(equation.operands)) {
    std::string needed = equation.result;
    for (const std::string& later : equation.operands | std::views::drop(k + 1)) needed += later;
    Labelled operand = Diagonals(d, {Expr(d, k), labels});
    if (of_operand.limit) operand.x = operand.x.Allowing(of_operand);
    operand = SummedBut(operand, needed + (product ? product->labels : ""));
    product = product ? Contracted(d, *product, operand, needed) : operand;
  }
  const Expr y = InOrder(product.value(), equation.result);
  d.Return(of_operand.limit ? y.Allowing(of_result) : y);
}

}  // namespace lockstep::composites
