#include "reference/kernels/quantization.h"

#include <algorithm>
#include <cmath>

#include "reference/intervals/offsets.h"
#include "reference/kernels/rounding.h"

namespace lockstep::reference {
namespace {

using Range = Interval<double>;

// For each element, its index on the axis; all 0 without one.
Ints IndexOn(std::optional<int64_t> axis, const Shape& shape) {
  Ints indices(ElementCount(shape));
  if (!axis) return indices;
  const int64_t stride = StridesOf(shape)[*axis];
  for (int64_t i = 0; i < std::ssize(indices); ++i) indices[i] = i / stride % shape[*axis];
  return indices;
}

// The bias and the product of the two scales are each rounded, and then so is their product.
Intervals<double> DequantizedBias(const Call<double>& call) {
  const std::vector<float>& scales = call.operands[1].quantization->scales;
  Intervals<double> values;
  for (const Range& steps : call.operands[2].values) {
    const double scale =
        double{call.x().quantization->scales[0]} * scales[values.size() % scales.size()];
    values.push_back(call.arithmetic.WithUlps({steps.lo * scale, steps.hi * scale}, 1.5));
  }
  return values;
}

Range NearestIntegers(const Range& x, Ties ties) {
  if (ties == Ties::kEven) return {std::rint(x.lo), std::rint(x.hi)};
  if (ties == Ties::kAway) return {std::round(x.lo), std::round(x.hi)};
  return {-std::floor(0.5 - x.lo), std::floor(x.hi + 0.5)};
}

// x / scale, as whole steps.
Intervals<double> InSteps(std::span<const Range> x, const Call<double>& call) {
  const Quantization& quantization = *call.attributes.ResultQuantization();
  const Ints pairs = IndexOn(quantization.axis, call.results[0].shape);
  const Ties ties = call.attributes.Find(Attr::kTies) ? call.attributes.Chosen<Ties>(Attr::kTies)
                                                      : Ties::kUnspecified;
  Intervals<double> steps(x.size(), {-kInf<double>, kInf<double>});
  for (size_t i = 0; i < x.size(); ++i) {
    if (x[i].nan) continue;
    const double scale = quantization.scales[pairs[i]];
    // 1 / scale and the product with it are each rounded, unless the scale is a power of two.
    const bool exact = scale == std::ldexp(1, std::ilogb(scale));
    const Range quotient = {x[i].lo / scale, x[i].hi / scale};
    steps[i] = NearestIntegers(exact ? quotient : quotient.Widened(0, 2 * call.arithmetic.u), ties);
  }
  return steps;
}

void StoreSteps(const Intervals<double>& steps, Call<double>& call) {
  const Quantization& quantization = *call.attributes.ResultQuantization();
  const Ints pairs = IndexOn(quantization.axis, call.y().shape);
  const auto range = Range::Anything(call.y().dtype);
  const double slack = std::floor(call.accuracy.steps);
  for (size_t i = 0; i < steps.size(); ++i) {
    const auto zero = static_cast<double>(quantization.zero_points[pairs[i]]);
    call.y().values[i] = {std::clamp(steps[i].lo + zero - slack, range.lo, range.hi),
                          std::clamp(steps[i].hi + zero + slack, range.lo, range.hi)};
  }
}

void Quantize(Call<double>& call) { StoreSteps(InSteps(call.x().values, call), call); }

void Dequantize(Call<double>& call) {
  Intervals<double>& y = call.y().values = Dequantized(call.x(), call.arithmetic);
  if (call.arithmetic.ulps == 0) return;
  const Quantization& quantization = *call.x().quantization;
  const Ints pairs = IndexOn(quantization.axis, call.x().shape);
  for (size_t i = 0; i < y.size(); ++i) {
    const auto zero = static_cast<double>(quantization.zero_points[pairs[i]]);
    const double terms =
        (call.x().values[i].Magnitude() + std::abs(zero)) * quantization.scales[pairs[i]];
    y[i] = y[i].Widened(call.arithmetic.ulps * 2 * call.arithmetic.u * terms);
  }
}

}  // namespace

Intervals<double> Centred(const Call<double>::Operand& operand) {
  Intervals<double> values(std::from_range, operand.values);
  if (!operand.quantization) return values;
  const Ints pairs = IndexOn(operand.quantization->axis, operand.shape);
  for (size_t i = 0; i < values.size(); ++i) {
    const auto zero = static_cast<double>(operand.quantization->zero_points[pairs[i]]);
    values[i] = {values[i].lo - zero, values[i].hi - zero};
  }
  return values;
}

// An integer beyond 2^24 is rounded on its way into a float as well.
Intervals<double> Dequantized(const Call<double>::Operand& operand, const Arithmetic<double>& f32) {
  Intervals<double> values = Centred(operand);
  const Ints pairs = IndexOn(operand.quantization->axis, operand.shape);
  for (size_t i = 0; i < values.size(); ++i) {
    const double scale = operand.quantization->scales[pairs[i]];
    const Range steps =
        f32.SumsExactly(values[i].Magnitude()) ? values[i] : f32.WithUlps(values[i], 0.5);
    values[i] = {steps.lo * scale, steps.hi * scale};
  }
  IncludeRoundings<DType::kF32>(values);
  return values;
}

Intervals<double> RunInstead(Op op, const Call<double>& call, DType dtype,
                             std::span<const Intervals<double>> operands) {
  Call<double> inner = {call.attributes, dtype, call.accuracy, call.arithmetic};
  for (size_t i = 0; i < operands.size(); ++i)
    inner.operands.push_back({call.operands[i].shape, operands[i]});
  inner.results.push_back({dtype, call.results[0].shape, call.results[0].values});
  KernelFor(op).plain(inner);
  return std::move(inner.y().values);
}

Intervals<double> RealResult(Op op, const Call<double>& call) {
  if (op == Op::kQuantize) return {std::from_range, call.x().values};
  std::vector<Intervals<double>> floats;
  floats.reserve(call.operands.size());
  for (const auto& operand : call.operands) {
    floats.push_back(operand.quantization ? Dequantized(operand, call.arithmetic)
                                          : DequantizedBias(call));
  }
  if (op == Op::kRequantize) return std::move(floats[0]);
  Intervals<double> result = RunInstead(op, call, DType::kF32, floats);
  RoundResults(result, DType::kF32, call.accuracy);
  return result;
}

void Rescale(Op op, Call<double>& call) {
  const bool names_ties =
      op == Op::kRequantize && call.attributes.Chosen<Ties>(Attr::kTies) != Ties::kUnspecified;
  const bool fixed_point = call.accuracy.requantization != Requantization::kNearest &&
                           kFixedPointOps.contains(op) && !names_ties;
  StoreSteps(fixed_point ? FixedPointSteps(op, call) : InSteps(RealResult(op, call), call), call);
}

std::span<const Kernel> QuantizationKernels() {
  // None has a 64-bit dtype.
  static constexpr auto kKernels = std::to_array<Kernel>({
      {Op::kQuantize, Quantize},
      {Op::kDequantize, Dequantize},
      {Op::kRequantize, [](Call<double>& call) { Rescale(Op::kRequantize, call); }},
  });
  return kKernels;
}

}  // namespace lockstep::reference
