// The image of intervals under a function that is monotone on each side of zero, in each argument.
// Such a function takes its extremes at the ends, at the zeros or at NaN, which also covers the
// products and quotients of zeros and infinities that the four ends alone would miss.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>

#include "reference/intervals/interval.h"

namespace lockstep::reference {

template <class Real>
class Corners {
 public:
  explicit Corners(const Interval<Real>& x) {
    if (x.nan) Add(kNaN<Real>);
    if (!x.HasNumbers()) return;
    Add(x.lo);
    if (x.lo == x.hi && std::signbit(x.lo) == std::signbit(x.hi)) return;
    Add(x.hi);
    if (x.lo > 0 || x.hi < 0 || x.lo == x.hi) return;
    Add(Real{0});
    Add(-Real{0});
  }

  const Real* begin() const { return corners_.data(); }
  const Real* end() const { return corners_.data() + size_; }

 private:
  void Add(Real corner) { corners_[size_++] = corner; }

  std::array<Real, 5> corners_;
  size_t size_ = 0;
};

// `f` returns a Real, or an Interval where it may have several values.
template <class Real>
Interval<Real> Image(const Interval<Real>& x, auto f) {
  Interval<Real> image;
  for (Real corner : Corners(x)) image.Include(f(corner));
  return image;
}

template <class Real>
Interval<Real> Image(const Interval<Real>& a, const Interval<Real>& b, auto f) {
  Interval<Real> image;
  const Corners right_corners(b);
  for (Real left : Corners(a)) {
    for (Real right : right_corners) image.Include(f(left, right));
  }
  return image;
}

}  // namespace lockstep::reference
