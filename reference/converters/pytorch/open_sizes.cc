// As open_sizes.h does for a list of operators, for the text of a script.
#include "reference/converters/common/open_sizes.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "reference/converters/pytorch/emitter.h"
#include "reference/converters/pytorch/writer.h"

namespace lockstep::torchscript {
namespace {

// Names and numbers, and each other character alone.
std::vector<std::string> TokensOf(const std::string& code) {
  const auto is_of_word = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '.';
  };
  std::vector<std::string> tokens;
  for (const auto token : code | std::views::chunk_by([&](char a, char b) {
                            return (is_of_word(a) || a == '-') && is_of_word(b);
                          })) {
    tokens.emplace_back(std::from_range, token);
  }
  return tokens;
}

Code CodeOf(const SizeFormula& formula) {
  Code x;
  for (const auto& [input, axis] : formula.sizes) {
    const Code size = Torch("size", StrFormat("input_{}", input), axis);
    x = x.empty() ? size : Torch(formula.is_sum ? "add" : "mul", x, size);
  }
  if (formula.factor != 1) x = Torch("mul", x, formula.factor);
  if (formula.divisor != 1) x = Torch("floordiv", x, formula.divisor);
  return formula.offset == 0 ? x : Torch("add", x, formula.offset);
}

KnownSizes SizesOfInputs(std::span<const Occasion> occasions) {
  KnownSizes known;
  const Graph& first = occasions.front().graph;
  for (TensorIndex k = 0; k < std::ssize(first.inputs()); ++k) {
    for (int64_t axis = 0; axis < first.TypeOf(first.inputs()[k]).rank(); ++axis) {
      Ints sizes;
      for (const auto& [graph, options] : occasions) {
        sizes.push_back(graph.TypeOf(graph.inputs()[k]).shape[axis]);
      }
      if (std::ranges::count(sizes, sizes.front()) < std::ssize(sizes))
        known.try_emplace(sizes, k, axis);
    }
  }
  return known;
}

}  // namespace

std::string WithSizesOpen(std::span<const Script> scripts, std::span<const Occasion> occasions) {
  const std::vector tokens(std::from_range, scripts | std::views::transform(&Script::code) |
                                                std::views::transform(TokensOf));
  const KnownSizes known = SizesOfInputs(occasions);
  const auto refuse = [] { throw ExportError("the script would differ at other sizes"); };
  for (const auto& [script, each] : std::views::zip(scripts, tokens)) {
    if (each.size() != tokens.front().size() || script.attributes != scripts.front().attributes ||
        script.constants != scripts.front().constants) {
      refuse();
    }
  }
  std::string code;
  for (const auto& [i, first] : std::views::enumerate(tokens.front())) {
    if (std::ranges::all_of(tokens, [&](const auto& each) { return each[i] == first; })) {
      code += first;
      continue;
    }
    Ints values;
    for (const std::vector<std::string>& each : tokens) {
      const char* end = each[i].data() + each[i].size();
      if (std::from_chars(each[i].data(), end, values.emplace_back()).ptr != end) refuse();
    }
    const auto is_huge = [](int64_t value) {
      return value > kMaxElements || value < -kMaxElements;
    };
    const std::optional<SizeFormula> formula =
        std::ranges::any_of(values, is_huge) ? std::nullopt : FitFormula(values, known);
    if (!formula) refuse();
    code += CodeOf(formula.value());
  }
  return code;
}

}  // namespace lockstep::torchscript
