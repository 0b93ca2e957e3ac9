#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "reference/converters/mslite/operators.h"

namespace lockstep::mslite {
namespace {

using msl::Operator;

template <Operator kOperator>
Tensors As(const Emitter& e) {
  return {e.Add(kOperator, e.operands)};
}

Tensors WriteLog(const Emitter& e) {
  const Node* sum = e.ProducerOf(0, Op::kAdd);
  if (sum != nullptr && e.synonym() > 0 && NodeView(e.graph, *sum).ScalarOf(1) == 1 &&
      e.graph.TypeOf(sum->operands[0]) == e.y) {
    return {e.Add(Operator::Log1p, {e.tensors[sum->operands[0]]})};
  }
  return As<Operator::Log>(e);
}

Tensors WriteActivation(const Emitter& e) {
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
                e.operands)};
}

bool IsRelu6(const NodeView& v) { return AsActivation(v.graph, v.node) == FusedActivation::kRelu6; }

UnsupportedReason CheckClamp(const NodeView& v) {
  if (IsRelu6(v)) return std::nullopt;
  return Unless(!v.x.quantization && v.x == v.y && v.ScalarOf(1) && v.ScalarOf(1) < v.ScalarOf(2),
                "its bounds are two constants");
}

Tensors WriteClamp(const Emitter& e) {
  const auto low = static_cast<float>(*e.ScalarOf(1));
  const auto high = static_cast<float>(*e.ScalarOf(2));
  if (e.synonym() == 1 && !e.x.quantization) {
    return {e.Add({Operator::Clip, msl::CreateClip(e.file, high, low)}, {e.In(0)})};
  }
  const auto table =
      IsRelu6(e) ? msl::CreateActivation(e.file, msl::ActivationType::Relu6)
                 : msl::CreateActivation(e.file, msl::ActivationType::HardTanh, 0, low, high);
  return {e.Add({Operator::Activation, table}, {e.In(0)})};
}

// The one axis along which the second operand varies, or the last axis if it has one element.
// Nothing if it varies along several, or if the first operand is broadcast.
std::optional<int64_t> ChannelAxis(const NodeView& v) {
  const Shape& shape = v.TypeOf(1).shape;
  const auto varies = [](int64_t size) { return size != 1; };
  if (v.x != v.y || v.y.rank() == 0 || std::ranges::count_if(shape, varies) > 1)
    return std::nullopt;
  return v.y.rank() - std::max<int64_t>(shape.end() - std::ranges::find_if(shape, varies), 1);
}

TensorIndex ChannelVector(const Emitter& e) {
  return e.Constant(Tensor({DType::kF32, {e.TypeOf(1).element_count()}}, e.ConstantOf(1)->bytes()));
}

UnsupportedReason CheckPRelu(const NodeView& v) {
  return Unless(v.x.rank() == 4 && v.ConstantOf(1) != nullptr && ChannelAxis(v),
                "it takes rank 4, and a constant slope for each channel");
}

Tensors WritePRelu(const Emitter& e) {
  const int64_t axis = *ChannelAxis(e);
  const Ints order = MovingAxis(4, axis, 3);
  const TensorIndex x = e.model.Transposed(e.In(0), order);
  const auto table = msl::CreatePRelu(e.file, e.TypeOf(1).element_count() == 1);
  const TensorIndex y = e.Add({Operator::PReLUFusion, table, msl::Layout::NHWC},
                              {x, ChannelVector(e)}, Transposed(e.y, order));
  return {e.model.Transposed(y, MovingAxis(4, 3, axis))};
}

std::optional<TensorIndex> AsSquare(const Emitter& e) {
  if (e.node.op != Op::kMul || e.node.operands[0] != e.node.operands[1]) return std::nullopt;
  const Node* difference = e.ProducerOf(0, Op::kSub);
  if (!difference) return e.Add(Operator::Square, {e.In(0)});
  return e.Add(Operator::SquaredDifference,
               {e.tensors[difference->operands[0]], e.tensors[difference->operands[1]]});
}

// For a mul or an add whose second operand is a constant with one value for each channel.
std::optional<TensorIndex> AsChannelwise(const Emitter& e) {
  const std::optional<int64_t> axis = ChannelAxis(e);
  if (!axis || !e.ConstantOf(1) || e.TypeOf(1).element_count() != e.y.shape[*axis]) {
    return std::nullopt;
  }
  if (e.node.op == Op::kMul && !e.AvoidsScaleFusion()) {
    const auto table = msl::CreateScale(e.file, e.Axis(*axis, e.y.rank()), e.FuseActivation());
    return e.Add({Operator::ScaleFusion, table}, {e.In(0), ChannelVector(e)});
  }
  if (e.node.op != Op::kAdd || *axis != e.y.rank() - 1) return std::nullopt;
  return e.Add(Operator::BiasAdd, {e.In(0), ChannelVector(e)});
}

std::optional<TensorIndex> AsEltwise(const Emitter& e) {
  static const std::map<Op, msl::EltwiseMode> kModes = {{Op::kMul, msl::EltwiseMode::Prod},
                                                        {Op::kAdd, msl::EltwiseMode::Sum},
                                                        {Op::kMaximum, msl::EltwiseMode::Maximum}};
  if (e.x != e.TypeOf(1) || !kModes.contains(e.node.op)) return std::nullopt;
  if (e.node.op == Op::kAdd && e.synonym() == 3) return e.Add(Operator::AddN, e.operands);
  return e.Add({Operator::Eltwise, msl::CreateEltwise(e.file, kModes.at(e.node.op))}, e.operands);
}

