#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "runtime_under_test/converters/common/elementary.h"
#include "runtime_under_test/converters/mslite/operators.h"
#include "runtime_under_test/converters/mslite/tensors.h"

namespace lockstep::runtime::mslite {
namespace {

Values ReadPlain(Call& call) { return {call.Compute(call.op, call.Operands())}; }

Values ReadFused(Call& call) {
  const Values operands = call.Operands();
  const bool truncates = call.op == Op::kDiv && call.to.DTypeOf(operands[0]) == DType::kI32;
  return {call.Activated(call.Compute(truncates ? Op::kTruncDiv : call.op, operands),
                         call.Get<msl::Fused>().activation())};
}

// Numbers count as true unless they are 0, and the result has their dtype.
Values ReadLogical(Call& call) {
  const DType dtype = call.to.DTypeOf(call.Real(0));
  Values operands = call.Operands();
  for (ValueId& operand : operands)
    operand = Cast(call.to, RealValue(call.to, operand), DType::kBool);
  return {Cast(call.to, call.to.Add(call.op, operands), dtype)};
}

ValueId Folded(Call& call, Op op) {
  ValueId result = call.Operand(0);
  for (size_t i = 1; i < call.operand_count(); ++i) {
    result = call.Compute(op, {result, call.Operand(i)});
  }
  return result;
}

Values ReadAddN(Call& call) { return {Folded(call, Op::kAdd)}; }

Values ReadEltwise(Call& call) {
  constexpr std::array kByMode = {Op::kMul, Op::kAdd, Op::kMaximum};
  const auto mode = static_cast<uint8_t>(call.Get<msl::Eltwise>().mode());
  if (mode >= kByMode.size()) Fail("the mode {} is not supported", mode);
  return {Folded(call, kByMode[mode])};
}

Values ReadSquare(Call& call) {
  ValueId x = call.Real(0);
  if (call.operand_count() == 2) x = call.to.Add(Op::kSub, {x, call.Real(1)});
  return {call.to.Add(Op::kMul, {x, x})};
}

// base^(scale * x + shift), where a base of -1 stands for e.
Values ReadExp(Call& call) {
  const auto& exp = call.Get<msl::Exp>();
  const double log_base = exp.base() == -1 ? 1 : std::log(double{exp.base()});
  return {call.to.Add(Op::kExp,
                      {call.Affine(call.Real(0), exp.scale() * log_base, exp.shift() * log_base)})};
}

Values ReadPow(Call& call) {
  const auto& pow = call.Get<msl::Pow>();
  const ValueId base = call.Affine(call.Real(0), pow.scale(), pow.shift());
  return {call.to.Add(Op::kPow, {base, Cast(call.to, call.Real(1), call.to.DTypeOf(base))})};
}

Values ReadLog1p(Call& call) {
  const ValueId x = call.Real(0);
  const DType dtype = call.to.DTypeOf(x);
  const ValueId wide = kHalves.contains(dtype) ? Cast(call.to, x, DType::kF32) : x;
  return {Cast(call.to, runtime::Log1p(call.to, wide), dtype)};
}

Values ReadIsFinite(Call& call) {
  const ValueId size = call.to.Add(Op::kAbs, {call.Real(0)});
  const ValueId infinity = ScalarLike(call.to, size, std::numeric_limits<double>::infinity());
  return {call.to.Add(Op::kLess, {size, infinity})};
}

Values ReadActivation(Call& call) {
  const auto& options = call.Get<msl::Activation>();
  using Type = msl::ActivationType;
  constexpr auto kOps = std::to_array<std::pair<Type, Op>>({
      {Type::Relu, Op::kRelu},
      {Type::Sigmoid, Op::kSigmoid},
      {Type::Elu, Op::kElu},
      {Type::LeakyRelu, Op::kLeakyRelu},
      {Type::Softplus, Op::kSoftplus},
      {Type::Tanh, Op::kTanh},
      {Type::HardSwish, Op::kHardSwish},
      {Type::HardSigmoid, Op::kHardSigmoid},
      {Type::Swish, Op::kSilu},
      {Type::Gelu, Op::kGelu},
  });
  if (options.type() == Type::Relu6) return {call.Activated(call.Operand(0), Type::Relu6)};
  if (options.type() == Type::HardTanh) {
    return {Clamped(call.to, call.Real(0), options.low(), options.high())};
  }
  const auto* row = std::ranges::find(kOps, options.type(), &std::pair<Type, Op>::first);
  if (row == kOps.end()) {
    Fail("the activation {} is not supported", int{std::to_underlying(options.type())});
  }
  const Op op = row->second;
  Attributes attributes;
  if (op == Op::kElu || op == Op::kLeakyRelu) attributes.Set(Attr::kAlpha, double{options.alpha()});
  if (op == Op::kGelu && options.approximate()) {
    attributes.Set(Attr::kApproximation, Approximation::kTanh);
  }
  return {call.Compute(op, call.Operands(), attributes)};
}

Values ReadWithAlpha(Call& call) {
  const double alpha = call.Get<msl::Alpha>().alpha();
  return {call.Compute(call.op, call.Operands(), {{Attr::kAlpha, alpha}})};
}

Values ReadClip(Call& call) {
  const auto bound = [&](size_t i, float stated) {
    return i < call.operand_count() ? call.to.KnownReal(call.Real(i)) : stated;
  };
  const auto& clip = call.Get<msl::Clip>();
  return {Clamped(call.to, call.Real(0), bound(1, clip.low()), bound(2, clip.high()))};
}

Values ReadPRelu(Call& call) {
  ValueId slope = Reshape(call.to, call.Real(1), {-1});
  if (call.Get<msl::PRelu>().channel_shared()) slope = SliceAxis(call.to, slope, 0, {0, 1});
  return {call.to.Add(Op::kPrelu, {call.Real(0), slope})};
}

Values ReadGlu(Call& call) {
  const Values halves = SplitEvenly(call.to, call.Real(0), call.Get<msl::GLU>().axis(), 2);
  return {call.to.Add(Op::kMul, {halves[0], call.to.Add(Op::kSigmoid, {halves[1]})})};
}

// The scale and the offset line up with x from the axis on.
Values ReadScale(Call& call) {
  const auto& scale = call.Get<msl::Scale>();
  ValueId x = call.Real(0);
  const int64_t rank = call.to.RankOf(x);
  for (size_t i = 1; i < call.operand_count(); ++i) {
    const ValueId operand = call.Real(i);
    Shape shape = call.to.ShapeOf(operand);
    shape.resize(rank - PositiveAxis(scale.axis(), rank), 1);
    x = call.to.Add(i == 1 ? Op::kMul : Op::kAdd, {x, Reshape(call.to, operand, shape)});
  }
  return {call.Activated(x, scale.activation())};
}

Values ReadWhere(Call& call) {
  if (call.operand_count() < 3) Fail("the shape of its result depends on the data");
  return ReadPlain(call);
}

Values ReadCast(Call& call) {
  const Ints destination = call.Integers(1);
  if (destination.empty()) Fail("it names no type");
  return {Cast(call.to, call.Stored(0), DTypeOfId(destination.front()), Overflow::kWrap)};
}

// Between i8 and u8 the kernel moves the stored integers by 128, whatever the parameters say.
ValueId OtherSignedness(Importer& to, ValueId x, const DeclaredType& result) {
  const auto centred = [](DType dtype) {
    return Quantization{{1}, {dtype == DType::kU8 ? 128 : 0}};
  };
  x = Reinterpret(to, x, centred(to.DTypeOf(x)));
  x = Represented(to, x, {result.dtype, std::nullopt, centred(*result.dtype)});
  return Reinterpret(to, x, result.quantization);
}

Values ReadQuantDTypeCast(Call& call) {
  const auto& cast = call.Get<msl::QuantDTypeCast>();
  const ValueId x = call.Operand(0, cast.axis());
  const DeclaredType& result = call.results.front();
  const DType from = call.to.DTypeOf(x);
  const DType dtype = DTypeOfId(cast.destination());
  if (result.dtype != dtype) Fail("it converts to {}, which is not its output's type", dtype);
  if (!call.to.IsQuantized(x) && !result.quantization) Fail("neither side is quantised");
  if (DTypeSet{from, dtype} == DTypeSet{DType::kI8, DType::kU8}) {
    return {OtherSignedness(call.to, x, result)};
  }
  return {RealValue(call.to, x)};
}

}  // namespace

OperatorTable ElementwiseOperators() {
  using enum msl::Operator;
  static constexpr auto kTable = std::to_array<OperatorReader>({
      {Abs, 1, 1, ReadPlain, Op::kAbs},
      {Ceil, 1, 1, ReadPlain, Op::kCeil},
      {Cos, 1, 1, ReadPlain, Op::kCos},
      {Erf, 1, 1, ReadPlain, Op::kErf},
      {Floor, 1, 1, ReadPlain, Op::kFloor},
      {Log, 1, 1, ReadPlain, Op::kLog},
      {Neg, 1, 1, ReadPlain, Op::kNeg},
      {Reciprocal, 1, 1, ReadPlain, Op::kReciprocal},
      {Round, 1, 1, ReadPlain, Op::kRound},
      {Rsqrt, 1, 1, ReadPlain, Op::kRsqrt},
      {Sin, 1, 1, ReadPlain, Op::kSin},
      {Sqrt, 1, 1, ReadPlain, Op::kSqrt},
      {ExpFusion, 1, 1, ReadExp},
      {IsFinite, 1, 1, ReadIsFinite},
      {Log1p, 1, 1, ReadLog1p},
      {Square, 1, 1, ReadSquare},

      {Activation, 1, 1, ReadActivation},
      {Clip, 1, 3, ReadClip},
      {Elu, 1, 1, ReadWithAlpha, Op::kElu},
      {GLU, 1, 1, ReadGlu},
      {LeakyRelu, 1, 1, ReadWithAlpha, Op::kLeakyRelu},
      {PReLUFusion, 2, 2, ReadPRelu},

      {AddFusion, 2, 2, ReadFused, Op::kAdd},
      {DivFusion, 2, 2, ReadFused, Op::kDiv},
      {MulFusion, 2, 2, ReadFused, Op::kMul},
      {SubFusion, 2, 2, ReadFused, Op::kSub},
      {BiasAdd, 2, 2, ReadPlain, Op::kAdd},
      {FloorDiv, 2, 2, ReadPlain, Op::kFloorDiv},
      {FloorMod, 2, 2, ReadPlain, Op::kRemainder},
      {Maximum, 2, 2, ReadPlain, Op::kMaximum},
      {Minimum, 2, 2, ReadPlain, Op::kMinimum},
      {Mod, 2, 2, ReadPlain, Op::kFmod},
      {RealDiv, 2, 2, ReadPlain, Op::kDiv},
      {AddN, 2, kAnyNumber, ReadAddN},
      {Eltwise, 2, kAnyNumber, ReadEltwise},
      {PowFusion, 2, 2, ReadPow},
      {ScaleFusion, 2, 3, ReadScale},
      {SquaredDifference, 2, 2, ReadSquare},

      {Equal, 2, 2, ReadPlain, Op::kEqual},
      {Greater, 2, 2, ReadPlain, Op::kGreater},
      {GreaterEqual, 2, 2, ReadPlain, Op::kGreaterEqual},
      {Less, 2, 2, ReadPlain, Op::kLess},
      {LessEqual, 2, 2, ReadPlain, Op::kLessEqual},
      {NotEqual, 2, 2, ReadPlain, Op::kNotEqual},
      {LogicalAnd, 2, 2, ReadLogical, Op::kAnd},
      {LogicalNot, 1, 1, ReadLogical, Op::kNot},
      {LogicalOr, 2, 2, ReadLogical, Op::kOr},
      {Select, 3, 3, ReadPlain, Op::kWhere},
      {Where, 1, 3, ReadWhere, Op::kWhere},

      {Cast, 2, 2, ReadCast, Op::kCast},
      {QuantDTypeCast, 1, 1, ReadQuantDTypeCast},
  });
  return kTable;
}

}  // namespace lockstep::runtime::mslite
