#include <algorithm>
#include <cmath>

#include "reference/converters/tflite/lowering.h"
#include "specs/types/scalars.h"

namespace lockstep::tflite {
namespace {

double ScaleOf(const TensorType& type) { return type.quantization->scales.front(); }

UnsupportedReason SymmetricIfWide(const Site& site) {
  const auto is_symmetric = [&](ValueId id) { return IsSymmetricIfWide(site.graph.TypeOf(id)); };
  return Unless(
      std::ranges::all_of(site.node.operands, is_symmetric) && IsSymmetricIfWide(site.y()),
      "its arithmetic on i16 has no zero points");
}

UnsupportedReason SameShapes(const Site& site) {
  const auto is_whole = [&](ValueId id) { return site.graph.TypeOf(id).shape == site.y().shape; };
  return Unless(std::ranges::all_of(site.node.operands, is_whole), "it does not broadcast");
}

UnsupportedReason TanhScale(const Site& site) {
  if (!site.y().quantization) return std::nullopt;
  const DType dtype = site.y().dtype;
  const Quantization fixed = {{dtype == DType::kI16 ? 0x1p-15F : 0x1p-7F},
                              {dtype == DType::kU8 ? 128 : 0}};
  return Unless(site.y().quantization == fixed, "the result's scale and zero point are fixed");
}

UnsupportedReason KeepsShape(const Site& site) {
  return Unless(site.x().shape == site.y().shape, "only the slope is broadcast");
}

UnsupportedReason HardSwishScales(const Site& site) {
  return Unless(!site.x().quantization || ScaleOf(site.x()) < 127 * ScaleOf(site.y()),
                "the result's scale is too fine for the operand's");
}

UnsupportedReason UnitAlpha(const Site& site) {
  return Unless(site.attributes().Real(Attr::kAlpha) == 1, "its ELU has an alpha of 1");
}

template <FusedActivation kActivation>
UnsupportedReason Activation(const Site& site) {
  return Unless(AsActivation(site.graph, site.node) == kActivation, "it has no general clamp");
}

UnsupportedReason UnitInterval(const Site& site) {
  return Unless(site.Is(1, 0) && site.Is(2, 1) && site.x() == site.y(), "it has no general clamp");
}

Tensors OfData(const Emitter& e) { return e.Own({e.In(0)}); }

Tensors LeakyRelu(const Emitter& e) {
  return e.Own(e.Inputs(),
               OptionsOf(wire::CreateLeakyReluOptions, e.attributes().Real(Attr::kAlpha)));
}

Tensors Gelu(const Emitter& e) {
  const auto approximation = e.attributes().Chosen<Approximation>(Attr::kApproximation);
  return e.Own(e.Inputs(),
               OptionsOf(wire::CreateGeluOptions, approximation == Approximation::kTanh));
}

// The kernels abort unless the factor from the operands' common scale to the result's is below 1.
UnsupportedReason SumScales(const Site& site) {
  if (!site.x().quantization) return std::nullopt;
  if (SumIsTooFine(site.graph, site.node))
    return "the result's scale is too fine for the operands'";
  return SymmetricIfWide(site);
}

// The flag would select other arithmetic for i16 whose scales are powers of two.
template <auto kCreate>
Tensors Sum(const Emitter& e) {
  return e.Own(e.Inputs(), OptionsOf(kCreate, e.activation, /*pot_scale_int16=*/false));
}

Tensors Mul(const Emitter& e) {
  const bool enlarges =
      e.x().quantization && ScaleOf(e.operand(0)) * ScaleOf(e.operand(1)) >= ScaleOf(e.y());
  return e.Own(e.Inputs(), OptionsOf(wire::CreateMulOptions, e.activation), enlarges ? 3 : 1);
}

UnsupportedReason IsSquare(const Site& site) {
  return Unless(site.node.operands[0] == site.node.operands[1], "the factors differ");
}

Tensors Div(const Emitter& e) {
  return e.Own(e.Inputs(), OptionsOf(wire::CreateDivOptions, e.activation));
}

UnsupportedReason OnIntegers(const Site& site) {
  return Unless(kIntegers.contains(site.x().dtype), "only its division of integers truncates");
}

UnsupportedReason NeverDividesByZero(const Site& site) {
  const bool is_safe =
      site.constant(1) && !std::ranges::contains(ReadScalars(*site.constant(1)), 0);
  return Unless(is_safe || kIntegers.contains(site.x().dtype), "FLOOR_DIV stops at a divisor of 0");
}

Tensors FromZeros(const Emitter& e) {
  return e.Own({e.Add({Code::ZEROS_LIKE}, {e.In(0)}, e.x()), e.In(0)},
               OptionsOf(wire::CreateSubOptions, e.activation, false));
}

// Through a float, a wider number would be rounded twice.
UnsupportedReason CastLimits(const Site& site) {
  const DType from = site.x().dtype;
  const DType to = site.y().dtype;
  if (UnsupportedReason objection = CheckData(Code::CAST, site.y())) return objection;
  if (site.attributes().Chosen<Overflow>(Attr::kOverflow) == Overflow::kSaturate) {
    return "CAST does not saturate";
  }
  if (to == DType::kI4 || (from == DType::kI4 && to != DType::kF32)) {
    return "CAST takes i4 only to f32";
  }
  if (from == DType::kC64 && to == DType::kBool) return "CAST looks only at the real part";
  return Unless(!kHalves.contains(to) || from == DType::kF32 || BitsOf(from) <= 16,
                "CAST rounds to f32 on its way to a 16-bit float");
}

Tensors CastData(const Emitter& e) { return {e.Cast(e.In(0), e.y().dtype)}; }

UnsupportedReason KeepsBits(const Site& site) {
  return Unless(kIntegers.contains(site.y().dtype) &&
                    BitsOf(site.x().dtype) == BitsOf(site.y().dtype) &&
                    site.attributes().Chosen<Overflow>(Attr::kOverflow) != Overflow::kSaturate,
                "the bits change");
}

UnsupportedReason ToF32(const Site& site) {
  return Unless(site.y().dtype == DType::kF32, "it gives f32");
}

// As f16 weights are stored.
UnsupportedReason WidensWeights(const Site& site) {
  return site.constant(0) ? ToF32(site) : "it is no constant";
}

UnsupportedReason TakesFirstColumn(const Site& site) {
  return Unless(site.x().dtype == DType::kI32 && site.y().dtype == DType::kBool &&
                    site.x().rank() < kMaxRank && site.x().element_count() > 0,
                "it is no test for zero");
}

// Only an index of 0 is hot in a row of length 1.
Tensors NonzeroAsOneHot(const Emitter& e) {
  const auto flag = [&](int64_t value) {
    return e.listing.AddConstant(IntegerTensor({value}, DType::kBool, Shape()));
  };
  Shape rows = e.x().shape;
  rows.push_back(1);
  const TensorIndex hot = e.Add({e.code, OptionsOf(wire::CreateOneHotOptions, -1)},
                                {e.In(0), e.Int(1), flag(0), flag(1)}, e.y().WithShape(rows));
  return {e.Reshape(hot, e.y().shape)};
}

Tensors Reinterpret(const Emitter& e) { return {e.Relabel(e.In(0), e.y())}; }

bool IsPerAxis(const TensorType& type) { return type.quantization && type.quantization->axis; }

UnsupportedReason QuantizeLimits(const Site& site) {
  constexpr DTypeSet kResults = {DType::kI8, DType::kU8, DType::kI16};
  if (!kResults.contains(site.y().dtype)) return StrFormat("QUANTIZE gives no {}", site.y().dtype);
  return Unless(site.attributes().Chosen<Ties>(Attr::kTies) != Ties::kEven,
                "QUANTIZE rounds ties away from zero");
}

UnsupportedReason RequantizeLimits(const Site& site) {
  const DType to = site.y().dtype;
  if (to == DType::kU16 || (to == DType::kU8 && site.x().dtype == DType::kI16)) {
    return StrFormat("QUANTIZE does not take {} to {}", site.x().dtype, to);
  }
  if (site.attributes().Chosen<Ties>(Attr::kTies) != Ties::kUnspecified) {
    return "QUANTIZE rescales in fixed point";
  }
  return SymmetricIfWide(site);
}

Tensors Quantize(const Emitter& e) {
  const int32_t version = e.y().dtype == DType::kI16 ? 2 : 1;
  return e.Own(e.Inputs(), {}, IsPerAxis(e.y()) ? 3 : version);
}

UnsupportedReason DequantizeLimits(const Site& site) {
  return Unless(site.x().dtype != DType::kI16 || !IsPerAxis(site.x()), "its i16 has one scale");
}

Tensors Dequantize(const Emitter& e) { return e.Own(e.Inputs(), {}, IsPerAxis(e.x()) ? 5 : 1); }

}  // namespace

UnsupportedReason ProbabilityScale(const Site& site) {
  if (!site.y().quantization) return std::nullopt;
  const DType dtype = site.y().dtype;
  const Quantization fixed = {{dtype == DType::kI16 ? 0x1p-15F : 0x1p-8F},
                              {dtype == DType::kI8 ? -128 : 0}};
  return Unless(site.y().quantization == fixed, "the result's scale and zero point are fixed");
}

std::span<const Lowering> ElementwiseLowerings() {
  using enum Code;
  using enum Op;
  using enum Respelling;
  static constexpr auto kLowerings = std::to_array<Lowering>({
      {kNeg, SUB, FromZeros, OnIntegers, kRareSynonyms},
      {kNeg, NEG, Plainly},
      {kAbs, ABS, Plainly},
      {kSign, SIGN, Plainly},
      {kRound, ROUND, Plainly},
      {kFloor, FLOOR, Plainly},
      {kCeil, CEIL, Plainly},
      {kSqrt, SQRT, Plainly},
      {kRsqrt, RSQRT, Plainly},
      {kExp, EXP, Plainly},
      {kLog, LOG, Plainly},
      {kSin, SIN, Plainly},
      {kCos, COS, Plainly},
      {kTanh, TANH, Plainly, TanhScale},
      {kSigmoid, LOGISTIC, Plainly, ProbabilityScale},
      {kRelu, RELU, Plainly, SymmetricIfWide},
      {kLeakyRelu, LEAKY_RELU, LeakyRelu, SymmetricIfWide},
      {kPrelu, PRELU, Plainly, KeepsShape},
      {kElu, ELU, Plainly, UnitAlpha},
      {kHardSwish, HARD_SWISH, Plainly, HardSwishScales},
      {kGelu, GELU, Gelu},
      {kClamp, RELU_0_TO_1, OfData, UnitInterval},
      {kClamp, RELU_N1_TO_1, OfData, Activation<FusedActivation::kUnitClamp>},
      {kClamp, RELU, OfData, Activation<FusedActivation::kRelu>},
      {kClamp, RELU6, OfData, Activation<FusedActivation::kRelu6>},

      {kAdd, ADD_N, Plainly, SameShapes, kRareSynonyms},
      {kAdd, ADD, Sum<wire::CreateAddOptions>, SumScales},
      {kSub, SUB, Sum<wire::CreateSubOptions>, SumScales},
      {kMul, SQUARE, OfData, IsSquare, kSynonyms},
      {kMul, MUL, Mul, SymmetricIfWide},
      {kDiv, DIV, Div},
      {kTruncDiv, DIV, Div, OnIntegers},
      {kFloorDiv, FLOOR_DIV, Plainly, NeverDividesByZero},
      {kRemainder, FLOOR_MOD, Plainly},
      {kPow, POW, Plainly},
      {kAtan2, ATAN2, Plainly, SameShapes},
      {kMaximum, LOGICAL_OR, Plainly},
      {kMaximum, MAXIMUM, Plainly},
      {kMinimum, LOGICAL_AND, Plainly},
      {kMinimum, MINIMUM, Plainly},

      {kNot, LOGICAL_NOT, Plainly},
      {kAnd, LOGICAL_AND, Plainly},
      {kOr, LOGICAL_OR, Plainly},
      {kXor, BITWISE_XOR, Plainly},
      {kShiftRight, RIGHT_SHIFT, Plainly},
      {kEqual, EQUAL, Plainly},
      {kNotEqual, NOT_EQUAL, Plainly},
      {kLess, LESS, Plainly},
      {kLessEqual, LESS_EQUAL, Plainly},
      {kGreater, GREATER, Plainly},
      {kGreaterEqual, GREATER_EQUAL, Plainly},
      {kWhere, SELECT, Plainly, SameShapes, kOlderVersion},
      {kWhere, SELECT_V2, Plainly},

      {kCast, DEQUANTIZE, Plainly, WidensWeights},
      {kCast, DEQUANTIZE, Plainly, ToF32, kSynonyms},
      {kCast, BITCAST, Plainly, KeepsBits, kSynonyms},
      {kCast, ONE_HOT, NonzeroAsOneHot, TakesFirstColumn, kRareSynonyms},
      {kCast, CAST, CastData, CastLimits},
      {kReinterpret, RESHAPE, Reinterpret},
      {kQuantize, QUANTIZE, Quantize, QuantizeLimits},
      {kRequantize, QUANTIZE, Quantize, RequantizeLimits},
      {kDequantize, DEQUANTIZE, Dequantize, DequantizeLimits},
      {kReal, REAL, Plainly},
      {kImag, IMAG, Plainly},
  });
  return kLowerings;
}

}  // namespace lockstep::tflite
