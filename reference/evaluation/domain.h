// Most unspecified results are merely any value. An integer division by zero, or an index that is
// out of range, is different: a correct target may also refuse it, or stop. A dynamic node is
// outside its domain unless it is sure to give the types that it states.
#pragma once

#include <span>

#include "reference/intervals/bounds.h"
#include "specs/ir/graph.h"

namespace lockstep {

// Whether no operands within these bounds can do either. They must keep the operator's rules.
bool InDomain(Op op, std::span<const Bounds* const> operands, const Attributes& attributes);

// The same for every node. The bounds are by ValueId.
bool InDomain(const Graph& graph, std::span<const Bounds> bounds);

// An operand of indices, and the values that they may have.
struct IndexRange {
  size_t operand;
  // Of the axes that they pick on, one after another.
  Ints lengths;
  // Whether a negative one counts from the end.
  bool from_end;

  Interval<Scalar> At(size_t i) const {
    const auto length = static_cast<Scalar>(lengths[i % lengths.size()]);
    return {from_end ? -length : 0, length - 1};
  }
};

// The operands must keep the operator's rules.
std::vector<IndexRange> IndexRangesOf(Op op, std::span<const TensorType> operands,
                                      const Attributes& attributes);
std::vector<IndexRange> IndexRangesOf(const Graph& graph, const Node& node);

// The node's integer divisor, or its indices, or all that a dynamic node takes.
std::vector<ValueId> OperandsWithDomain(const Graph& graph, const Node& node);

}  // namespace lockstep
