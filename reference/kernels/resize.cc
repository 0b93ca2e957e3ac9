#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "reference/intervals/offsets.h"
#include "reference/kernels/kernel.h"

namespace lockstep::reference {
namespace {

// A coordinate that is computed in floats is rounded four times: in the scale, its inverse, a
// product and a sum.
constexpr int kCoordinateRoundings = 4;

struct Fraction {
  Int128 numerator;
  // Positive.
  Int128 denominator;

  Int128 Floor() const { return numerator / denominator - (numerator % denominator < 0 ? 1 : 0); }
  Fraction operator-() const { return {-numerator, denominator}; }
  Fraction PlusHalf() const { return {2 * numerator + denominator, 2 * denominator}; }
};

// Whether the rounded 1 / scale is off by u / 2 at most, as it is for 3, 5 and 6. A product with it
// that should be a tie then rounds back onto that tie.
template <class Float>
bool HasCloseInverse(uint64_t whole_scale) {
  const auto scale = static_cast<Float>(whole_scale);
  return std::abs(std::fma(scale, 1 / scale, Float{-1})) <=
         std::numeric_limits<Float>::epsilon() / 4;
}

// One axis, which goes from length n to m at the scale p / q.
struct ResizedAxis {
  ResizedAxis(const Shape& from, const Attributes& attributes, size_t axis)
      : n(from[axis]),
        m(attributes.List(Attr::kShape)[axis]),
        p(m),
        q(n),
        coordinates(attributes.Chosen<Coordinates>(Attr::kCoordinates)) {
    if (const Ints& scales = attributes.List(Attr::kScales); !scales.empty()) {
      p = scales[axis];
      q = scales[from.size() + axis];
    }
  }

  Fraction Source(Int128 i) const {
    using enum Coordinates;
    if (m == 1 && (coordinates == kAlignCorners || coordinates == kPyTorchHalfPixel)) return {0, 1};
    if (coordinates == kAlignCorners) return {i * (n - 1), m - 1};
    if (coordinates == kAsymmetric) return {i * q, p};
    if (coordinates == kHalfPixelSymmetric) return {(2 * i + 1 - m) * q + (n - 1) * p, 2 * p};
    return {(2 * i + 1) * q - p, 2 * p};
  }

  // No term of a coordinate is larger than the coordinate plus this.
  int64_t Offset() const { return coordinates == Coordinates::kHalfPixelSymmetric ? n : 1; }

  // These two have no sum, so their error is relative to the coordinate alone.
  bool IsProduct() const {
    return coordinates == Coordinates::kAsymmetric || coordinates == Coordinates::kAlignCorners;
  }

  // Whether floats put each coordinate on the right side of every tie.
  bool KeepsTies() const {
    using enum Coordinates;
    if (m == 1 && (coordinates == kAlignCorners || coordinates == kPyTorchHalfPixel)) return true;
    if (std::max(n, m) > 1 << 20 || (coordinates == kHalfPixelSymmetric && n * p != m * q)) {
      return false;
    }
    auto from = static_cast<uint64_t>(coordinates == kAlignCorners ? n - 1 : q);
    auto to = static_cast<uint64_t>(coordinates == kAlignCorners ? m - 1 : p);
    const uint64_t common = std::gcd(from, to);
    from /= common;
    to /= common;
    // At a scale that is a power of two, nothing rounds.
    if (std::has_single_bit(from) && std::has_single_bit(to)) return true;
    return IsProduct() && from == 1 && HasCloseInverse<float>(to) && HasCloseInverse<double>(to);
  }

  bool IsKept() const { return m == n && p == q; }

