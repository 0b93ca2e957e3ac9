// Prints docs/operators.md from the operator table.
#include <print>
#include <ranges>

#include "specs/ops/composite.h"
#include "specs/ops/signature.h"

namespace lockstep {
namespace {

constexpr auto kIntroduction = R"(# Operators

This page is printed from the operator table by `build/bin/operator_manual`; edit the table instead.

A graph has static shapes of rank 0 to 8, and dimensions may be 0. Nothing is promoted: operands
share one dtype, except for conditions, indices and [quantised](quantization.md) weights and biases.
Element-wise operands broadcast. Axes count from 0. A list with an entry for each spatial axis may be
empty, for the neutral value; `pads` lists every start, then every end.

An attribute with no default is required. The budget is the error that a float result may have
before its last rounding, in [ULP of f32 or f64](verdict.md). Without one, the result is correctly
rounded or has a bound that follows from its formula.

The operators from `attention` on are [composites](architecture.md#adding-a-composite): each is
defined by a graph of the others. Their operands have a letter for each axis. Axes with the same
capital have the same size, and one with the small letter has that size or 1. `*` and `+` stand for
any number of axes. An operand or a result with "if" is there only when that attribute is set.
)";

std::string Joined(const std::vector<std::string>& parts, std::string_view separator = ", ") {
  return parts | std::views::join_with(separator) | std::ranges::to<std::string>();
}

std::string Named(DTypeSet dtypes) {
  constexpr auto kGroups = std::to_array<std::pair<std::string_view, DTypeSet>>(
      {{"all", kAllDTypes},
       {"all but the low-bit ones", kAllDTypes - kLowBit},
       {"floats", kFloats},
       {"integers", kIntegers},
       {"integers of 8 bits or more", kIntegers - kPacked}});
  std::vector<std::string> parts;
  for (const auto& [name, group] : kGroups) {
    if (!(group - dtypes).empty()) continue;
    parts.emplace_back(name);
    dtypes = dtypes - group;
  }
  if (!dtypes.empty()) parts.push_back(ToString(dtypes));
  return Joined(parts);
}

std::string AttributeText(const AttributeUse& use) {
  const AttributeSpec& spec = SpecOf(use.attr);
  const std::string name = use.default_value && use.attr != Attr::kQuantization
                               ? ToString(Attribute{use.attr, *use.default_value})
                               : std::string(spec.name);
  if (spec.choices.empty()) return StrFormat("`{}`", name);
  return StrFormat("`{}` ({})", name, Joined({spec.choices.begin(), spec.choices.end()}));
}

std::string Condition(std::optional<Attr> given_by) {
  return given_by ? StrFormat(" if `{}`", SpecOf(*given_by).name) : "";
}

std::string OperandsAndResults(const Composite& composite) {
  std::vector<std::string> operands;
  operands.reserve(composite.operands.size());
  for (const OperandSpec& operand : composite.operands) {
    operands.push_back(
        StrFormat("{} `{}`{}", operand.name, operand.axes, Condition(operand.given_by)));
  }
  std::vector<std::string> results;
  results.reserve(composite.results.size());
  for (const ResultSpec& result : composite.results) {
    results.push_back(std::string(result.name) + Condition(result.given_by));
  }
  return StrFormat("{}\n- Results: {}",
                   operands.empty() ? "as the equation lists them" : Joined(operands),
                   Joined(results));
}

std::string OperandCount(Form form) {
  if (form == Form::kConcat) return "1 or more";
  if (FewestOperands(form) == MostOperands(form)) return std::to_string(FewestOperands(form));
  return StrFormat("{} to {}", FewestOperands(form), MostOperands(form));
}

void Print(const OpSpec& spec) {
  constexpr std::array kUses = {"", "carries", "rescales", "converts"};
  std::string definition;
  for (char c : spec.definition) definition += c == '*' ? std::string("\\*") : std::string(1, c);
  std::println("\n## {}\n\n{}\n\n- Operands: {}", spec.name, definition,
               spec.composite ? OperandsAndResults(*spec.composite) : OperandCount(spec.form));
  if (!spec.dtypes.empty()) std::println("- Dtypes: {}", Named(spec.dtypes));
  if (!spec.quantized_dtypes.empty())
    std::println("- Quantised: {} {}", kUses[static_cast<size_t>(spec.quantized)],
                 Named(spec.quantized_dtypes));
  if (!spec.attributes.empty())
    std::println("- Attributes: {}",
                 Joined({std::from_range, spec.attributes | std::views::transform(AttributeText)}));
  if (spec.ulps > 0) std::println("- Budget: {} ULP", spec.ulps);
}

}  // namespace
}  // namespace lockstep

int main() try {
  std::print("{}", lockstep::kIntroduction);
  for (const lockstep::OpSpec& spec : lockstep::OpTable()) lockstep::Print(spec);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 2;
}
