#include <utility>

#include "generators/form_rules.h"

namespace lockstep {
namespace {

constexpr OpSet kNeutralAtZero = {Op::kAdd, Op::kSub, Op::kOr, Op::kXor};
constexpr OpSet kNeutralAtOne = {Op::kMul, Op::kDiv, Op::kPow};

Proposal Unary(const Site& site) {
  Proposal proposal = {site.op, {site.anchor}};
  if (site.op == Op::kLeakyRelu && site.random.Chance(0.7)) {
    proposal.attributes.Set(Attr::kAlpha, site.random.Pick({0.0, 0.1, 0.2, 0.5, 1.0, 2.5, -0.25}));
  }
  if (site.op == Op::kGelu && site.random.Chance(0.5)) {
    proposal.attributes.Set(Attr::kApproximation, Approximation::kTanh);
  }
  return proposal;
}

Proposal Binary(const Site& site) {
  Random& random = site.random;
  if (site.identity && (kNeutralAtZero | kNeutralAtOne).contains(site.op)) {
    const Shape shape = random.Chance(0.5) ? Shape{} : site.x.shape;
    return {site.op, {site.anchor, site.Filled(shape, kNeutralAtOne.contains(site.op) ? 1 : 0)}};
  }
  // Exponents that runtimes have special kernels for.
  if (site.op == Op::kPow && random.Chance(0.6)) {
    return {site.op,
            {site.anchor, site.Filled({}, random.Pick({2., 2., 3., .5, -.5, -1., -2., 0.}))}};
  }
  Proposal proposal = {site.op, {site.anchor, site.BroadcastingWith(site.x.shape, site.x.dtype)}};
  if (random.Chance(odds::kSwappedOperands)) std::swap(proposal.operands[0], proposal.operands[1]);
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
    const double low = kUnsigned.contains(site.x.dtype) ? 1 : site.random.Pick({0.0, -1.0, -3.0});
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

Proposal Reinterpret(const Site& site) {
  std::optional<Quantization> quantization;
  if (site.identity) {
    quantization = site.x.quantization;
  } else if (!site.x.quantization || site.Departs()) {
    const bool per_axis = site.random.Chance(odds::kPerAxis);
    quantization = RandomQuantization(site.random, site.x, per_axis);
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
      {Form::kComplexPart, Unary},
      {Form::kComplex, Binary},
  });
  return kRules;
}

}  // namespace lockstep
