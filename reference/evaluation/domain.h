// Most unspecified results are merely any value. An integer division by zero, or an index that is
// out of range, is different: a correct target may also refuse it, or stop.
#pragma once

#include <span>

#include "reference/intervals/bounds.h"
#include "specs/ir/graph.h"

namespace lockstep {

// Whether no operands within these bounds can do either. They must keep the operator's rules.
bool InDomain(Op op, std::span<const Bounds* const> operands, const Attributes& attributes);

// The same for every node. The bounds are by ValueId.
bool InDomain(const Graph& graph, std::span<const Bounds> bounds);

// Whether its last operand is such a divisor or index.
bool HasDomain(Op op, DType last_operand);

// The lengths of the axes of x that the indices of a gather or scatter pick on, one after another.
Ints IndexedLengths(const Shape& x, const Shape& indices, const Attributes& attributes);

}  // namespace lockstep
