#include "generators/form_rules.h"

#include <array>
#include <stdexcept>

#include "generators/choices.h"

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

Proposal Propose(const Site& site) {
  Proposal proposal = RuleFor(site.op).propose(site);
  for (const auto& [ops, attr, values] : FreeAttributes()) {
    if (ops.contains(site.op) && !site.identity && site.random.Chance(odds::kOtherChoice)) {
      proposal.attributes.Set(attr, site.random.Pick(values));
    }
  }
  if (site.dynamic_range) proposal.attributes.Set(Attr::kDynamicRange, true);
  if (site.x.quantization && SpecOf(site.op).quantized == Quantized::kRescaled) {
    site.FitResult(proposal, site.x.dtype);
  }
  return proposal;
}

bool Suits(const Shape& shape, Op op) {
  const FormRule& rule = RuleFor(op);
  return std::ssize(shape) >= rule.min_rank && std::ssize(shape) <= rule.max_rank &&
         (!rule.needs_elements || ElementCount(shape) > 0);
}

}  // namespace lockstep
