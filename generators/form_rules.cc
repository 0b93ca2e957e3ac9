#include "generators/form_rules.h"

#include <array>
#include <stdexcept>

#include "specs/signature.h"

namespace lockstep {

const FormRule& RuleFor(Op op) {
  static const auto kRules = [] {
    std::array<const FormRule*, kFormCount> rules = {};
    for (auto table : {ElementwiseRules(), ComputeRules(), MovementRules()}) {
      for (const FormRule& rule : table) rules[static_cast<size_t>(rule.form)] = &rule;
    }
    return rules;
  }();
  const FormRule* rule = kRules[static_cast<size_t>(SpecOf(op).form)];
  if (!rule) throw std::logic_error(std::format("the generator has no rule for {}", op));
  return *rule;
}

bool Suits(const TensorType& type, Op op) {
  const FormRule& rule = RuleFor(op);
  if (type.rank() < rule.min_rank || type.rank() > rule.max_rank) return false;
  if (rule.needs_elements && type.element_count() == 0) return false;
  if (!type.quantization) return true;
  return type.quantization->axis ? op == Op::kReinterpret : AcceptsQuantized(rule.form);
}

}  // namespace lockstep
