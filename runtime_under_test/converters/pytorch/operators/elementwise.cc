// Arithmetic, comparisons and logic.
#include <cmath>

#include "runtime_under_test/converters/common/arithmetic.h"
#include "runtime_under_test/converters/pytorch/operators.h"
#include "specs/types/number_format.h"

namespace lockstep::runtime::pytorch {
namespace {

DType CommonOf(const Call& c, size_t count) {
  return CommonDType(c.to, std::span(c.arguments).first(std::min(count, c.arguments.size())));
}

ValueId ApplyIn(const Call& c, Op op, DType dtype) {
  return c.to.Add(op, {Converted(c.to, c[0], dtype), Converted(c.to, c[1], dtype)});
}

template <Op kOp>
ValueId OnCommon(const Call& c) {
  return ApplyIn(c, kOp, CommonOf(c, 2));
}

template <Op kOp>
ValueId OnTruths(const Call& c) {
  return ApplyIn(c, kOp, DType::kBool);
}

// For an operator that changes nothing in the dtypes that the graph's own does not take.
template <Op kOp>
ValueId UnlessWhole(const Call& c) {
  const bool idle = !HasFloatScalars(c.dtype()) && !SpecOf(kOp).dtypes.contains(c.dtype());
  return idle ? c.x() : c.to.Add(kOp, {c.x()});
}

// a + alpha * b, or a - alpha * b.
ValueId ScaledSum(const Call& c, Op op, const Datum& a, const Datum& b) {
  const DType dtype = CommonOf(c, 2);
  if (dtype == DType::kBool && op == Op::kAdd) {
    return c.RealOr("alpha", 1) == 0 ? Converted(c.to, a, dtype) : ApplyIn(c, Op::kOr, dtype);
  }
  if (c.RealOr("alpha", 1) == 1) {
    return c.to.Add(op, {Converted(c.to, a, dtype), Converted(c.to, b, dtype)});
  }
  const Term scaled = WorkingTerm(c.to, b, dtype) * WorkingTerm(c.to, c["alpha"], dtype);
  return WorkingTerm(c.to, a, dtype)(op, scaled).As(dtype);
}

// A lone factor or divisor is not rounded to f16 or bf16 first, as other operands are.
ValueId Scaling(const Call& c, Op op, DType dtype) {
  const auto* b = c[1].If<ValueId>();
  const bool is_lone =
      b == nullptr || (c.to.TypeOf(*b).element_count() == 1 && c.to.DTypeOf(*b) != dtype);
  if (!kHalves.contains(dtype) || !is_lone) return ApplyIn(c, op, dtype);
  return WorkingTerm(c.to, c[0], dtype)(op, WorkingTerm(c.to, c[1], DType::kF32)).As(dtype);
}

ValueId ComplexProduct(const Call& c, DType dtype) {
  const Term a = WorkingTerm(c.to, c[0], dtype);
  const Term b = WorkingTerm(c.to, c[1], dtype);
  const Term real = a(Op::kReal) * b(Op::kReal) - a(Op::kImag) * b(Op::kImag);
  return real(Op::kComplex, a(Op::kReal) * b(Op::kImag) + a(Op::kImag) * b(Op::kReal)).id;
}

ValueId Multiply(const Call& c) {
  const DType dtype = CommonOf(c, 2);
  if (kComplexes.contains(dtype)) return ComplexProduct(c, dtype);
  return Scaling(c, dtype == DType::kBool ? Op::kAnd : Op::kMul, dtype);
}

ValueId Divide(const Call& c) {
  const std::string mode = c.Text("rounding_mode");
  if (mode.empty()) return Scaling(c, Op::kDiv, Fractional(CommonOf(c, 2)));
  if (mode != "floor" && mode != "trunc") Fail("there is no rounding mode {:?}", mode);
  return Scaling(c, mode == "floor" ? Op::kFloorDiv : Op::kTruncDiv, CommonOf(c, 2));
}

ValueId Power(const Call& c) {
  const DType dtype = CommonOf(c, 2);
  const Term base = {c.to, Converted(c.to, c[0], dtype)};
  if (HasFloatScalars(dtype)) {
    // PyTorch rounds a square correctly, which pow need not.
    if (!c[1].IsTensor() && c.Real(1) == 2) return c.to.Add(Op::kMul, {base.id, base.id});
    // These differ from C's pow at -0 and -inf.
    const bool is_root = c[1].Is<double>() && std::abs(c.Real(1)) == 0.5 && dtype != DType::kF16;
    return is_root ? base(c.Real(1) > 0 ? Op::kSqrt : Op::kRsqrt).id : ApplyIn(c, Op::kPow, dtype);
  }
  if (c[1].IsTensor() || c.Int(1) < 0)
    Fail("unsupported: a power of integers, but to a whole number");
  ValueId power = BroadcastTo(c.to, base.Like(1).id, c.to.ShapeOf(base.id));
  ValueId square = base.id;
  for (int64_t bits = c.Int(1); bits > 0; bits /= 2) {
    if (bits % 2 != 0) power = c.to.Add(Op::kMul, {power, square});
    square = c.to.Add(Op::kMul, {square, square});
  }
  return power;
}

ValueId ClampBetween(const Call& c, const Datum& low, const Datum& high, DType dtype) {
  std::vector operands = {Converted(c.to, c[0], dtype)};
  for (const Datum* bound : {&low, &high}) {
    if (!bound->IsNone()) operands.push_back(Converted(c.to, *bound, dtype));
  }
  if (operands.size() == 3) return c.to.Add(Op::kClamp, operands);
  return c.to.Add(low.IsNone() ? Op::kMinimum : Op::kMaximum, operands);
}

ValueId Choose(const Call& c, const Datum& condition, const Datum& a, const Datum& b, DType dtype) {
  return c.to.Add(Op::kWhere, {Converted(c.to, condition, DType::kBool), Converted(c.to, a, dtype),
                               Converted(c.to, b, dtype)});
}

ValueId Where(const Call& c) {
  if (!c.Has(1)) Fail("unsupported: where with one argument, whose result has no fixed shape");
  return Choose(c, c[0], c[1], c[2], CommonDType(c.to, std::array{c[1], c[2]}));
}

template <Op kOp>
ValueId AddCombined(const Call& c) {
  const DType dtype = CommonOf(c, 3);
  const auto term = [&](Call::Key key) { return WorkingTerm(c.to, c[key], dtype); };
  return (term(0) + (term(1) * WorkingTerm(c.to, c["value"], Working(dtype)))(kOp, term(2)))
      .As(dtype);
}

ValueId Interpolated(const Call& c) {
  const Term start = WorkingTerm(c.to, c[0], c.dtype());
  const Term end = WorkingTerm(c.to, c[1], c.dtype());
  const Term weight = WorkingTerm(c.to, c[2], Working(c.dtype()));
  const Term span = end - start;
  // From the nearer end, so that both ends are exact.
  return (end + span * (weight - 1))
      .Unless(weight(Op::kAbs)(Op::kLess, 0.5), start + span * weight)
      .As(c.dtype());
}

ValueId CompareMagnitude(const Call& c, Op op) {
  return WorkingTerm(c.to, c[0], Fractional(c.dtype()))(Op::kAbs)(op, HUGE_VAL).id;
}

ValueId ReplaceNonFinite(const Call& c) {
  if (!kFloats.contains(c.dtype())) return c.x();
  const double greatest = FormatOf(c.dtype()).max;
  const Term x = {c.to, c.x()};
  return x.Unless(x(Op::kIsNan), c.RealOr("nan", 0))
      .Unless(x(Op::kEqual, HUGE_VAL), c.RealOr("posinf", greatest))
      .Unless(x(Op::kEqual, -HUGE_VAL), c.RealOr("neginf", -greatest))
      .id;
}

// A count that is negative or too large, which the graph leaves open, shifts every bit out.
template <Op kOp>
ValueId Shift(const Call& c) {
  const DType dtype = CommonOf(c, 2);
  const Term x = {c.to, Converted(c.to, c[0], dtype)};
  const Term count = {c.to, Converted(c.to, c[1], dtype)};
  const double last_bit = BitsOf(dtype) - 1;
  const Term inside = count(Op::kClamp, 0, last_bit);
  const Term outside = inside(Op::kNotEqual, count);
  if (kOp == Op::kShiftRight && kSigned.contains(dtype)) {
    return x(kOp, inside.Unless(outside, last_bit)).id;
  }
  return x(kOp, inside).Unless(outside, 0).id;
}

ValueId SignOf(const Call& c) {
  if (!kFloats.contains(c.dtype())) return UnlessWhole<Op::kSign>(c);
  // The graph's sign of NaN is open.
  const Term x = {c.to, c.x()};
  return x(Op::kSign).Unless(x(Op::kIsNan), 0).id;
}

template <Term (*kFormula)(const Term& a, const Term& b)>
ValueId FormulaOfTwo(const Call& c) {
  const DType dtype = Fractional(CommonOf(c, 2));
  return kFormula(WorkingTerm(c.to, c[0], dtype), WorkingTerm(c.to, c[1], dtype)).As(dtype);
}

Term LogAddExp(const Term& a, const Term& b) {
  // Two like infinities have no difference.
  const Term gap = (a - b)(Op::kAbs).Unless(a(Op::kEqual, b), 0);
  return a(Op::kMaximum, b) + (-gap)(Op::kSoftplus);
}

Term TimesLog(const Term& a, const Term& b) {
  return (a * b(Op::kLog)).Unless(a(Op::kEqual, 0)(Op::kAnd, b(Op::kEqual, b)), 0);
}

template <Op kOp>
ValueId PassingOverNan(const Call& c) {
  const Term a = {c.to, Converted(c.to, c[0], CommonOf(c, 2))};
  const Term b = {c.to, Converted(c.to, c[1], CommonOf(c, 2))};
  return a(kOp, b).Unless(a(Op::kNotEqual, a), b).Unless(b(Op::kNotEqual, b), a).id;
}

ValueId RoundToDecimals(const Call& c) {
  const double decimals = c.RealOr("decimals", 0);
  if (decimals == 0) return UnlessWhole<Op::kRound>(c);
  const Term x = WorkingTerm(c.to, c[0], c.dtype());
  const double unit = std::pow(10, std::abs(decimals));
  return (decimals > 0 ? (x * unit)(Op::kRound) / unit : (x / unit)(Op::kRound)*unit).As(c.dtype());
}

// The number of boundaries that an element is past.
ValueId Bucket(const Call& c) {
  const DType dtype = CommonOf(c, 2);
  const Term x = {c.to, Unsqueeze(c.to, Converted(c.to, c[0], dtype), {-1})};
  const Term before =
      x(c.Flag("right") ? Op::kLess : Op::kLessEqual, x.With(Converted(c.to, c[1], dtype)));
  const Term past = x.With(before(Op::kNot).As(c.Flag("out_int32") ? DType::kI32 : DType::kI64));
  return past.Reduced(Op::kReduceSum, {c.to.RankOf(past.id) - 1}, false).id;
}

ValueId FromPairs(const Call& c) { return c.to.Add(Op::kComplex, Unstack(c.to, c.x(), -1)); }

ValueId ToPairs(const Call& c) {
  return Stack(c.to, {c.to.Add(Op::kReal, {c.x()}), c.to.Add(Op::kImag, {c.x()})}, -1);
}

ValueId FromPolar(const Call& c) {
  const Term radius = {c.to, c.x()};
  const Term angle = {c.to, c.Value(1)};
  return (radius * angle(Op::kCos))(Op::kComplex, radius * angle(Op::kSin)).id;
}

}  // namespace

Operators ElementwiseOperators() {
  using enum Op;
  // clang-format off
  return {
    {"add", [](const Call& c) { return ScaledSum(c, kAdd, c[0], c[1]); }},
    {"sub subtract", [](const Call& c) { return ScaledSum(c, kSub, c[0], c[1]); }},
    {"rsub", [](const Call& c) { return ScaledSum(c, kSub, c[1], c[0]); }},
    {"mul multiply", Multiply},
    {"div divide true_divide", Divide},
    {"floor_divide", [](const Call& c) { return Scaling(c, kFloorDiv, CommonOf(c, 2)); }},
    {"fmod", OnCommon<kFmod>},
    {"remainder", OnCommon<kRemainder>},
    {"pow", Power},
    {"square", [](const Call& c) { return Power({c.to, c.statement, {c[0], 2}}); }},
    {"atan2 arctan2", [](const Call& c) { return ApplyIn(c, kAtan2, Fractional(CommonOf(c, 2))); }},
    {"logaddexp", FormulaOfTwo<LogAddExp>},
    {"xlogy", FormulaOfTwo<TimesLog>},
    {"addcmul", AddCombined<kMul>},
    {"addcdiv", AddCombined<kDiv>},
    {"lerp", Interpolated},
    {"neg negative", [](const Call& c) { return c.to.Add(kNeg, {c.x()}); }},
    {"abs absolute prim::abs", UnlessWhole<kAbs>},
    {"sign sgn", SignOf},
    {"floor", UnlessWhole<kFloor>},
    {"ceil", UnlessWhole<kCeil>},
    {"trunc fix", UnlessWhole<kTrunc>},
    {"round", RoundToDecimals},
    {"maximum", OnCommon<kMaximum>},
    {"minimum", OnCommon<kMinimum>},
    {"fmax", PassingOverNan<kMaximum>},
    {"fmin", PassingOverNan<kMinimum>},
    {"clamp clip", [](const Call& c) { return ClampBetween(c, c[1], c[2], CommonOf(c, 3)); }},
    {"clamp_min", [](const Call& c) { return ClampBetween(c, c[1], {}, CommonOf(c, 2)); }},
    {"clamp_max", [](const Call& c) { return ClampBetween(c, {}, c[1], CommonOf(c, 2)); }},
    {"hardtanh", [](const Call& c) { return ClampBetween(c, c[1], c[2], c.dtype()); }},
    {"relu6", [](const Call& c) { return ClampBetween(c, 0, 6, c.dtype()); }},
    {"nan_to_num", ReplaceNonFinite},

    {"eq", OnCommon<kEqual>},
    {"ne not_equal", OnCommon<kNotEqual>},
    {"lt less", OnCommon<kLess>},
    {"le less_equal", OnCommon<kLessEqual>},
    {"gt greater", OnCommon<kGreater>},
    {"ge greater_equal", OnCommon<kGreaterEqual>},
    {"isnan", [](const Call& c) { return c.to.Add(kIsNan, {Cast(c.to, c.x(), Fractional(c.dtype()))}); }},
    {"isinf", [](const Call& c) { return CompareMagnitude(c, kEqual); }},
    {"isfinite", [](const Call& c) { return CompareMagnitude(c, kLess); }},
    {"bucketize", Bucket},
    {"where", Where},
    {"masked_fill", [](const Call& c) { return Choose(c, c[1], c[2], c[0], c.dtype()); }},

    {"bitwise_not", [](const Call& c) { return c.to.Add(kNot, {c.x()}); }},
    {"bitwise_and __and__ __iand__", OnCommon<kAnd>},
    {"bitwise_or __or__ __ior__", OnCommon<kOr>},
    {"bitwise_xor __xor__ __ixor__", OnCommon<kXor>},
    {"bitwise_left_shift __lshift__ __ilshift__", Shift<kShiftLeft>},
    {"bitwise_right_shift __rshift__ __irshift__", Shift<kShiftRight>},
    {"logical_not", [](const Call& c) { return c.to.Add(kNot, {Cast(c.to, c.x(), DType::kBool)}); }},
    {"logical_and", OnTruths<kAnd>},
    {"logical_or", OnTruths<kOr>},
    {"logical_xor", OnTruths<kXor>},

    {"complex", OnCommon<kComplex>},
    {"polar", FromPolar},
    {"view_as_complex", FromPairs, Sharing::kUnknown},
    {"view_as_real", ToPairs, Sharing::kUnknown},
    {"real", [](const Call& c) { return kComplexes.contains(c.dtype()) ? c.to.Add(kReal, {c.x()}) : c.x(); }, Sharing::kUnknown},
    {"imag", [](const Call& c) { return c.to.Add(kImag, {c.x()}); }, Sharing::kUnknown},
  };
  // clang-format on
}

}  // namespace lockstep::runtime::pytorch