Tensors WriteArithmetic(const Emitter& e) {
  if (e.synonym() > 0 && e.x.dtype == DType::kF32) {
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
  return {e.Add({kFusing.at(e.node.op), msl::CreateFused(e.file, e.FuseActivation())}, e.operands)};
}

UnsupportedReason CheckSum(const NodeView& v) {
  return Unless(!SumIsTooFine(v), "the result's scale is too fine for the operands'");
}

UnsupportedReason CheckOneDivisor(const NodeView& v) {
  if (!v.Avoids(Workaround::kIntegerDivisorTensors)) return std::nullopt;
  return Unless(v.TypeOf(1).element_count() == 1 && v.x.element_count() > 1,
                "it divides integers by one number only");
}

UnsupportedReason CheckPow(const NodeView& v) {
  return Unless(v.x == v.y && (v.TypeOf(1) == v.y || v.TypeOf(1).element_count() == 1),
                "it broadcasts a single exponent only");
}

UnsupportedReason CheckCast(const NodeView& v) {
  const DTypeSet ends = {v.x.dtype, v.y.dtype};
  const bool widens =
      v.x.dtype == DType::kBool || (v.x.dtype == DType::kI32 && v.y.dtype == DType::kI64);
  if (!ends.contains(DType::kF32) && ends != DTypeSet{DType::kI32, DType::kI64} &&
      (v.x.dtype != DType::kBool || v.y.dtype != DType::kI32)) {
    return "it has no cast between these dtypes";
  }
  return widens ? std::nullopt : CheckNoSaturation(v);
}

Tensors WriteCast(const Emitter& e) { return {e.Cast(e.In(0), e.y.dtype)}; }

UnsupportedReason CheckConversion(const NodeView& v) {
  if (v.node.op == Op::kDequantize) {
    const std::optional<int64_t> axis = v.x.quantization->axis;
    return Unless(!axis || (v.x.dtype == DType::kI8 && (*axis == 0 || *axis == v.x.rank() - 1)),
                  "its channels are i8, along the first or the last axis");
  }
  if (v.x.quantization && v.x.dtype != v.y.dtype) return "it cannot rescale to another dtype";
  return CheckTiesAway(v);
}

Tensors WriteConversion(const Emitter& e) {
  // The operator has had an axis since release 2.0, and few converters use it.
  if (e.x.quantization && e.x.quantization->axis &&
      (e.IsForBefore(2, 0) || !e.Uses(Respelling::kRareSynonyms))) {
    return {e.Constant(RealValues(*e.ConstantOf(0)))};
  }
  const auto table = msl::CreateQuantDTypeCast(
      e.file, std::to_underlying(TypeIdOf(e.x.dtype)), std::to_underlying(TypeIdOf(e.y.dtype)),
      e.x.quantization ? e.x.quantization->axis.value_or(0) : 0);
  return {e.Add({Operator::QuantDTypeCast, table}, e.operands)};
}

}  // namespace

std::span<const Row> ElementwiseLowerings() {
  using enum Op;
  static constexpr auto kLowerings = std::to_array<Row>({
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
      {{kSigmoid}, kFloat | kQuantized, WriteActivation, CheckUnitRange},
      {{kElu, kSilu, kGelu, kSoftplus}, kFloat, WriteActivation},
      {{kHardSigmoid}, kFloat, WriteActivation, CheckUsualHardSigmoid},
      {{kClamp}, kFloat | kQuantized, WriteClamp, CheckClamp},
      {{kPrelu}, kFloat, WritePRelu, CheckPRelu},

      {{kAdd, kSub}, kFloatOrInt | kQuantized, WriteArithmetic, CheckSum},
      {{kMul}, kFloatOrInt | kQuantized, WriteArithmetic},
      {{kDiv}, kFloat, WriteArithmetic},
      {{kTruncDiv}, {DType::kI32}, WriteArithmetic, CheckOneDivisor},
      {{kMaximum}, kFloatOrInt, WriteArithmetic},
      {{kMinimum}, kFloatOrInt, As<Operator::Minimum>},
      {{kFloorDiv}, kFloatOrInt, As<Operator::FloorDiv>},
      {{kRemainder}, kFloatOrInt, As<Operator::FloorMod>},
      {{kFmod}, kFloatOrInt, As<Operator::Mod>},
      {{kPow}, kFloat, As<Operator::PowFusion>, CheckPow},

      {{kNot}, kBools, As<Operator::LogicalNot>},
      {{kAnd}, kBools, As<Operator::LogicalAnd>},
      {{kOr}, kBools, As<Operator::LogicalOr>},
      {{kEqual}, kFloatOrInt, As<Operator::Equal>},
      {{kNotEqual}, kFloatOrInt | kLong, As<Operator::NotEqual>},
      {{kLess}, kFloatOrInt, As<Operator::Less>},
      {{kLessEqual}, kFloatOrInt, As<Operator::LessEqual>},
      {{kGreater}, kFloatOrInt, As<Operator::Greater>},
      {{kGreaterEqual}, kFloatOrInt, As<Operator::GreaterEqual>},
      // The kernel is registered for bool, but that is the condition. Its data has four bytes.
      {{kWhere}, kFloatOrInt, As<Operator::Where>, CheckNoBroadcast},

      {{kCast}, kAllDTypes, WriteCast, CheckCast},
      {{kQuantize, kDequantize, kRequantize}, kAllDTypes, WriteConversion, CheckConversion},
  });
  return kLowerings;
}

}  // namespace lockstep::mslite
