// For each Form, and each composite: what its data operand must be like, and how to draw the rest
// of a valid node.
#pragma once

#include <cstdint>
#include <span>

#include "generators/graphs/node_context.h"

namespace lockstep {

struct FormRule {
  Form form;
  Proposal (*propose)(const NodeContext& context);
  int64_t min_rank = 0;
  int64_t max_rank = kMaxRank;
  bool needs_elements = false;
  // For an operator whose cost grows faster than its data.
  int64_t longest_axis = kMaxElements;
  // Whether new data should mostly have rows of whole blocks of 32.
  bool prefers_whole_blocks = false;
};

std::span<const FormRule> ElementwiseRules();
std::span<const FormRule> ComputeRules();
std::span<const FormRule> SpatialRules();
std::span<const FormRule> MovementRules();
std::span<const FormRule> IndexingRules();
// These operators each have a rule of their own.
using OpRules = std::span<const std::pair<Op, FormRule>>;
OpRules CompositeRules();
OpRules ControlFlowRules();
OpRules SelectionRules();

const FormRule& RuleFor(Op op);

// Draws a valid node at the context, which must outlive it.
Proposal Propose(const NodeContext& context);

// Whether a value of this shape can be the operator's data operand.
bool Suits(const Shape& shape, Op op);

}  // namespace lockstep
