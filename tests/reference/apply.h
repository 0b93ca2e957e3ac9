// Short ways to put operands to the reference and to read its answer.
#pragma once

#include <string>
#include <vector>

#include "reference/evaluation/evaluate.h"
#include "specs/ops/signature.h"
#include "specs/types/scalars.h"

namespace lockstep {

using Scalars = std::vector<Scalar>;

inline constexpr Scalar kInfinity = kInf<Scalar>;
inline constexpr Scalar kNotANumber = kNaN<Scalar>;

inline Bounds Points(DType dtype, Shape shape, const Scalars& values) {
  return Bounds(MakeTensor({dtype, std::move(shape)}, values));
}
inline Bounds Row(DType dtype, const Scalars& values) {
  return Points(dtype, {std::ssize(values) / ScalarsPerElement(dtype)}, values);
}
inline Bounds Ranges(DType dtype, const Intervals<Scalar>& intervals) {
  return {{dtype, {std::ssize(intervals)}}, intervals};
}

inline std::vector<Bounds> ApplyForAll(Op op, const std::vector<Bounds>& operands,
                                       const Attributes& attributes = {},
                                       const Contract& contract = {}) {
  std::vector<const Bounds*> pointers;
  pointers.reserve(operands.size());
  for (const Bounds& operand : operands) pointers.push_back(&operand);
  return EvaluateOp(op, pointers, CompleteAttributes(op, attributes), contract);
}

inline Bounds Apply(Op op, const std::vector<Bounds>& operands, const Attributes& attributes = {},
                    const Contract& contract = {}) {
  return ApplyForAll(op, operands, attributes, contract).front();
}

inline Bounds Dot(DType dtype, const Scalars& a, const Scalars& b, const Contract& contract = {}) {
  const int64_t n = std::ssize(a);
  return Apply(Op::kMatMul, {Points(dtype, {1, n}, a), Points(dtype, {n, 1}, b)}, {}, contract);
}

inline Bounds SumOf(DType dtype, const Scalars& terms, const Contract& contract = {}) {
  return Apply(Op::kReduceSum, {Row(dtype, terms)}, {{Attr::kAxes, Ints{0}}}, contract);
}

// Whether a scalar may have this value, which need not be one of the dtype's.
inline bool Admits(const Bounds& bounds, Scalar value, int64_t index = 0) {
  return bounds.Visit([&](const auto& intervals) {
    return ConvertInterval<Scalar>(intervals[index]).Contains(value);
  });
}

// For example "1, [2, 3], anything".
inline std::string Text(const Bounds& bounds) {
  std::string text;
  for (int64_t i = 0; i < bounds.type().scalar_count(); ++i) {
    text += (i > 0 ? ", " : "") + ToString(bounds.At(i), bounds.type().dtype);
  }
  return text;
}

}  // namespace lockstep
