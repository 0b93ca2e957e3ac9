#include "harness/diff/numbers/numbers.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "reference/converters/common/constants.h"
#include "specs/types/scalars.h"

namespace lockstep::diff {
namespace {

constexpr int64_t kSampleSize = 256;
// All the orders of four equal axes.
constexpr size_t kMostLayouts = 24;

Shape ScalarShape(const TensorType& type) {
  Shape shape = type.shape;
  shape.push_back(ScalarsPerElement(type.dtype));
  std::erase(shape, 1);
  return shape;
}

int64_t PlaceOf(const Layout& layout, int64_t index) {
  if (layout.sizes.empty()) return index;
  int64_t place = 0;
  for (size_t axis = layout.sizes.size(); axis-- > 0; index /= layout.sizes[axis]) {
    place += index % layout.sizes[axis] * layout.strides[axis];
  }
  return place;
}

bool StartsAtZero(const TensorType& type) {
  return type.quantization && type.quantization->zero_points.front() == LowestInteger(type.dtype);
}

double Sign(Random& random) { return (random.Bits() & 1) != 0 ? 1 : -1; }

}  // namespace

std::vector<Layout> LayoutsBetween(const TensorType& first, const TensorType& second) {
  if (first.scalar_count() != second.scalar_count()) return {};
  const Shape from = ScalarShape(first);
  const Shape to = ScalarShape(second);
  std::vector<Layout> layouts;
  if (from == to) layouts.emplace_back();
  if (first.scalar_count() > 0 && std::ranges::is_permutation(from, to)) {
    // Axis k of the second is axis order[k] of the first.
    Ints order(from.size());
    std::ranges::iota(order, 0);
    while (std::ranges::next_permutation(order).found && layouts.size() < kMostLayouts) {
      if (!std::ranges::equal(order, to, {}, [&](int64_t axis) { return from[axis]; })) continue;
      Layout& layout = layouts.emplace_back(from, Ints(from.size()));
      for (size_t k = 0; k < to.size(); ++k) {
        layout.strides[order[k]] = ElementCount(std::span(to).subspan(k + 1));
      }
    }
  }
  if (from != to) layouts.emplace_back();
  return layouts;
}

Layout Inverse(const Layout& layout) {
  Layout inverse = layout;
  for (size_t axis = 0; axis < layout.sizes.size(); ++axis) {
    const auto place = std::ranges::count_if(
        layout.strides, [&](int64_t stride) { return stride > layout.strides[axis]; });
    inverse.sizes[place] = layout.sizes[axis];
    inverse.strides[place] = ElementCount(std::span(layout.sizes).subspan(axis + 1));
  }
  return inverse;
}

Numbers NumbersOf(const Tensor& tensor, const Layout& layout) {
  Numbers stored = RealsOf(tensor);
  if (layout.sizes.empty()) return stored;
  Numbers ordered(stored.size());
  const int64_t row = layout.sizes.back();
  const int64_t stride = layout.strides.back();
  for (int64_t start = 0; start < std::ssize(stored); start += row) {
    const double* from = &stored[PlaceOf(layout, start)];
    for (int64_t i = 0; i < row; ++i) ordered[start + i] = from[i * stride];
  }
  return ordered;
}

Numbers SampleOf(const Tensor& tensor, const Layout& layout) {
  const int64_t count = tensor.type().scalar_count();
  if (count <= kSampleSize) return NumbersOf(tensor, layout);
  const Numbers all = tensor.dtype() == DType::kF32 ? Numbers() : RealsOf(tensor);
  Random random(0, count);
  Numbers sample(kSampleSize);
  for (double& number : sample) {
    const int64_t place = PlaceOf(layout, random.Below(count));
    number = all.empty() ? tensor.As<float>()[place] : all[place];
  }
  return sample;
}

Tensor Converted(const Tensor& tensor, const Layout& layout, const TensorType& type) {
  if (!layout.sizes.empty() || tensor.type().WithShape(type.shape) != type) {
    return TensorOfReals(type, NumbersOf(tensor, layout)).Shared();
  }
  return tensor.type() == type ? tensor : Tensor(type, tensor.bytes()).Shared();
}

double Distance::Db() const {
  if (error == 0) return kMostDb;
  // However small a difference is beside the largest numbers, it stays apart from none.
  constexpr double kMostInexactDb = 360;
  return std::clamp(20 * (std::log10(signal) - std::log10(error)), -kMostDb, kMostInexactDb);
}

Distance Between(std::span<const double> expected, std::span<const double> got) {
  // The square of a double may not fit in one.
  long double signal = 0;
  long double error = 0;
  double largest = 0;
  Distance distance;
  for (size_t i = 0; i < expected.size(); ++i) {
    const double x = expected[i];
    double difference = std::abs(got[i] - x);
    if (std::isfinite(x)) signal += static_cast<long double>(x) * x;
    if (std::isnan(difference)) {
      difference = IsSameScalar(x, got[i]) ? 0 : HUGE_VAL;
    }
    error += static_cast<long double>(difference) * difference;
    if (difference > largest) {
      largest = difference;
      distance.worst = i;
    }
  }
  const auto count = static_cast<long double>(std::max<size_t>(expected.size(), 1));
  distance.signal = static_cast<double>(std::sqrt(signal / count));
  distance.error = static_cast<double>(std::sqrt(error / count));
  return distance;
}

Fit FitOf(std::span<const double> expected, std::span<const double> got) {
  const auto dot = [](std::span<const double> a, std::span<const double> b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  };
  const double factor = dot(expected, got) / dot(expected, expected);
  const double cosine = factor * std::sqrt(dot(expected, expected) / dot(got, got));
  return std::isfinite(cosine) ? Fit{factor, cosine} : Fit();
}

void Scale(std::span<double> numbers, std::span<const double> factors) {
  const size_t run = numbers.size() / std::max<size_t>(factors.size(), 1);
  for (size_t i = 0; i < numbers.size(); ++i) numbers[i] *= factors[i / run];
}

double Lowest(std::span<const double> numbers) {
  return std::accumulate(numbers.begin(), numbers.end(), HUGE_VAL,
                         [](double a, double b) { return b < a ? b : a; });
}

bool Varies(std::span<const double> numbers) {
  return std::ranges::adjacent_find(numbers, std::islessgreater<double, double>) != numbers.end();
}

int64_t Clamp(std::span<double> numbers, double low, double high, double slack) {
  int64_t outside = 0;
  for (double& number : numbers) {
    outside += number < low - slack || number > high + slack ? 1 : 0;
    number = std::clamp(number, low, high);
  }
  return outside;
}

int64_t CountAtLimits(const Tensor& tensor) {
  const Numbers stored = ReadScalars<double>(tensor);
  const auto at = [&](auto limit) {
    return std::ranges::count(stored, static_cast<double>(limit));
  };
  return at(HighestInteger(tensor.dtype())) +
         (StartsAtZero(tensor.type()) ? 0 : at(LowestInteger(tensor.dtype())));
}

std::array<uint64_t, 3> Fingerprint(const Tensor& tensor) {
  const Numbers stored = ReadScalars<double>(
      kHalves.contains(tensor.dtype()) ? Tensor({DType::kU16, tensor.shape()}, tensor.bytes())
                                       : tensor);
  const double lowest = Lowest(stored);
  std::array<uint64_t, 3> sums = {stored.size()};
  for (double number : stored) {
    const auto above = static_cast<uint64_t>(number - lowest);
    sums[1] += above;
    sums[2] += above * above;
  }
  return sums;
}

Tensor Dithered(const Tensor& tensor, Random& random, double from_limit) {
  const TensorType& type = tensor.type();
  Numbers numbers = ReadScalars<double>(tensor);
  if (kHalves.contains(type.dtype)) {
    const FloatFormat format = FormatOf(type.dtype);
    for (double& x : numbers) {
      if (x == 0 || !std::isless(std::abs(x), format.max)) continue;
      const double step = std::ldexp(2 * format.unit_roundoff, std::ilogb(x));
      x += Sign(random) * std::max(step, format.min_subnormal);
    }
    return MakeTensor(type, numbers);
  }
  const auto lowest = static_cast<double>(LowestInteger(type.dtype));
  const auto highest = static_cast<double>(HighestInteger(type.dtype));
  const bool starts_at_zero = StartsAtZero(type);
  for (double& q : numbers) {
    if (q == highest) {
      q -= from_limit;
    } else if (q == lowest) {
      q += starts_at_zero ? 1 : from_limit;
    } else {
      q += Sign(random);
    }
  }
  return MakeTensor(type, numbers);
}

Tensor DitheredInRows(const Tensor& tensor, Random& random, int64_t row, double share) {
  Numbers numbers = ReadScalars<double>(tensor);
  for (size_t start = 0; start < numbers.size(); start += row) {
    const std::span<double> part = std::span(numbers).subspan(start, row);
    double largest = 0;
    for (double x : part) largest = std::fmax(largest, std::abs(x));
    for (double& x : part) x += Sign(random) * largest * share;
  }
  return MakeTensor(tensor.type(), numbers);
}

}  // namespace lockstep::diff
