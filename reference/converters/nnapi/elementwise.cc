#include <algorithm>
#include <utility>

#include "reference/converters/nnapi/operators.h"

namespace lockstep::nnapi::client {
namespace {

template <OperationCode kCode>
Tensors Plain(const Emitter& e) {
  return {e.Emit(kCode, Arguments(e.operands.begin(), e.operands.end()), e.y)};
}

template <OperationCode kCode>
Tensors Fusing(const Emitter& e) {
  return {e.Emit(kCode, {e.In(0), e.In(1), e.Fuse()}, e.y)};
}

Tensors WriteActivation(const Emitter& e) {
  // In the order of FusedActivation.
  constexpr std::array kCodes = {OperationCode::kRelu, OperationCode::kRelu1,
                                 OperationCode::kRelu6};
  return {e.Emit(kCodes[std::to_underlying(*AsActivation(e.graph, e.node))], {e.In(0)}, e.y)};
}

Tensors WriteElu(const Emitter& e) {
  return {e.Emit(OperationCode::kElu, {e.In(0), Real(e.attributes.Real(Attr::kAlpha), e.x.dtype)},
                 e.y)};
}

UnsupportedReason CheckActivation(const NodeView& v) {
  return Unless(AsActivation(v.graph, v.node).has_value(),
                "it clamps only to [0, inf), [-1, 1] and [0, 6], and does not rescale");
}

UnsupportedReason CheckElu(const NodeView& v) {
  return CheckScalars(v, {v.attributes.Real(Attr::kAlpha)});
}

UnsupportedReason CheckSigmoid(const NodeView& v) { return CheckResultScale(v, 1.0F / 256, 0); }
UnsupportedReason CheckTanh(const NodeView& v) { return CheckResultScale(v, 1.0F / 128, 128); }

// Android's own kernels refuse a multiplier of 1 or more.
UnsupportedReason CheckRescaledArithmetic(const NodeView& v) {
  if (!v.x.quantization) return std::nullopt;
  const double a = v.x.quantization->scales.front();
  const double b = v.TypeOf(1).quantization->scales.front();
  const bool too_fine =
      v.node.op == Op::kMul ? a * b >= v.y.quantization->scales.front() : SumIsTooFine(v);
  return Unless(!too_fine, "the result's scale is too fine");
}

UnsupportedReason CheckSelect(const NodeView& v) {
  const auto has_full_shape = [&](ValueId id) {
    return AtLeastRankOne(v.graph.TypeOf(id).shape) == AtLeastRankOne(v.y.shape);
  };
  return Unless(std::ranges::all_of(v.node.operands, has_full_shape), "it does not broadcast");
}

// CAST saturates to u8. Its result is undefined for a float that is NaN or does not fit in i32.
UnsupportedReason CheckCast(const NodeView& v) {
  constexpr DTypeSet kConvertible = kRealsOrWords.plain | DTypeSet{DType::kU8};
  const DType from = v.x.dtype;
  const DType to = v.y.dtype;
  if (from == to) return std::nullopt;
  if (!kConvertible.contains(from) || !kConvertible.contains(to)) {
    return "it converts only among f16, f32, i32 and u8";
  }
  const auto overflow = v.attributes.Chosen<Overflow>(Attr::kOverflow);
  return Unless(overflow == Overflow::kUnspecified || from == DType::kU8 ||
                    (from == DType::kI32 && overflow == Overflow::kSaturate),
                "it has another rule for overflow");
}

}  // namespace

std::span<const Row> ElementwiseLowerings() {
  using enum Op;
  using Code = OperationCode;
  constexpr DataTypes kTruths = {kBools};
  constexpr DataTypes kOrdered = {kMovableOrWords.plain | kBools, kBytes};
  constexpr DataTypes kCastable = {kOrdered.plain};
  static constexpr auto kLowerings = std::to_array<Row>({
      {{kAbs}, {kRealsOrWords, 0, kMaxRank}, Plain<Code::kAbs>},
      {{kNeg}, {kRealsOrWords, 0, kMaxRank}, Plain<Code::kNeg>},
      {{kExp}, {kReals, 0, kMaxRank}, Plain<Code::kExp>},
      {{kLog}, {kReals, 0, kMaxRank}, Plain<Code::kLog>},
      {{kSin}, {kReals, 0, kMaxRank}, Plain<Code::kSin>},
      {{kSqrt}, {kReals, 0, kMaxRank}, Plain<Code::kSqrt>},
      {{kRsqrt}, {kReals, 0, kMaxRank}, Plain<Code::kRsqrt>},
      {{kFloor}, {kReals, 0, 4}, Plain<Code::kFloor>},

      {{kRelu, kClamp}, {kRealsOrQuantized, 0, 4}, WriteActivation, CheckActivation},
      {{kSigmoid}, {kRealsOrQuantized, 0, 4}, Plain<Code::kLogistic>, CheckSigmoid},
      {{kTanh}, {kRealsOrQuantized, 0, 4}, Plain<Code::kTanh>, CheckTanh},
      {{kHardSwish}, {kRealsOrQuantized, 0, kMaxRank}, Plain<Code::kHardSwish>},
      {{kElu}, {kReals, 0, kMaxRank}, WriteElu, CheckElu},
      {{kPrelu}, {kReals, 0, kMaxRank}, Plain<Code::kPrelu>},

      {{kAdd}, {kArithmetic, 0, 4}, Fusing<Code::kAdd>, CheckRescaledArithmetic},
      {{kSub}, {kArithmetic, 0, 4}, Fusing<Code::kSub>, CheckRescaledArithmetic},
      {{kMul}, {kArithmetic, 0, 4}, Fusing<Code::kMul>, CheckRescaledArithmetic},
      {{kDiv}, {kReals, 0, 4}, Fusing<Code::kDiv>},
      {{kFloorDiv}, {{kWords}, 0, 4}, Fusing<Code::kDiv>},
      {{kPow}, {kReals, 0, kMaxRank}, Plain<Code::kPow>},
      {{kMaximum}, {kMovableOrWords, 0, kMaxRank}, Plain<Code::kMaximum>},
      {{kMinimum}, {kMovableOrWords, 0, kMaxRank}, Plain<Code::kMinimum>},

      {{kEqual}, {kOrdered, 0, kMaxRank}, Plain<Code::kEqual>},
      {{kNotEqual}, {kOrdered, 0, kMaxRank}, Plain<Code::kNotEqual>},
      {{kLess}, {kOrdered, 0, kMaxRank}, Plain<Code::kLess>},
      {{kLessEqual}, {kOrdered, 0, kMaxRank}, Plain<Code::kLessEqual>},
      {{kGreater}, {kOrdered, 0, kMaxRank}, Plain<Code::kGreater>},
      {{kGreaterEqual}, {kOrdered, 0, kMaxRank}, Plain<Code::kGreaterEqual>},
      {{kNot}, {kTruths, 0, kMaxRank}, Plain<Code::kLogicalNot>},
      {{kAnd}, {kTruths, 0, kMaxRank}, Plain<Code::kLogicalAnd>},
      {{kOr}, {kTruths, 0, kMaxRank}, Plain<Code::kLogicalOr>},
      {{kWhere}, {kMovableOrWords, 0, kMaxRank}, Plain<Code::kSelect>, CheckSelect},

      {{kCast}, {kCastable, 0, kMaxRank}, Plain<Code::kCast>, CheckCast},
      {{kReinterpret}, {{kBytes, kBytes}, 0, kMaxRank}, Plain<Code::kCast>},
      {{kQuantize}, {kReals, 0, kMaxRank}, Plain<Code::kQuantize>, CheckTiesAway},
      {{kDequantize}, {{{}, kBytes}, 0, 4}, Plain<Code::kDequantize>},
  });
  return kLowerings;
}

}  // namespace lockstep::nnapi::client
