#include "reference/evaluation/composite_bounds.h"

#include <algorithm>
#include <ranges>

#include "reference/evaluation/evaluate.h"
#include "reference/kernels/arithmetic.h"
#include "reference/kernels/rounding.h"
#include "specs/ops/decomposition.h"

namespace lockstep::reference {
namespace {

// Not rounded to its dtype. Where that matters, an allowance follows.
Bounds ExactConstant(const Decomposition::Value& constant) {
  Intervals<double> points(constant.type.element_count());
  for (int64_t i = 0; Interval<double>& point : points) {
    point = Interval<double>::Of(constant.element(i++));
  }
  return {constant.type, std::move(points)};
}

template <class Real>
void AllowInRow(std::span<Interval<Real>> row, DType dtype, const Allowance& allowance,
                const Accuracy& accuracy) {
  const FloatFormat format = FormatOf(dtype);
  const Real relative = allowance.roundings * format.unit_roundoff +
                        reference::Arithmetic<Real>(dtype, accuracy).u * allowance.sum_roundings;
  Real largest = 0;
  for (Interval<Real>& x : row) {
    const Real limit = allowance.limit.value_or(kInf<Real>);
    if ((x.nan && allowance.limit) || x.hi > limit || (x.lo < -limit && !allowance.is_mask)) {
      x = Interval<Real>::Anything(dtype);
    }
    if (x.HasNumbers()) largest = std::max(largest, x.Magnitude());
  }
  const Real least = accuracy.flush_subnormals ? format.min_normal : format.min_subnormal;
  const Real absolute = allowance.underflows * least +
                        (allowance.share_of_row > 0 ? allowance.share_of_row * largest : 0);
  for (Interval<Real>& x : row) {
    if (x.HasNumbers()) x = x.Widened(absolute, relative);
  }
}

Bounds Allowed(const Bounds& value, const Allowance& allowance, const Accuracy& accuracy) {
  const TensorType& type = value.type();
  if (!kFloats.contains(type.dtype) || type.element_count() == 0) return value;
  return value.Visit([&]<class Real>(Intervals<Real> intervals) {
    for (const auto row : intervals | std::views::chunk(type.rank() == 0 ? 1 : type.shape.back())) {
      AllowInRow<Real>(row, type.dtype, allowance, accuracy);
    }
    RoundResults(intervals, type.dtype, {.absolute = accuracy.absolute});
    return Bounds(type, std::move(intervals));
  });
}

// An operand that a composite only passes on may go through a copy.
// NOLINTNEXTLINE(misc-no-recursion): a reshape is no composite.
Bounds PassedOn(const Bounds& operand, const Contract& contract) {
  if (contract.relaxations.empty()) return operand;
  const Attributes same_shape = {{Attr::kShape, operand.type().shape}};
  return operand.Or({EvaluateOp(Op::kReshape, std::array{&operand}, same_shape, contract)[0]});
}

}  // namespace

// NOLINTBEGIN(misc-no-recursion): a composite's steps are primitives.
std::vector<Bounds> EvaluateComposite(Op op, std::span<const Bounds* const> operands,
                                      const Attributes& attributes, const Contract* contract) {
  std::vector<TensorType> types;
  std::vector<std::optional<Bounds>> bounds;
  for (const Bounds* operand : operands) {
    types.push_back(operand->type());
    bounds.emplace_back(*operand);
  }
  const Decomposition decomposition(op, types, attributes);
  const DType dtype = types.front().dtype;
  const Contract of_steps = contract ? contract->Within(op, dtype) : Contract();
  Accuracy accuracy = contract ? contract->For(op, dtype) : Accuracy();
  const double absolute = std::exchange(accuracy.absolute, 0);

  std::vector<int> uses = decomposition.CountUses();
  for (const Decomposition::Value& value : decomposition.values().subspan(operands.size())) {
    std::vector<const Bounds*> of_step;
    of_step.reserve(value.operands.size());
    for (size_t id : value.operands) of_step.push_back(&bounds[id].value());
    const auto evaluate = [&] {
      if (!value.op) return ExactConstant(value);
      if (!contract) return EvaluateWithoutErrors(*value.op, of_step, value.attributes).front();
      if (value.allowance) return Allowed(*of_step.front(), *value.allowance, accuracy);
      return EvaluateOp(*value.op, of_step, value.attributes, of_steps).front();
    };
    bounds.emplace_back(evaluate());
    for (size_t id : value.operands) {
      if (--uses[id] == 0) bounds[id].reset();
    }
  }

  std::vector<Bounds> results;
  for (size_t id : decomposition.results()) {
    if (id < operands.size()) bounds[id] = PassedOn(*operands[id], of_steps);
    results.push_back(absolute > 0 ? Allowed(bounds[id].value(), {}, {.absolute = absolute})
                                   : bounds[id].value());
  }
  return results;
}
// NOLINTEND(misc-no-recursion)

}  // namespace lockstep::reference
