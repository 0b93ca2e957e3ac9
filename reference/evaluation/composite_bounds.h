#pragma once

#include <span>
#include <vector>

#include "reference/intervals/bounds.h"
#include "specs/ops/contract.h"

namespace lockstep::reference {

// The intervals of the decomposition's steps, widened by its allowances. Without a contract, the
// true values.
std::vector<Bounds> EvaluateComposite(Op op, std::span<const Bounds* const> operands,
                                      const Attributes& attributes, const Contract* contract);

}  // namespace lockstep::reference
