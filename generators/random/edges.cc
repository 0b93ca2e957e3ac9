#include "generators/random/edges.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "specs/types/scalars.h"

namespace lockstep {
namespace {

std::vector<Scalar> FloatEdges(DType dtype) {
  std::vector<Scalar> edges(std::from_range, SpecialFloats(dtype));
  for (int exponent : kEdgeExponents) edges.append_range(FloatsAround(exponent, dtype));
  for (size_t i = 0, count = edges.size(); i < count; ++i) edges.push_back(-edges[i]);
  return edges;
}

std::vector<Scalar> IntegerEdges(DType dtype) {
  std::vector<Int128> centres = {0, 2, -2, 5, LowestInteger(dtype), HighestInteger(dtype)};
  for (int exponent : kEdgeExponents)
    centres.append_range(std::array{Int128{1} << exponent, -(Int128{1} << exponent)});
  std::vector<Scalar> edges;
  for (Int128 centre : centres) {
    for (Int128 value : {centre - 1, centre, centre + 1})
      edges.push_back(WrapTo<Scalar>(static_cast<uint64_t>(value), dtype));
  }
  std::ranges::sort(edges);
  edges.erase(std::ranges::unique(edges).begin(), edges.end());
  return edges;
}

Tensor EveryValue(TensorType type) {
  const int bits = type.dtype == DType::kBool ? 1 : BitsOf(type.dtype);
  type.shape = {int64_t{1} << bits};
  Tensor tensor(type);
  if (bits == 16) {
    std::ranges::iota(tensor.As<uint16_t>(), uint16_t{0});
  } else {
    const int width = BitsOf(type.dtype);
    for (int code = 0; code < 1 << bits; ++code) {
      tensor.bytes()[code * width / 8] |= static_cast<std::byte>(code << (code * width % 8));
    }
  }
  return tensor;
}

}  // namespace

std::array<double, 6> FloatsAround(int exponent, DType dtype) {
  const double power = std::ldexp(1.0, exponent);
  const double u = FormatOf(dtype).unit_roundoff;
  return {power - 1, power - 0.5, power, power + 1, power - power * u, power + power * 2 * u};
}

std::array<double, 24> SpecialFloats(DType dtype) {
  const auto [u, min_subnormal, min_normal, max] = FormatOf(dtype);
  using std::numbers::pi;
  // clang-format off
  return {0, 0, 1, HUGE_VAL, HUGE_VAL, std::nan(""), std::nan(""),
          max, min_normal, min_normal / 2, min_subnormal,
          1 - u, 1 + 2 * u, 0.5 - u / 2, 0.5, 2.5,
          65504, 65520, 11.09, 88.7, 103.9, 709.7, pi, pi / 2};
  // clang-format on
}

Tensor TellingValues(TensorType type, int most_bits) {
  if (BitsOf(type.dtype) <= most_bits) return EveryValue(std::move(type));
  const std::vector<Scalar> edges =
      HasFloatScalars(type.dtype) ? FloatEdges(type.dtype) : IntegerEdges(type.dtype);
  type.shape = {std::ssize(edges) / ScalarsPerElement(type.dtype)};
  return MakeTensor(std::move(type), edges);
}

}  // namespace lockstep
