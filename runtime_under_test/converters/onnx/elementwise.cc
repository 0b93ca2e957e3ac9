// Element-wise operators that are one of ours, or nearly.

#include "runtime_under_test/converters/common/term.h"
#include "runtime_under_test/converters/onnx/scaling.h"
#include "specs/types/number_format.h"

namespace lockstep::runtime::onnx_reader {
namespace {

// Halves are widened where there are several steps, so that the result is rounded once.
Term Folded(Call& call, bool widens) {
  std::optional<Term> result;
  for (ValueId id : call.Inputs()) {
    if (call.to.DTypeOf(id) != call.dtype())
      Fail("its inputs are both {} and {}", call.dtype(), call.to.DTypeOf(id));
    const Term next(call.to, widens ? Widened(call.to, id) : id);
    result = result ? Apply(call.op, *result, next) : next;
  }
  return *result;
}

Values Fold(Call& call) { return {Folded(call, call.Has(2)).As(call.dtype()).id}; }

Values Mean(Call& call) {
  return {(Folded(call, true) / static_cast<double>(call.Inputs().size())).As(call.dtype()).id};
}

Values Divide(Call& call) {
  return {call.to.Add(kFloats.contains(call.dtype()) ? Op::kDiv : Op::kTruncDiv, call.Inputs())};
}

Values Modulo(Call& call) {
  return {call.to.Add(call.Flag("fmod") ? Op::kFmod : Op::kRemainder, call.Inputs())};
}

Values BitShift(Call& call) {
  const std::optional<std::string> direction = call.Find<std::string>("direction");
  if (direction != "LEFT" && direction != "RIGHT") Fail("the direction must be LEFT or RIGHT");
  return {call.to.Add(direction == "LEFT" ? Op::kShiftLeft : Op::kShiftRight, call.Inputs())};
}

// By squaring, since a float power need not be exact. It wraps for exponents below 128.
Term WholePower(Term base, Term exponent) {
  const Term size = Apply(Op::kAbs, exponent);
  // Beyond that only 0, 1 and -1 have powers that fit, and those go by parity.
  const Term bits = Apply(Op::kMinimum, size, Apply(Op::kAnd, size, 1) + 126);
  Term power = base.Number(1);
  Term square = base;
  for (int bit = 1; bit < 128; bit *= 2, square = square * square) {
    power = Select(Apply(Op::kAnd, bits, bit).As(DType::kBool), power * square, power);
  }
  const Term is_fraction = Apply(Op::kAnd, exponent < 0, 1 < Apply(Op::kAbs, base));
  return Select(is_fraction, base.Number(0), power);
}

// The exponent has a dtype of its own.
Values Power(Call& call) {
  const Term base(call.to, call[0]);
  const Term exponent(call.to, call[1]);
  const bool real = kFloats.contains(base.dtype());
  if (real && exponent.dtype() == base.dtype()) return Directly(call);
  const Term power =
      Apply(Op::kPow, base.As(DType::kF64), exponent.As(DType::kF64)).As(base.dtype());
  if (real) return {power.id};
  const Term whole = exponent.As(DType::kI64);
  const Term is_whole = Apply(Op::kEqual, whole.As(exponent.dtype()), exponent);
  return {Select(is_whole, WholePower(base, whole), power).id};
}

// An absent bound is the dtype's largest finite number, so it clips an infinity. In opsets 6 to 10
// the bounds are attributes, whose default is the largest f32.
Values Clip(Call& call) {
  const auto bound = [&](std::string_view name, size_t input,
                         double sign) -> std::optional<ValueId> {
    if (call.Has(input)) return Reshape(call.to, call[input], {});
    std::optional<double> value = call.Find<double>(name);
    if (!value && kFloats.contains(call.dtype())) {
      const bool in_f32 = call.opset >= 6 && call.opset < 11 && call.dtype() == DType::kF64;
      value = sign * FormatOf(in_f32 ? DType::kF32 : call.dtype()).max;
    }
    return value.transform([&](double number) { return ScalarLike(call.to, call[0], number); });
  };
  const std::optional<ValueId> low = bound("min", 1, -1);
  const std::optional<ValueId> high = bound("max", 2, 1);
  if (low && high) return {call.to.Add(Op::kClamp, {call[0], *low, *high})};
  if (low) return {call.to.Add(Op::kMaximum, {call[0], *low})};
  return {high ? call.to.Add(Op::kMinimum, {call[0], *high}) : call[0]};
}

Values WithAlpha(Call& call) {
  const double alpha = call.Real("alpha", call.op == Op::kElu ? 1 : 0.01F);
  return {call.to.Add(call.op, {call[0]}, {{Attr::kAlpha, alpha}})};
}

Values HardSigmoid(Call& call) {
  return {call.to.Add(
      call.op, {call[0]},
      {{Attr::kAlpha, call.Real("alpha", 0.2F)}, {Attr::kBeta, call.Real("beta", 0.5F)}})};
}

Values Gelu(Call& call) {
  const auto approximation = call.Choose<Approximation>("approximate", {"none", "tanh"});
  return {call.to.Add(call.op, {call[0]}, {{Attr::kApproximation, approximation}})};
}

Values PRelu(Call& call) {
  if (kFloats.contains(call.dtype())) return Directly(call);
  const Term x(call.to, call[0]);
  return {Select(x < 0, x * Term(call.to, call[1]), x).id};
}

Values Convert(Call& call) {
  const DType to = call.Has(1) ? call.to.DTypeOf(call[1]) : ElementType(call.Int("to"));
  if (kMinifloats.contains(to)) return {ToMinifloat(call, call[0], to)};
  call.Ignore({"saturate", "round_mode"});
  Term x(call.to, call[0]);
  // ONNX's own tests have floats wrap into packed integers.
  if (HasFloatScalars(x.dtype()) && kPacked.contains(to)) x = x.As(DType::kI32);
  return {x.As(to).id};
}

Values IsNaN(Call& call) {
  const Term x(call.to, call[0]);
  return {Apply(Op::kIsNan, kMinifloats.contains(x.dtype()) ? x.As(DType::kF32) : x).id};
}

Values Identity(Call& call) { return {call[0]}; }

Values Dropout(Call& call) {
  call.Ignore({"ratio", "seed"});
  const bool trains = call.Has(2) && call.to.KnownInt(call[2]) != 0;
  if (trains && (!call.Has(1) || call.to.KnownReal(call[1]) != 0)) Fail("unsupported: training");
  const ValueId kept =
      IntsConstant(call.to, {1}, {}, call.opset < 10 ? call.dtype() : DType::kBool);
  return {call[0], BroadcastTo(call.to, kept, call.shape())};
}

}  // namespace

std::span<const Operator> ElementwiseOperators() {
  using enum Op;
  constexpr DTypeSet kWhole = kIntegers - kPacked;
  constexpr DTypeSet kCastable = kAllDTypes - kComplexes;
  static constexpr auto kTable = std::to_array<Operator>({
      {"Abs", 1, 1, 1, kNumeric, Directly, kAbs},
      {"Neg", 1, 1, 1, kNumeric - kUnsigned, Directly, kNeg},
      {"Sign", 9, 1, 1, kNumeric, Directly, kSign},
      {"Round", 11, 1, 1, kFloats, Directly, kRound},
      {"Floor", 1, 1, 1, kFloats, Directly, kFloor},
      {"Ceil", 1, 1, 1, kFloats, Directly, kCeil},
      {"Reciprocal", 1, 1, 1, kFloats, Directly, kReciprocal},
      {"Sqrt", 1, 1, 1, kFloats, Directly, kSqrt},
      {"Exp", 1, 1, 1, kFloats, Directly, kExp},
      {"Log", 1, 1, 1, kFloats, Directly, kLog},
      {"Sin", 7, 1, 1, kFloats, Directly, kSin},
      {"Cos", 7, 1, 1, kFloats, Directly, kCos},
      {"Atan", 7, 1, 1, kFloats, Directly, kAtan},
      {"Tanh", 1, 1, 1, kFloats, Directly, kTanh},
      {"Erf", 9, 1, 1, kFloats, Directly, kErf},
      {"Relu", 1, 1, 1, kNumeric - kUnsigned, Directly, kRelu},
      {"LeakyRelu", 1, 1, 1, kFloats, WithAlpha, kLeakyRelu},
      {"PRelu", 7, 2, 2, kNumeric, PRelu, kPrelu},
      {"Elu", 1, 1, 1, kFloats, WithAlpha, kElu},
      {"Sigmoid", 1, 1, 1, kFloats, Directly, kSigmoid},
      {"HardSigmoid", 1, 1, 1, kFloats, HardSigmoid, kHardSigmoid},
      {"HardSwish", 14, 1, 1, kFloats, Directly, kHardSwish},
      {"Gelu", 20, 1, 1, kFloats, Gelu, kGelu},
      {"Softplus", 1, 1, 1, kFloats, Directly, kSoftplus},
      {"Add", 1, 2, 2, kNumeric, Directly, kAdd},
      {"Sub", 1, 2, 2, kNumeric, Directly, kSub},
      {"Mul", 1, 2, 2, kNumeric, Directly, kMul},
      {"Div", 1, 2, 2, kNumeric, Divide},
      {"Mod", 10, 2, 2, kNumeric, Modulo},
      {"Pow", 1, 2, 2, kFloats | DTypeSet{DType::kI32, DType::kI64}, Power, kPow},
      {"Max", 1, 1, kAnyNumber, kNumeric, Fold, kMaximum},
      {"Min", 1, 1, kAnyNumber, kNumeric, Fold, kMinimum},
      {"Sum", 1, 1, kAnyNumber, kFloats, Fold, kAdd},
      {"Mean", 1, 1, kAnyNumber, kFloats, Mean, kAdd},
      {"Clip", 1, 1, 3, kNumeric, Clip},
      {"Not", 1, 1, 1, kBools, Directly, kNot},
      {"And", 1, 2, 2, kBools, Directly, kAnd},
      {"Or", 1, 2, 2, kBools, Directly, kOr},
      {"Xor", 1, 2, 2, kBools, Directly, kXor},
      {"BitwiseNot", 18, 1, 1, kWhole, Directly, kNot},
      {"BitwiseAnd", 18, 2, 2, kWhole, Directly, kAnd},
      {"BitwiseOr", 18, 2, 2, kWhole, Directly, kOr},
      {"BitwiseXor", 18, 2, 2, kWhole, Directly, kXor},
      {"BitShift", 11, 2, 2, kUnsigned - kPacked, BitShift},
      {"IsNaN", 9, 1, 1, kFloats | kMinifloats, IsNaN},
      {"Equal", 1, 2, 2, kNumeric | kBools, Directly, kEqual},
      {"Less", 1, 2, 2, kNumeric, Directly, kLess},
      {"LessOrEqual", 12, 2, 2, kNumeric, Directly, kLessEqual},
      {"Greater", 1, 2, 2, kNumeric, Directly, kGreater},
      {"GreaterOrEqual", 12, 2, 2, kNumeric, Directly, kGreaterEqual},
      {"Where", 9, 3, 3, kBools, Directly, kWhere},
      {"Cast", 6, 1, 1, kCastable, Convert},
      {"CastLike", 15, 2, 2, kCastable, Convert},
      {"Identity", 1, 1, 1, kAllDTypes, Identity},
      {"Dropout", 7, 1, 3, kFloats, Dropout},
  });
  return kTable;
}

}  // namespace lockstep::runtime::onnx_reader
