#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "reference/intervals/interval.h"
#include "specs/types/tensor.h"

namespace lockstep {

template <class Real>
using Intervals = std::vector<Interval<Real>>;

// Whether the reference needs Scalar to be wider than this dtype. For the rest, double is.
constexpr bool NeedsExtendedPrecision(DType dtype) { return BitsOf(ScalarDType(dtype)) == 64; }

// For each scalar of a tensor, the values that a correct implementation may give. Copies share
// their intervals.
class Bounds {
 public:
  // Exactly this tensor.
  explicit Bounds(const Tensor& tensor);
  template <class Real>
  Bounds(TensorType type, Intervals<Real> intervals);

  const TensorType& type() const { return type_; }

  // Calls `visit` with the Intervals<double> or Intervals<Scalar>.
  decltype(auto) Visit(auto visit) const { return std::visit(visit, *intervals_); }
  // Null unless they are stored as Real.
  template <class Real>
  const Intervals<Real>* StoredAs() const {
    return std::get_if<Intervals<Real>>(intervals_.get());
  }

  // One scalar's interval, with its ends on values of the dtype.
  Interval<Scalar> At(int64_t index) const;

  // Intervals cannot say "these values in any order" or "this value or that one". The next two make
  // bounds that say so when a tensor is judged. Kernels see only the intervals.
  //
  // Each row along the axis may be permuted. An interval takes in all those of its row.
  Bounds InAnyOrderAlong(int64_t axis) const;
  // A scalar may also be within one of `others`. The intervals stay as they are, and the first of
  // `others` gives the Representative.
  Bounds Or(std::vector<Bounds> others) const;

  // The order or the alternatives that suit the tensor best, as plain intervals. Here and below,
  // the types must match.
  Bounds FittedTo(const Tensor& tensor) const;

  // The positions of the scalars that are not allowed.
  std::vector<int64_t> Violations(const Tensor& tensor) const;

  // A tensor that is within the bounds, near their middle.
  Tensor Representative() const;

 private:
  using Storage = std::variant<Intervals<double>, Intervals<Scalar>>;

  struct Choices;

  TensorType type_;
  std::shared_ptr<const Storage> intervals_;
  // Null unless InAnyOrderAlong or Or made these bounds.
  std::shared_ptr<const Choices> choices_;
};

// Bounds also admit what a backend may hold between nodes at a higher precision. This drops that.
template <class Real>
Interval<Real> OnValuesOf(DType dtype, const Interval<Real>& x) {
  if (!HasFloatScalars(dtype) || !x.HasNumbers()) return x;
  return {RoundToFloat(x.lo, ScalarDType(dtype)), RoundToFloat(x.hi, ScalarDType(dtype)), x.nan};
}

// For example "2", "[0.99, 1.01] or nan" or "anything".
std::string ToString(const Interval<Scalar>& interval, DType dtype);

}  // namespace lockstep
