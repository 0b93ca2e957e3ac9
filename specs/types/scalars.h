// A tensor's contents as numbers, whatever its dtype. A complex element is two scalars, and a
// quantised one is its stored integer. Not for the runtime under test, which does its own decoding.
#pragma once

#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "specs/types/number_format.h"
#include "specs/types/tensor.h"

namespace lockstep {

// Real is Scalar, or double, which is exact for every dtype but the 64-bit integers.
template <class Real = Scalar>
std::vector<Real> ReadScalars(const Tensor& tensor);

// Floats are rounded to nearest. Integers must be whole numbers within the dtype's range.
template <class Real = Scalar>
Tensor MakeTensor(TensorType type, const std::vector<Real>& scalars);

// Equal, or both NaN.
inline bool IsSameScalar(Scalar a, Scalar b) { return a == b || (std::isnan(a) && std::isnan(b)); }

// The shortest text that reads back as the same scalar of that dtype.
std::string ScalarToString(Scalar value, DType dtype);

}  // namespace lockstep
