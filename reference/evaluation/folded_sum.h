#pragma once

#include <cstdint>
#include <span>

#include "reference/intervals/bounds.h"
#include "specs/ir/graph.h"
#include "specs/ops/contract.h"

namespace lockstep::reference {

// A tensor of floats, seen as one sum for each element: that of a matmul or a convolution, with the
// nodes around it folded into its weights and its bias.
class FoldedSum {
 public:
  // Whether the operator can be folded into a sum.
  static bool Folds(Op op);

  // A sum of one term.
  explicit FoldedSum(const Bounds& value);
  // If the left operand is a constant, a factor may be folded into that one.
  FoldedSum(const Node& product, std::span<const FoldedSum> operands, bool constant_on_the_left);
  // The operator must be one that Folds.
  FoldedSum(const Node& node, std::span<const FoldedSum> operands);

  // After a node that only moves elements.
  FoldedSum Rearranged(const Node& node) const;

  // Adds the errors of folding to the bounds that the nodes give one by one. `last` is the operator
  // that was folded in last, and `into_constants` says that it has changed the weights or the bias.
  Bounds Widen(const Bounds& unfolded, Op last, bool into_constants,
               const Accuracy& accuracy) const;

 private:
  // Among the finite magnitudes.
  static Scalar LargestOf(std::span<const FoldedSum> sums);

  // The sums of the terms' magnitudes.
  Bounds magnitudes_;
  // No weight of a sum is larger, nor is its bias.
  Bounds weights_;
  int64_t terms_ = 0;
  // The most that a sum can move if each weight, and the bias, moves by 1.
  Scalar leverage_ = 0;
  bool whole_numbers_ = false;
};

}  // namespace lockstep::reference
