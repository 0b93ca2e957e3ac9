#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <numeric>
#include <random>
#include <ranges>

#include "tests/reference/apply.h"

namespace lockstep {
namespace {

constexpr int kTile = 8;
using Line = std::vector<float>;
using Matrix = std::vector<Line>;
using Points7 = std::array<float, kTile - 1>;

const Contract kTiles = {{{Relaxation::Kind::kLargeWinograd, {Op::kConv}, {DType::kF32}, 1}}};

// left * right^T, in f32.
Matrix TimesTransposed(const Matrix& left, const Matrix& right) {
  Matrix product;
  for (const Line& a : left) {
    Line& row = product.emplace_back();
    for (const Line& b : right)
      row.push_back(std::inner_product(a.begin(), a.end(), b.begin(), 0.0F));
  }
  return product;
}

Matrix Transformed(const Matrix& transform, const Matrix& x) {
  return TimesTransposed(transform, TimesTransposed(transform, x));
}

// The coefficients, from the constant one on, of the polynomial that is 0 at the points but one.
Line Vanishing(const Points7& points, size_t except) {
  Line coefficients(kTile);
  coefficients[0] = 1;
  for (size_t p = 0; p < points.size(); ++p) {
    for (int k = kTile - 1; p != except && k >= 0; --k) {
      coefficients[k] = (k > 0 ? coefficients[k - 1] : 0) - points[p] * coefficients[k];
    }
  }
  return coefficients;
}

// One tile of one channel, by Toom and Cook's method.
Matrix Winograd(const Points7& points, const Matrix& tile, const Matrix& filter) {
  const size_t taps = filter.size();
  Matrix of_data;
  Matrix of_filter(kTile, Line(taps));
  Matrix of_result(kTile - taps + 1, Line(kTile));
  for (size_t p = 0; p < kTile; ++p) of_data.push_back(Vanishing(points, p));
  for (size_t p = 0; p < points.size(); ++p) {
    const auto power = [&](size_t k) { return std::pow(points[p], static_cast<float>(k)); };
    float at_point = 0;
    for (size_t k = 0; k < kTile; ++k) at_point += of_data[p][k] * power(k);
    for (size_t k = 0; k < taps; ++k) of_filter[p][k] = power(k) / at_point;
    for (size_t k = 0; k < of_result.size(); ++k) of_result[k][p] = power(k);
  }
  of_filter.back().back() = of_result.back().back() = 1;
  Matrix product = Transformed(of_data, tile);
  const Matrix weights = Transformed(of_filter, filter);
  for (int i = 0; i < kTile * kTile; ++i)
    product[i / kTile][i % kTile] *= weights[i / kTile][i % kTile];
  return Transformed(of_result, product);
}

Matrix Spiky(size_t side, std::mt19937& random) {
  Matrix square(side, Line(side));
  for (float& x : square | std::views::join) {
    x = std::ldexp(static_cast<float>(random() % 2001) - 1000, random() % 16 == 0 ? 0 : -12) / 3;
  }
  return square;
}

Bounds Image(const Matrix& square) {
  return Points(DType::kF32, {1, 1, std::ssize(square), std::ssize(square)},
                {std::from_range, square | std::views::join});
}

TEST(LargeWinograd, AdmitsTilesOfEightOnEitherSetOfPoints) {
  int outside_the_strict_bounds = 0;
  for (const Points7& points :
       {Points7{0, 1, -1, 2, -2, 0.5, -0.5}, Points7{0, 0.5, -0.5, 1, -1, 1.5, -1.5}}) {
    for (int draw = 0; draw < 300; ++draw) {
      std::mt19937 random(draw);
      const Matrix tile = Spiky(kTile, random);
      const Matrix filter = Spiky(2 + draw % 6, random);
      const std::vector operands = {Image(tile), Image(filter)};
      const Bounds strict = Apply(Op::kConv, operands);
      const Bounds relaxed = Apply(Op::kConv, operands, {}, kTiles);
      const Line results(std::from_range, Winograd(points, tile, filter) | std::views::join);
      for (const auto& [i, y] : std::views::enumerate(results)) {
        ASSERT_TRUE(Admits(relaxed, y, i)) << draw;
        outside_the_strict_bounds += Admits(strict, y, i) ? 0 : 1;
      }
    }
  }
  EXPECT_GT(outside_the_strict_bounds, 0);
}

TEST(LargeWinograd, FindsALostTermBeyondTheReachOfASpike) {
  Matrix image(12, Line(12, 1));
  image[0][8] = kInf<float>;
  const Bounds y = Apply(Op::kConv, {Image(image), Image(Matrix(3, Line(3, 1)))}, {}, kTiles);
  EXPECT_TRUE(Admits(y, 9.01));
  EXPECT_FALSE(Admits(y, 8));
  EXPECT_TRUE(Admits(y, kNotANumber, 1));
}

}  // namespace
}  // namespace lockstep
