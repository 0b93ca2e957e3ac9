// Operators that ONNX lacks, in terms of those that it has.
#include <cmath>

#include "reference/converters/onnx/emitter.h"

namespace lockstep::onnx_writer {
namespace {

// Whether flooring the quotient differs from truncating it. `left` is the truncated remainder.
ValueId CrossesZero(Rewriter& r, ValueId left) {
  const ValueId zero = r.Number(0);
  const auto opposed = [&](Op of_left, Op of_divisor) {
    return r.Add(Op::kAnd, {r.Add(of_left, {left, zero}), r.Add(of_divisor, {r.operand(1), zero})});
  };
  return r.Add(Op::kOr, {opposed(Op::kLess, Op::kGreater), opposed(Op::kGreater, Op::kLess)});
}

Values RoundedDivision(Rewriter& r) {
  const Values& operands = r.node.operands;
  const Op op = r.node.op;
  if (kHalves.contains(r.x.dtype)) return {};
  if (op == Op::kRemainder) {
    const ValueId left = r.Add(Op::kFmod, operands);
    return {r.Add(Op::kWhere, {CrossesZero(r, left), r.Add(Op::kAdd, {left, operands[1]}), left})};
  }
  if (kFloats.contains(r.x.dtype)) {
    return {r.Add(op == Op::kFloorDiv ? Op::kFloor : Op::kTrunc, {r.Add(Op::kDiv, operands)})};
  }
  const ValueId quotient = r.Add(Op::kTruncDiv, operands);
  if (kUnsigned.contains(r.x.dtype)) return {quotient};
  const ValueId left = r.Add(Op::kSub, {operands[0], r.Add(Op::kMul, {quotient, operands[1]})});
  return {r.Add(Op::kSub, {quotient, r.Cast(CrossesZero(r, left), r.x.dtype)})};
}

// BitShift takes only unsigned integers. A negative one shifts right as its complement does.
Values SignedShift(Rewriter& r) {
  if (!kSigned.contains(r.x.dtype)) return {};
  const DType bits = ParseDType(StrFormat("u{}", BitsOf(r.x.dtype)));
  const auto shifted = [&](ValueId x) {
    return r.Wrap(r.Again({r.Wrap(x, bits), r.Wrap(r.operand(1), bits)})[0], r.x.dtype);
  };
  if (r.node.op == Op::kShiftLeft) return {shifted(r.operand(0))};
  const ValueId negative = r.Cast(r.Add(Op::kLess, {r.operand(0), r.Number(0)}), r.x.dtype);
  const ValueId mask = r.Add(Op::kNeg, {negative});
  return {r.Add(Op::kXor, {shifted(r.Add(Op::kXor, {r.operand(0), mask})), mask})};
}

ValueId SaturatedFloat(Rewriter& r, DType to) {
  const ValueId x = r.Cast(r.operand(0), DType::kF64);
  const auto number = [&](Scalar value) { return r.Number(DType::kF64, value); };
  // A power of two, which f64 holds even where it does not hold the highest integer.
  const Scalar beyond = Scalar{1} + HighestInteger(to);
  const ValueId inside =
      r.Add(Op::kClamp,
            {r.Add(Op::kWhere, {r.Add(Op::kIsNan, {x}), number(0), x}), number(LowestInteger(to)),
             number(std::nextafter(static_cast<double>(beyond), 0.0))});
  if (BitsOf(to) < 64) return r.Cast(inside, to);
  return r.Add(Op::kWhere, {r.Add(Op::kGreaterEqual, {x, number(beyond)}),
                            r.Number(to, HighestInteger(to)), r.Cast(inside, to)});
}

Values SaturatingCast(Rewriter& r) {
  const DType to = r.results[0].dtype;
  if (r.attributes().Chosen<Overflow>(Attr::kOverflow) != Overflow::kSaturate ||
      !kIntegers.contains(to))
    return {};
  if (HasFloatScalars(r.x.dtype)) return {SaturatedFloat(r, to)};
  const DType from = BitsOf(r.x.dtype) < 32 ? DType::kI32 : r.x.dtype;
  const ValueId inside =
      r.Add(Op::kClamp, {r.Cast(r.operand(0), from),
                         r.Number(from, std::max(LowestInteger(from), LowestInteger(to))),
                         r.Number(from, std::min(HighestInteger(from), HighestInteger(to)))});
  return {r.Wrap(inside, to)};
}

// Rounds to whole steps first, so that QuantizeLinear meets no tie.
Values TiesAway(Rewriter& r) {
  if (r.attributes().Chosen<Ties>(Attr::kTies) != Ties::kAway) return {};
  const TensorType& y = r.results[0];
  Quantization unit = *y.quantization;
  const ValueId scales = r.Scales(y);
  const ValueId real = r.x.quantization ? r.Add(Op::kDequantize, {r.operand(0)}) : r.operand(0);
  const ValueId steps = r.Add(Op::kDiv, {real, scales});
  // Adding a half is exact in f64.
  const ValueId size =
      r.Add(Op::kAdd, {r.Cast(r.Add(Op::kAbs, {steps}), DType::kF64), r.Number(DType::kF64, 0.5)});
  const ValueId whole =
      r.Add(Op::kMul, {r.Add(Op::kSign, {steps}), r.Cast(r.Add(Op::kFloor, {size}), DType::kF32)});
  std::ranges::fill(unit.scales, 1);
  const ValueId stored =
      r.Add(Op::kQuantize, {whole}, {{Attr::kTo, y.dtype}, {Attr::kQuantization, unit}});
  return {r.Add(Op::kReinterpret, {stored}, {{Attr::kQuantization, y.quantization}})};
}

}  // namespace

std::vector<Rewrite> OwnRewrites() {
  using enum Op;
  return {{{kTruncDiv, kFloorDiv, kRemainder}, RoundedDivision},
          {{kShiftLeft, kShiftRight}, SignedShift},
          {{kCast}, SaturatingCast},
          {{kQuantize, kRequantize}, TiesAway}};
}

}  // namespace lockstep::onnx_writer
