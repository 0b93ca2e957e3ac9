#include "reference/kernels/matrix_product.h"

#include <Eigen/Core>
#include <functional>
#include <vector>

#include "reference/kernels/integers.h"
#include "reference/kernels/sum.h"

namespace lockstep::reference {
namespace {

template <class Real>
using Matrix = Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <class Real>
bool IsPadding(const Interval<Real>& x) {
  return !x.HasNumbers() && !x.nan;
}

// A matrix of intervals as matrices of numbers, so that its products are ordinary ones.
template <class Real>
struct Factor {
  // What holds for a whole row of the left factor, or a whole column of the right one.
  struct Line {
    bool finite = true;
    bool whole_numbers = true;
  };

  Factor(std::span<const Interval<Real>> values, int64_t rows, int64_t columns, bool by_row)
      : middle(Matrix<Real>::Zero(rows, columns)),
        magnitude(Matrix<Real>::Zero(rows, columns)),
        lines(by_row ? rows : columns) {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < columns; ++column) {
        const Interval<Real>& x = values[row * columns + column];
        if (IsPadding(x)) continue;
        Line& line = lines[by_row ? row : column];
        line.finite = line.finite && x.IsFinite();
        line.whole_numbers = line.whole_numbers && x.IsWholeNumber();
        if (!x.IsFinite()) continue;
        points = points && x.IsPoint();
        middle(row, column) = x.Middle();
        magnitude(row, column) = x.Magnitude();
      }
    }
  }

  Matrix<Real> middle;
  Matrix<Real> magnitude;
  std::vector<Line> lines;
  bool points = true;
};

template <class Real>
Matrix<Real> Multiply(const Matrix<Real>& a, const Matrix<Real>& b) {
  return a * b;
}

// The definition, one term at a time.
template <class Real>
Interval<Real> Dot(std::span<const Interval<Real>> row, std::span<const Interval<Real>> right,
                   int64_t column, int64_t columns, DType dtype,
                   const Arithmetic<Real>& arithmetic) {
  Sum<Real> sum = {.products = true};
  auto wrapped = Interval<Real>::Of(0);
  for (size_t k = 0; k < row.size(); ++k) {
    const Interval<Real>& other = right[k * columns + column];
    if (IsPadding(other)) {
      sum.Add({0, 0, !row[k].IsFinite()});
    } else if (HasFloatScalars(dtype)) {
      sum.Add(row[k] * other);
    } else {
      const Interval<Real> term = Wrapping(row[k], other, dtype, std::multiplies());
      wrapped = Wrapping(wrapped, term, dtype, std::plus());
    }
  }
  // Zeros count here as they do in a finite product, so that wider factors never narrow the bounds.
  sum.terms = std::ssize(row);
  return HasFloatScalars(dtype) ? sum.Bound(arithmetic) : wrapped;
}

}  // namespace

template <class Real>
void MatrixProduct(std::span<const Interval<Real>> left, std::span<const Interval<Real>> right,
                   int64_t rows, int64_t columns, DType dtype, const Arithmetic<Real>& arithmetic,
                   std::span<Interval<Real>> product) {
  const int64_t depth = std::ssize(left) / rows;
  const Factor<Real> a(left, rows, depth, true);
  const Factor<Real> b(right, depth, columns, false);
  const Matrix<Real> middle = Multiply(a.middle, b.middle);
  const Matrix<Real> magnitude = Multiply(a.magnitude, b.magnitude);
  // A product of intervals is within (|a| + ra)(|b| + rb) - |a||b| of the product of their middles.
  const Matrix<Real> of_middles =
      a.points && b.points ? magnitude : Multiply<Real>(a.middle.cwiseAbs(), b.middle.cwiseAbs());
  const auto integers = Interval<Real>::Anything(dtype);

  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      const Real size = magnitude(row, column);
      const bool whole_numbers = a.lines[row].whole_numbers && b.lines[column].whole_numbers;
      const Real radius = whole_numbers ? 0 : std::max<Real>(size - of_middles(row, column), 0);
      const auto exact = Interval<Real>::Of(middle(row, column)).Widened(radius);
      Interval<Real>& y = product[row * columns + column];
      if (HasFloatScalars(dtype) && a.lines[row].finite && b.lines[column].finite) {
        y = Sum<Real>{exact, size, depth, whole_numbers, true}.Bound(arithmetic);
      } else if (!HasFloatScalars(dtype) && whole_numbers && size <= integers.hi) {
        y = exact;
      } else {
        y = Dot(left.subspan(row * depth, depth), right, column, columns, dtype, arithmetic);
      }
    }
  }
}

template void MatrixProduct(std::span<const Interval<double>>, std::span<const Interval<double>>,
                            int64_t, int64_t, DType, const Arithmetic<double>&,
                            std::span<Interval<double>>);
template void MatrixProduct(std::span<const Interval<Scalar>>, std::span<const Interval<Scalar>>,
                            int64_t, int64_t, DType, const Arithmetic<Scalar>&,
                            std::span<Interval<Scalar>>);

}  // namespace lockstep::reference
