#include "generators/graphs/form_rules.h"

#include <array>
#include <stdexcept>

#include "generators/graphs/choices.h"

namespace lockstep {

const FormRule& RuleFor(Op op) {
  static const auto kRules = [] {
    std::array<const FormRule*, kFormCount> rules = {};
    for (auto table :
         {ElementwiseRules(), ComputeRules(), SpatialRules(), MovementRules(), IndexingRules()}) {
      for (const FormRule& rule : table) rules[static_cast<size_t>(rule.form)] = &rule;
    }
    return rules;
  }();
  const FormRule* rule = kRules[static_cast<size_t>(SpecOf(op).form)];
  if (!rule) throw std::logic_error(StrFormat("the generator has no rule for {}", op));
  return *rule;
}

Proposal Propose(const NodeContext& context) {
  Proposal proposal = RuleFor(context.op).propose(context);
  for (const auto& [ops, attr, values] : FreeAttributes()) {
    if (ops.contains(context.op) && !context.identity &&
        context.random.Chance(odds::kOtherChoice)) {
      proposal.attributes.Set(attr, context.random.Pick(values));
    }
  }
  if (context.dynamic_range) proposal.attributes.Set(Attr::kDynamicRange, true);
  if (context.x.quantization && SpecOf(context.op).quantized == Quantized::kRescaled) {
    context.FitResult(proposal, context.x.dtype);
  }
  return proposal;
}

bool Suits(const Shape& shape, Op op) {
  const FormRule& rule = RuleFor(op);
  return std::ssize(shape) >= rule.min_rank && std::ssize(shape) <= rule.max_rank &&
         (!rule.needs_elements || ElementCount(shape) > 0);
}

}  // namespace lockstep
