#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "reference/converters/mslite/operators.h"

namespace lockstep::mslite {
namespace {

using msl::Operator;

template <Operator kOperator>
Tensors As(Emitter& e) {
  return {e.Add(kOperator, e.Operands())};
}

Tensors WriteLog(Emitter& e) {
  const Node* sum = e.ProducerOf(0, Op::kAdd);
  if (sum != nullptr && e.Synonym() > 0 && Site(e.graph, *sum).ScalarOf(1) == 1 &&
      e.graph.TypeOf(sum->operands[0]) == e.y) {
    return {e.Add(Operator::Log1p, {e.listing.Of(sum->operands[0])})};
  }
  return As<Operator::Log>(e);
}

Tensors WriteActivation(Emitter& e) {
  using Type = msl::ActivationType;
  static const std::map<Op, Type> kTypes = {{Op::kRelu, Type::Relu},
                                            {Op::kSigmoid, Type::Sigmoid},
                                            {Op::kElu, Type::Elu},
                                            {Op::kLeakyRelu, Type::LeakyRelu},
                                            {Op::kSoftplus, Type::Softplus},
                                            {Op::kTanh, Type::Tanh},
                                            {Op::kHardSwish, Type::HardSwish},
                                            {Op::kHardSigmoid, Type::HardSigmoid},
                                            {Op::kSilu, Type::Swish},
                                            {Op::kGelu, Type::Gelu}};
  const float alpha = e.attributes.Find(Attr::kAlpha) ? e.Real(Attr::kAlpha) : 0;
  const bool approximate =
      e.node.op == Op::kGelu &&
      e.attributes.Chosen<Approximation>(Attr::kApproximation) == Approximation::kTanh;
  return {e.Add({Operator::Activation,
                 msl::CreateActivation(e.file, kTypes.at(e.node.op), alpha, 0, 0, approximate)},
                e.Operands())};
}

UnsupportedReason ObjectToHardSigmoid(const Site& s) {
  return Unless(s.attributes.Real(Attr::kAlpha) == 1.0 / 6 && s.attributes.Real(Attr::kBeta) == 0.5,
                "its slope and offset are fixed");
}

bool IsRelu6(const Site& s) { return AsActivation(s.graph, s.node) == FusedActivation::kRelu6; }

UnsupportedReason ObjectToClamp(const Site& s) {
  if (IsRelu6(s)) return std::nullopt;
  return Unless(!s.x.quantization && s.x == s.y && s.ScalarOf(1) && s.ScalarOf(1) < s.ScalarOf(2),
                "its bounds are two constants");
}

Tensors WriteClamp(Emitter& e) {
  const auto low = static_cast<float>(*e.ScalarOf(1));
  const auto high = static_cast<float>(*e.ScalarOf(2));
  if (e.Synonym() == 1 && !e.x.quantization) {
    return {e.Add({Operator::Clip, msl::CreateClip(e.file, high, low)}, {e.Operand(0)})};
  }
  const auto table =
      IsRelu6(e) ? msl::CreateActivation(e.file, msl::ActivationType::Relu6)
                 : msl::CreateActivation(e.file, msl::ActivationType::HardTanh, 0, low, high);
  return {e.Add({Operator::Activation, table}, {e.Operand(0)})};
}

// The axis of the result along which the second operand varies, if there is no other and the first
// has the result's shape. It is the last for an operand of one element.
std::optional<int64_t> ChannelAxis(const Site& s) {
  const Shape& shape = s.TypeOf(1).shape;
  const auto varies = [](int64_t size) { return size != 1; };
  if (s.x != s.y || s.y.rank() == 0 || std::ranges::count_if(shape, varies) > 1)
    return std::nullopt;
  return s.y.rank() - std::max<int64_t>(shape.end() - std::ranges::find_if(shape, varies), 1);
}

TensorIndex ChannelVector(Emitter& e) {
  return e.listing.AddConstant(
      Tensor({DType::kF32, {e.TypeOf(1).element_count()}}, e.ConstantOf(1)->bytes()));
}

UnsupportedReason ObjectToPRelu(const Site& s) {
  return Unless(s.x.rank() == 4 && s.ConstantOf(1) != nullptr && ChannelAxis(s),
                "it takes rank 4, and a constant slope for each channel");
}

Tensors WritePRelu(Emitter& e) {
  const int64_t axis = *ChannelAxis(e);
  const Ints order = MovingAxis(4, axis, 3);
  const TensorIndex x = e.listing.Transposed(e.Operand(0), order);
  const auto table = msl::CreatePRelu(e.file, e.TypeOf(1).element_count() == 1);
  const TensorIndex y = e.Add({Operator::PReLUFusion, table, msl::Layout::NHWC},
                              {x, ChannelVector(e)}, Transposed(e.y, order));
  return {e.listing.Transposed(y, MovingAxis(4, 3, axis))};
}

std::optional<TensorIndex> AsSquare(Emitter& e) {
  if (e.node.op != Op::kMul || e.node.operands[0] != e.node.operands[1]) return std::nullopt;
  const Node* difference = e.ProducerOf(0, Op::kSub);
  if (!difference) return e.Add(Operator::Square, {e.Operand(0)});
  return e.Add(Operator::SquaredDifference,
               {e.listing.Of(difference->operands[0]), e.listing.Of(difference->operands[1])});
}

// With a constant for each channel.
std::optional<TensorIndex> AsChannelwise(Emitter& e) {
  const std::optional<int64_t> axis = ChannelAxis(e);
  if (!axis || !e.ConstantOf(1) || e.TypeOf(1).element_count() != e.y.shape[*axis]) {
    return std::nullopt;
  }
  if (e.node.op == Op::kMul && !e.DefersShapes()) {
    const auto table = msl::CreateScale(e.file, e.Axis(*axis, e.y.rank()), e.FuseActivation());
    return e.Add({Operator::ScaleFusion, table}, {e.Operand(0), ChannelVector(e)});
  }
  if (e.node.op != Op::kAdd || *axis != e.y.rank() - 1) return std::nullopt;
  return e.Add(Operator::BiasAdd, {e.Operand(0), ChannelVector(e)});
}

std::optional<TensorIndex> AsEltwise(Emitter& e) {
  static const std::map<Op, msl::EltwiseMode> kModes = {{Op::kMul, msl::EltwiseMode::Prod},
                                                        {Op::kAdd, msl::EltwiseMode::Sum},
                                                        {Op::kMaximum, msl::EltwiseMode::Maximum}};
  if (e.x != e.TypeOf(1) || !kModes.contains(e.node.op)) return std::nullopt;
  if (e.node.op == Op::kAdd && e.Synonym() == 3) return e.Add(Operator::AddN, e.Operands());
  return e.Add({Operator::Eltwise, msl::CreateEltwise(e.file, kModes.at(e.node.op))}, e.Operands());
}

Tensors WriteArithmetic(Emitter& e) {
  if (e.Synonym() > 0 && e.x.dtype == DType::kF32) {
    if (e.node.op == Op::kDiv) return As<Operator::RealDiv>(e);
    const auto synonym =
        AsSquare(e).or_else([&] { return AsChannelwise(e); }).or_else([&] { return AsEltwise(e); });
    if (synonym) return {*synonym};
  }
  if (e.node.op == Op::kMaximum) return As<Operator::Maximum>(e);
  static const std::map<Op, Operator> kFusing = {{Op::kAdd, Operator::AddFusion},
                                                 {Op::kSub, Operator::SubFusion},
                                                 {Op::kMul, Operator::MulFusion},
                                                 {Op::kDiv, Operator::DivFusion},
                                                 {Op::kTruncDiv, Operator::DivFusion}};
  return {
      e.Add({kFusing.at(e.node.op), msl::CreateFused(e.file, e.FuseActivation())}, e.Operands())};
}

UnsupportedReason ObjectToSum(const Site& s) {
  return Unless(!SumIsTooFine(s.graph, s.node), "the result's scale is too fine for the operands'");
}

UnsupportedReason NeedsOneDivisor(const Site& s) {
  return Unless(s.TypeOf(1).element_count() == 1 && s.x.element_count() > 1,
                "it divides integers by one number only");
}

UnsupportedReason ObjectToPow(const Site& s) {
  return Unless(s.x == s.y && (s.TypeOf(1) == s.y || s.TypeOf(1).element_count() == 1),
                "it broadcasts a single exponent only");
}

UnsupportedReason ObjectToWhere(const Site& s) {
  return Unless(s.TypeOf(0).shape == s.y.shape && s.x == s.y && s.TypeOf(2) == s.y,
                "it does not broadcast");
}

UnsupportedReason ObjectToCast(const Site& s) {
  const DTypeSet ends = {s.x.dtype, s.y.dtype};
  const bool widens =
      s.x.dtype == DType::kBool || (s.x.dtype == DType::kI32 && s.y.dtype == DType::kI64);
  if (!ends.contains(DType::kF32) && ends != DTypeSet{DType::kI32, DType::kI64} &&
      (s.x.dtype != DType::kBool || s.y.dtype != DType::kI32)) {
    return "it has no cast between these dtypes";
  }
  return Unless(widens || s.attributes.Chosen<Overflow>(Attr::kOverflow) != Overflow::kSaturate,
                "its casts do not saturate");
}

Tensors WriteCast(Emitter& e) { return {e.Cast(e.Operand(0), e.y.dtype)}; }

UnsupportedReason ObjectToConversion(const Site& s) {
  if (s.node.op == Op::kDequantize) {
    const std::optional<int64_t> axis = s.x.quantization->axis;
    return Unless(!axis || (s.x.dtype == DType::kI8 && (*axis == 0 || *axis == s.x.rank() - 1)),
                  "its channels are i8, along the first or the last axis");
  }
  if (s.x.quantization && s.x.dtype != s.y.dtype) return "it cannot rescale to another dtype";
  return Unless(s.attributes.Chosen<Ties>(Attr::kTies) != Ties::kEven,
                "it rounds ties away from zero");
}

Tensors WriteConversion(Emitter& e) {
  // The operator has had an axis since release 2.0, and few converters use it.
  if (e.x.quantization && e.x.quantization->axis &&
      (e.IsForBefore(2, 0) || !e.Uses(Respelling::kRareSynonyms))) {
    return {e.listing.AddConstant(RealValues(*e.ConstantOf(0)))};
  }
  const auto table = msl::CreateQuantDTypeCast(
      e.file, std::to_underlying(TypeIdOf(e.x.dtype)), std::to_underlying(TypeIdOf(e.y.dtype)),
      e.x.quantization ? e.x.quantization->axis.value_or(0) : 0);
  return {e.Add({Operator::QuantDTypeCast, table}, e.Operands())};
}

}  // namespace

std::span<const OperatorWriter> ElementwiseWriters() {
  using enum Op;
  static constexpr auto kTable = std::to_array<OperatorWriter>({
      {{kAbs}, kFloatOrInt, As<Operator::Abs>},
      {{kNeg}, kFloatOrInt, As<Operator::Neg>},
      {{kRound}, kFloat, As<Operator::Round>},
      {{kFloor}, kFloat, As<Operator::Floor>},
      {{kCeil}, kFloat, As<Operator::Ceil>},
      {{kReciprocal}, kFloat, As<Operator::Reciprocal>},
      {{kSqrt}, kFloat, As<Operator::Sqrt>},
      {{kRsqrt}, kFloat, As<Operator::Rsqrt>},
      {{kExp}, kFloat, As<Operator::ExpFusion>},
      {{kLog}, kFloat, WriteLog},
      {{kSin}, kFloat, As<Operator::Sin>},
      {{kCos}, kFloat, As<Operator::Cos>},
      {{kErf}, kFloat, As<Operator::Erf>},

      {{kRelu}, kFloatOrInt | kQuantized, WriteActivation},
      {{kLeakyRelu, kTanh, kHardSwish}, kFloat | kQuantized, WriteActivation},
      {{kSigmoid}, kFloat | kQuantized, WriteActivation, NeedsUnitRange},
      {{kElu, kSilu, kGelu, kSoftplus}, kFloat, WriteActivation},
      {{kHardSigmoid}, kFloat, WriteActivation, ObjectToHardSigmoid},
      {{kClamp}, kFloat | kQuantized, WriteClamp, ObjectToClamp},
      {{kPrelu}, kFloat, WritePRelu, ObjectToPRelu},

      {{kAdd, kSub}, kFloatOrInt | kQuantized, WriteArithmetic, ObjectToSum},
      {{kMul}, kFloatOrInt | kQuantized, WriteArithmetic},
      {{kDiv}, kFloat, WriteArithmetic},
      {{kTruncDiv}, {DType::kI32}, WriteArithmetic, NeedsOneDivisor},
      {{kMaximum}, kFloatOrInt, WriteArithmetic},
      {{kMinimum}, kFloatOrInt, As<Operator::Minimum>},
      {{kFloorDiv}, kFloatOrInt, As<Operator::FloorDiv>},
      {{kRemainder}, kFloatOrInt, As<Operator::FloorMod>},
      {{kFmod}, kFloatOrInt, As<Operator::Mod>},
      {{kPow}, kFloat, As<Operator::PowFusion>, ObjectToPow},

      {{kNot}, kBools, As<Operator::LogicalNot>},
      {{kAnd}, kBools, As<Operator::LogicalAnd>},
      {{kOr}, kBools, As<Operator::LogicalOr>},
      {{kEqual}, kFloatOrInt, As<Operator::Equal>},
      {{kNotEqual}, kFloatOrInt | kLong, As<Operator::NotEqual>},
      {{kLess}, kFloatOrInt, As<Operator::Less>},
      {{kLessEqual}, kFloatOrInt, As<Operator::LessEqual>},
      {{kGreater}, kFloatOrInt, As<Operator::Greater>},
      {{kGreaterEqual}, kFloatOrInt, As<Operator::GreaterEqual>},
      // The kernel that is registered for bool is for the condition; the data has four bytes.
      {{kWhere}, kFloatOrInt, As<Operator::Where>, ObjectToWhere},

      {{kCast}, kAllDTypes, WriteCast, ObjectToCast},
      {{kQuantize, kDequantize, kRequantize}, kAllDTypes, WriteConversion, ObjectToConversion},
  });
  return kTable;
}

}  // namespace lockstep::mslite
