#include <algorithm>
#include <utility>

#include "reference/converters/nnapi/operators.h"

namespace lockstep::nnapi::client {
namespace {

Arguments OperandsOf(const Emitter& e) {
  Arguments operands;
  for (size_t k = 0; k < e.node.operands.size(); ++k) operands.emplace_back(e[k]);
  return operands;
}

template <OperationCode kCode>
Results Plain(Emitter& e) {
  return {e.Emit(kCode, OperandsOf(e), e.y)};
}

template <OperationCode kCode>
Results Fusing(Emitter& e) {
  return {e.Emit(kCode, {e[0], e[1], e.Fuse()}, e.y)};
}

Results WriteActivation(Emitter& e) {
  // In the order of FusedActivation.
  constexpr std::array kCodes = {OperationCode::kRelu, OperationCode::kRelu1,
                                 OperationCode::kRelu6};
  return {e.Emit(kCodes[std::to_underlying(*AsActivation(e.graph, e.node))], {e[0]}, e.y)};
}

Results WriteElu(Emitter& e) {
  return {
      e.Emit(OperationCode::kElu, {e[0], Real(e.attributes.Real(Attr::kAlpha), e.x.dtype)}, e.y)};
}

UnsupportedReason ToActivation(const Site& site) {
  return Unless(AsActivation(site.graph, site.node).has_value(),
                "it clamps only to [0, inf), [-1, 1] and [0, 6], and does not rescale");
}

UnsupportedReason ToElu(const Site& site) {
  return CheckScalars(site, {site.attributes.Real(Attr::kAlpha)});
}

UnsupportedReason ToSigmoid(const Site& site) { return CheckResultScale(site, 1.0F / 256, 0); }
UnsupportedReason ToTanh(const Site& site) { return CheckResultScale(site, 1.0F / 128, 128); }

// Android's own kernels refuse a multiplier of 1 or more.
UnsupportedReason ToRescaledArithmetic(const Site& site) {
  if (!site.x.quantization) return std::nullopt;
  const double a = site.x.quantization->scales.front();
  const double b = site.TypeOf(1).quantization->scales.front();
  const bool too_fine = site.node.op == Op::kMul ? a * b >= site.y.quantization->scales.front()
                                                 : SumIsTooFine(site.graph, site.node);
  return Unless(!too_fine, "the result's scale is too fine");
}

UnsupportedReason ToSelect(const Site& site) {
  const auto has_full_shape = [&](ValueId id) {
    return Lifted(site.graph.TypeOf(id).shape) == Lifted(site.y.shape);
  };
  return Unless(std::ranges::all_of(site.node.operands, has_full_shape), "it does not broadcast");
}

// CAST saturates to u8. Of a float that is NaN or outside i32 it promises nothing.
UnsupportedReason ToCast(const Site& site) {
  constexpr DTypeSet kConvertible = kRealsOrWords.plain | DTypeSet{DType::kU8};
  const DType from = site.x.dtype;
  const DType to = site.y.dtype;
  if (from == to) return std::nullopt;
  if (!kConvertible.contains(from) || !kConvertible.contains(to)) {
    return "it converts only among f16, f32, i32 and u8";
  }
  const auto overflow = site.attributes.Chosen<Overflow>(Attr::kOverflow);
  return Unless(overflow == Overflow::kUnspecified || from == DType::kU8 ||
                    (from == DType::kI32 && overflow == Overflow::kSaturate),
                "it has another rule for overflow");
}

UnsupportedReason ToQuantize(const Site& site) {
  return Unless(site.attributes.Chosen<Ties>(Attr::kTies) != Ties::kEven,
                "it rounds ties away from zero");
}

}  // namespace

std::span<const Operator> ElementwiseOperators() {
  using enum Op;
  using Code = OperationCode;
  constexpr DataTypes kTruths = {kBools};
  constexpr DataTypes kOrdered = {kMovableOrWords.plain | kBools, kBytes};
  constexpr DataTypes kCastable = {kOrdered.plain};
  static constexpr auto kOperators = std::to_array<Operator>({
      {{kAbs}, kRealsOrWords, 0, kMaxRank, Plain<Code::kAbs>},
      {{kNeg}, kRealsOrWords, 0, kMaxRank, Plain<Code::kNeg>},
      {{kExp}, kReals, 0, kMaxRank, Plain<Code::kExp>},
      {{kLog}, kReals, 0, kMaxRank, Plain<Code::kLog>},
      {{kSin}, kReals, 0, kMaxRank, Plain<Code::kSin>},
      {{kSqrt}, kReals, 0, kMaxRank, Plain<Code::kSqrt>},
      {{kRsqrt}, kReals, 0, kMaxRank, Plain<Code::kRsqrt>},
      {{kFloor}, kReals, 0, 4, Plain<Code::kFloor>},

      {{kRelu, kClamp}, kRealsOrQuantized, 0, 4, WriteActivation, ToActivation},
      {{kSigmoid}, kRealsOrQuantized, 0, 4, Plain<Code::kLogistic>, ToSigmoid},
      {{kTanh}, kRealsOrQuantized, 0, 4, Plain<Code::kTanh>, ToTanh},
      {{kHardSwish}, kRealsOrQuantized, 0, kMaxRank, Plain<Code::kHardSwish>},
      {{kElu}, kReals, 0, kMaxRank, WriteElu, ToElu},
      {{kPrelu}, kReals, 0, kMaxRank, Plain<Code::kPrelu>},

      {{kAdd}, kArithmetic, 0, 4, Fusing<Code::kAdd>, ToRescaledArithmetic},
      {{kSub}, kArithmetic, 0, 4, Fusing<Code::kSub>, ToRescaledArithmetic},
      {{kMul}, kArithmetic, 0, 4, Fusing<Code::kMul>, ToRescaledArithmetic},
      {{kDiv}, kReals, 0, 4, Fusing<Code::kDiv>},
      {{kFloorDiv}, {kWords}, 0, 4, Fusing<Code::kDiv>},
      {{kPow}, kReals, 0, kMaxRank, Plain<Code::kPow>},
      {{kMaximum}, kMovableOrWords, 0, kMaxRank, Plain<Code::kMaximum>},
      {{kMinimum}, kMovableOrWords, 0, kMaxRank, Plain<Code::kMinimum>},

      {{kEqual}, kOrdered, 0, kMaxRank, Plain<Code::kEqual>},
      {{kNotEqual}, kOrdered, 0, kMaxRank, Plain<Code::kNotEqual>},
      {{kLess}, kOrdered, 0, kMaxRank, Plain<Code::kLess>},
      {{kLessEqual}, kOrdered, 0, kMaxRank, Plain<Code::kLessEqual>},
      {{kGreater}, kOrdered, 0, kMaxRank, Plain<Code::kGreater>},
      {{kGreaterEqual}, kOrdered, 0, kMaxRank, Plain<Code::kGreaterEqual>},
      {{kNot}, kTruths, 0, kMaxRank, Plain<Code::kLogicalNot>},
      {{kAnd}, kTruths, 0, kMaxRank, Plain<Code::kLogicalAnd>},
      {{kOr}, kTruths, 0, kMaxRank, Plain<Code::kLogicalOr>},
      {{kWhere}, kMovableOrWords, 0, kMaxRank, Plain<Code::kSelect>, ToSelect},

      {{kCast}, kCastable, 0, kMaxRank, Plain<Code::kCast>, ToCast},
      {{kReinterpret}, {kBytes, kBytes}, 0, kMaxRank, Plain<Code::kCast>},
      {{kQuantize}, kReals, 0, kMaxRank, Plain<Code::kQuantize>, ToQuantize},
      {{kDequantize}, {{}, kBytes}, 0, 4, Plain<Code::kDequantize>},
  });
  return kOperators;
}

}  // namespace lockstep::nnapi::client
