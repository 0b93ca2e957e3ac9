// The interval of a sum of n terms allows n roundings that all go one way, and so hides large
// errors in a long one. This compares such a sum with the error that adding its terms really makes.
// See docs/verdict.md#long-sums.
#pragma once

#include <optional>
#include <span>

#include "reference/intervals/bounds.h"
#include "specs/ir/graph.h"
#include "specs/ops/contract.h"

namespace lockstep {

// Whether it is a float matmul, convolution, sum or mean of some hundred terms or more.
bool IsLongSum(const Graph& graph, const Node& node);

// For a long sum on these operands, bounds that a correct target leaves very seldom, unless the
// terms are arranged against its order of adding. Nothing where the operands are not ordinary
// numbers, or the contract allows another way of computing it.
std::optional<Bounds> LikelyBoundsOfSum(const Graph& graph, const Node& node,
                                        std::span<const Tensor> operands, const Contract& contract);

// The same for an output of the case that a long sum makes from leaves.
std::optional<Bounds> LikelyBoundsOfOutput(const Case& test_case, ValueId output,
                                           const Contract& contract);

}  // namespace lockstep
