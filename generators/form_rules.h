// For each Form: what its data operand must be like, and how to draw the rest of a valid node.
#pragma once

#include <cstdint>
#include <span>

#include "generators/site.h"

namespace lockstep {

struct FormRule {
  Form form;
  Proposal (*propose)(const Site& site);
  int64_t min_rank = 0;
  int64_t max_rank = kMaxRank;
  bool needs_elements = false;
};

std::span<const FormRule> ElementwiseRules();
std::span<const FormRule> ComputeRules();
std::span<const FormRule> MovementRules();

const FormRule& RuleFor(Op op);

// Whether a value of this type can be the operator's data operand, leaving its dtype aside.
bool Suits(const TensorType& type, Op op);

}  // namespace lockstep
