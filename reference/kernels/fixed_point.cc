// TFLite's integer requantisation, bit for bit. Each step is monotone, so an interval's ends give
// the result's.
#include <algorithm>
#include <array>
#include <cmath>

#include "reference/intervals/offsets.h"
#include "reference/kernels/quantization.h"

namespace lockstep::reference {
namespace {

// floor(x / 2^bits + 1/2)
Int128 HalfUp(Int128 x, int bits) {
  return bits <= 0 ? x << -bits : (x + (Int128{1} << (bits - 1))) >> bits;
}

Int128 HalfAway(Int128 x, int bits) { return x < 0 ? -HalfUp(-x, bits) : HalfUp(x, bits); }

// A real factor as mantissa * 2^(exponent - 31).
class Multiplier {
 public:
  enum class Method : uint8_t { kRoundTwice, kRoundOnce, kShortMantissa };

  Multiplier(double factor, Method method) : method_(method) {
    mantissa_ = std::llround(std::ldexp(std::frexp(factor, &exponent_), 31));
    if (mantissa_ == int64_t{1} << 31) {
      mantissa_ /= 2;
      ++exponent_;
    }
    if (exponent_ < -31) mantissa_ = exponent_ = 0;
    // Long before this, everything but 0 saturates.
    exponent_ = std::min(exponent_, 40);
  }

  Interval<double> operator()(const Interval<double>& x) const {
    return {Apply(x.lo), Apply(x.hi)};
  }

 private:
  double Apply(double whole) const {
    const Int128 x = static_cast<int64_t>(whole);
    if (method_ == Method::kShortMantissa) {
      const Int128 mantissa = std::min<Int128>(HalfUp(mantissa_, 16), 32767);
      return static_cast<double>(HalfUp(x * mantissa, 15 - exponent_));
    }
    if (method_ == Method::kRoundOnce)
      return static_cast<double>(HalfUp(x * mantissa_, 31 - exponent_));
    const Int128 high = HalfUp(x * mantissa_, 31 - std::max(exponent_, 0));
    return static_cast<double>(HalfAway(high, std::max(-exponent_, 0)));
  }

  Method method_;
  int64_t mantissa_;
  int exponent_ = 0;
};

Multiplier::Method MethodOf(const Call<double>& call) {
  return call.accuracy.requantization == Requantization::kDoubleRounding
             ? Multiplier::Method::kRoundTwice
             : Multiplier::Method::kRoundOnce;
}

double ScaleOf(const Call<double>& call, size_t operand) {
  return call.operands[operand].quantization->scales[0];
}

double ResultScale(const Call<double>& call) {
  return call.attributes.ResultQuantization()->scales[0];
}

Intervals<double> Multiplied(Intervals<double> values, double factor, const Call<double>& call) {
  std::ranges::transform(values, values.begin(), Multiplier(factor, MethodOf(call)));
  return values;
}

// The operator on q - zero_point, in integers that do not wrap.
Intervals<double> Accumulated(Op op, const Call<double>& call) {
  std::vector<Intervals<double>> centred;
  centred.reserve(call.operands.size());
  for (const auto& operand : call.operands) centred.push_back(Centred(operand));
  // A larger bias is as far out of range, and could not be added exactly.
  for (Interval<double>& bias :
       centred.size() == 3 ? std::span(centred[2]) : std::span<Interval<double>>()) {
    bias = {std::clamp(bias.lo, -0x1p52, 0x1p52), std::clamp(bias.hi, -0x1p52, 0x1p52)};
  }
  return RunInstead(op, call, DType::kI64, centred);
}

// Both operands are first brought to one scale, with room for a fraction.
Intervals<double> AddedSteps(Op op, const Call<double>& call) {
  const double room = BitsOf(call.dtype) == 8 ? 0x1p20 : 0x1p15;
  const double common = 2 * std::max(ScaleOf(call, 0), ScaleOf(call, 1));
  std::array<Intervals<double>, 2> aligned;
  for (size_t i = 0; i < aligned.size(); ++i) {
    Intervals<double> shifted = Centred(call.operands[i]);
    for (Interval<double>& x : shifted) x = {x.lo * room, x.hi * room};
    aligned[i] = Multiplied(std::move(shifted), ScaleOf(call, i) / common, call);
  }
  return Multiplied(RunInstead(op, call, DType::kI64, aligned), common / (room * ResultScale(call)),
                    call);
}

Intervals<double> WeightedSteps(Op op, const Call<double>& call) {
  const bool wide = BitsOf(call.dtype) == 16;
  const Quantization& weights = *call.operands[1].quantization;
  const bool product_in_f32 = !weights.axis && (op == Op::kMatMul || call.dtype == DType::kU8);
  std::vector<Multiplier> multipliers;
  for (double scale : weights.scales) {
    const double product = ScaleOf(call, 0) * scale;
    multipliers.emplace_back(
        (product_in_f32 ? RoundToFloat(product, DType::kF32) : product) / ResultScale(call),
        wide ? Multiplier::Method::kShortMantissa : MethodOf(call));
  }
  const double limit = wide ? 0x1p47 : 0x1p31;
  const int64_t run = op == Op::kMatMul ? 1 : StridesOf(call.results[0].shape)[1];
  Intervals<double> sums = Accumulated(op, call);
  for (size_t i = 0; i < sums.size(); ++i) {
    sums[i] = sums[i].Within({-limit, limit - 1})
                  ? multipliers[i / run % multipliers.size()](sums[i])
                  : Interval<double>{-kInf<double>, kInf<double>};
  }
  return sums;
}

}  // namespace

Intervals<double> FixedPointSteps(Op op, const Call<double>& call) {
  const double ratio = ScaleOf(call, 0) / ResultScale(call);
  if (op == Op::kRequantize) return Multiplied(Centred(call.x()), ratio, call);
  if (op == Op::kAdd || op == Op::kSub) return AddedSteps(op, call);
  if (op != Op::kMul) return WeightedSteps(op, call);
  return Multiplied(Accumulated(op, call), ScaleOf(call, 0) * ScaleOf(call, 1) / ResultScale(call),
                    call);
}

}  // namespace lockstep::reference