  int64_t n;
  int64_t m;
  Int128 p;
  Int128 q;
  Coordinates coordinates;
};

Int128 Rounded(const Fraction& x, Rounding rounding) {
  // clang-format off
  switch (rounding) {
    case Rounding::kHalfUp: return x.PlusHalf().Floor();
    case Rounding::kHalfDown: return -(-x).PlusHalf().Floor();
    case Rounding::kFloor: return x.Floor();
    case Rounding::kCeil: return -(-x).Floor();
  }
  // clang-format on
  std::unreachable();
}

// The first and the last element that index i may take, if its coordinate is off by that many
// roundings of f32.
std::pair<int64_t, int64_t> NearestSources(const ResizedAxis& axis, int64_t i, Rounding rounding,
                                           int roundings) {
  const auto [numerator, denominator] = axis.Source(i);
  const Int128 size =
      std::max(numerator, -numerator) + (axis.IsProduct() ? 0 : axis.Offset() * denominator);
  const Int128 error = roundings * size;
  const auto source = [&](Int128 roundoffs) {
    constexpr Int128 kInverseRoundoff = 1 << 24;
    const Fraction moved = {numerator * kInverseRoundoff + roundoffs,
                            denominator * kInverseRoundoff};
    return static_cast<int64_t>(std::clamp<Int128>(Rounded(moved, rounding), 0, axis.n - 1));
  };
  return {source(-error), source(error)};
}

template <class Real>
Intervals<Real> TakeNearest(const Intervals<Real>& from, const ResizedAxis& axis, int64_t inner,
                            Rounding rounding, int roundings) {
  const int64_t blocks = std::ssize(from) / (axis.n * inner);
  Intervals<Real> to(blocks * axis.m * inner);
  for (int64_t i = 0; i < axis.m; ++i) {
    const auto [first, last] = NearestSources(axis, i, rounding, roundings);
    for (int64_t line = 0; line < blocks * inner; ++line) {
      const int64_t block = line / inner;
      for (int64_t k = first; k <= last; ++k) {
        to[(block * axis.m + i) * inner + line % inner].Include(
            from[(block * axis.n + k) * inner + line % inner]);
      }
    }
  }
  return to;
}

template <class Real>
Intervals<Real> NearestElements(const Call<Real>& call, int roundings) {
  const auto rounding = call.attributes.template Chosen<Rounding>(Attr::kRounding);
  Intervals<Real> values(std::from_range, call.x().values);
  Shape shape = call.x().shape;
  // The axes that shrink come first, so that nothing in between is larger than both ends.
  for (bool shrinks : {true, false}) {
    for (size_t a = 0; a < shape.size(); ++a) {
      const ResizedAxis axis(call.x().shape, call.attributes, a);
      if (axis.IsKept() || (axis.m < axis.n) != shrinks) continue;
      values = TakeNearest(values, axis, StridesOf(shape)[a] * ScalarsPerElement(call.dtype),
                           rounding, axis.KeepsTies() ? 0 : roundings);
      shape[a] = axis.m;
    }
  }
  return values;
}

// Runtimes compute the coordinates in f32, whatever the dtype.
template <class Real>
void ResizeNearest(Call<Real>& call) {
  call.y().values = NearestElements(call, kCoordinateRoundings);
  call.y().typical = NearestElements(call, 0);
}

// An interpolated value with no rounding error, and the largest element that it may have read.
template <class Real>
struct Blend {
  Interval<Real> exact;
  Real largest = 0;
};

// Over all coordinates from `lo` to `hi`. The line's extremes lie at those ends or at an element.
template <class Real>
Blend<Real> BlendBetween(Real lo, Real hi, int64_t length, auto element) {
  const auto last = static_cast<Real>(length - 1);
  Blend<Real> blend;
  const auto include = [&](Real coordinate) {
    coordinate = std::clamp<Real>(coordinate, 0, last);
    const Real left = std::floor(coordinate);
    const Real t = coordinate - left;
    const Blend<Real>& a = element(static_cast<int64_t>(left));
    const Blend<Real>& b = element(static_cast<int64_t>(std::min(left + 1, last)));
    blend.exact.Include(
        {a.exact.lo * (1 - t) + b.exact.lo * t, a.exact.hi * (1 - t) + b.exact.hi * t});
    blend.largest = std::max({blend.largest, a.largest, b.largest});
  };
  include(lo);
  include(hi);
  const auto last_knot = static_cast<int64_t>(std::floor(std::clamp<Real>(hi, 0, last)));
  for (auto knot = static_cast<int64_t>(std::ceil(std::clamp<Real>(lo, 0, last)));
       knot <= last_knot; ++knot) {
    include(static_cast<Real>(knot));
  }
  return blend;
}

template <class Real>
std::vector<Blend<Real>> Interpolate(const std::vector<Blend<Real>>& from, const ResizedAxis& axis,
                                     int64_t inner, Real u) {
  const int64_t blocks = std::ssize(from) / (axis.n * inner);
  std::vector<Blend<Real>> to(blocks * axis.m * inner);
  for (int64_t i = 0; i < axis.m; ++i) {
    const Fraction source = axis.Source(i);
    const Real at = static_cast<Real>(source.numerator) / static_cast<Real>(source.denominator);
    const Real error = kCoordinateRoundings * u * (std::abs(at) + static_cast<Real>(axis.Offset()));
    for (int64_t line = 0; line < blocks * inner; ++line) {
      const int64_t block = line / inner;
      const auto element = [&](int64_t k) -> const Blend<Real>& {
        return from[(block * axis.n + k) * inner + line % inner];
      };
      to[(block * axis.m + i) * inner + line % inner] =
          BlendBetween(at - error, at + error, axis.n, element);
    }
  }
  return to;
}

// Along an axis that keeps its length, a neighbour's weight is 0, and 0 times infinity is NaN.
// Above `largest_safe`, a neighbour may become infinite in the b - a of a blend.
template <class Real>
std::vector<Blend<Real>> SpreadNonFinite(const std::vector<Blend<Real>>& from, int64_t length,
                                         int64_t inner, Real largest_safe) {
  std::vector<Blend<Real>> to = from;
  for (int64_t i = 0; i < std::ssize(from); ++i) {
    if (from[i].largest <= largest_safe) continue;
    if (i / inner % length > 0) to[i - inner].largest = kInf<Real>;
    if (i / inner % length < length - 1) to[i + inner].largest = kInf<Real>;
  }
  return to;
}

template <class Real>
void ResizeLinear(Call<Real>& call) {
  const Arithmetic<Real>& arithmetic = call.arithmetic;
  std::vector<Blend<Real>> blends;
  for (const Interval<Real>& x : call.x().values) {
    blends.push_back(x.IsFinite() ? Blend{x, x.Magnitude()} : Blend<Real>{{0, 0}, kInf<Real>});
  }
  const Ints strides = StridesOf(call.x().shape);
  const Real largest_safe = arithmetic.max / 2;
  int axes = 0;
  for (size_t a = 0; a < strides.size(); ++a) {
    const ResizedAxis axis(call.x().shape, call.attributes, a);
    if (axis.IsKept()) {
      if (call.accuracy.unspecified_nan) {
        blends = SpreadNonFinite(blends, axis.n, strides[a], largest_safe);
      }
      continue;
    }
    blends = Interpolate(blends, axis, strides[a], arithmetic.u);
    ++axes;
  }
  // On each axis, a + t * (b - a) makes two roundings of up to twice the largest element and one of
  // up to once. A single weighted sum of the 2^axes corners makes two on each axis, and its own.
  const int64_t roundings = std::max(5 * axes, 2 * axes + (1 << axes) - 1);
  std::ranges::transform(blends, call.y().values.begin(), [&](const Blend<Real>& blend) {
    if (blend.largest > largest_safe) return Interval<Real>::Anything(call.dtype);
    if (blend.largest == 0) return blend.exact;
    return blend.exact.Widened(arithmetic.Gamma(roundings) * blend.largest +
                               static_cast<Real>(roundings) * arithmetic.underflow);
  });
}

}  // namespace

std::span<const Kernel> ResizeKernels() {
  static constexpr auto kKernels = std::to_array<Kernel>({
      {Op::kResizeNearest, ResizeNearest, ResizeNearest},
      {Op::kResizeLinear, ResizeLinear, ResizeLinear},
  });
  return kKernels;
}

}  // namespace lockstep::reference
