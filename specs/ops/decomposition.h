// A composite node as primitives. It gives the node its result types and its bounds, and is what a
// format or a runtime gets if it lacks the composite.
#pragma once

#include <cmath>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "specs/ops/composite.h"

namespace lockstep {

// A fused kernel takes other steps than the decomposition does. This is how far those may move one
// of its values.
struct Allowance {
  // Relative errors, in roundings to the value's dtype and to that of sums: f32, or f64 for f64.
  double roundings = 0;
  double sum_roundings = 0;
  // Absolute errors: in least numbers of the dtype, and as a share of the largest magnitude along
  // the last axis.
  double underflows = 0;
  double share_of_row = 0;
  // With a limit, an element that is above it or NaN may be anything. So may one below its
  // negative, unless the value is a mask.
  std::optional<double> limit;
  bool is_mask = false;
};

// A value of a decomposition that is being written. Its methods add a step, unless that would
// change nothing.
class Expr {
 public:
  Expr(Decomposition& decomposition, size_t id) : decomposition_(&decomposition), id_(id) {}

  size_t id() const { return id_; }
  Decomposition& decomposition() const { return *decomposition_; }
  DType dtype() const;
  Shape shape() const;
  int64_t rank() const { return std::ssize(shape()); }

  // The operator, with this as its first operand.
  Expr operator()(Op op, const std::vector<Expr>& others = {}, Attributes attributes = {}) const;
  // A constant of rank 0 in its dtype.
  Expr Number(double value) const;
  Expr As(DType dtype, Overflow overflow = Overflow::kUnspecified) const;
  Expr Reshaped(const Shape& shape) const;
  Expr Transposed(const Ints& permutation) const;
  Expr Sliced(int64_t axis, int64_t start, int64_t size, int64_t step = 1) const;
  // It keeps the axes.
  Expr Reduced(Op op, const Ints& axes) const;
  Expr Allowing(const Allowance& allowance) const;

 private:
  Decomposition* decomposition_;
  size_t id_;
};

inline Expr operator+(Expr a, Expr b) { return a(Op::kAdd, {b}); }
inline Expr operator-(Expr a, Expr b) { return a(Op::kSub, {b}); }
inline Expr operator*(Expr a, Expr b) { return a(Op::kMul, {b}); }
inline Expr operator/(Expr a, Expr b) { return a(Op::kDiv, {b}); }
inline Expr operator*(Expr a, double b) { return b == 1 ? a : a * a.Number(b); }
// Empty pieces are left out.
Expr Joined(const std::vector<Expr>& pieces, int64_t axis);

class Decomposition {
 public:
  // An operand, a constant, or the result of a step.
  struct Value {
    TensorType type;
    // Of a constant, by row-major position. Most users need only the types, so none is stored.
    std::function<double(int64_t)> element;
    // Of a step.
    std::optional<Op> op;
    std::vector<size_t> operands;
    Attributes attributes;
    // If set, the step is a reshape that changes nothing, and is there only to carry this.
    std::optional<Allowance> allowance;
  };

  // Throws if the node breaks a rule. The attributes must be complete.
  Decomposition(Op op, std::span<const TensorType> operands, const Attributes& attributes);
  Decomposition(const Decomposition&) = delete;
  Decomposition& operator=(const Decomposition&) = delete;
  ~Decomposition() = default;

  // In order of definition, from the node's operands on.
  std::span<const Value> values() const { return values_; }
  std::span<const size_t> results() const { return results_; }
  std::vector<TensorType> ResultTypes() const;
  // By value: how many steps and results read it.
  std::vector<int> CountUses() const;

  // The rest is for the function that writes the decomposition.
  Op op() const { return op_; }
  const Attributes& attributes() const { return attributes_; }
  bool Flag(Attr attr) const { return attributes_.Flag(attr); }
  const Sizes& sizes() const { return sizes_; }
  DType dtype() const { return values_.front().type.dtype; }

  // An operand, by its name in the row.
  Expr operator[](std::string_view name);
  Expr Constant(TensorType type, std::function<double(int64_t)> element);
  Expr Add(Value step);
  // Adds the node's next result.
  void Return(Expr result) { results_.push_back(result.id()); }

 private:
  Op op_;
  Attributes attributes_;
  Sizes sizes_;
  std::vector<Value> values_;
  std::vector<size_t> results_;
};

// The largest finite number of a float dtype, and of the dtype that its sums are made in.
double LargestOf(DType dtype);
double LargestSumOf(DType dtype);

}  // namespace lockstep
