#include <limits>

#include "runtime_under_test/converters/common/arithmetic.h"
#include "runtime_under_test/converters/common/movement.h"
#include "runtime_under_test/nnapi/reader/operators.h"

namespace lockstep::runtime::nnapi {
namespace {

template <Op kOp>
std::vector<ValueId> Unary(Call& call) {
  return {Compute(call.to, kOp, {call[0]}, {}, call.result)};
}

template <Op kOp>
std::vector<ValueId> Binary(Call& call) {
  return {Compute(call.to, kOp, {call[0], call[1]}, {}, call.result)};
}

template <Op kOp>
std::vector<ValueId> FusedBinary(Call& call) {
  return {call.Fused(Binary<kOp>(call).front(), 2)};
}

// In a graph an integer must not be divided by 0. NNAPI allows any result, and Android's is 0.
std::vector<ValueId> Divide(Call& call) {
  if (call.result.dtype != DType::kI32) return FusedBinary<Op::kDiv>(call);
  Importer& to = call.to;
  const ValueId zero = ScalarLike(to, call[1], 0);
  const ValueId by_zero = to.Add(Op::kEqual, {call[1], zero});
  const ValueId divisor = to.Add(Op::kWhere, {by_zero, ScalarLike(to, call[1], 1), call[1]});
  const ValueId quotient = to.Add(Op::kFloorDiv, {call[0], divisor});
  return {call.Fused(to.Add(Op::kWhere, {by_zero, zero, quotient}), 2)};
}

template <double kLow, double kHigh = std::numeric_limits<double>::infinity()>
std::vector<ValueId> Rectify(Call& call) {
  return {Clamped(call.to, call[0], kLow, kHigh)};
}

std::vector<ValueId> Elu(Call& call) {
  return {call.to.Add(Op::kElu, {call[0]}, {{Attr::kAlpha, call.Real(1)}})};
}

std::vector<ValueId> Select(Call& call) {
  Importer& to = call.to;
  const Shape shape = to.ShapeOf(call[0]);
  if (to.ShapeOf(call[1]) != shape || to.ShapeOf(call[2]) != shape) {
    Fail("the shapes {}, {} and {} differ", shape, to.ShapeOf(call[1]), to.ShapeOf(call[2]));
  }
  return {Compute(to, Op::kWhere, {call[0], call[1], call[2]}, {}, call.result)};
}

// It converts the stored integers, whatever their scale.
std::vector<ValueId> CastStored(Call& call) {
  Importer& to = call.to;
  const DType dtype = *call.result.dtype;
  const Overflow overflow = dtype == DType::kU8 ? Overflow::kSaturate : Overflow::kUnspecified;
  const ValueId y = Cast(to, Reinterpret(to, call[0], std::nullopt), dtype, overflow);
  return {Reinterpret(to, y, call.result.quantization)};
}

std::vector<ValueId> SameNumbers(Call& call) { return {call.Narrowed(call.Widened(0))}; }

}  // namespace

std::span<const Operator> ElementwiseOperators() {
  using enum OperationCode;
  using enum ResultScale;
  constexpr OperandCodes kOrdered = kNumbers | kTruths;
  constexpr OperandCodes kCastable =
      kOrdered | OperandCodes{OperandCode::kTensorQuant8Symm, OperandCode::kTensorQuant16Symm,
                              OperandCode::kTensorQuant16Asymm};
  constexpr OperandCodes kDequantizable =
      kQuant8 |
      OperandCodes{OperandCode::kTensorQuant8Symm, OperandCode::kTensorQuant8SymmPerChannel};
  static constexpr auto kOperators = std::to_array<Operator>({
      {kAbs, kReals | kInt32s, kAnyRank, "x>x", Unary<Op::kAbs>},
      {kNeg, kReals | kInt32s, kAnyRank, "x>x", Unary<Op::kNeg>},
      {kExp, kReals, kAnyRank, "x>x", Unary<Op::kExp>},
      {kLog, kReals, kAnyRank, "x>x", Unary<Op::kLog>},
      {kSin, kReals, kAnyRank, "x>x", Unary<Op::kSin>},
      {kSqrt, kReals, kAnyRank, "x>x", Unary<Op::kSqrt>},
      {kRsqrt, kRealsOrQuant8, kAnyRank, "x>x", Unary<Op::kRsqrt>},
      {kFloor, kReals, kUpTo4d, "x>x", Unary<Op::kFloor>},

      {kRelu, kRealsOrQuant8, kUpTo4d, "x>x", Rectify<0.0>, kAsData},
      {kRelu1, kRealsOrQuant8, kUpTo4d, "x>x", Rectify<-1.0, 1.0>, kAsData},
      {kRelu6, kRealsOrQuant8, kUpTo4d, "x>x", Rectify<0.0, 6.0>, kAsData},
      {kLogistic, kRealsOrQuant8, kUpTo4d, "x>x", Unary<Op::kSigmoid>, kZeroToOne},
      {kTanh, kRealsOrQuant8, kUpTo4d, "x>x", Unary<Op::kTanh>, kMinusOneToOne},
      {kHardSwish, kRealsOrQuant8, kAnyRank, "x>x", Unary<Op::kHardSwish>},
      {kElu, kReals, kAnyRank, "xF>x", Elu},
      {kPrelu, kRealsOrQuant8, kAnyRank, "xx>x", Binary<Op::kPrelu>},

      {kAdd, kNumbers, kUpTo4d, "xxI>x", FusedBinary<Op::kAdd>},
      {kSub, kNumbers, kUpTo4d, "xxI>x", FusedBinary<Op::kSub>},
      {kMul, kNumbers, kUpTo4d, "xxI>x", FusedBinary<Op::kMul>},
      {kDiv, kReals | kInt32s, kUpTo4d, "xxI>x", Divide},
      {kPow, kReals, kAnyRank, "xx>x", Binary<Op::kPow>},
      {kMaximum, kNumbers, kAnyRank, "xx>x", Binary<Op::kMaximum>},
      {kMinimum, kNumbers, kAnyRank, "xx>x", Binary<Op::kMinimum>},

      {kEqual, kOrdered, kAnyRank, "xx>m", Binary<Op::kEqual>},
      {kNotEqual, kOrdered, kAnyRank, "xx>m", Binary<Op::kNotEqual>},
      {kLess, kOrdered, kAnyRank, "xx>m", Binary<Op::kLess>},
      {kLessEqual, kOrdered, kAnyRank, "xx>m", Binary<Op::kLessEqual>},
      {kGreater, kOrdered, kAnyRank, "xx>m", Binary<Op::kGreater>},
      {kGreaterEqual, kOrdered, kAnyRank, "xx>m", Binary<Op::kGreaterEqual>},
      {kLogicalNot, kTruths, kAnyRank, "x>x", Unary<Op::kNot>},
      {kLogicalAnd, kTruths, kAnyRank, "xx>x", Binary<Op::kAnd>},
      {kLogicalOr, kTruths, kAnyRank, "xx>x", Binary<Op::kOr>},
      {kSelect, kNumbers, kAnyRank, "mxx>x", Select},

      {kCast, kCastable, kAnyRank, "x>c", CastStored},
      {kQuantize, kReals, kAnyRank, "x>q", SameNumbers},
      {kDequantize, kDequantizable, kUpTo4d, "x>r", SameNumbers},
  });
  return kOperators;
}

}  // namespace lockstep::runtime::nnapi
