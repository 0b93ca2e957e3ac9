#include <algorithm>
#include <cmath>

#include "reference/converters/tflite/emitter.h"
#include "specs/types/scalars.h"

namespace lockstep::tflite {
namespace {

double ScaleOf(const TensorType& type) { return type.quantization->scales.front(); }

UnsupportedReason SymmetricIfWide(const NodeView& v) {
  const auto is_symmetric = [&](ValueId id) { return IsSymmetricIfWide(v.graph.TypeOf(id)); };
  return Unless(std::ranges::all_of(v.node.operands, is_symmetric) && IsSymmetricIfWide(v.y),
                "its arithmetic on i16 has no zero points");
}

UnsupportedReason TanhScale(const NodeView& v) {
  if (!v.y.quantization) return std::nullopt;
  const DType dtype = v.y.dtype;
  const Quantization fixed = {{dtype == DType::kI16 ? 0x1p-15F : 0x1p-7F},
                              {dtype == DType::kU8 ? 128 : 0}};
  return Unless(v.y.quantization == fixed, "the result's scale and zero point are fixed");
}

UnsupportedReason KeepsShape(const NodeView& v) {
  return Unless(v.x.shape == v.y.shape, "only the slope is broadcast");
}

UnsupportedReason HardSwishScales(const NodeView& v) {
  if (!v.x.quantization || !v.Avoids(Workaround::kFineResultScales)) return std::nullopt;
  return Unless(ScaleOf(v.x) < 127 * ScaleOf(v.y),
                "the result's scale is too fine for the operand's");
}

UnsupportedReason UnitAlpha(const NodeView& v) {
  return Unless(v.attributes.Real(Attr::kAlpha) == 1, "its ELU has an alpha of 1");
}

template <FusedActivation kActivation>
UnsupportedReason Activation(const NodeView& v) {
  return Unless(AsActivation(v.graph, v.node) == kActivation, "it has no general clamp");
}

UnsupportedReason UnitInterval(const NodeView& v) {
  return Unless(v.ScalarOf(1) == 0 && v.ScalarOf(2) == 1 && v.x == v.y, "it has no general clamp");
}

Tensors OfData(const Emitter& e) { return e.Emit({e.In(0)}); }

Tensors LeakyRelu(const Emitter& e) {
  return e.Emit(e.operands,
                OptionsOf(wire::CreateLeakyReluOptions, e.attributes.Real(Attr::kAlpha)));
}

Tensors Gelu(const Emitter& e) {
  const auto approximation = e.attributes.Chosen<Approximation>(Attr::kApproximation);
  return e.Emit(e.operands,
                OptionsOf(wire::CreateGeluOptions, approximation == Approximation::kTanh));
}

// LiteRT aborts unless the factor from the operands' common scale to the result's is below 1.
UnsupportedReason SumScales(const NodeView& v) {
  if (!v.x.quantization) return std::nullopt;
  if (v.Avoids(Workaround::kFineResultScales) && SumIsTooFine(v)) {
    return "the result's scale is too fine for the operands'";
  }
  return SymmetricIfWide(v);
}

// pot_scale_int16 would select other arithmetic for i16 whose scales are powers of two.
template <auto kCreate>
Tensors Sum(const Emitter& e) {
  return e.Emit(e.operands, OptionsOf(kCreate, e.activation, /*pot_scale_int16=*/false));
}

Tensors Mul(const Emitter& e) {
  const bool enlarges =
      e.x.quantization && ScaleOf(e.TypeOf(0)) * ScaleOf(e.TypeOf(1)) >= ScaleOf(e.y);
  return e.Emit(e.operands, OptionsOf(wire::CreateMulOptions, e.activation), enlarges ? 3 : 1);
}

UnsupportedReason IsSquare(const NodeView& v) {
  return Unless(v.node.operands[0] == v.node.operands[1], "the factors differ");
}

Tensors Div(const Emitter& e) {
  return e.Emit(e.operands, OptionsOf(wire::CreateDivOptions, e.activation));
}

UnsupportedReason OnIntegers(const NodeView& v) {
  return Unless(kIntegers.contains(v.x.dtype), "only its division of integers truncates");
}

UnsupportedReason NeverDividesByZero(const NodeView& v) {
  if (!v.Avoids(Workaround::kFloatFloorDivByZero)) return std::nullopt;
  const bool is_safe =
      v.ConstantOf(1) != nullptr && !std::ranges::contains(ReadScalars(*v.ConstantOf(1)), 0);
  return Unless(is_safe || kIntegers.contains(v.x.dtype), "FLOOR_DIV stops at a divisor of 0");
}

Tensors FromZeros(const Emitter& e) {
  return e.Emit({e.Add({Code::ZEROS_LIKE}, {e.In(0)}, e.x), e.In(0)},
                OptionsOf(wire::CreateSubOptions, e.activation, false));
}

UnsupportedReason CheckCast(const NodeView& v) {
  const DType from = v.x.dtype;
  const DType to = v.y.dtype;
  if (UnsupportedReason reason = CheckDType(Code::CAST, v.y)) return reason;
  if (v.attributes.Chosen<Overflow>(Attr::kOverflow) == Overflow::kSaturate) {
    return "CAST does not saturate";
  }
  if (to == DType::kI4 || (from == DType::kI4 && to != DType::kF32)) {
    return "CAST takes i4 only to f32";
  }
  if (from == DType::kC64 && to == DType::kBool) return "CAST looks only at the real part";
  return Unless(!kHalves.contains(to) || from == DType::kF32 || BitsOf(from) <= 16,
                "CAST rounds to f32 on its way to a 16-bit float");
}

Tensors CastData(const Emitter& e) { return {e.Cast(e.In(0), e.y.dtype)}; }

UnsupportedReason KeepsBits(const NodeView& v) {
  return Unless(kIntegers.contains(v.y.dtype) && BitsOf(v.x.dtype) == BitsOf(v.y.dtype) &&
                    v.attributes.Chosen<Overflow>(Attr::kOverflow) != Overflow::kSaturate,
                "the bits change");
}

UnsupportedReason ToF32(const NodeView& v) {
  return Unless(v.y.dtype == DType::kF32, "it gives f32");
}

// Converters store f16 weights behind a DEQUANTIZE.
UnsupportedReason WidensWeights(const NodeView& v) {
  return v.ConstantOf(0) ? ToF32(v) : "it is no constant";
}

UnsupportedReason TestsForZero(const NodeView& v) {
  return Unless(v.x.dtype == DType::kI32 && v.y.dtype == DType::kBool && v.x.rank() < kMaxRank &&
                    v.x.element_count() > 0,
                "it is no test for zero");
}

// With a depth of 1, ONE_HOT gives its `on` value exactly where the operand is 0.
Tensors NonzeroAsOneHot(const Emitter& e) {
  const auto flag = [&](int64_t value) {
    return e.Constant(IntegerTensor({value}, DType::kBool, Shape()));
  };
  Shape rows = e.x.shape;
  rows.push_back(1);
  const TensorIndex hot = e.Add({e.code, OptionsOf(wire::CreateOneHotOptions, -1)},
                                {e.In(0), e.Int(1), flag(0), flag(1)}, e.y.WithShape(rows));
  return {e.Reshape(hot, e.y.shape)};
}

Tensors Reinterpret(const Emitter& e) { return {e.Relabel(e.In(0), e.y)}; }

UnsupportedReason CheckQuantize(const NodeView& v) {
  constexpr DTypeSet kResults = {DType::kI8, DType::kU8, DType::kI16};
  if (!kResults.contains(v.y.dtype)) return StrFormat("QUANTIZE gives no {}", v.y.dtype);
  return CheckTiesAway(v);
}

UnsupportedReason CheckRequantize(const NodeView& v) {
  const DType to = v.y.dtype;
  if (to == DType::kU16 || (to == DType::kU8 && v.x.dtype == DType::kI16)) {
    return StrFormat("QUANTIZE does not take {} to {}", v.x.dtype, to);
  }
  if (v.attributes.Chosen<Ties>(Attr::kTies) != Ties::kUnspecified) {
    return "QUANTIZE rescales in fixed point";
  }
  return SymmetricIfWide(v);
}

Tensors Quantize(const Emitter& e) {
  const int32_t version = e.y.dtype == DType::kI16 ? 2 : 1;
  return e.Emit(e.operands, {}, IsPerAxis(e.y) ? 3 : version);
}

UnsupportedReason CheckDequantize(const NodeView& v) {
  return Unless(v.x.dtype != DType::kI16 || !IsPerAxis(v.x), "its i16 has one scale");
}

Tensors Dequantize(const Emitter& e) { return e.Emit(e.operands, {}, IsPerAxis(e.x) ? 5 : 1); }

}  // namespace

UnsupportedReason ProbabilityScale(const NodeView& v) {
  if (!v.y.quantization) return std::nullopt;
  const DType dtype = v.y.dtype;
  const Quantization fixed = {{dtype == DType::kI16 ? 0x1p-15F : 0x1p-8F},
                              {dtype == DType::kI8 ? -128 : 0}};
  return Unless(v.y.quantization == fixed, "the result's scale and zero point are fixed");
}

std::span<const Row> ElementwiseLowerings() {
  using enum Code;
  using enum Op;
  using enum Respelling;
  static constexpr auto kLowerings = std::to_array<Row>({
      {{kNeg}, SUB, FromZeros, OnIntegers, kRareSynonyms},
      {{kNeg}, NEG, WithoutOptions},
      {{kAbs}, ABS, WithoutOptions},
      {{kSign}, SIGN, WithoutOptions},
      {{kRound}, ROUND, WithoutOptions},
      {{kFloor}, FLOOR, WithoutOptions},
      {{kCeil}, CEIL, WithoutOptions},
      {{kSqrt}, SQRT, WithoutOptions},
      {{kRsqrt}, RSQRT, WithoutOptions},
      {{kExp}, EXP, WithoutOptions},
      {{kLog}, LOG, WithoutOptions},
      {{kSin}, SIN, WithoutOptions},
      {{kCos}, COS, WithoutOptions},
      {{kTanh}, TANH, WithoutOptions, TanhScale},
      {{kSigmoid}, LOGISTIC, WithoutOptions, ProbabilityScale},
      {{kRelu}, RELU, WithoutOptions, SymmetricIfWide},
      {{kLeakyRelu}, LEAKY_RELU, LeakyRelu, SymmetricIfWide},
      {{kPrelu}, PRELU, WithoutOptions, KeepsShape},
      {{kElu}, ELU, WithoutOptions, UnitAlpha},
      {{kHardSwish}, HARD_SWISH, WithoutOptions, HardSwishScales},
      {{kGelu}, GELU, Gelu},
      {{kClamp}, RELU_0_TO_1, OfData, UnitInterval},
      {{kClamp}, RELU_N1_TO_1, OfData, Activation<FusedActivation::kUnitClamp>},
      {{kClamp}, RELU, OfData, Activation<FusedActivation::kRelu>},
      {{kClamp}, RELU6, OfData, Activation<FusedActivation::kRelu6>},

      {{kAdd}, ADD_N, WithoutOptions, CheckNoBroadcast, kRareSynonyms},
      {{kAdd}, ADD, Sum<wire::CreateAddOptions>, SumScales},
      {{kSub}, SUB, Sum<wire::CreateSubOptions>, SumScales},
      {{kMul}, SQUARE, OfData, IsSquare, kSynonyms},
      {{kMul}, MUL, Mul, SymmetricIfWide},
      {{kDiv}, DIV, Div},
      {{kTruncDiv}, DIV, Div, OnIntegers},
      {{kFloorDiv}, FLOOR_DIV, WithoutOptions, NeverDividesByZero},
      {{kRemainder}, FLOOR_MOD, WithoutOptions},
      {{kPow}, POW, WithoutOptions},
      {{kAtan2}, ATAN2, WithoutOptions, CheckNoBroadcast},
      {{kMaximum}, LOGICAL_OR, WithoutOptions},
      {{kMaximum}, MAXIMUM, WithoutOptions},
      {{kMinimum}, LOGICAL_AND, WithoutOptions},
      {{kMinimum}, MINIMUM, WithoutOptions},

      {{kNot}, LOGICAL_NOT, WithoutOptions},
      {{kAnd}, LOGICAL_AND, WithoutOptions},
      {{kOr}, LOGICAL_OR, WithoutOptions},
      {{kXor}, BITWISE_XOR, WithoutOptions},
      {{kShiftRight}, RIGHT_SHIFT, WithoutOptions},
      {{kEqual}, EQUAL, WithoutOptions},
      {{kNotEqual}, NOT_EQUAL, WithoutOptions},
      {{kLess}, LESS, WithoutOptions},
      {{kLessEqual}, LESS_EQUAL, WithoutOptions},
      {{kGreater}, GREATER, WithoutOptions},
      {{kGreaterEqual}, GREATER_EQUAL, WithoutOptions},
      {{kWhere}, SELECT, WithoutOptions, CheckNoBroadcast, kOlderVersion},
      {{kWhere}, SELECT_V2, WithoutOptions},

      {{kCast}, DEQUANTIZE, WithoutOptions, WidensWeights},
      {{kCast}, DEQUANTIZE, WithoutOptions, ToF32, kSynonyms},
      {{kCast}, BITCAST, WithoutOptions, KeepsBits, kSynonyms},
      {{kCast}, ONE_HOT, NonzeroAsOneHot, TestsForZero, kRareSynonyms},
      {{kCast}, CAST, CastData, CheckCast},
      {{kReinterpret}, RESHAPE, Reinterpret},
      {{kQuantize}, QUANTIZE, Quantize, CheckQuantize},
      {{kRequantize}, QUANTIZE, Quantize, CheckRequantize},
      {{kDequantize}, DEQUANTIZE, Dequantize, CheckDequantize},
      {{kReal}, REAL, WithoutOptions},
      {{kImag}, IMAG, WithoutOptions},
  });
  return kLowerings;
}

}  // namespace lockstep::tflite
