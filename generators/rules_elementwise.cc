#include <utility>

#include "generators/form_rules.h"
#include "generators/scales.h"
#include "reference/domain.h"
#include "specs/scalars.h"

namespace lockstep {
namespace {

Proposal Unary(const Site& site) { return {site.op, {site.anchor}}; }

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

Proposal Binary(const Site& site) {
  Random& random = site.random;
  const bool neutral_at_one = HasTrait(site.op, Trait::kNeutralAtOne);
  if (site.identity && (neutral_at_one || HasTrait(site.op, Trait::kNeutralAtZero))) {
    const Shape shape = random.Chance(0.5) ? Shape{} : site.x.shape;
    return {site.op, {site.anchor, site.Filled(shape, neutral_at_one ? 1 : 0)}};
  }
  // Exponents that runtimes have special kernels for.
  if (site.op == Op::kPow && random.Chance(0.6)) {
    return {site.op,
            {site.anchor, site.Filled({}, random.Pick({2., 2., 3., .5, -.5, -1., -2., 0.}))}};
  }
  Proposal proposal = {site.op, {site.anchor, site.BroadcastingWith(site.x.shape, site.x.dtype)}};
  if (random.Chance(odds::kSwappedOperands)) std::swap(proposal.operands[0], proposal.operands[1]);
  RepairIntegers(site.op, proposal.operands[1]);
  return proposal;
}

// Two operands, which broadcast with the anchor and with each other.
std::pair<Operand, Operand> TwoPartners(const Site& site, DType first_dtype) {
  Operand first = site.BroadcastingWith(site.x.shape, first_dtype);
  const Shape joint = *BroadcastShapes(site.x.shape, site.draft.TypeOf(first).shape);
  const bool too_large = ElementCount(joint) > site.profile.MostElements();
  return {std::move(first),
          too_large ? site.NewLeaf({}) : site.BroadcastingWith(joint, site.x.dtype)};
}

Proposal Clamp(const Site& site) {
  if (site.partner == Partner::kScalarConstant || site.random.Chance(0.5)) {
    const double low = kUnsigned.contains(site.x.dtype) && !site.x.quantization
                           ? 1
                           : site.random.Pick({0.0, -1.0, -3.0});
    const double high = site.random.Pick({1.0, 2.0, 6.0});
    return {site.op, {site.anchor, site.Filled({}, low), site.Filled({}, high)}};
  }
  auto [low, high] = TwoPartners(site, site.x.dtype);
  return {site.op, {site.anchor, std::move(low), std::move(high)}};
}

Proposal Where(const Site& site) {
  auto [condition, other] = TwoPartners(site, DType::kBool);
  Proposal proposal = {site.op, {std::move(condition), site.anchor, std::move(other)}};
  if (site.random.Chance(0.5)) std::swap(proposal.operands[1], proposal.operands[2]);
  return proposal;
}

Proposal Cast(const Site& site) {
  Random& random = site.random;
  const DType from = site.x.dtype;
  const DTypeSet others = site.profile.dtypes - DTypeSet{from};
  DType to = from;
  if (!site.identity) {
    // Half go to any dtype, so that every pair comes up.
    to = random.Pick(
        (others.empty() || random.Chance(0.5) ? site.support.dtypes() : others).Members());
  }
  Overflow overflow = Overflow::kUnspecified;
  if (kIntegers.contains(to)) {
    overflow = random.Pick({Overflow::kUnspecified, Overflow::kSaturate,
                            HasFloatScalars(from) ? Overflow::kUnspecified : Overflow::kWrap});
  }
  return {site.op, {site.anchor}, {{Attr::kTo, to}, {Attr::kOverflow, overflow}}};
}

std::optional<int64_t> ScaleAxis(const Site& site) {
  if (site.x.rank() == 0 || !site.random.Chance(odds::kPerAxis)) return std::nullopt;
  return site.random.Below(site.x.rank());
}

Proposal Quantize(const Site& site) {
  const bool again = site.op == Op::kRequantize;
  const DTypeSet admitted = again ? kActivations : kQuantizable;
  // Mostly to one of the case's own dtypes, so that its chain can go on.
  DTypeSet dtypes = admitted & site.profile.dtypes;
  if (dtypes.empty() || site.Departs()) dtypes = admitted & site.support.dtypes();
  const DType to = RandomActivationDType(site.random, dtypes.empty() ? admitted : dtypes);
  Proposal proposal = {site.op, {site.anchor}, {{Attr::kTo, to}}};
  site.FitResult(proposal, to, !again && site.Departs() ? ScaleAxis(site) : std::nullopt);
  return proposal;
}

Proposal Reinterpret(const Site& site) {
  std::optional<Quantization> quantization;
  if (site.identity) {
    quantization = site.x.quantization;
  } else if (!site.x.quantization || site.Departs()) {
    quantization = RandomQuantization(site.random, site.x, {.axis = ScaleAxis(site)});
  }
  return {site.op, {site.anchor}, {{Attr::kQuantization, quantization}}};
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
