#include "reference/evaluation/folded_sum.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <utility>
#include <vector>

#include "reference/evaluation/evaluate.h"
#include "reference/kernels/arithmetic.h"
#include "reference/kernels/rounding.h"
#include "specs/ops/operand_types.h"

namespace lockstep::reference {
namespace {

struct Folding {
  Op op;
  // The most that it adds to a weight or to the bias.
  int64_t roundings;
  bool changes_weights;
  bool divides;
};

// A batch norm's roundings are the three of scale / sqrt(variance + epsilon), and the three of
// (bias - mean) * factor + shift.
constexpr auto kFoldings = std::to_array<Folding>({
    {Op::kAdd, 1, false, false},
    {Op::kSub, 1, false, false},
    {Op::kMul, 1, true, false},
    {Op::kDiv, 2, true, true},
    {Op::kBatchNorm, 6, true, true},
});

const Folding& FoldingOf(Op op) { return *std::ranges::find(kFoldings, op, &Folding::op); }

Intervals<Scalar> IntervalsOf(const Bounds& bounds) {
  return bounds.Visit([]<class Real>(const Intervals<Real>& intervals) {
    return Intervals<Scalar>(std::from_range,
                             intervals | std::views::transform(ConvertInterval<Scalar, Real>));
  });
}

// NOLINTBEGIN(misc-no-recursion): it evaluates only primitives.
Bounds Exactly(Op op, const std::vector<Bounds>& operands, const Attributes& attributes = {}) {
  const std::vector pointers(std::from_range,
                             operands | std::views::transform([](auto& x) { return &x; }));
  return EvaluateWithoutErrors(op, pointers, attributes)[0];
}

Bounds Magnitudes(const Bounds& x) { return Exactly(Op::kAbs, {x}); }

// The node on the magnitudes of its operands, with subtractions turned into additions.
Bounds WithoutCancelling(const Node& node, std::ranges::range auto&& of_operands) {
  constexpr size_t kMean = 3;
  std::vector<Bounds> magnitudes(std::from_range, of_operands);
  if (node.op == Op::kBatchNorm) magnitudes[kMean] = Exactly(Op::kNeg, {magnitudes[kMean]});
  return Exactly(node.op == Op::kSub ? Op::kAdd : node.op, magnitudes,
                 WithoutDynamicRange(node.attributes));
}

bool HasOnlyWholeNumbers(const Bounds& x) {
  return std::ranges::all_of(IntervalsOf(x), &Interval<Scalar>::IsWholeNumber);
}

Bounds Filled(const TensorType& type, Scalar value) {
  return {type, Intervals<Scalar>(type.element_count(), Interval<Scalar>::Of(value))};
}

}  // namespace

bool FoldedSum::Folds(Op op) { return std::ranges::contains(kFoldings, op, &Folding::op); }

FoldedSum::FoldedSum(const Bounds& value)
    : magnitudes_(Magnitudes(value)),
      weights_(magnitudes_),
      terms_(1),
      whole_numbers_(HasOnlyWholeNumbers(value)) {}

FoldedSum::FoldedSum(const Node& product, std::span<const FoldedSum> operands,
                     bool constant_on_the_left)
    : magnitudes_(
          WithoutCancelling(product, operands | std::views::transform(&FoldedSum::magnitudes_))),
      weights_(
          Filled(magnitudes_.type(), LargestOf(operands.subspan(constant_on_the_left ? 0 : 1)))),
      whole_numbers_(std::ranges::all_of(operands, &FoldedSum::whole_numbers_)) {
  const Shape& right = operands[1].magnitudes_.type().shape;
  const int64_t products = product.op == Op::kMatMul ? right[right.size() - 2]
                                                     : ElementCount(std::span(right).subspan(1));
  terms_ = products * operands[0].terms_ * operands[1].terms_ + std::ssize(operands) - 2;
  leverage_ =
      static_cast<Scalar>(products) * LargestOf(operands.first(constant_on_the_left ? 2 : 1)) + 1;
}

FoldedSum::FoldedSum(const Node& node, std::span<const FoldedSum> operands)
    : magnitudes_(
          WithoutCancelling(node, operands | std::views::transform(&FoldedSum::magnitudes_))),
      weights_(WithoutCancelling(node, operands | std::views::transform(&FoldedSum::weights_))),
      whole_numbers_(!FoldingOf(node.op).divides &&
                     std::ranges::all_of(operands, &FoldedSum::whole_numbers_)) {
  for (const FoldedSum& operand : operands) {
    terms_ += operand.terms_;
    leverage_ += operand.leverage_;
  }
}

Scalar FoldedSum::LargestOf(std::span<const FoldedSum> sums) {
  Scalar largest = 0;
  for (const FoldedSum& sum : sums) {
    for (const Interval<Scalar>& x : IntervalsOf(sum.magnitudes_)) {
      if (x.IsFinite()) largest = std::max(largest, x.hi);
    }
  }
  return largest;
}

FoldedSum FoldedSum::Rearranged(const Node& node) const {
  FoldedSum moved = *this;
  moved.magnitudes_ = Exactly(node.op, {magnitudes_}, node.attributes);
  moved.weights_ = Exactly(node.op, {weights_}, node.attributes);
  return moved;
}
// NOLINTEND(misc-no-recursion)

// The unfolded bounds hold the exact result. The folded sum is off from that by the error of adding
// its terms in any order, and by that of its new weights and bias, which are stored in the dtype.
Bounds FoldedSum::Widen(const Bounds& unfolded, Op last, bool into_constants,
                        const Accuracy& accuracy) const {
  const Folding& folding = FoldingOf(last);
  const DType dtype = accuracy.narrowed ? Narrowed(unfolded.type().dtype) : unfolded.type().dtype;
  const Arithmetic<Scalar> working(dtype, accuracy);
  Accuracy of_constants = accuracy;
  of_constants.narrow_accumulator |= into_constants;
  const Arithmetic<Scalar> stored(dtype, of_constants);
  const int64_t roundings = into_constants ? folding.roundings : 0;
  const Scalar underflow =
      static_cast<Scalar>(terms_) * working.underflow +
      static_cast<Scalar>(roundings) * stored.underflow * (folding.changes_weights ? leverage_ : 1);

  Intervals<Scalar> values = IntervalsOf(unfolded);
  for (const auto& [x, magnitude, weight] :
       std::views::zip(values, IntervalsOf(magnitudes_), IntervalsOf(weights_))) {
    const Scalar error = (working.Gamma(terms_) + stored.Gamma(roundings)) * magnitude.hi;
    // It may be NaN as well, where padding meets an infinite weight.
    const bool bounded = std::isfinite(magnitude.hi);
    const bool weights_fit =
        weight.IsFinite() && weight.hi * (1 + stored.Gamma(roundings)) <= stored.max;
    if ((into_constants && !weights_fit) || (bounded && magnitude.hi + error > working.max)) {
      x = Interval<Scalar>::Anything(dtype);
    } else if (!bounded) {
      // An infinity may meet a weight that has become 0.
      x.nan = x.nan || folding.changes_weights;
    } else if (magnitude.hi > 0 && !(whole_numbers_ && stored.SumsExactly(magnitude.hi))) {
      x = x.Widened(error + underflow);
    }
  }
  RoundResults(values, dtype, {});
  return {unfolded.type(), std::move(values)};
}

}  // namespace lockstep::reference
