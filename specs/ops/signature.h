#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "specs/ops/op.h"

namespace lockstep {

// Adds the defaults of the attributes that are left out. Throws if any does not belong to the
// operator, or is out of range.
Attributes CompleteAttributes(Op op, Attributes attributes);

// The types of a node's results, given complete attributes. Throws if the node breaks a rule.
std::vector<TensorType> InferResults(Op op, std::span<const TensorType> operands,
                                     const Attributes& attributes);

// Whether a cast between these dtypes may have this rule for overflow.
bool CastMayName(Overflow overflow, DType from, DType to);

// The most that a pad may add at one end of an axis.
int64_t LongestPad(PadMode mode, int64_t length);

// Not for composites, whose attributes say which operands they have.
size_t FewestOperands(Form form);
size_t MostOperands(Form form);

}  // namespace lockstep
