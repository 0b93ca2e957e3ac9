#pragma once

#include <cstdint>
#include <span>

#include "reference/kernels/arithmetic.h"

namespace lockstep::reference {

// Bounds the rows x columns product of two row-major matrices of a float or integer dtype.
//
// An empty set in `right` stands for padding, which a target may skip or may multiply as zero. The
// two differ only when the other factor is not finite.
template <class Real>
void MatrixProduct(std::span<const Interval<Real>> left, std::span<const Interval<Real>> right,
                   int64_t rows, int64_t columns, DType dtype, const Arithmetic<Real>& arithmetic,
                   std::span<Interval<Real>> product);

}  // namespace lockstep::reference
