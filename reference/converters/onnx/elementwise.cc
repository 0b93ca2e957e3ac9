// Element-wise operators, and casts.
#include <array>
#include <cmath>
#include <limits>

#include "reference/converters/onnx/emitter.h"
#include "specs/types/scalars.h"

namespace lockstep::onnx_writer {
namespace {

Wires Plain(Emitter& e, std::string_view op_type) { return {e.Emit(op_type, e.operands)}; }

Wires Function(Emitter& e, std::string_view op_type) {
  const Wire result = e.Emit(op_type, e.operands);
  if (e.Spells(Respelling::kComputedShapes) && e.synonyms() && kFloats.contains(e.x.dtype))
    e.Guard();
  return {result};
}

// Some reductions apply a function to each element, which over an axis of one is all that they do.
Wire OverNewAxis(Emitter& e, std::string_view op_type) {
  Need(e.x.rank() < kMaxRank && e.x.element_count() > 0, "there is no room for another axis");
  const Wire column = e.EmitWithAxes("Unsqueeze", 13, e.operands[0], {-1});
  return e.EmitWithAxes(op_type, 18, column, {-1}, {{"keepdims", 0}});
}

Wires Abs(Emitter& e, std::string_view op_type) {
  return e.rare() ? Wires{OverNewAxis(e, "ReduceL1")} : Function(e, op_type);
}

Wires Log(Emitter& e, std::string_view op_type) {
  return e.rare() ? Wires{OverNewAxis(e, "ReduceLogSum")} : Function(e, op_type);
}

Wires Reciprocal(Emitter& e, std::string_view op_type) {
  if (!e.synonyms() && !e.rare()) return Plain(e, op_type);
  return {e.Emit("Div", {e.Filled(e.x.dtype, {}, 1), e.operands[0]})};
}

Wires Multiply(Emitter& e, std::string_view op_type) {
  const bool squares = e.rare() && e.node.operands[0] == e.node.operands[1];
  return squares ? Wires{OverNewAxis(e, "ReduceSumSquare")} : Plain(e, op_type);
}

Wires Add(Emitter& e, std::string_view op_type) {
  return Plain(e, e.synonyms() && kFloats.contains(e.x.dtype) ? "Sum" : op_type);
}

// An absent bound stands for the dtype's greatest finite number, to which an infinity is clipped.
Wire NoBound(Emitter& e, double sign) {
  if (!kFloats.contains(e.x.dtype)) return kNoWire;
  return e.Filled(e.x.dtype, {}, sign * std::numeric_limits<double>::infinity());
}

Wires Relu(Emitter& e, std::string_view op_type) {
  if (!e.synonyms()) return Function(e, op_type);
  return {e.Emit("Clip", {e.operands[0], e.Filled(e.x.dtype, {}, 0), NoBound(e, 1)})};
}

Wires WithAlpha(Emitter& e, std::string_view op_type) {
  Settings settings = {{"alpha", e.Real(Attr::kAlpha)}};
  if (e.node.op == Op::kHardSigmoid) settings.emplace_back("beta", e.Real(Attr::kBeta));
  if (e.node.op == Op::kElu && e.rare()) {
    op_type = "Selu";
    settings.emplace_back("gamma", 1.0F);
  }
  return {e.Emit(op_type, e.operands, settings)};
}

Wires PRelu(Emitter& e, std::string_view op_type) {
  Need(e.x.shape == e.y.shape, "only the slope is broadcast");
  return Plain(e, op_type);
}

Wires Gelu(Emitter& e, std::string_view op_type) {
  const bool exact =
      e.attributes.Chosen<Approximation>(Attr::kApproximation) == Approximation::kNone;
  Need(exact || e.x.dtype != DType::kF64, "its tanh form is defined with constants of f32");
  return {e.Emit(op_type, e.operands, exact ? Settings() : Settings{{"approximate", "tanh"}})};
}

Wires OfIntegers(Emitter& e, std::string_view op_type) {
  Need(kIntegers.contains(e.x.dtype), "it has this only for integers");
  return Plain(e, op_type);
}

Wires Fmod(Emitter& e, std::string_view op_type) {
  return {e.Emit(op_type, e.operands, {{"fmod", 1}})};
}

Wires Pow(Emitter& e, std::string_view op_type) {
  // The exponent has a dtype of its own, which could not be bf16 until opset 15.
  if ((e.rare() && e.opset >= 12) || (e.x.dtype == DType::kBF16 && e.opset < 15))
    e.operands[1] = e.Cast(e.operands[1], DType::kF64);
  return Plain(e, op_type);
}

// Clip leaves open what a bound of NaN does.
bool IsBound(const Value& value) {
  if (value.type.rank() > 0) return false;
  if (!kFloats.contains(value.type.dtype)) return true;
  return value.constant && !std::isnan(ReadScalars(*value.constant).front());
}

Wires Extremum(Emitter& e, std::string_view op_type) {
  if (e.synonyms() && IsBound(e.graph().values()[e.node.operands[1]])) {
    const bool caps = e.node.op == Op::kMinimum;
    e.operands.insert(e.operands.begin() + (caps ? 1 : 2), NoBound(e, caps ? -1 : 1));
    return Plain(e, "Clip");
  }
  if (e.rare()) e.operands.push_back(e.operands.front());
  return Plain(e, op_type);
}

Wires Clip(Emitter& e, std::string_view op_type) {
  Need(e.TypeOf(1).rank() == 0 && e.TypeOf(2).rank() == 0, "the bounds of Clip are scalars");
  return Plain(e, op_type);
}

// The logical operator's name is the end of the bitwise one's.
Wires Bitwise(Emitter& e, std::string_view op_type) {
  if (e.x.dtype == DType::kBool) op_type.remove_prefix(std::string_view("Bitwise").size());
  return Plain(e, op_type);
}

Wires Shift(Emitter& e, std::string_view direction) {
  return {e.Emit("BitShift", e.operands, {{"direction", direction}})};
}

Wires Predicate(Emitter& e, std::string_view op_type) {
  return {e.Emit(op_type, e.operands, {}, DType::kBool)};
}

Wires Where(Emitter& e, std::string_view op_type) {
  if (!e.rare()) return Plain(e, op_type);
  return {e.Emit(op_type, {e.Emit("Not", {e.operands[0]}), e.operands[2], e.operands[1]})};
}

// ONNX wraps integers, and leaves a float that does not fit undefined.
Wires Convert(Emitter& e, std::string_view op_type) {
  Need(e.attributes.Chosen<Overflow>(Attr::kOverflow) != Overflow::kSaturate,
       "Cast does not saturate");
  Need(Admits(e.opset, op_type, e.y.dtype), "Cast does not give this dtype");
  Wire x = e.operands[0];
  // Runtimes differ on whether a float is rounded or truncated on its way into four bits.
  if (kFloats.contains(e.x.dtype) && kPacked.contains(e.y.dtype)) x = e.Cast(x, DType::kI32);
  if (e.synonyms() && Admits(e.opset, "CastLike", e.y.dtype)) {
    return {e.Emit("CastLike", {x, e.Filled(e.y.dtype, {}, 0)}, {}, e.y.dtype)};
  }
  return {e.Emit(op_type, {x}, {{"to", e.y.dtype}}, e.y.dtype)};
}

}  // namespace

std::span<const Rule> ElementwiseRules() {
  using enum Op;
  static constexpr auto kRules = std::to_array<Rule>({
      {kNeg, Function, "Neg"},
      {kAbs, Abs, "Abs"},
      {kSign, Function, "Sign"},
      {kRound, Function, "Round"},
      {kFloor, Function, "Floor"},
      {kCeil, Function, "Ceil"},
      {kReciprocal, Reciprocal, "Reciprocal"},
      {kSqrt, Function, "Sqrt"},
      {kExp, Function, "Exp"},
      {kLog, Log, "Log"},
      {kSin, Function, "Sin"},
      {kCos, Function, "Cos"},
      {kAtan, Function, "Atan"},
      {kTanh, Function, "Tanh"},
      {kErf, Function, "Erf"},
      {kRelu, Relu, "Relu"},
      {kLeakyRelu, WithAlpha, "LeakyRelu"},
      {kPrelu, PRelu, "PRelu"},
      {kElu, WithAlpha, "Elu"},
      {kSigmoid, Function, "Sigmoid"},
      {kHardSigmoid, WithAlpha, "HardSigmoid"},
      {kHardSwish, Function, "HardSwish"},
      {kGelu, Gelu, "Gelu"},
      {kSoftplus, Function, "Softplus"},
      {kAdd, Add, "Add"},
      {kSub, Plain, "Sub"},
      {kMul, Multiply, "Mul"},
      {kDiv, Plain, "Div"},
      {kTruncDiv, OfIntegers, "Div"},
      {kFmod, Fmod, "Mod"},
      {kRemainder, OfIntegers, "Mod"},
      {kPow, Pow, "Pow"},
      {kMaximum, Extremum, "Max"},
      {kMinimum, Extremum, "Min"},
      {kClamp, Clip, "Clip"},
      {kNot, Bitwise, "BitwiseNot"},
      {kAnd, Bitwise, "BitwiseAnd"},
      {kOr, Bitwise, "BitwiseOr"},
      {kXor, Bitwise, "BitwiseXor"},
      {kShiftLeft, Shift, "LEFT"},
      {kShiftRight, Shift, "RIGHT"},
      {kIsNan, Predicate, "IsNaN"},
      {kEqual, Predicate, "Equal"},
      {kLess, Predicate, "Less"},
      {kLessEqual, Predicate, "LessOrEqual"},
      {kGreater, Predicate, "Greater"},
      {kGreaterEqual, Predicate, "GreaterOrEqual"},
      {kWhere, Where, "Where"},
      {kCast, Convert, "Cast"},
      {kReinterpret, Plain, "Identity"},
  });
  return kRules;
}

}  // namespace lockstep::onnx_writer
