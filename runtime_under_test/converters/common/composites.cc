#include "runtime_under_test/converters/common/composites.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <ranges>

#include "runtime_under_test/converters/common/movement.h"
#include "specs/ops/composite.h"

namespace lockstep::runtime {
namespace {

constexpr std::string_view kEllipsis = "...";

// An ellipsis becomes digits, counted from its last axis, so that those of all operands line up.
std::string WithoutEllipsis(std::string term, int64_t axes) {
  const size_t at = term.find(kEllipsis);
  if (at == std::string::npos) return term;
  std::string digits;
  for (int64_t i = axes; i-- > 0;) digits += static_cast<char>('0' + i);
  return term.replace(at, kEllipsis.size(), digits);
}

// With the labels as the text has them.
Equation ParseTerms(const Importer& to, std::string text, std::span<const ValueId> operands) {
  std::erase(text, ' ');
  if (text.find_first_of("0123456789") != std::string::npos)
    Fail("the equation {:?} has digits", text);
  const size_t arrow = text.find("->");
  Equation equation = {text.substr(0, arrow) | std::views::split(',') |
                       std::ranges::to<std::vector<std::string>>()};
  if (equation.operands.empty()) equation.operands.emplace_back();
  if (equation.operands.size() != operands.size()) {
    Fail("the equation {:?} is not for {} operands", text, operands.size());
  }
  int64_t most_unnamed = 0;
  std::string letters;
  for (auto [term, operand] : std::views::zip(equation.operands, operands)) {
    const int64_t unnamed = to.RankOf(operand) - std::ssize(term) + std::ssize(kEllipsis);
    if (term.contains(kEllipsis)) most_unnamed = std::max(most_unnamed, unnamed);
    term = WithoutEllipsis(term, unnamed);
    const auto is_label = [](unsigned char c) { return c < 128 && std::isalnum(c) != 0; };
    if (std::ssize(term) != to.RankOf(operand) || !std::ranges::all_of(term, is_label)) {
      Fail("the equation {:?} does not suit {}", text, to.TypeOf(operand));
    }
    letters += term;
  }
  std::ranges::sort(letters);
  std::string implied(kEllipsis);
  for (char letter : letters) {
    if (letter > '9' && std::ranges::count(letters, letter) == 1) implied += letter;
  }
  equation.result =
      WithoutEllipsis(arrow == std::string::npos ? implied : text.substr(arrow + 2), most_unnamed);
  return equation;
}

}  // namespace

std::vector<ValueId> AddComposite(Importer& to, Op op,
                                  const std::vector<std::optional<ValueId>>& operands,
                                  Attributes attributes) {
  std::vector<ValueId> given;
  for (const auto& [operand, spec] : std::views::zip(operands, SpecOf(op).composite->operands)) {
    if (!operand) continue;
    given.push_back(*operand);
    if (spec.given_by) attributes.Set(*spec.given_by, true);
  }
  return to.AddNode(op, std::move(given), std::move(attributes));
}

ValueId SplitHeads(Importer& to, ValueId x, int64_t heads) {
  const Shape shape = to.ShapeOf(x);
  if (shape.size() != 3 || heads <= 0 || shape[2] % heads != 0) {
    Fail("{} is not [batch, tokens, {} heads]", to.TypeOf(x), heads);
  }
  return MoveAxis(to, Reshape(to, x, {shape[0], shape[1], heads, shape[2] / heads}), 2, 1);
}

ValueId MergeHeads(Importer& to, ValueId x) {
  const Shape shape = to.ShapeOf(x);
  return Reshape(to, MoveAxis(to, x, 1, 2), {shape[0], shape[2], shape[1] * shape[3]});
}

ValueId WithRank(Importer& to, ValueId x, int64_t rank) {
  Shape shape = to.ShapeOf(x);
  if (std::ssize(shape) > rank) Fail("{} has more than {} axes", to.TypeOf(x), rank);
  shape.insert(shape.begin(), rank - shape.size(), 1);
  return Reshape(to, x, shape);
}

ValueId Einsum(Importer& to, std::string text, std::vector<ValueId> operands) {
  Equation equation = ParseTerms(to, std::move(text), operands);
  std::map<char, int64_t> sizes;
  for (const auto& [term, operand] : std::views::zip(equation.operands, operands)) {
    for (const auto& [label, size] : std::views::zip(term, to.ShapeOf(operand))) {
      int64_t& known = sizes.try_emplace(label, size).first->second;
      if (known == 1) known = size;
    }
  }
  if (sizes.size() > 26) Fail("unsupported: an equation with {} labels", sizes.size());
  const auto rename = [&](std::string& term) {
    for (char& label : term) {
      if (!sizes.contains(label)) Fail("no operand has the label {:?} of the result", label);
      label = static_cast<char>('A' + std::distance(sizes.begin(), sizes.find(label)));
    }
  };
  for (auto [term, operand] : std::views::zip(equation.operands, operands)) {
    const auto size_of = [&](char label) { return sizes.at(label); };
    operand =
        BroadcastTo(to, operand, Shape(std::from_range, term | std::views::transform(size_of)));
    rename(term);
  }
  rename(equation.result);
  return to.Add(Op::kEinsum, std::move(operands), {{Attr::kEquation, ToString(equation)}});
}

}  // namespace lockstep::runtime
