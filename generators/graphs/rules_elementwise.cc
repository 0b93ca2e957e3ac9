#include <utility>

#include "generators/graphs/form_rules.h"
#include "generators/random/scales.h"
#include "reference/evaluation/domain.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

Proposal Unary(const NodeContext& context) { return {context.op, {context.data}}; }

// Brings a new leaf of divisors or of shift counts into the range where the operator is specified.
void RepairIntegers(Op op, Operand& operand) {
  auto* leaf = std::get_if<Leaf>(&operand);
  const bool shifts = op == Op::kShiftLeft || op == Op::kShiftRight;
  if (!leaf || !kIntegers.contains(leaf->tensor.dtype()) ||
      (!shifts && !HasTrait(op, Trait::kWholeDivision)))
    return;
  std::vector<Scalar> values = ReadScalars(leaf->tensor);
  for (Scalar& value : values) {
    if (shifts) {
      value = static_cast<Scalar>(static_cast<Int128>(value) & (BitsOf(leaf->tensor.dtype()) - 1));
    } else if (value == 0) {
      value = 3;
    }
  }
  leaf->tensor = MakeTensor(leaf->tensor.type(), values);
}

Proposal Binary(const NodeContext& context) {
  Random& random = context.random;
  const bool neutral_at_one = HasTrait(context.op, Trait::kNeutralAtOne);
  if (context.identity && (neutral_at_one || HasTrait(context.op, Trait::kNeutralAtZero))) {
    const Shape shape = random.Chance(0.5) ? Shape{} : context.x.shape;
    return {context.op, {context.data, context.Filled(shape, neutral_at_one ? 1 : 0)}};
  }
  // Exponents that runtimes have special kernels for.
  if (context.op == Op::kPow && random.Chance(0.6)) {
    return {context.op,
            {context.data, context.Filled({}, random.Pick({2., 2., 3., .5, -.5, -1., -2., 0.}))}};
  }
  Proposal proposal = {context.op,
                       {context.data, context.BroadcastingWith(context.x.shape, context.x.dtype)}};
  if (random.Chance(odds::kSwappedOperands)) std::swap(proposal.operands[0], proposal.operands[1]);
  RepairIntegers(context.op, proposal.operands[1]);
  return proposal;
}

// Two operands, which broadcast with the data and with each other.
std::pair<Operand, Operand> TwoOtherOperands(const NodeContext& context, DType first_dtype) {
  Operand first = context.BroadcastingWith(context.x.shape, first_dtype);
  const Shape joint = *BroadcastShapes(context.x.shape, context.partial.TypeOf(first).shape);
  const bool too_large = ElementCount(joint) > context.profile.MostElements();
  return {std::move(first),
          too_large ? context.NewLeaf({}) : context.BroadcastingWith(joint, context.x.dtype)};
}

Proposal Clamp(const NodeContext& context) {
  if (context.partner == OtherOperand::kScalarConstant || context.random.Chance(0.5)) {
    const double low = kUnsigned.contains(context.x.dtype) && !context.x.quantization
                           ? 1
                           : context.random.Pick({0.0, -1.0, -3.0});
    const double high = context.random.Pick({1.0, 2.0, 6.0});
    return {context.op, {context.data, context.Filled({}, low), context.Filled({}, high)}};
  }
  auto [low, high] = TwoOtherOperands(context, context.x.dtype);
  return {context.op, {context.data, std::move(low), std::move(high)}};
}

Proposal Where(const NodeContext& context) {
  auto [condition, other] = TwoOtherOperands(context, DType::kBool);
  Proposal proposal = {context.op, {std::move(condition), context.data, std::move(other)}};
  if (context.random.Chance(0.5)) std::swap(proposal.operands[1], proposal.operands[2]);
  return proposal;
}

Proposal Cast(const NodeContext& context) {
  Random& random = context.random;
  const DType from = context.x.dtype;
  const DTypeSet others = context.profile.dtypes - DTypeSet{from};
  DType to = from;
  if (!context.identity) {
    // Half go to any dtype, so that every pair comes up.
    to = random.Pick(
        (others.empty() || random.Chance(0.5) ? context.support.dtypes() : others).Members());
  }
  Overflow overflow = Overflow::kUnspecified;
  if (kIntegers.contains(to)) {
    overflow = random.Pick({Overflow::kUnspecified, Overflow::kSaturate,
                            HasFloatScalars(from) ? Overflow::kUnspecified : Overflow::kWrap});
  }
  if (kMinifloats.contains(to) && random.Chance(0.5)) overflow = Overflow::kSaturate;
  Proposal proposal = {context.op, {context.data}, {{Attr::kTo, to}, {Attr::kOverflow, overflow}}};
  if (to == DType::kF8E8M0) {
    proposal.attributes.Set(Attr::kRounding,
                            random.Pick({Rounding::kCeil, Rounding::kFloor, Rounding::kHalfUp}));
  }
  return proposal;
}

std::optional<int64_t> ScaleAxis(const NodeContext& context) {
  if (context.x.rank() == 0 || !context.random.Chance(odds::kPerAxis)) return std::nullopt;
  return context.random.Below(context.x.rank());
}

Proposal Quantize(const NodeContext& context) {
  const bool again = context.op == Op::kRequantize;
  const DTypeSet admitted = again ? kActivations : kQuantizable;
  // Mostly to one of the case's own dtypes, so that its chain can go on.
  DTypeSet dtypes = admitted & context.profile.dtypes;
  if (dtypes.empty() || context.Departs()) dtypes = admitted & context.support.dtypes();
  const DType to = RandomActivationDType(context.random, dtypes.empty() ? admitted : dtypes);
  Proposal proposal = {context.op, {context.data}, {{Attr::kTo, to}}};
  context.FitResult(proposal, to, !again && context.Departs() ? ScaleAxis(context) : std::nullopt);
  return proposal;
}

Proposal Reinterpret(const NodeContext& context) {
  std::optional<Quantization> quantization;
  if (context.identity) {
    quantization = context.x.quantization;
  } else if (!context.x.quantization || context.Departs()) {
    quantization = RandomQuantization(context.random, context.x, {.axis = ScaleAxis(context)});
  }
  return {context.op, {context.data}, {{Attr::kQuantization, quantization}}};
}

}  // namespace

std::span<const FormRule> ElementwiseRules() {
  static constexpr auto kRules = std::to_array<FormRule>({
      {Form::kUnary, Unary},
      {Form::kBinary, Binary},
      {Form::kTernary, Clamp},
      {Form::kPredicate, Unary},
      {Form::kComparison, Binary},
      {Form::kWhere, Where},
      {Form::kCast, Cast},
      {Form::kReinterpret, Reinterpret},
      {Form::kQuantize, Quantize},
      {Form::kDequantize, Unary},
      {Form::kComplexPart, Unary},
      {Form::kComplex, Binary},
  });
  return kRules;
}

}  // namespace lockstep
