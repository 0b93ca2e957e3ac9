#include "specs/ops/decomposition.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "specs/ops/signature.h"
#include "specs/types/number_format.h"

namespace lockstep {

DType Expr::dtype() const { return decomposition_->values()[id_].type.dtype; }

Shape Expr::shape() const { return decomposition_->values()[id_].type.shape; }

Expr Expr::operator()(Op op, const std::vector<Expr>& others, Attributes attributes) const {
  std::vector<size_t> operands = {id_};
  for (const Expr& other : others) operands.push_back(other.id());
  return decomposition_->Add(
      {.op = op, .operands = std::move(operands), .attributes = std::move(attributes)});
}

Expr Expr::Number(double value) const {
  const Expr number = decomposition_->Constant({dtype()}, [value](int64_t) { return value; });
  // An f64 constant was rounded before it came here.
  const bool is_exact =
      !kFloats.contains(dtype()) ||
      value == (dtype() == DType::kF64 ? std::rint(value) : RoundToFloat(value, dtype()));
  return is_exact ? number : number.Allowing({.roundings = 1, .underflows = 1});
}

Expr Expr::As(DType dtype, Overflow overflow) const {
  if (dtype == this->dtype()) return *this;
  return (*this)(Op::kCast, {}, {{Attr::kTo, dtype}, {Attr::kOverflow, overflow}});
}

Expr Expr::Reshaped(const Shape& shape) const {
  return shape == this->shape() ? *this : (*this)(Op::kReshape, {}, {{Attr::kShape, shape}});
}

Expr Expr::Transposed(const Ints& permutation) const {
  if (std::ranges::is_sorted(permutation)) return *this;
  return (*this)(Op::kTranspose, {}, {{Attr::kPermutation, permutation}});
}

Expr Expr::Sliced(int64_t axis, int64_t start, int64_t size, int64_t step) const {
  Shape sizes = shape();
  if (sizes[axis] == size) return *this;
  Ints starts(sizes.size());
  Ints steps(step == 1 ? 0 : sizes.size(), 1);
  starts[axis] = start;
  sizes[axis] = size;
  if (step != 1) steps[axis] = step;
  return (*this)(Op::kSlice, {},
                 {{Attr::kStarts, starts}, {Attr::kSizes, sizes}, {Attr::kSteps, steps}});
}

Expr Expr::Reduced(Op op, const Ints& axes) const {
  return (*this)(op, {}, {{Attr::kAxes, axes}, {Attr::kKeepDims, true}});
}

Expr Expr::Allowing(const Allowance& allowance) const {
  return decomposition_->Add({.op = Op::kReshape,
                              .operands = {id_},
                              .attributes = {{Attr::kShape, shape()}},
                              .allowance = allowance});
}

Expr Joined(const std::vector<Expr>& pieces, int64_t axis) {
  std::vector<Expr> kept = pieces;
  std::erase_if(kept, [&](const Expr& piece) { return piece.shape()[axis] == 0; });
  if (kept.size() < 2) return kept.empty() ? pieces.front() : kept.front();
  return kept.front()(Op::kConcat, {kept.begin() + 1, kept.end()}, {{Attr::kAxis, axis}});
}

Decomposition::Decomposition(Op op, std::span<const TensorType> operands,
                             const Attributes& attributes)
    : op_(op), attributes_(attributes), sizes_(CheckedSizes(op, operands, attributes)) {
  for (const TensorType& type : operands) values_.push_back({type});
  SpecOf(op).composite->decompose(*this);
}

std::vector<TensorType> Decomposition::ResultTypes() const {
  return {std::from_range,
          results_ | std::views::transform([&](size_t id) { return values_[id].type; })};
}

std::vector<int> Decomposition::CountUses() const {
  std::vector<int> uses(values_.size());
  for (const Value& value : values_) {
    for (size_t id : value.operands) ++uses[id];
  }
  for (size_t id : results_) ++uses[id];
  return uses;
}

Expr Decomposition::operator[](std::string_view name) {
  return {*this, FindOperand(op_, attributes_, name).value()};
}

Expr Decomposition::Constant(TensorType type, std::function<double(int64_t)> element) {
  ValidateType(type);
  values_.push_back({std::move(type), std::move(element)});
  return {*this, values_.size() - 1};
}

Expr Decomposition::Add(Value step) {
  std::vector<TensorType> types;
  types.reserve(step.operands.size());
  for (size_t id : step.operands) types.push_back(values_[id].type);
  const Op op = step.op.value();
  step.attributes = CompleteAttributes(op, std::move(step.attributes));
  step.type = InferResults(op, types, step.attributes).front();
  values_.push_back(std::move(step));
  return {*this, values_.size() - 1};
}

double LargestOf(DType dtype) { return FormatOf(dtype).max; }

double LargestSumOf(DType dtype) {
  return LargestOf(dtype == DType::kF64 ? DType::kF64 : DType::kF32);
}

}  // namespace lockstep
