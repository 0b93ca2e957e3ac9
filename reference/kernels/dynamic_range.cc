// A dynamic-range kernel rounds each row of its data (each image, for a convolution) to the nearest
// of 8-bit steps that it fits to that row. It multiplies and adds integers, and scales each sum.
//
// Let M be the row's largest magnitude. A symmetric step is M / 127. An asymmetric one is at most
// 2M / 255, which is less, and rounding its zero point leaves both ends of the row within half a
// step of the range. Either way zero is one of the steps, so an element x moves by at most
// min(|x|, M / 254) and keeps its sign. That also holds for a kernel that fits its steps to a part
// of the row, and for one that does not round at all.
//
// The result is then the float product of those intervals with the dequantised weights.
#include "reference/kernels/dynamic_range.h"

#include <algorithm>
#include <ranges>

#include "reference/intervals/offsets.h"
#include "reference/kernels/quantization.h"

namespace lockstep::reference {
namespace {

// An element's place among the steps is computed in f32, in up to four roundings of numbers below
// 256. That is 2^-14 of a step, and the same again for the zero point. Scaling the sum takes five
// more roundings, each under 127u steps for each term. Together they stay under 2^-11 of a step, or
// this share of half a step.
constexpr double kRoundingShare = 0x1p-10;

// If M is below 2^-118, the step is subnormal or its reciprocal overflows. An element may then land
// on any step, which is less than 4M away.
constexpr double kErrorOfTinyRow = 0x1p-116;

// The largest product of a rounded element, less its zero point, and a stored weight.
constexpr double kLargestTerm = 255 * 128;

double LargestMagnitude(std::span<const Interval<double>> row) {
  double largest = 0;
  for (const Interval<double>& x : row) {
    largest = std::max(largest, x.IsFinite() ? x.Magnitude() : kInf<double>);
  }
  return largest;
}

// Where an element that lies in x may be after rounding.
Interval<double> AfterRounding(const Interval<double>& x, double largest) {
  if (largest == 0) return x;
  const auto highest = [&](double end) {
    const double moved = end + std::min(std::abs(end), largest / 254) * (1 + kRoundingShare);
    return end < 0 ? std::min(moved, 0.0) : moved;
  };
  return Interval<double>{-highest(-x.lo), highest(x.hi)}.Widened(kErrorOfTinyRow);
}

// For each row or image of the result, the one of the data that it comes from.
Ints SourceRows(Op op, const Shape& x, const Shape& y) {
  if (op != Op::kMatMul) return Steps(0, y.front(), 1);
  return BroadcastOffsets(std::span(x).first(x.size() - 1), std::span(y).first(y.size() - 1));
}

}  // namespace

void DynamicRangeProduct(Op op, Call<double>& call) {
  const Call<double>::Operand& x = call.x();
  const Call<double>::Operand& weights = call.operands[1];
  const auto after_first_axis = [](const Shape& shape) {
    return ElementCount(std::span(shape).subspan(1));
  };
  const int64_t length = op == Op::kMatMul ? x.shape.back() : after_first_axis(x.shape);
  const auto terms =
      static_cast<double>(op == Op::kMatMul ? length : after_first_axis(weights.shape));
  // The integer sum, the step and the weights' scale are multiplied in any order. No step fits a
  // row that is not finite, or so large that one of those products may overflow.
  const double largest_scale = std::ranges::max(weights.quantization->scales);
  const double limit = call.arithmetic.max /
                       (std::max(terms, 1.0) * kLargestTerm / 127 * std::max(largest_scale, 1.0));

  std::vector<Intervals<double>> floats = {{}, Dequantized(weights, call.arithmetic)};
  if (call.operands.size() == 3) floats.emplace_back(std::from_range, call.operands[2].values);
  // Without any errors, the data is not rounded either.
  const bool rounds = call.arithmetic.u > 0 && length > 0;
  if (!rounds) {
    floats[0].assign_range(x.values);
    call.y().values = RunInstead(op, call, DType::kF32, floats);
    return;
  }

  std::vector<double> largest;
  for (const auto row : x.values | std::views::chunk(length)) {
    largest.push_back(LargestMagnitude(row));
    for (const Interval<double>& element : row) {
      floats[0].push_back(largest.back() > limit ? Interval<double>::Of(0)
                                                 : AfterRounding(element, largest.back()));
    }
  }
  Intervals<double>& y = call.y().values = RunInstead(op, call, DType::kF32, floats);

  // The product of the step and the weights' scale may underflow before it meets the integer sum.
  const double underflow = terms * kLargestTerm * call.arithmetic.underflow;
  const Ints sources = SourceRows(op, x.shape, call.y().shape);
  const size_t run = y.size() / sources.size();
  for (size_t i = 0; i < y.size(); ++i) {
    const double size = largest[sources[i / run]];
    if (size > 0)
      y[i] = size > limit ? Interval<double>::Anything(DType::kF32) : y[i].Widened(underflow);
  }
}

}  // namespace lockstep::reference
