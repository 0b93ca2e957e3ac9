#include "generators/graphs/form_rules.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "generators/graphs/choices.h"

namespace lockstep {

const FormRule& RuleFor(Op op) {
  static const auto kRules = [] {
    std::array<const FormRule*, kOpCount> rules = {};
    for (auto table :
         {ElementwiseRules(), ComputeRules(), SpatialRules(), MovementRules(), IndexingRules()}) {
      for (const OpSpec& spec : OpTable()) {
        const auto rule = std::ranges::find(table, spec.form, &FormRule::form);
        if (rule != table.end()) rules[static_cast<size_t>(spec.op)] = &*rule;
      }
    }
    for (OpRules table : {CompositeRules(), ControlFlowRules(), SelectionRules()}) {
      for (const auto& [own, rule] : table) rules[static_cast<size_t>(own)] = &rule;
    }
    return rules;
  }();
  const FormRule* rule = kRules[static_cast<size_t>(op)];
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
         (!rule.needs_elements || ElementCount(shape) > 0) &&
         std::ranges::all_of(shape, [&](int64_t size) { return size <= rule.longest_axis; });
}

}  // namespace lockstep
