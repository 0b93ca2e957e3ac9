// Operators that sum, against MPFR. Each is held to the textbook bound for its number of roundings.
#include "generators/random/random.h"
#include "tests/reference/encloses.h"

namespace lockstep {
namespace {

using enum Attr;

// Every index of a shape, in row-major order.
auto Grid(auto... lengths) {
  return std::views::cartesian_product(std::views::iota(0, lengths)...);
}

struct PreciseSum {
  void Add(const Precise& term) {
    total = total + term;
    magnitude += std::abs(term.ToScalar());
  }

  Precise total;
  Scalar magnitude = 0;
};

class Sums : public testing::TestWithParam<DType> {
 protected:
  // Of both signs, and never whole numbers or zero, which would make some roundings exact.
  Bounds Draw(const Shape& shape, double scale = 1) {
    Scalars values(ElementCount(shape));
    for (Scalar& value : values) {
      value = scale * (0.01 + 0.98 * random.Fraction());
      if (random.Chance(0.5)) value = -value;
    }
    return Points(GetParam(), shape, values);
  }

  static Precise At(const Bounds& points, int64_t index) { return points.At(index).lo; }

  const Scalar u = WorkingFormat(GetParam()).unit_roundoff;
  Random random{1, 0};
};

TEST_P(Sums, SumMeanAndProduct) {
  for (int64_t n : {1, 2, 3, 17, 1000}) {
    const Bounds x = Draw({n, 4});
    const auto reduce = [&](Op op) { return Apply(op, {x}, {{kAxes, Ints{0}}}); };
    for (int64_t column = 0; column < 4; ++column) {
      PreciseSum sum;
      Precise product = 1;
      for (int64_t row = 0; row < n; ++row) {
        sum.Add(At(x, row * 4 + column));
        product = product * At(x, row * 4 + column);
      }
      const Scalar error = (n - 1) * u * sum.magnitude;
      EXPECT_TRUE(Encloses(reduce(Op::kReduceSum), column, sum.total, error, error)) << n;
      const Scalar of_mean = (error + 2 * u * std::abs(sum.total.ToScalar())) / n;
      EXPECT_TRUE(Encloses(reduce(Op::kReduceMean), column, sum.total / n, of_mean, of_mean)) << n;
      const Scalar rounding = u * std::abs(product.ToScalar());
      EXPECT_TRUE(Encloses(reduce(Op::kReduceProd), column, product, (n - 1) * rounding,
                           n * (rounding + WorkingFormat(GetParam()).min_subnormal)))
          << n;
    }
  }
}

TEST_P(Sums, MatMulWithBroadcastBatches) {
  for (int64_t depth : {1, 5, 300}) {
    const Bounds a = Draw({2, 1, 3, depth});
    const Bounds b = Draw({2, depth, 4});
    const Bounds y = Apply(Op::kMatMul, {a, b});
    int64_t index = 0;
    for (const auto [i, j, row, column] : Grid(2, 2, 3, 4)) {
      PreciseSum sum;
      for (int64_t k = 0; k < depth; ++k) {
        sum.Add(At(a, (i * 3 + row) * depth + k) * At(b, (j * depth + k) * 4 + column));
      }
      const Scalar error = depth * u * sum.magnitude;
      ASSERT_TRUE(Encloses(y, index++, sum.total, error, error)) << depth;
    }
  }
}

TEST_P(Sums, GroupedDilatedStridedAndPaddedConv) {
  const Bounds x = Draw({2, 6, 7, 5});
  const Bounds weights = Draw({4, 3, 3, 2});
  const Bounds bias = Draw({4});
  const Bounds y = Apply(
      Op::kConv, {x, weights, bias},
      {{kGroups, 2}, {kStrides, Ints{1, 2}}, {kDilations, Ints{2, 1}}, {kPads, Ints{1, 0, 2, 1}}});
  ASSERT_EQ(y.type().shape, (Shape{2, 4, 6, 3}));
  int64_t index = 0;
  for (const auto [image, filter, top, left] : Grid(2, 4, 6, 3)) {
    PreciseSum sum;
    sum.Add(At(bias, filter));
    for (const auto [channel, i, j] : Grid(3, 3, 2)) {
      const int row = top - 1 + 2 * i;
      const int column = 2 * left + j;
      if (row < 0 || row >= 7 || column >= 5) continue;
      sum.Add(At(x, ((image * 6 + filter / 2 * 3 + channel) * 7 + row) * 5 + column) *
              At(weights, ((filter * 3 + channel) * 3 + i) * 2 + j));
    }
    const Scalar error = (3 * 3 * 2 + 1) * u * sum.magnitude;
    ASSERT_TRUE(Encloses(y, index++, sum.total, error, error));
  }
}

TEST_P(Sums, ConvOfMorePositionsThanOneStrip) {
  const Bounds x = Draw({2, 1, 300});
  const Bounds weights = Draw({2, 1, 100});
  const Bounds y = Apply(Op::kConv, {x, weights});
  int64_t index = 0;
  for (const auto [image, filter, left] : Grid(2, 2, 201)) {
    PreciseSum sum;
    for (int tap = 0; tap < 100; ++tap) {
      sum.Add(At(x, image * 300 + left + tap) * At(weights, filter * 100 + tap));
    }
    const Scalar error = 100 * u * sum.magnitude;
    ASSERT_TRUE(Encloses(y, index++, sum.total, error, error));
  }
}

TEST_P(Sums, SoftmaxAndItsLogarithm) {
  const Scalar function = 2 * u * SpecOf(Op::kSoftmax).ulps;
  for (const auto& [n, scale] : {std::pair(1, 1), {2, 1}, {9, 30}, {200, 4}}) {
    const Bounds x = Draw({n, 2}, scale);
    const Bounds shares = Apply(Op::kSoftmax, {x}, {{kAxis, 0}});
    const Bounds logarithms = Apply(Op::kLogSoftmax, {x}, {{kAxis, 0}});
    const Scalar of_sum = function + u * (n + std::log(n));
    for (int column = 0; column < 2; ++column) {
      Precise total;
      Scalar max = -kInfinity;
      for (int i = column; i < 2 * n; i += 2) {
        total = total + At(x, i).Apply(mpfr_exp);
        max = std::max(max, x.At(i).lo);
      }
      for (int i = column; i < 2 * n; i += 2) {
        const Precise share = At(x, i).Apply(mpfr_exp) / total;
        const Scalar error = share.ToScalar() * (of_sum + function + u * (max - x.At(i).lo + 2));
        ASSERT_TRUE(Encloses(shares, i, share, error, error)) << n;
        const Precise logarithm = share.Apply(mpfr_log);
        const Scalar of_logarithm = of_sum - logarithm.ToScalar() * (function + 2 * u);
        ASSERT_TRUE(Encloses(logarithms, i, logarithm, of_logarithm, of_logarithm)) << n;
      }
    }
  }
}

TEST_P(Sums, LayerNorm) {
  constexpr double kSmall = 1e-3;
  for (int64_t columns : {2, 5, 100}) {
    const int64_t n = 3 * columns;
    const Bounds x = Draw({2, 3, columns});
    const Bounds scale = Draw({3, columns});
    const Bounds bias = Draw({3, columns});
    const Bounds y = Apply(Op::kLayerNorm, {x, scale, bias}, {{kAxis, 1}, {kEpsilon, kSmall}});
    for (int64_t start : {int64_t{0}, n}) {
      PreciseSum mean;
      Precise mean_square;
      for (int64_t i = start; i < start + n; ++i) {
        mean.Add(At(x, i) / n);
        mean_square = mean_square + At(x, i) * At(x, i) / n;
      }
      const Precise variance = mean_square - mean.total * mean.total;
      const Precise deviation = (variance + kSmall).Apply(mpfr_sqrt);
      const Scalar condition = std::sqrt((mean_square / variance).ToScalar());
      for (int64_t i = 0; i < n; ++i) {
        const Precise scaled = (At(x, start + i) - mean.total) / deviation * At(scale, i);
        const Scalar gain = std::abs((At(scale, i) / deviation).ToScalar());
        const Scalar of_mean = gain * n * u * mean.magnitude;
        const Scalar of_centring =
            gain * u * (2 * std::abs(x.At(start + i).lo) + 3 * mean.magnitude);
        const Scalar of_factors = std::abs(scaled.ToScalar()) * u * ((n + 3) * condition / 2 + 5);
        ASSERT_TRUE(Encloses(y, start + i, scaled + At(bias, i), of_mean,
                             of_mean + of_centring + of_factors))
            << n;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Sums, testing::ValuesIn(kFloats.Members()),
                         [](const auto& info) { return std::string(ToString(info.param)); });

}  // namespace
}  // namespace lockstep
