// BitCast, by arithmetic: the bounds are of numbers, and know nothing of their bits.
#include <cmath>

#include "runtime_under_test/converters/common/term.h"
#include "runtime_under_test/converters/onnx/call.h"

namespace lockstep::runtime::onnx_reader {
namespace {

class FloatFields {
 public:
  FloatFields(Importer& to, DType dtype)
      : to_(to),
        dtype_(dtype),
        top_((1 << kDTypeTable[dtype].exponent_bits) - 1),
        fraction_bits_(BitsOf(dtype) - 1 - kDTypeTable[dtype].exponent_bits),
        one_(std::ldexp(1, fraction_bits_)) {}

  // The bits are in an i64.
  Term FromBits(Term bits) const {
    const Term exponent = Apply(Op::kAnd, Apply(Op::kShiftRight, bits, fraction_bits_), top_);
    const Term fraction = Apply(Op::kAnd, bits, one_ - 1).As(DType::kF64);
    const Term finite = Select(0 < exponent, fraction + one_, fraction) * StepAt(exponent);
    const Term special = Select(0 < fraction, fraction.Number(NAN), fraction.Number(HUGE_VAL));
    const Term size = Select(exponent < top_, finite, special).As(dtype_);
    const Term sign = Apply(Op::kAnd, Apply(Op::kShiftRight, bits, BitsOf(dtype_) - 1), 1);
    return Select(0 < sign, Apply(Op::kNeg, size), size);
  }

  // Every NaN gives the bits of the usual one.
  Term ToBits(Term x) const {
    const Term size = Apply(Op::kAbs, x).As(DType::kF64);
    Term exponent(to_, IntsConstant(to_, {0}, {}, DType::kI64));
    for (int bit = (top_ + 1) / 2; bit > 0; bit /= 2) {
      const Term higher = exponent + bit;
      exponent = Select(size < StepAt(higher) * one_, exponent, higher);
    }
    const Term steps = size / StepAt(exponent);
    const Term finite = Select(0 < exponent, steps - one_, steps);
    const Term special = Apply(Op::kIsNan, x).As(DType::kF64) * (one_ / 2);
    const Term fraction = Select(exponent < top_, finite, special).As(DType::kI64);
    const Term sign = Apply(Op::kOr, x < 0, 1 / x < 0).As(DType::kI64);
    return Apply(Op::kShiftLeft, sign, BitsOf(dtype_) - 1) +
           Apply(Op::kShiftLeft, exponent, fraction_bits_) + fraction;
  }

 private:
  // What the last bit of the fraction is worth under that exponent.
  Term StepAt(Term exponent) const {
    std::vector<double> steps(top_ + 1);
    for (int e = 0; e <= top_; ++e)
      steps[e] = std::ldexp(1, std::max(e, 1) - top_ / 2 - fraction_bits_);
    const ValueId table = RealsConstant(to_, steps, {top_ + 1}, DType::kF64);
    return {to_, to_.Add(Op::kGather, {table, exponent.id}, {{Attr::kAxis, 0}})};
  }

  Importer& to_;
  DType dtype_;
  // The exponent of the infinities.
  int top_;
  int fraction_bits_;
  // The leading bit of a normal number, in units of its last.
  double one_;
};

Values BitCast(Call& call) {
  Importer& to = call.to;
  const DType from = call.dtype();
  const DType dtype = ElementType(call.Int("to"));
  if (BitsOf(dtype) != BitsOf(from)) Fail("{} and {} differ in width", from, dtype);
  if (dtype == from) return {call[0]};
  if (to.IsFixed(call[0]))
    return {to.Constant(Tensor({dtype, call.shape()}, to.Known(call[0]).bytes()))};
  if (!((kMinifloats | kComplexes) & DTypeSet{from, dtype}).empty()) {
    Fail("unsupported: the bits of {} as {}", from, dtype);
  }
  const Term x(to, call[0]);
  const Term bits = kFloats.contains(from) ? FloatFields(to, from).ToBits(x) : x.As(DType::kI64);
  return {(kFloats.contains(dtype) ? FloatFields(to, dtype).FromBits(bits) : bits.As(dtype)).id};
}

}  // namespace

std::span<const Operator> BitOperators() {
  static constexpr auto kTable =
      std::to_array<Operator>({{"BitCast", 26, 1, 1, kAllDTypes, BitCast}});
  return kTable;
}

}  // namespace lockstep::runtime::onnx_reader
