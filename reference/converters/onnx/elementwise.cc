// Element-wise operators, and casts.
#include <array>
#include <cmath>
#include <limits>

#include "reference/converters/onnx/emitter.h"
#include "specs/types/scalars.h"

namespace lockstep::onnx_writer {
namespace {

Tensors Plain(Emitter& e, std::string_view op_type) { return {e.Emit(op_type, e.operands)}; }

Tensors Function(Emitter& e, std::string_view op_type) {
  const TensorIndex result = e.Emit(op_type, e.operands);
  if (e.Uses(Respelling::kComputedShapes) && e.synonyms() && kFloats.contains(e.x.dtype))
    e.WrapInIf();
  return {result};
}

// Some reductions apply a function to each element first. Over an axis of size 1, they do only
// that.
TensorIndex OverNewAxis(Emitter& e, std::string_view op_type) {
  e.Require(e.x.rank() < kMaxRank && e.x.element_count() > 0, "there is no room for another axis");
  const TensorIndex column = e.EmitWithAxes("Unsqueeze", 13, e.operands[0], {-1});
  return e.EmitWithAxes(op_type, 18, column, {-1}, {{"keepdims", 0}});
}

Tensors Abs(Emitter& e, std::string_view op_type) {
  return e.rare() ? Tensors{OverNewAxis(e, "ReduceL1")} : Function(e, op_type);
}

Tensors Log(Emitter& e, std::string_view op_type) {
  return e.rare() ? Tensors{OverNewAxis(e, "ReduceLogSum")} : Function(e, op_type);
}

Tensors Reciprocal(Emitter& e, std::string_view op_type) {
  if (!e.synonyms() && !e.rare()) return Plain(e, op_type);
  return {e.Emit("Div", {e.Filled(e.x.dtype, {}, 1), e.operands[0]})};
}

Tensors Multiply(Emitter& e, std::string_view op_type) {
  const bool squares = e.rare() && e.node.operands[0] == e.node.operands[1];
  return squares ? Tensors{OverNewAxis(e, "ReduceSumSquare")} : Plain(e, op_type);
}

Tensors Add(Emitter& e, std::string_view op_type) {
  return Plain(e, e.synonyms() && kFloats.contains(e.x.dtype) ? "Sum" : op_type);
}

// Clip takes an absent bound as the greatest finite number, and would clip an infinity to it.
TensorIndex NoBound(Emitter& e, double sign) {
  if (!kFloats.contains(e.x.dtype)) return kNoTensor;
  return e.Filled(e.x.dtype, {}, sign * std::numeric_limits<double>::infinity());
}

Tensors Relu(Emitter& e, std::string_view op_type) {
  if (!e.synonyms()) return Function(e, op_type);
  return {e.Emit("Clip", {e.operands[0], e.Filled(e.x.dtype, {}, 0), NoBound(e, 1)})};
}

Tensors WithAlpha(Emitter& e, std::string_view op_type) {
  OnnxAttributes attrs = {{"alpha", e.Real(Attr::kAlpha)}};
  if (e.node.op == Op::kHardSigmoid) attrs.emplace_back("beta", e.Real(Attr::kBeta));
  if (e.node.op == Op::kElu && e.rare()) {
    op_type = "Selu";
    attrs.emplace_back("gamma", 1.0F);
  }
  return {e.Emit(op_type, e.operands, attrs)};
}

Tensors PRelu(Emitter& e, std::string_view op_type) {
  e.Require(e.x.shape == e.y.shape, "only the slope is broadcast");
  return Plain(e, op_type);
}

Tensors Gelu(Emitter& e, std::string_view op_type) {
  const bool exact =
      e.attributes.Chosen<Approximation>(Attr::kApproximation) == Approximation::kNone;
  e.Require(exact || e.x.dtype != DType::kF64, "its tanh form is defined with constants of f32");
  return {e.Emit(op_type, e.operands,
                 exact ? OnnxAttributes() : OnnxAttributes{{"approximate", "tanh"}})};
}

Tensors OfIntegers(Emitter& e, std::string_view op_type) {
  e.Require(kIntegers.contains(e.x.dtype), "it has this only for integers");
  return Plain(e, op_type);
}

Tensors Fmod(Emitter& e, std::string_view op_type) {
  return {e.Emit(op_type, e.operands, {{"fmod", 1}})};
}

Tensors Pow(Emitter& e, std::string_view op_type) {
  // The exponent has a dtype of its own, which could not be bf16 until opset 15.
  if ((e.rare() && e.opset >= 12) || (e.x.dtype == DType::kBF16 && e.opset < 15))
    e.operands[1] = e.Cast(e.operands[1], DType::kF64);
  return Plain(e, op_type);
}

// Clip does not define what a NaN bound does.
bool IsBound(const Value& value) {
  if (value.type.rank() > 0) return false;
  if (!kFloats.contains(value.type.dtype)) return true;
  return value.constant && !std::isnan(ReadScalars(*value.constant).front());
}

Tensors Extremum(Emitter& e, std::string_view op_type) {
  if (e.synonyms() && IsBound(e.graph.values()[e.node.operands[1]])) {
    const bool caps = e.node.op == Op::kMinimum;
    e.operands.insert(e.operands.begin() + (caps ? 1 : 2), NoBound(e, caps ? -1 : 1));
    return Plain(e, "Clip");
  }
  if (e.rare()) e.operands.push_back(e.operands.front());
  return Plain(e, op_type);
}

Tensors Clip(Emitter& e, std::string_view op_type) {
  e.Require(e.TypeOf(1).rank() == 0 && e.TypeOf(2).rank() == 0, "the bounds of Clip are scalars");
  return Plain(e, op_type);
}

// For bools, BitwiseAnd becomes And, and so on.
Tensors Bitwise(Emitter& e, std::string_view op_type) {
  if (e.x.dtype == DType::kBool) op_type.remove_prefix(std::string_view("Bitwise").size());
  return Plain(e, op_type);
}

Tensors Shift(Emitter& e, std::string_view direction) {
  return {e.Emit("BitShift", e.operands, {{"direction", std::string(direction)}})};
}

Tensors Predicate(Emitter& e, std::string_view op_type) {
  return {e.Emit(op_type, e.operands, {}, DType::kBool)};
}

Tensors Where(Emitter& e, std::string_view op_type) {
  if (!e.rare()) return Plain(e, op_type);
  return {e.Emit(op_type, {e.Emit("Not", {e.operands[0]}), e.operands[2], e.operands[1]})};
}

Tensors ToMinifloat(Emitter& e, std::string_view op_type) {
  OnnxAttributes attrs = {{"to", e.y.dtype}};
  if (e.attributes.Chosen<Overflow>(Attr::kOverflow) != Overflow::kSaturate) {
    attrs.emplace_back("saturate", 0);
  }
  if (const auto rounding = e.attributes.Chosen<Rounding>(Attr::kRounding);
      rounding != Rounding::kCeil) {
    attrs.emplace_back("round_mode", rounding == Rounding::kFloor ? "down" : "nearest");
  }
  return {e.Emit(op_type, e.operands, attrs, e.y.dtype)};
}

// ONNX wraps integers, and leaves a float that does not fit undefined.
Tensors Convert(Emitter& e, std::string_view op_type) {
  e.Require(OpsetHas(e.opset, op_type, e.y.dtype), "Cast does not give this dtype");
  if (kMinifloats.contains(e.y.dtype)) return ToMinifloat(e, op_type);
  e.Require(e.attributes.Chosen<Overflow>(Attr::kOverflow) != Overflow::kSaturate,
            "Cast does not saturate");
  TensorIndex x = e.operands[0];
  // Runtimes differ on whether a float is rounded or truncated on its way into a packed integer.
  if (HasFloatScalars(e.x.dtype) && kPacked.contains(e.y.dtype)) x = e.Cast(x, DType::kI32);
  if (e.synonyms() && OpsetHas(e.opset, "CastLike", e.y.dtype)) {
    return {e.Emit("CastLike", {x, e.Filled(e.y.dtype, {}, 0)}, {}, e.y.dtype)};
  }
  return {e.Emit(op_type, {x}, {{"to", e.y.dtype}}, e.y.dtype)};
}

}  // namespace

std::span<const Row> ElementwiseLowerings() {
  using enum Op;
  static constexpr auto kLowerings = std::to_array<Row>({
      {{kNeg}, "Neg", Function},
      {{kAbs}, "Abs", Abs},
      {{kSign}, "Sign", Function},
      {{kRound}, "Round", Function},
      {{kFloor}, "Floor", Function},
      {{kCeil}, "Ceil", Function},
      {{kReciprocal}, "Reciprocal", Reciprocal},
      {{kSqrt}, "Sqrt", Function},
      {{kExp}, "Exp", Function},
      {{kLog}, "Log", Log},
      {{kSin}, "Sin", Function},
      {{kCos}, "Cos", Function},
      {{kAtan}, "Atan", Function},
      {{kTanh}, "Tanh", Function},
      {{kErf}, "Erf", Function},
      {{kRelu}, "Relu", Relu},
      {{kLeakyRelu}, "LeakyRelu", WithAlpha},
      {{kPrelu}, "PRelu", PRelu},
      {{kElu}, "Elu", WithAlpha},
      {{kSigmoid}, "Sigmoid", Function},
      {{kHardSigmoid}, "HardSigmoid", WithAlpha},
      {{kHardSwish}, "HardSwish", Function},
      {{kGelu}, "Gelu", Gelu},
      {{kSoftplus}, "Softplus", Function},
      {{kAdd}, "Add", Add},
      {{kSub}, "Sub", Plain},
      {{kMul}, "Mul", Multiply},
      {{kDiv}, "Div", Plain},
      {{kTruncDiv}, "Div", OfIntegers},
      {{kFmod}, "Mod", Fmod},
      {{kRemainder}, "Mod", OfIntegers},
      {{kPow}, "Pow", Pow},
      {{kMaximum}, "Max", Extremum},
      {{kMinimum}, "Min", Extremum},
      {{kClamp}, "Clip", Clip},
      {{kNot}, "BitwiseNot", Bitwise},
      {{kAnd}, "BitwiseAnd", Bitwise},
      {{kOr}, "BitwiseOr", Bitwise},
      {{kXor}, "BitwiseXor", Bitwise},
      {{kShiftLeft}, "LEFT", Shift},
      {{kShiftRight}, "RIGHT", Shift},
      {{kIsNan}, "IsNaN", Predicate},
      {{kEqual}, "Equal", Predicate},
      {{kLess}, "Less", Predicate},
      {{kLessEqual}, "LessOrEqual", Predicate},
      {{kGreater}, "Greater", Predicate},
      {{kGreaterEqual}, "GreaterOrEqual", Predicate},
      {{kWhere}, "Where", Where},
      {{kCast}, "Cast", Convert},
      {{kReinterpret}, "Identity", Plain},
  });
  return kLowerings;
}

}  // namespace lockstep::onnx_writer
