// The loops over the elements of two tensors that hold the same numbers in other layouts or dtypes.
#pragma once

#include <array>
#include <compare>
#include <span>
#include <vector>

#include "generators/random/random.h"
#include "specs/types/tensor.h"

namespace lockstep::diff {

// Real numbers: a quantised tensor's are scale * (q - zero point).
using Numbers = std::vector<double>;

// Where the scalars of one tensor are in another: the first one's sizes, each with its stride in
// the second. Empty if they are in the same order.
struct Layout {
  Shape sizes;
  Ints strides;

  auto operator<=>(const Layout&) const = default;
};

// The reshapes and transposes that could turn one into the other, the likeliest first.
std::vector<Layout> LayoutsBetween(const TensorType& first, const TensorType& second);

// Where the scalars of the second are in the first.
Layout Inverse(const Layout& layout);

// The tensor's numbers, in the order of the layout's first tensor.
Numbers NumbersOf(const Tensor& tensor, const Layout& layout = {});
// A few hundred of those, at places that depend only on how many there are.
Numbers SampleOf(const Tensor& tensor, const Layout& layout = {});
// The tensor as the layout's first one, which has this type.
Tensor Converted(const Tensor& tensor, const Layout& layout, const TensorType& type);

// Where both have the same infinity, or both NaN, there is no signal and no error. Any other number
// that is not finite makes the error infinite.
struct Distance {
  // Root mean squares: of the expected numbers, and of the differences.
  double signal = 0;
  double error = 0;
  // The position of the largest difference.
  size_t worst = 0;

  // 20 log10(signal / error), within +-kMostDb.
  double Db() const;
  static constexpr double kMostDb = 400;
};
Distance Between(std::span<const double> expected, std::span<const double> got);

// The factor by which `expected` comes nearest to `got`, and the cosine of their angle.
struct Fit {
  double factor = 0;
  double cosine = 0;
};
Fit FitOf(std::span<const double> expected, std::span<const double> got);
void Scale(std::span<double> numbers, std::span<const double> factors);

double Lowest(std::span<const double> numbers);
bool Varies(std::span<const double> numbers);
// Returns how many were more than `slack` outside.
int64_t Clamp(std::span<double> numbers, double low, double high, double slack);

// The integers at a limit of their dtype, unless that stands for 0.
int64_t CountAtLimits(const Tensor& tensor);

// Of a tensor of narrow integers or floats: the same for any order of its elements, and for
// integers that differ only in their zero point.
std::array<uint64_t, 3> Fingerprint(const Tensor& tensor);

// Moves each stored number of an integer or 16-bit float tensor to a neighbour. One at a limit of
// its dtype moves inward: by `from_limit` steps, unless it stands for 0.
Tensor Dithered(const Tensor& tensor, Random& random, double from_limit = 1);
// Moves each float by the largest magnitude of its row, times `share`.
Tensor DitheredInRows(const Tensor& tensor, Random& random, int64_t row, double share);

}  // namespace lockstep::diff
